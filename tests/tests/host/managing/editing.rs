use std::time::Duration;

use mcp_client::{
    Error, Scope, ServerState,
    config::{Launch, ServerDefinition, StoreError, Transport, form},
    json,
};

use super::kit::{about, describe, files_with, root, runs, server, settings_text};
use crate::support::{FAKE_SERVER, World, assert_contains, is_running, settled, status, until};

fn with_env(server: ServerDefinition, name: &str, value: &str) -> ServerDefinition {
    let Transport::Stdio(launch) = server.transport().clone() else { unreachable!() };
    server.with_transport(launch.with_env(name, value))
}

#[tokio::test]
async fn a_forms_values_reach_the_server_through_the_secret_store() {
    let world = World::new();
    let environment = std::collections::HashMap::from([("PLAIN", "from-the-environment"), ("REGION", "north")]);
    let host = settled(world.builder().environment(environment)).await;
    let mut launch = Launch::new(FAKE_SERVER).with_args(form::parse_args("one 'two words'").unwrap());
    for (name, value) in form::parse_env("PLAIN=typed-value\nMIXED=in-${env:REGION}").unwrap() {
        launch = launch.with_env(name, value);
    }
    let added = host.settings().add(ServerDefinition::new("a".parse().unwrap(), launch), &Scope::Global).await.unwrap();
    let seen = about(&host, "a").await;
    assert_eq!(
        json!([seen["args"], seen["env"]["PLAIN"], seen["env"]["MIXED"]]),
        json!([["one", "two words"], "typed-value", "in-north"])
    );
    assert_contains(settings_text(&world), "in-${env:REGION}");
    assert!(matches!(&files_with(&world, "typed-value")[..], [file] if file.starts_with(world.places().secrets_dir())));

    added.clear_variables().await.unwrap();
    assert!(matches!(added.ready().await, Err(Error::Unavailable { state: ServerState::NeedsSecret, .. })));
}

#[tokio::test]
async fn a_name_is_unique_within_an_origin_and_a_refused_add_changes_nothing() {
    let world = World::new();
    let host = settled(world.builder().servers([world.local("built-in", &[])])).await;
    let (settings, project) = (host.settings(), Scope::Project(root(&world)));
    let a = |value| with_env(world.local("a", &[]), "KEY", value);
    settings.add(a("global"), &Scope::Global).await.unwrap();
    settings.add(a("project"), &project).await.unwrap();
    for (taken, scope) in
        [(a("late"), &Scope::Global), (a("late"), &project), (world.local("built-in", &[]), &Scope::Global)]
    {
        assert!(matches!(settings.add(taken, scope).await, Err(Error::Definition(StoreError::Exists(_)))));
    }
    assert!(matches!(settings.add(a("late"), &Scope::Workspace(root(&world))).await, Err(Error::Unsupported(_))));
    assert!(matches!(host.find("a"), Err(Error::AmbiguousServer(_))));
    for origin in ["global", "project"] {
        assert_eq!(about(&host, &format!("{origin}:a")).await["env"]["KEY"], origin);
    }
}

#[tokio::test]
async fn only_a_change_to_the_launch_restarts_a_server() {
    let world = World::new();
    let host = settled(world.builder()).await;
    let a = host.settings().add(with_env(world.local("a", &[]), "KEY", "first-value"), &Scope::Global).await.unwrap();
    let pid = about(&host, "a").await["pid"].clone();
    a.edit(|server| server.with_description("new").with_auto_approve(["write"])).await.unwrap();
    assert!(runs(&host, "a", "write").await);
    assert_eq!(about(&host, "a").await["pid"], pid);
    for value in ["second-value", "third-value"] {
        a.edit(|server| with_env(server, "KEY", value)).await.unwrap();
        assert_eq!(about(&host, "a").await["env"]["KEY"], value);
    }
    assert!(files_with(&world, "first-value").is_empty() && !is_running(pid.as_u64().unwrap()));
}

#[tokio::test]
async fn an_edit_that_is_refused_leaves_the_saved_values_as_they_were() {
    let world = World::new();
    let host = settled(world.builder()).await;
    let a = host.settings().add(with_env(world.local("a", &[]), "KEY", "first-value"), &Scope::Global).await.unwrap();
    for name in ["a", "b"] {
        let invalid = |server| {
            with_env(server, "KEY", "second-value").with_timeout(Duration::ZERO).with_name(name.parse().unwrap())
        };
        assert!(matches!(a.edit(invalid).await, Err(Error::Definition(StoreError::Invalid(_)))));
        assert_eq!((files_with(&world, "first-value").len(), files_with(&world, "second-value").len()), (1, 0));
    }
}

#[tokio::test]
async fn a_renamed_server_keeps_its_values_and_choices() {
    let world = World::new();
    let host = settled(world.builder()).await;
    let a = host.settings().add(with_env(world.local("a", &[]), "KEY", "typed-value"), &Scope::Global).await.unwrap();
    a.approve("write").await.unwrap();
    a.set_tool_enabled("echo", false).await.unwrap();
    a.edit(|server| server.with_name("b".parse().unwrap())).await.unwrap();
    assert_eq!(about(&host, "b").await["env"]["KEY"], "typed-value");
    assert!(runs(&host, "b", "write").await && !runs(&host, "b", "echo").await);
    assert!(matches!(a.status(), Err(Error::UnknownServer(_))));
    assert_eq!(files_with(&world, "typed-value").len(), 1);
}

#[tokio::test]
async fn a_removed_server_stops_and_leaves_nothing_to_a_namesake() {
    let world = World::new();
    let host = settled(world.builder()).await;
    let a = host.settings().add(with_env(world.local("a", &[]), "KEY", "typed-value"), &Scope::Global).await.unwrap();
    a.approve("write").await.unwrap();
    a.remove().await.unwrap();
    assert!(host.tools().is_empty() && host.servers().is_empty() && files_with(&world, "typed-value").is_empty());
    until("the server ended", || !is_running(world.pids("a")[0])).await;
    world.write_settings(&json!({ "a": world.entry("a", &[]) }));
    host.reload().await;
    assert!(!runs(&host, "a", "write").await);
}

#[tokio::test]
async fn a_timeout_is_from_30_seconds_to_an_hour_and_not_for_a_repositorys_server() {
    let world = World::new();
    world.write_settings(&json!({ "a": world.entry("a", &[]) }));
    describe(&world, "theirs", &[], json!({}));
    let host = settled(world.builder()).await;
    for (secs, in_force) in [(29, 60), (30, 30), (3600, 3600), (3601, 3600)] {
        let result = server(&host, "a").set_timeout(Duration::from_secs(secs)).await;
        assert_eq!((result.is_ok(), status(&host, "a").definition().timeout().as_secs()), (secs == in_force, in_force));
    }
    let theirs = server(&host, "theirs");
    assert!(!status(&host, "theirs").is_editable());
    for result in [theirs.set_timeout(Duration::from_mins(2)).await, theirs.remove().await] {
        assert!(matches!(result, Err(Error::Unsupported(_))));
    }
    theirs.delete_descriptor().await.unwrap();
    assert!(host.find("theirs").is_err() && !world.workspace().join(".agents/mcp/theirs.json").exists());
}

#[tokio::test]
async fn a_failed_server_is_retried_on_request() {
    let world = World::new();
    let mut entry = world.entry("a", &[]);
    entry["cwd"] = json!(world.path("later"));
    world.write_settings(&json!({ "a": entry }));
    let host = settled(world.builder()).await;
    assert_eq!(status(&host, "a").state(), ServerState::Failed);
    std::fs::create_dir(world.path("later")).unwrap();
    server(&host, "a").restart().unwrap();
    assert_eq!(about(&host, "a").await["cwd"], json!(world.path("later")));
}

#[tokio::test]
async fn the_settings_file_is_made_only_when_it_is_to_be_opened() {
    let world = World::new();
    let host = settled(world.builder()).await;
    assert!(!world.places().settings_file().exists());
    assert_eq!(host.settings().file().await.unwrap(), world.places().settings_file());
    assert_contains(settings_text(&world), "mcpServers");
}

#[tokio::test]
async fn an_entry_that_does_not_load_keeps_its_name_and_its_secrets() {
    let world = World::new();
    let host = settled(world.builder()).await;
    let typed = |name: &str| {
        let launch = mcp_client::config::Launch::new("unused").with_env("KEY", format!("typed-for-{name}"));
        mcp_client::config::ServerDefinition::new(name.parse().unwrap(), launch).with_disabled(true)
    };
    host.settings().add(typed("a"), &Scope::Global).await.unwrap();
    let other = host.settings().add(typed("b"), &Scope::Global).await.unwrap();
    let broken = settings_text(&world).replacen("\"command\"", "\"timeout\": [], \"command\"", 1);
    crate::support::write(&world.places().settings_file(), &broken);
    host.reload().await;

    assert_contains(host.find("a").unwrap_err().to_string(), "timeout");
    assert_contains(host.settings().add(typed("a"), &Scope::Global).await.unwrap_err().to_string(), "already");
    assert_contains(other.edit(|b| b.with_name("a".parse().unwrap())).await.unwrap_err().to_string(), "already");
    assert_eq!(files_with(&world, "typed-for-a").len(), 1);
    assert_eq!(settings_text(&world), broken);
}

#[tokio::test(flavor = "multi_thread")]
async fn an_edit_keeps_the_switch_and_the_timeout_that_are_set_meanwhile() {
    for name in ["s", "renamed"] {
        let host = crate::support::in_memory([]).startup(mcp_client::Startup::Manual).start().await.unwrap();
        let definition = ServerDefinition::new("s".parse().unwrap(), Launch::new("a"));
        let server = host.settings().add(definition, &Scope::Global).await.unwrap();
        let (timeout, other) = (std::time::Duration::from_secs(77), server.clone());
        let meanwhile = async move { other.set_enabled(false).await.and(other.set_timeout(timeout).await) };
        let edit = |old: ServerDefinition| {
            futures::executor::block_on(tokio::spawn(meanwhile)).unwrap().unwrap();
            old.with_name(name.parse().unwrap()).with_description("edited")
        };
        let status = server.edit(edit).await.unwrap().status().unwrap();
        let now = status.definition();
        assert_eq!((now.description(), now.is_disabled(), now.timeout()), (Some("edited"), true, timeout));
    }
}
