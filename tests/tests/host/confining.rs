//! What holds of a sandbox with no program to enforce it. `unprivileged/sandbox/` has the rest.

use mcp_client::{
    App, McpHost, Scope, ServerState,
    config::{Launch, Places, ProjectServers, SandboxSettings, ServerDefinition},
    json,
    serde_json::{Value, from_slice, from_value},
};

fn toucher(folder: &std::path::Path, sandbox: Option<SandboxSettings>) -> ServerDefinition {
    let launch = Launch::new("touch").with_args([folder.join("ran").as_path()]).with_sandbox(sandbox);
    ServerDefinition::new("s".parse().unwrap(), launch)
}

#[tokio::test]
async fn a_host_without_a_sandbox_starts_no_server_that_needs_one() {
    for cause in ["definition", "host", "administrator", "none"] {
        let folder = tempfile::tempdir().unwrap();
        let server = toucher(folder.path(), (cause == "definition").then(SandboxSettings::default));
        let builder = McpHost::builder(App::named("plain").unwrap()).in_memory().servers([server]);
        let builder = match cause {
            "host" => builder.require_sandbox(SandboxSettings::default()),
            "administrator" => builder.managed_policy(from_value(json!({ "requiredSandbox": true })).unwrap()),
            _ => builder.require_repository_sandbox(SandboxSettings::default()),
        };
        let host = builder.start().await.unwrap();
        host.settled().await;
        let status = host.servers().remove(0);
        assert_eq!(status.state(), ServerState::Failed);
        assert_eq!(status.error().unwrap().contains("built with mcp-sandbox"), cause != "none");
        assert_eq!(folder.path().join("ran").exists(), cause == "none");
    }
}

#[test]
fn a_sandbox_is_part_of_a_definitions_meaning() {
    let sandboxes = [
        json!(true),
        json!({ "filesystem": { "allowWrite": ["a"] } }),
        json!({ "network": { "allowedDomains": ["a"] } }),
    ];
    let sandboxes = sandboxes.map(|it| Some(from_value(it).unwrap())).into_iter().chain([None]);
    let all: std::collections::HashSet<_> = sandboxes.map(|it| toucher("/".as_ref(), it).fingerprint()).collect();
    assert_eq!(all.len(), 4);
}

#[tokio::test]
async fn project_servers_are_in_a_newer_format_only_while_one_is_confined() {
    let folder = tempfile::tempdir().unwrap();
    let places = Places::under(folder.path());
    let host = McpHost::builder(App::named("plain").unwrap()).places(places.clone()).workspace(folder.path());
    let host = host.startup(mcp_client::Startup::Manual).start().await.unwrap();
    let file = ProjectServers::new(&places, &host.roots()[0]);
    let version = || from_slice::<Value>(&std::fs::read(file.path()).unwrap()).unwrap()["version"].take();
    let (confined, scope) =
        (toucher(folder.path(), Some(SandboxSettings::default())), Scope::Project(host.roots()[0].clone()));
    let server = host.settings().add(confined.clone(), &scope).await.unwrap();
    assert_eq!((version(), file.read().servers()), (json!(2), &[confined][..]));
    server.edit(|_| toucher(folder.path(), None)).await.unwrap();
    assert_eq!(version(), 1);
}
