//! Real servers and package runners, confined.

use std::process::Stdio;

use mcp_client::{Mode, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use super::world::{PROBE, WORKSPACE, World, sh, writing};
use crate::support::{npm_server, python};

#[tokio::test]
async fn the_reference_servers_work_confined() {
    let world = World::new("");
    let servers = json!({
        "files": { "command": npm_server("filesystem"), "args": [WORKSPACE], "sandbox": writing(&[WORKSPACE]) },
        "memory": {
            "command": npm_server("memory"),
            "env": { "MEMORY_FILE_PATH": "~/memory/graph.jsonl" },
            "sandbox": writing(&["~/memory"]),
        },
        "time": { "command": python(), "args": ["-m", "mcp_server_time"], "sandbox": true },
    });
    let host = world.builder(&servers).start().await.unwrap().with_mode(Mode::FullAccess);
    let note = |name: &str| json!({ "path": world.workspace.join(name), "content": "milk" });
    assert!(!host.call("files__write_file", note("note")).await.unwrap().is_error());
    assert!(host.call("files__write_file", note(".agents/mcp/a.json")).await.unwrap().is_error());
    let read = host.with_mode(Mode::ReadOnly).call("files__read_text_file", note("note")).await;
    assert_eq!(read.unwrap().text(), "milk");

    let entities = json!({ "entities": [{ "name": "milk", "entityType": "food", "observations": [] }] });
    assert!(!host.call("memory__create_entities", entities).await.unwrap().is_error());
    assert!(world.outside("cat ~/memory/graph.jsonl").contains("milk"));
    let noon = json!({ "source_timezone": "UTC", "time": "12:00", "target_timezone": "Asia/Tokyo" });
    assert!(host.call("time__convert_time", noon).await.unwrap().text().contains("T21:00:00+09:00"));
    host.shutdown().await;
}

#[tokio::test]
async fn npx_and_uvx_install_from_an_allowed_registry_into_a_cache_that_lasts() {
    let mut registry = Command::new(python());
    let registry = registry.arg(PROBE.replace("probe.py", "registry.py")).stdout(Stdio::piped()).kill_on_drop(true);
    let mut registry = registry.spawn().unwrap();
    let port = BufReader::new(registry.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    let address = format!("127.0.0.1:{port}");
    let runners = [
        (
            "npx",
            json!(["--yes", "--prefer-offline", "--fetch-retries=0", format!("--registry=http://{address}"), "probe"]),
        ),
        ("uvx", json!(["--python", python(), "--default-index", format!("http://{address}/simple"), "probe"])),
    ];
    for (command, args) in runners {
        let world = World::new("");
        let start = async |allowed: &[&str]| {
            let server =
                json!({ "command": command, "args": args, "sandbox": { "network": { "allowedDomains": allowed } } });
            let host = world.builder(&json!({ "s": server })).start().await.unwrap();
            host.settled().await;
            host
        };
        let blocked = start(&[]).await.servers().remove(0);
        assert!(
            blocked.error().is_some() && blocked.recent_output().concat().contains("allowedDomains"),
            "{blocked:?}"
        );
        for allowed in [&[&*address][..], &[]] {
            let host = start(allowed).await;
            assert_eq!(host.servers()[0].error(), None, "{command}");
            assert_eq!(sh(&host, "echo installed").await, Ok("installed\n".into()));
            host.shutdown().await;
        }
        assert_eq!(world.outside("ls -A ~"), ".agent\n");
    }
}
