//! Saved and managed rules on a running host.

use std::{collections::HashMap, fs};

use mcp_client::{
    Answer, ApprovalRequest, Approver, Error, HostError, McpHost, Mode, async_trait,
    config::WorkspaceRoot,
    policy::{Condition, Effect, PermissionRule, Reason, RuleScope},
};
use serde_json::{Value, json};

use super::{Heard, echo, fake_echo, files, refusal};
use crate::{
    managing::kit::root,
    support::{World, assert_contains, settled, soon, write},
};

fn command(effect: Effect, pattern: &str) -> PermissionRule {
    PermissionRule::command(effect, pattern).unwrap()
}

#[tokio::test]
async fn conditions_apply_to_local_and_remote_tools_and_the_decision_names_the_rule() {
    let (world, heard) = (World::new(), Heard::default());
    let host = settled(heard.on(world.builder().fake_server(&files()).tool(echo("save")))).await;
    for (server, tool, name) in
        [(host.local_tools(), "save", "save"), (host.find("files").unwrap(), "write", "files__write")]
    {
        let mut ids = Vec::new();
        for (effect, folder) in [(Effect::Allow, "src"), (Effect::Deny, "src/vendor")] {
            let rule = server.rule(effect, tool, [Condition::under("/text", folder).unwrap()]).await.unwrap();
            ids.push(host.settings().add_rule(rule, RuleScope::User).await.unwrap().id());
        }
        // A global server may take a relative path from the home folder.
        let path =
            |path: &str| json!({ "text": if name == tool { path.into() } else { root(&world).path().join(path) } });
        host.call(name, path("src/a.rs")).await.unwrap();
        assert_eq!(heard.of("decided").pop().unwrap()["reason"]["detail"][0]["id"], json!(ids[0]));
        assert!(matches!(refusal(host.call(name, path("src2/a.rs")).await), Reason::UserRefused(_)));
        let (free, vendored) = (host.with_mode(Mode::FullAccess), path("src/vendor/a.rs"));
        assert_contains(refusal(free.call(name, vendored.clone()).await).to_string(), ids[1].as_str());
        assert!(host.snapshot()["rules"].as_array().unwrap().iter().any(|rule| rule["id"] == json!(ids[1])));
        host.settings().remove_rule(&ids[1]).await.unwrap();
        host.call(name, vendored).await.unwrap();
        assert!(matches!(host.settings().remove_rule(&ids[1]).await, Err(Error::UnknownRule(_))));
    }
}

#[tokio::test]
async fn a_shell_tool_obeys_the_list_and_rules_but_never_touches_the_hosts_files() {
    let world = World::new();
    let host = settled(world.builder().read_only_commands(true).tool(echo("sh").shell_line("text"))).await;
    host.with_mode(Mode::ReadOnly).call("sh", json!({ "text": "ls" })).await.unwrap();
    host.settings().add_rule(command(Effect::Allow, "cat *"), RuleScope::User).await.unwrap();
    host.call("sh", json!({ "text": "cat /etc/hostname" })).await.unwrap();
    for own in [world.places().settings_file(), world.places().secrets_dir().join("a")] {
        let line = format!("cat {}", own.display());
        assert_contains(refusal(host.call("sh", json!({ "text": line })).await).to_string(), "host's own");
    }
    let elsewhere = RuleScope::Workspace(WorkspaceRoot::open("/").unwrap());
    let unsaved = host.settings().add_rule(command(Effect::Deny, "ls *"), elsewhere).await;
    assert!(matches!(unsaved, Err(Error::UnknownWorkspace(_))));
}

struct SavesSuggestions;

#[async_trait]
impl Approver for SavesSuggestions {
    async fn approve(&self, request: &ApprovalRequest<'_>) -> Result<Answer, HostError> {
        Ok(Answer::SaveRules(request.suggested().to_vec()))
    }
}

#[tokio::test]
async fn no_suggestion_holds_a_known_secret() {
    let (world, secret) = (World::new(), "opensesame");
    let mut entry = world.entry("a", &[]);
    entry["env"] = json!({ "API_TOKEN": "${env:API_TOKEN}" });
    world.write_settings(&json!({ "a": entry }));
    let variables = HashMap::from([("API_TOKEN".to_owned(), secret.to_owned())]);
    let host = settled(world.builder().environment(variables).approver(SavesSuggestions)).await;
    host.approve_command(&format!("unlock {secret} && cargo test")).await.unwrap();
    assert_eq!(host.settings().rules().iter().map(|it| it.rule().to_string()).collect::<Vec<_>>(), ["cargo test *"]);
}

#[tokio::test]
async fn only_a_file_with_a_deny_or_ask_rule_has_the_newer_format() {
    let world = World::new();
    let (host, scope) = (settled(world.builder()).await, RuleScope::Workspace(root(&world)));
    let file = world.places().workspace_state_dir(&root(&world)).join("mcp_choices.json");
    let stored = || serde_json::from_slice::<Value>(&fs::read(&file).unwrap()).unwrap();
    host.settings().add_rule(command(Effect::Allow, "make *"), scope.clone()).await.unwrap();
    let first = json!({ "version": 1, "data": { "base": { "rules": [{ "effect": "allow", "command": "make *" }] } } });
    assert_eq!(stored(), first);
    for (effect, scope) in [(Effect::Deny, scope), (Effect::Ask, RuleScope::Task("one".parse().unwrap()))] {
        let saved = host.settings().add_rule(command(effect, "make clean"), scope).await.unwrap();
        assert_eq!(stored()["version"], 2);
        host.settings().remove_rule(&saved.id()).await.unwrap();
        assert_eq!(stored(), first);
    }
}

#[tokio::test]
async fn a_stored_file_of_the_newer_format_opens_whole() {
    let world = World::new();
    let file = world.places().global_state_dir().join("mcp_choices.json");
    let text = include_str!("../../../fixtures/rules/mcp_choices.json");
    write(&file, text);
    let host = settled(world.builder().fake_server(&files())).await;
    host.approve_command("cargo test -q").await.unwrap();
    let free = host.with_mode(Mode::FullAccess);
    assert!(matches!(refusal(free.approve_command("git push").await), Reason::RuleDenies(_)));
    let call = json!({ "text": "https://a.example.com" });
    assert_contains(refusal(free.call("files__write", call).await).to_string(), "ask rule");
    host.settings().set_auto_approve(false).await.unwrap();
    host.settings().set_auto_approve(true).await.unwrap();
    let parsed = |text: &str| serde_json::from_str::<Value>(text).unwrap();
    assert_eq!(parsed(&fs::read_to_string(file).unwrap()), parsed(text));
}

#[tokio::test]
async fn a_repository_supplies_no_allow_rule() {
    let (world, rules) = (World::new(), json!([{ "effect": "allow", "command": "*" }]));
    let choices =
        json!({ "name": "a", "command": "a", "rules": rules, "version": 1, "data": { "base": { "rules": rules } } });
    for name in [".agents/mcp/a.json", ".agents/mcp/mcp_choices.json", "mcp_choices.json"] {
        write(&root(&world).path().join(name), &choices.to_string());
    }
    let host = settled(world.builder()).await;
    host.settings().set_workspace_trusted(&root(&world), true).await.unwrap();
    assert!(host.settings().rules().is_empty() && host.approve_command("make").await.is_err());
}

async fn managed(world: &World, first: &Value, second: &Value) -> McpHost {
    let mut builder = world.builder().fake_server(&files());
    for (name, rules) in [("first.json", first), ("second.json", second)] {
        write(&world.path(name), &json!({ "rules": rules }).to_string());
        builder = builder.managed_file(world.path(name));
    }
    settled(builder).await.with_mode(Mode::FullAccess)
}

#[tokio::test]
async fn managed_rules_of_all_files_bind_the_user_and_follow_changes() {
    let world = World::new();
    let on_tools = json!([{ "effect": "ask", "tool": "wr*", "when": [{ "pointer": "/n", "equals": 1 }] }]);
    let host = managed(&world, &json!([{ "effect": "deny", "command": "git push *" }]), &on_tools).await;
    host.settings().add_rule(command(Effect::Allow, "git push *"), RuleScope::User).await.unwrap();
    let denial = refusal(host.approve_command("git push").await);
    assert_contains(denial.to_string(), "\"git push *\", which the administrator set");
    assert_eq!(json!(denial)["detail"]["scope"], "managed");
    assert_eq!(host.settings().rules().len(), 1);
    host.call("files__write", json!({ "n": 2 })).await.unwrap();
    assert_contains(refusal(host.call("files__write", json!({ "n": 1 })).await).to_string(), "ask rule");

    write(&world.path("first.json"), r#"{ "rules": [{ "effect": "deny", "command": "make *" }] }"#);
    soon(async {
        while host.approve_command("make").await.is_ok() {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    })
    .await;
    host.approve_command("git push").await.unwrap();
}

#[tokio::test]
async fn a_managed_rule_that_allows_or_cannot_be_read_blocks_everything() {
    let cases = [
        (json!({ "effect": "allow", "command": "ls *" }), "only deny or ask"),
        (json!({ "effect": "deny", "tool": "a", "wehn": [] }), "wehn"),
        (json!({ "effect": "deny", "tool": "a", "when": [{ "pointer": "path", "glob": "*" }] }), "JSON Pointer"),
        (json!({ "effect": "deny" }), "needs either"),
    ];
    for (rule, cause) in cases {
        let world = World::new();
        let host = managed(&world, &json!([]), &json!([rule])).await;
        let reason = refusal(host.approve_command("ls").await);
        assert!(matches!(reason, Reason::Blocked(_)));
        assert_contains(reason.to_string(), cause);
    }
}

#[tokio::test]
async fn a_deny_or_ask_rule_that_names_what_a_server_lacks_gets_a_warning() {
    let world = World::new();
    let indirect = json!({ "type": "object", "properties": {}, "anyOf": [{ "properties": { "to": {} } }] });
    let fake = files().with_tool(fake_echo("send").with_field("inputSchema", indirect));
    let host = settled(world.builder().fake_server(&fake).tool(echo("write"))).await;
    let (remote, local) = (host.find("files").unwrap(), host.local_tools());
    for (server, effect, tool, pointer, warning) in [
        (&remote, Effect::Deny, "write", "/txet", Some(r#"no argument "txet""#)),
        (&local, Effect::Deny, "write", "/txet/0", Some(r#"no argument "txet""#)),
        (&remote, Effect::Ask, "wr*", "/Text", Some(r#"no argument "Text""#)),
        (&remote, Effect::Ask, "wirte", "/text", Some("no such tool")),
        (&remote, Effect::Deny, "write", "/text/0", None),
        (&remote, Effect::Deny, "files__write", "/text", None),
        (&remote, Effect::Deny, "delete_*", "/text", None),
        (&remote, Effect::Deny, "send", "/to", None),
        (&remote, Effect::Allow, "write", "/txet", None),
    ] {
        let rule = server.rule(effect, tool, [Condition::equals(pointer, "private").unwrap()]).await.unwrap();
        let saved = host.settings().add_rule(rule, RuleScope::User).await.unwrap();
        let all = [&remote, &local].map(|it| it.status().unwrap().warnings().to_vec()).concat();
        assert_eq!(all, server.status().unwrap().warnings(), "{tool} {pointer}");
        assert_eq!(all.len(), usize::from(warning.is_some()), "{tool} {pointer}: {all:?}");
        assert!(all.concat().contains(warning.unwrap_or_default()) && !all.concat().contains("private"), "{all:?}");
        host.settings().remove_rule(&saved.id()).await.unwrap();
    }

    for (server, count) in [("f*", 0), ("Files", 1)] {
        let rule = serde_json::from_value(json!({ "effect": "deny", "server": server, "tool": "wirte" })).unwrap();
        host.settings().add_rule(rule, RuleScope::User).await.unwrap();
        assert_eq!(remote.status().unwrap().warnings().len(), count, "{server}");
    }
}
