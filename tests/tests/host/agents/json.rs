//! What a user interface in another process gets and gives.

use mcp_client::{
    Answer, Mode, Startup, TrustAnswer,
    connection::ElicitationAnswer,
    testing::{FakeCall, FakeTool, ScriptedUser},
};
use serde_json::{from_value, json};

use super::{Heard, echo, files};
use crate::support::{World, assert_contains, settled};

const SECRET: &str = "hunter2-hunter2";

#[tokio::test]
async fn a_snapshot_has_what_a_screen_draws_and_starts_nothing() {
    let world = World::new();
    let mut plain = world.entry("plain", &[&format!("--token={SECRET}")]);
    plain["env"] = json!({ "COLOUR": SECRET });
    let remote = json!({ "url": format!("https://example.com/?key={SECRET}"), "headers": { "X": SECRET } });
    world.write_settings(&json!({ "plain": plain, "remote": remote, "broken": {} }));
    world.write_descriptor("repo.json", r#"{ "name": "repo", "command": "x", "env": { "NODE_OPTIONS": "-r evil" } }"#);
    let host = settled(world.builder().startup(Startup::Manual).tool(echo("own"))).await;
    let snapshot = host.with_mode(Mode::ReadOnly).snapshot();
    assert!(!snapshot.to_string().contains(SECRET), "{snapshot}");
    let servers = snapshot["servers"].as_array().unwrap();
    let rows: Vec<_> = servers.iter().map(|it| json!([it["name"], it["state"], it["editable"]])).collect();
    assert_eq!(json!(rows), json!([["plain", "idle", true], ["remote", "idle", true], ["repo", "needs_trust", false]]));
    assert_eq!(servers[2]["definition"]["env"]["NODE_OPTIONS"], "-r evil");
    assert_eq!(servers[2]["fingerprint"], json!(host.servers()[2].definition().fingerprint()));
    assert_eq!((&snapshot["mode"], &snapshot["workspaces"][0]["trusted"]), (&json!(Mode::ReadOnly), &json!(false)));
    assert_eq!(snapshot["diagnostics"][0]["server"], "broken");
    assert_eq!(snapshot["local_tools"]["tools"][0]["approval"], "none");
    assert_eq!(host.find(servers[1]["server_key"].as_str().unwrap()).unwrap().id().name(), "remote");
    assert_eq!(
        host.find(snapshot["local_tools"]["server_key"].as_str().unwrap()).unwrap().id(),
        host.local_tools().id()
    );
    assert!(world.pids("plain").is_empty());
}

#[tokio::test]
async fn no_request_event_or_snapshot_shows_a_known_secret() {
    let world = World::new();
    world.write_settings(&json!({ "s": { "command": "fake-server:files", "env": { "KEY": "${secret:KEY}" } } }));
    let leaks = FakeTool::new("leaks", async |call: FakeCall| {
        call.request("elicitation/create", json!({ "message": SECRET, "requestedSchema": { "title": SECRET } })).await;
        SECRET
    });
    let server = files().with_tool(leaks.with_field("description", SECRET));
    let answers = [Answer::Once, Answer::No(SECRET.into()), Answer::Once];
    let user = ScriptedUser::default().types([SECRET.into()]).answers(answers).fills([ElicitationAnswer::Decline]);
    let heard = Heard::default();
    let builder = || world.builder().fake_server(&server).scripted_user(&user).tool(echo("own").read_only());
    let host = settled(heard.on(builder())).await;
    assert_eq!(host.call("s__leaks", json!({ "text": SECRET })).await.unwrap().text(), SECRET);
    host.call("s__write", json!({ SECRET: 1 })).await.unwrap_err();
    host.approve_command(&format!("echo {SECRET}")).await.unwrap();
    host.call(SECRET, json!({})).await.unwrap_err();
    assert_eq!(user.questions()[0]["variable"], "KEY");
    let all = json!([user.questions(), *heard.0.lock().unwrap(), host.snapshot()]).to_string();
    assert!(user.questions().len() == 5 && !all.contains(SECRET), "{all}");

    let host = settled(builder().mask_results(true)).await;
    let masked = json!(host.call("own", json!({ "text": SECRET })).await.unwrap()).to_string();
    assert_contains(&masked, "[secret]");
    assert!(!masked.contains(SECRET));
}

#[test]
fn answers_are_read_from_json() {
    assert_eq!(from_value::<Answer>(json!({ "answer": "for_task" })).unwrap(), Answer::ForTask);
    assert_eq!(from_value::<Answer>(json!({ "answer": "no", "detail": "why" })).unwrap(), Answer::No("why".into()));
    assert!(matches!(from_value(json!({ "answer": "edited", "detail": { "a": 1 } })), Ok(Answer::Edited(_))));
    assert!(matches!(from_value(json!({ "answer": "accept", "detail": {} })), Ok(ElicitationAnswer::Accept(_))));
    assert_eq!(from_value::<TrustAnswer>(json!({ "answer": "not_now" })).unwrap(), TrustAnswer::NotNow);
    assert!(from_value::<Answer>(json!({ "answer": "yes" })).is_err());
}
