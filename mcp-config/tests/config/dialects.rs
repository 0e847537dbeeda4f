use std::{fs, time::Duration};

use mcp_config::{
    Dialect, DialectFile, HttpProtocol, Launch, Loaded, OAuthSettings, Remote, ServerDefinition, Template,
    WorkspaceRoot,
};

use crate::support::{Settings, report, server};

const URL: &str = "https://a.example/mcp";

pub fn read_as(dialect: Dialect, text: &str, how: impl Fn(DialectFile, &WorkspaceRoot) -> DialectFile) -> Loaded {
    let settings = Settings::with(text.replace("URL", URL));
    let root = WorkspaceRoot::open(&settings.folder).unwrap();
    how(DialectFile::new(&settings.path, dialect), &root).read()
}

/// Asserts the servers, and that the warnings name exactly the fields in `lost`. What was read
/// must also survive being copied into our own file.
#[track_caller]
pub fn reads(dialect: Dialect, text: &str, expected: &[ServerDefinition], lost: &[&str]) {
    let loaded = read_as(dialect, text, |file, _| file);
    assert_eq!(loaded.servers(), expected, "{}", report(&loaded));
    let fields: Vec<_> = loaded.diagnostics().iter().map(|it| it.field().unwrap_or("")).collect();
    assert_eq!(fields, lost, "{}", report(&loaded));
    let copy = Settings::with("");
    for server in expected {
        copy.add(server.clone()).unwrap();
    }
    assert_eq!(copy.file.read().servers(), expected);
}

fn untyped() -> Remote {
    Remote::new(URL).with_protocol(HttpProtocol::StreamableHttpFirst)
}

pub fn seconds(n: u64) -> Duration {
    Duration::from_secs(n)
}

#[test]
fn every_dialect_is_found_by_its_name() {
    for dialect in Dialect::ALL {
        assert_eq!(dialect.to_string().parse(), Ok(*dialect));
    }
    assert!("emacs".parse::<Dialect>().unwrap_err().to_string().contains("claude-code, cursor"));
}

#[test]
fn cline_and_roo_count_seconds_and_differ_on_a_bare_url() {
    let text = r#"{"mcpServers": {"a": {"url": "URL", "timeout": 90, "alwaysAllow": ["x"], "watchPaths": ["b"]}}}"#;
    let with = |remote| [server("a", remote).with_timeout(seconds(90)).with_auto_approve(["x"])];
    reads(Dialect::Cline, text, &with(untyped().with_protocol(HttpProtocol::SseFirst)), &["watchPaths"]);
    reads(Dialect::Roo, text, &with(untyped()), &["watchPaths"]);
}

#[test]
fn claude_desktop_has_no_variables() {
    let text = r#"{"globalShortcut": "", "mcpServers": {"My Files": {"command": "a", "args": ["${env:A}"]}}}"#;
    let launch = Launch::new("a").with_args([Template::literal("${env:A}")]);
    reads(Dialect::ClaudeDesktop, text, &[server("My Files", launch)], &[]);
}

#[test]
fn claude_code_counts_milliseconds_and_needs_no_wrapper() {
    let text = r#"{"a": {"type": "http", "url": "${BASE:-https://b.example}/mcp", "timeout": 90000,
        "headers": {"X-Key": "${KEY}"}, "headersHelper": "get-headers",
        "oauth": {"clientId": "me", "scopes": "a b", "authServerMetadataUrl": "URL"}}}"#;
    let remote = Remote::new("${env:BASE:-https://b.example}/mcp")
        .with_header("X-Key", "${env:KEY}")
        .with_oauth(OAuthSettings::default().with_client_id("me").with_scopes(["a", "b"]));
    let lost = ["headersHelper", "oauth.authServerMetadataUrl"];
    reads(Dialect::ClaudeCode, text, &[server("a", remote).with_timeout(seconds(90))], &lost);
}

#[test]
fn claude_codes_servers_for_one_project_are_read_for_that_project_alone() {
    let settings = Settings::with("");
    let root = WorkspaceRoot::open(&settings.folder).unwrap();
    let servers = |name: &str| serde_json::json!({"mcpServers": {name: {"command": "a"}}});
    let projects = serde_json::json!({root.to_string(): servers("mine"), "/other": servers("theirs")});
    fs::write(&settings.path, format!(r#"{{"projects": {projects}}}"#)).unwrap();
    let file = DialectFile::new(&settings.path, Dialect::ClaudeCode);
    let loaded = file.with_project(&root).for_import().read();
    assert_eq!(loaded.servers(), [server("mine", Launch::new("a"))]);
    assert!(report(&loaded).contains("\"/other\" are left out"));
}

#[cfg(unix)]
#[test]
fn cursor_has_the_editors_variables_and_an_auth_block() {
    let text = r#"{"mcpServers": {
        "a": {"command": "${userHome}${/}a", "args": ["${workspaceFolderBasename}"], "envFile": ".env"},
        "b": {"url": "URL", "auth": {"CLIENT_ID": "me", "CLIENT_SECRET": "${env:S}"}}}}"#;
    let oauth = OAuthSettings::default().with_client_id("me").with_client_secret("${env:S}");
    let a = Launch::new("${env:HOME}/a").with_args(["${workspaceFolderBasename}"]);
    let expected = [server("a", a), server("b", untyped().with_oauth(oauth))];
    reads(Dialect::Cursor, text, &expected, &["args[0]", "envFile"]);
}

#[test]
fn vscode_inputs_become_secrets_declared_or_not() {
    let servers = r#""servers": {"a": {"type": "stdio", "command": "a", "dev": {"watch": "*"},
        "env": {"K": "${input:api-key}", "UNSET": null}}}"#;
    let expected = [server("a", Launch::new("a").with_env("K", "${secret:api-key}"))];
    let own = format!(r#"{{"inputs": [{{"id": "api-key", "default": "x"}}], {servers}}}"#);
    reads(Dialect::VsCode, &own, &expected, &["inputs[0].default", "dev"]);
    let in_settings = format!(r#"{{"editor.tabSize": 2, "mcp": {{{servers}}}}}"#);
    reads(Dialect::VsCode, &in_settings, &expected, &["dev"]);
}

#[test]
fn windsurf_calls_the_url_server_url() {
    let text = r#"{"mcpServers": {"a": {"serverUrl": "URL"}}}"#;
    reads(Dialect::Windsurf, text, &[server("a", untyped())], &[]);
}

#[test]
fn gemini_has_bare_variables_and_tool_lists() {
    let text = r#"{"mcpServers": {"a": {"httpUrl": "URL", "timeout": 5000, "trust": true,
        "headers": {"X": "$A-${B}-$5"}, "includeTools": ["x"], "excludeTools": ["y"]}}}"#;
    let a = server("a", Remote::new(URL).with_header("X", "${env:A}-${env:B}-$5"));
    let a = a.with_timeout(seconds(5)).with_enabled_tools(["x"]).with_disabled_tools(["y"]);
    reads(Dialect::Gemini, text, &[a], &["trust"]);
}

#[test]
fn codex_names_its_variables_in_fields() {
    let text = r#"model = "any"
        [mcp_servers.z]
        command = "z"
        env_vars = ["PASSED"]
        env = { N = 1.10 }
        startup_timeout_ms = 20_000
        required = true
        [mcp_servers.a]
        url = "URL"
        bearer_token_env_var = "T"
        http_headers = { A = "b" }
        env_http_headers = { X-Api-Key = "K" }
        tool_timeout_sec = 90.0
        enabled = false
        disabled_tools = ["x"]"#;
    let z = Launch::new("z").with_env("PASSED", "${env:PASSED:optional}").with_env("N", "1.10");
    let a = untyped()
        .with_header("Authorization", "Bearer ${env:T}")
        .with_header("A", "b")
        .with_header("X-Api-Key", "${env:K:optional}");
    let expected = [
        server("z", z).with_start_timeout(seconds(20)),
        server("a", a).with_timeout(seconds(90)).with_disabled(true).with_disabled_tools(["x"]),
    ];
    reads(Dialect::Codex, text, &expected, &["required"]);
    let shared = read_as(Dialect::Codex, text, DialectFile::in_repository);
    assert_eq!(shared.servers(), expected, "{}", report(&shared));
}

#[test]
fn zed_has_two_shapes_of_command() {
    let text = r#"{"context_servers": {
        "old": {"command": {"path": "a", "args": ["b"], "env": null}, "settings": {}},
        "new": {"source": "custom", "command": "a", "args": ["b"]},
        "extension": {"settings": {"a": 1}}}}"#;
    let expected = ["old", "new"].map(|name| server(name, Launch::new("a").with_args(["b"])));
    reads(Dialect::Zed, text, &expected, &["", "settings"]);
}

#[test]
fn opencode_has_a_list_for_a_command() {
    let text = r#"{"mcp": {
        "a": {"type": "local", "command": ["a", "b"], "environment": {"K": "{env:K}", "F": "{file:f}"}, "timeout": 5000},
        "b": {"type": "remote", "url": "URL", "enabled": false, "oauth": {"scope": "x"}}}}"#;
    let a = Launch::new("a").with_args(["b"]).with_env("K", "${env:K}").with_env("F", "{file:f}");
    let b = untyped().with_oauth(OAuthSettings::default().with_scopes(["x"]));
    let expected = [server("a", a).with_timeout(seconds(5)), server("b", b).with_disabled(true)];
    reads(Dialect::Opencode, text, &expected, &["environment.F"]);
}

#[test]
fn a_repositorys_file_approves_nothing_and_holds_no_credential() {
    let text = r#"{"mcpServers": {
        "a": {"command": "a", "autoApprove": ["x"], "alwaysAllow": ["x"], "trust": true, "env": {"TOKEN": "${T}"}},
        "b": {"command": "b", "env": {"TOKEN": "${T:-hunter2}"}}}}"#;
    let a = server("a", Launch::new("a").with_env("TOKEN", "${env:T}"));
    let b = server("b", Launch::new("b").with_env("TOKEN", "${env:T:-hunter2}"));

    let live = read_as(Dialect::ClaudeCode, text, DialectFile::in_repository);
    assert_eq!(live.servers(), std::slice::from_ref(&a));
    assert_eq!(report(&live).matches("cannot approve").count(), 3);
    assert!(report(&live).contains("plain text") && !report(&live).contains("hunter2"));

    let shared = read_as(Dialect::ClaudeCode, text, |it, root| it.in_repository(root).for_import());
    let own = read_as(Dialect::ClaudeCode, text, |it, _| it.for_import());
    for imported in [shared, own] {
        assert_eq!(imported.servers(), [a.clone(), b.clone()]);
        assert_eq!(imported.diagnostics().len(), 3);
    }
}

#[cfg(unix)]
#[test]
fn a_repositorys_file_may_not_lead_out_of_it() {
    let outside = Settings::with(r#"{"mcpServers": {"a": {"command": "a"}}}"#);
    let repository = tempfile::tempdir().unwrap();
    let link = repository.path().join(".mcp.json");
    std::os::unix::fs::symlink(&outside.path, &link).unwrap();
    let root = WorkspaceRoot::open(&repository).unwrap();
    let loaded = DialectFile::new(link, Dialect::ClaudeCode).in_repository(&root).read();
    assert!(loaded.servers().is_empty() && report(&loaded).contains("out of the workspace"));
}

fn report_of(dialect: Dialect, text: &str) -> (usize, String) {
    let file = crate::support::Settings::with(text);
    let loaded = DialectFile::new(&file.path, dialect).read();
    (loaded.servers().len(), crate::support::report(&loaded))
}

#[test]
fn a_file_that_gives_no_server_says_why() {
    for (dialect, text, says) in [
        (Dialect::Dline, r#"{"context_servers": {"a": {"command": "x"}}}"#, "as the zed dialect"),
        (Dialect::Gemini, r#"{"mcp": {"a": {"command": ["x"]}}}"#, "as the opencode dialect"),
        (Dialect::Cursor, r#"{"a": {"command": "x"}}"#, "move it into \"mcpServers\""),
        (Dialect::Cursor, "```json\n{}\n```\n", "remove the lines with ```"),
        (Dialect::Codex, "```toml\n[mcp_servers.a]\n```\n", "remove the lines with ```"),
        (Dialect::Codex, "[mcp_servers.a]\ncommand =\u{a0}'x'\n", "no-break spaces"),
    ] {
        let (servers, report) = report_of(dialect, text);
        assert!(servers == 0 && report.contains(says), "{text}: {report}");
    }
}

#[test]
fn a_cut_emoji_elsewhere_in_the_file_costs_nothing() {
    let text = r#"{"history": ["\ud83d", "\ude00\ud83d\ude00", "\\ud83d"], "mcpServers": {"a": {"command": "x"}}}"#;
    assert_eq!(report_of(Dialect::ClaudeCode, text), (1, String::new()));
}

#[test]
fn vs_codes_sandbox_comes_to_the_servers_that_switch_it_on() {
    let text = r#"{
        "servers": {
            "on": {"command": "a", "sandboxEnabled": true},
            "own": {"command": "a", "sandboxEnabled": true, "sandbox": {"filesystem": {"denyWrite": ["a"]}}},
            "off": {"command": "a", "sandboxEnabled": false, "sandbox": {}},
            "silent": {"command": "a"}
        },
        "sandbox": {"filesystem": {"denyRead": ["${userHome}/.x"]}, "network": {"allowedDomains": ["*.example.com"]}}
    }"#;
    let loaded = read_as(Dialect::VsCode, text, |file, _| file);
    assert_eq!(loaded.diagnostics(), []);
    let sandbox = |server| serde_json::to_value(server).unwrap()["sandbox"].take();
    let shared =
        serde_json::json!({"filesystem": {"denyRead": ["~/.x"]}, "network": {"allowedDomains": ["*.example.com"]}});
    let mut own = shared.clone();
    own["filesystem"]["denyWrite"] = ["a"].into();
    assert_eq!(loaded.servers().iter().map(sandbox).collect::<Vec<_>>(), [shared, own, ().into(), ().into()]);

    let broken = read_as(Dialect::VsCode, &text.replace("denyRead", "denyReads"), |file, _| file);
    assert_eq!(broken.servers().iter().map(|it| it.name().as_str()).collect::<Vec<_>>(), ["off", "silent"]);
}

#[test]
fn a_slip_for_sandbox_leaves_no_server_unconfined_in_silence() {
    let read = |field: &str| {
        let text = format!(r#"{{"mcpServers": {{"a": {{"command": "a", {field}}}}}}}"#);
        read_as(Dialect::Dline, &text, |file, _| file)
    };
    for slip in [r#""Sandbox": true"#, r#""sandboxed": "yes""#, r#""sandbx": {}"#, r#""sandbox_enabled": true"#] {
        let loaded = read(slip);
        assert!(loaded.servers().is_empty() && report(&loaded).contains("request for a sandbox"), "{slip}");
    }
    for harmless in [r#""sandboxed": false"#, r#""sandboxId": "a1""#] {
        assert_eq!(read(harmless).servers().len(), 1, "{harmless}");
    }
    let beside = read_as(Dialect::Dline, r#"{"sandbox": true, "mcpServers": {"a": {"command": "a"}}}"#, |file, _| file);
    assert!(report(&beside).contains("confines no server"), "{}", report(&beside));
}
