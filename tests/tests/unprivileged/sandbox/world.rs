//! A user's home folder, a workspace and a host, all under `/tmp`.

use std::{
    ffi::OsString,
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    process::Command,
    time::Duration,
};

use mcp_client::{App, McpHost, McpHostBuilder, Mode, config::Places, json, secrets::Environment, serde_json::Value};
use mcp_sandbox::Bubblewrap;
use tempfile::TempDir;

use crate::support::python;

pub const PROBE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/unprivileged/sandbox/probe.py");
pub const WORKSPACE: &str = "${workspaceFolder}";

pub struct World {
    pub folder: TempDir,
    pub home: PathBuf,
    pub workspace: PathBuf,
    pub places: Places,
}

struct Home(PathBuf);

impl Environment for Home {
    fn var(&self, name: &str) -> Option<OsString> {
        match name {
            "HOME" => Some(self.0.clone().into()),
            "PATH" => Some(format!("{}:{}", python().parent()?.display(), std::env::var(name).ok()?).into()),
            // The sandbox must not let this through.
            "NO_PROXY" | "no_proxy" => Some("127.0.0.1,localhost".into()),
            _ => None,
        }
    }
}

impl World {
    /// `setup` runs in the workspace.
    pub fn new(setup: &str) -> Self {
        let folder = TempDir::new_in("/tmp").unwrap();
        assert_ne!(folder.path().metadata().unwrap().uid(), 0, "these tests are for an ordinary user; use .ci/interop");
        let (home, workspace) = (folder.path().join("home"), folder.path().join("work"));
        for path in [&home, &workspace] {
            fs::create_dir(path).unwrap();
        }
        let world = Self { places: Places::under(home.join(".agent")), folder, home, workspace };
        world.outside(setup);
        world
    }

    pub fn outside(&self, line: &str) -> String {
        let mut bash = Command::new("bash");
        let output = bash.args(["-ec", line]).env("HOME", &self.home).current_dir(&self.workspace).output().unwrap();
        assert!(output.status.success(), "{line}: {output:?}");
        String::from_utf8(output.stdout).unwrap()
    }

    /// Without a sandbox.
    pub fn bare_builder(&self, servers: &Value) -> McpHostBuilder {
        write(&self.places.settings_file(), &json!({ "mcpServers": servers }).to_string());
        let builder = McpHost::builder(App::named("sandboxed").unwrap()).places(self.places.clone()).watch(false);
        builder.workspace(&self.workspace).environment(Home(self.home.clone()))
    }

    pub fn builder(&self, servers: &Value) -> McpHostBuilder {
        self.bare_builder(servers).sandbox(Bubblewrap::default())
    }

    /// With the probe as the server `s`, in Full access.
    pub async fn host(&self, sandbox: &Value) -> McpHost {
        self.builder(&json!({ "s": probe(sandbox) })).start().await.unwrap().with_mode(Mode::FullAccess)
    }
}

pub fn probe(sandbox: &Value) -> Value {
    json!({ "command": python(), "args": [PROBE], "cwd": WORKSPACE, "sandbox": sandbox })
}

pub fn writing(paths: &[&str]) -> Value {
    json!({ "filesystem": { "allowWrite": paths } })
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// What the line printed, as an error if it failed.
pub async fn sh(host: &McpHost, line: &str) -> Result<String, String> {
    let output = host.find("s").unwrap().call("sh", json!({ "line": line })).await.unwrap();
    if output.is_error() { Err(output.text()) } else { Ok(output.text()) }
}

/// Each line fails in the sandbox, and succeeds in a world like it without one.
pub async fn assert_refused(setup: &str, sandbox: &Value, lines: &[&str]) {
    let world = World::new(setup);
    let host = world.host(sandbox).await;
    for line in lines {
        assert!(sh(&host, line).await.is_err(), "the sandbox allowed {line}");
        let free = World::new(setup);
        let unconfined = free.host(&json!(false)).await;
        assert_eq!(sh(&unconfined, line).await.err(), None, "{line}");
        unconfined.shutdown().await;
    }
    host.shutdown().await;
}

pub async fn until(mut condition: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(20)).await;
        }
    };
    tokio::time::timeout(Duration::from_mins(1), waiting).await.expect("it never happened");
}

/// How many of the machine's processes have this among their arguments.
pub fn processes_with(word: &str) -> usize {
    let lines = fs::read_dir("/proc").unwrap().flatten().filter_map(|it| fs::read(it.path().join("cmdline")).ok());
    lines.filter(|line| line.split(|byte| *byte == 0).any(|it| it == word.as_bytes())).count()
}
