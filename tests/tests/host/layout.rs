//! What docs/architecture.md says of who imports what.

use std::{collections::BTreeSet, fs, path::Path};

use walkdir::WalkDir;

/// Each file's path below the crate's `src`, and its code without comments, tests or white space.
fn sources(name: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(name).join("src");
    let files = WalkDir::new(&root).into_iter().map(Result::unwrap).filter(|entry| entry.file_type().is_file());
    let read = |path: &Path| {
        let text = fs::read_to_string(path).unwrap();
        let code = text.split("#[cfg(test)]\nmod tests {").next().unwrap().lines();
        let code = code.filter(|line| !line.trim_start().starts_with("//")).flat_map(str::split_whitespace);
        (path.strip_prefix(&root).unwrap().display().to_string(), code.collect())
    };
    files.map(|entry| read(entry.path())).filter(|(path, _): &(String, _)| !path.ends_with("tests.rs")).collect()
}

/// The first name of every path that starts at the crate's root.
fn imports(code: &str) -> BTreeSet<String> {
    let first_name = |path: &str| path.chars().take_while(|c| c.is_alphanumeric() || *c == '_').collect::<String>();
    let mut names = BTreeSet::new();
    for path in code.split("crate::").skip(1) {
        let mut depth = 0;
        for (at, c) in path.char_indices() {
            depth += i32::from(c == '{') - i32::from(c == '}');
            if depth == 0 {
                break;
            } else if depth == 1 && matches!(c, '{' | ',') {
                names.insert(first_name(&path[at + 1..]));
            }
        }
        names.insert(first_name(path));
    }
    names.remove("");
    names
}

/// `layers` has the crate's top-level modules from the lowest up, each with the names by which the
/// root re-exports its items.
fn assert_layered(name: &str, layers: &[&str]) {
    let level = |name: &str| layers.iter().position(|layer| layer.split(' ').any(|it| it == name));
    for (path, code) in sources(name).into_iter().filter(|(path, _)| path != "lib.rs") {
        let own = level(path.split(['/', '.']).next().unwrap()).unwrap_or_else(|| panic!("{path} is in no layer"));
        for import in imports(&code) {
            assert!(level(&import).is_some_and(|level| level <= own), "{path} imports {import}");
        }
    }
}

#[test]
fn no_folder_imports_a_higher_one() {
    assert_layered("mcp-config", &["host_error", "identity", "definition", "files", "watch", "format", "store"]);
    let client = [
        "sync",
        "backoff",
        "interner",
        "unwind",
        "runtime",
        "store_failure",
        "server_state ServerState Startup",
        "protocol",
        "cache",
        "model",
        "transport",
        "session",
        "connection",
        "oauth",
        "catalog",
        "error Error",
        "event Event Events CallOutcome CallRecord",
        "supervisor Shared",
        "host McpHost McpHostBuilder CallOptions ServerStatus ToolStatus ToolCall Before TrustAnswer TrustPrompter TrustRequest",
        "testing",
    ];
    assert_layered("mcp-client", &client);
}

#[test]
fn only_the_send_stage_makes_a_tool_call() {
    let calling = sources("mcp-client").into_iter().filter(|(_, code)| code.contains(".tool_call("));
    assert_eq!(calling.map(|(path, _)| path).collect::<Vec<_>>(), ["host/call/send.rs"]);
}
