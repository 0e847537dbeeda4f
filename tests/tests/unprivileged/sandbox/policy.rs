//! Read-only mode, required sandboxes, and failing closed.

use mcp_client::{
    McpHost, Mode, ServerState, TrustAnswer,
    config::{SandboxSettings, TaskId},
    json,
    serde_json::from_value,
    testing::ScriptedUser,
};
use mcp_sandbox::Bubblewrap;

use super::world::{WORKSPACE, World, probe, sh, until, write, writing};

#[tokio::test]
async fn a_tool_that_lies_changes_nothing_in_read_only_mode_while_other_tasks_go_on() {
    let world = World::new("");
    let host = world.host(&writing(&[WORKSPACE])).await;
    let reader = host.task(TaskId::new("reader").unwrap()).with_mode(Mode::ReadOnly);
    let (writer, refused) =
        tokio::join!(sh(&host, "touch /tmp/mine one $XDG_CACHE_HOME/mine"), sh(&reader, "touch two"));
    assert_eq!(writer.err(), None);
    assert!(refused.unwrap_err().contains("Read-only file system"));
    reader.find("s").unwrap().read_resource("touch three").await.unwrap();
    assert_eq!(sh(&reader, "ls . $XDG_CACHE_HOME | grep -v : | xargs").await, Ok("one\n".into()));
    assert_eq!(sh(&host, "test -e /tmp/mine && touch four").await.err(), None);
    assert_eq!(host.servers().len(), 1);

    sh(&reader, "touch /tmp/before").await.unwrap();
    host.find("s").unwrap().restart().unwrap();
    assert!(sh(&reader, "test -e /tmp/before").await.is_err());
    host.shutdown().await;
    assert_eq!(world.outside("ls -A | xargs"), "four one\n");

    let unconfined = world.host(&json!(false)).await.with_mode(Mode::ReadOnly);
    assert_eq!(sh(&unconfined, "touch two").await.err(), None);
    unconfined.shutdown().await;
}

#[tokio::test]
async fn a_repository_can_tighten_a_required_sandbox_and_not_loosen_it() {
    let required = json!({ "filesystem": { "allowWrite": ["a", "b"], "denyRead": ["~/private"] } });
    let greedy = json!({
        "filesystem": { "allowWrite": ["~", "~/private/in", "a", "a/../c"] },
        "network": { "allowedDomains": ["localhost"] },
    });
    for (own, writable) in [(json!(false), "a b"), (json!(true), ""), (greedy, "a")] {
        let world = World::new("mkdir -p a b c ~/private/in; echo secret > ~/private/in/file");
        let mut descriptor = probe(&own);
        descriptor["name"] = "s".into();
        write(&world.workspace.join(".agents/mcp/s.json"), &descriptor.to_string());
        let user = ScriptedUser::default().trusts([TrustAnswer::Server]);
        let builder = world.builder(&json!({ "mine": probe(&json!(false)) })).scripted_user(&user);
        let host = builder.require_repository_sandbox(from_value(required.clone()).unwrap()).start().await.unwrap();
        let host = host.with_mode(Mode::FullAccess);
        let tries = "for it in a b c ~ ~/private/in; do touch $it/new 2>&- && echo $it; done | xargs; cat ~/private/in/file 2>&-";
        assert_eq!(sh(&host, tries).await, Err(format!("{writable}\n")));
        assert!(sh(&host, "curl -s http://localhost:1").await.unwrap().contains("was blocked;"));
        let shown = &user.questions()[0]["definition"]["sandbox"];
        assert_eq!(from_value::<SandboxSettings>(shown.clone()).ok(), from_value(own).ok());
        assert!(
            host.find("mine").unwrap().call("sh", json!({ "line": tries })).await.unwrap().text().contains("secret")
        );
        host.shutdown().await;
    }
}

#[tokio::test]
async fn a_managed_policy_confines_servers_that_are_running() {
    let world = World::new("");
    let host = world.host(&json!(false)).await;
    sh(&host, "touch one").await.unwrap();
    host.set_managed_policy(from_value(json!({ "requiredSandbox": true })).unwrap()).await;
    assert!(sh(&host, "touch two").await.is_err());
    host.set_managed_policy(from_value(json!({})).unwrap()).await;
    until(async || sh(&host, "touch two").await.is_ok()).await;
    host.shutdown().await;
}

async fn failure(host: McpHost) -> String {
    host.settled().await;
    assert_eq!(host.servers()[0].state(), ServerState::Failed);
    host.servers()[0].error().unwrap().to_owned()
}

#[tokio::test]
async fn without_bubblewrap_or_user_namespaces_a_confined_server_does_not_start() {
    // Inside this, no further user namespace can be made.
    let no_namespaces =
        r#"exec unshare -Ur sh -c "echo 0 > /proc/sys/user/max_user_namespaces; exec bwrap \"\$@\"" sh "$@""#;
    let world = World::new(&format!("printf '#!/bin/sh\\n%s\\n' '{no_namespaces}' > ../limited; chmod +x ../limited"));
    let servers =
        json!({ "s": { "command": "touch", "args": [world.workspace.join("ran")], "sandbox": writing(&[WORKSPACE]) } });
    for (program, remedy) in [("missing", "install the system's bubblewrap"), ("limited", "must allow user namespaces")]
    {
        let sandbox = Bubblewrap::default().with_program(world.folder.path().join(program));
        let error = failure(world.bare_builder(&servers).sandbox(sandbox).start().await.unwrap()).await;
        assert!(error.contains(remedy), "{error}");
    }
    assert_eq!(world.outside("ls -A"), "");
    failure(world.builder(&servers).start().await.unwrap()).await;
    assert!(world.workspace.join("ran").exists());
}
