//! Rules on a tool's arguments.

use std::sync::Arc;

use mcp_config::{Launch, ServerDefinition, ServerId, SourceId};
use mcp_policy::{Action, Caller, Change, Condition, Effect, Mode, Outcome, PermissionRule, RuleError, ServerFacts};
use serde_json::{Value, json};

use crate::machine::{Machine, files_server, tool};

fn outcome(machine: &Machine, mode: Mode, arguments: &Value) -> Outcome {
    let (caller, server, tool) = (Caller::default().with_mode(mode), files_server(), tool("write", ""));
    Action::tool(&caller, &server, &tool, arguments.as_object().unwrap()).decision(&machine.gate.rules()).outcome()
}

fn rule(effect: Effect, condition: &Condition) -> PermissionRule {
    PermissionRule::tool(effect, files_server().id(), "write", [condition.clone()]).unwrap()
}

/// `sure` meet an allow rule and a deny rule, `doubtful` only a deny rule, and `apart` neither.
async fn assert_reads(condition: Condition, sure: Value, doubtful: Value, apart: Value) {
    let (allowing, denying) = (Machine::new(), Machine::new());
    allowing.add(rule(Effect::Allow, &condition)).await;
    denying.add(rule(Effect::Deny, &condition)).await;
    let kinds = [
        (sure, Outcome::Allow, Outcome::Refuse),
        (doubtful, Outcome::Ask, Outcome::Refuse),
        (apart, Outcome::Ask, Outcome::Allow),
    ];
    for (values, if_allowing, if_denying) in kinds {
        for value in values.as_array().unwrap() {
            assert_eq!(outcome(&allowing, Mode::Auto, &json!({ "a": value })), if_allowing, "{value}");
            assert_eq!(outcome(&denying, Mode::FullAccess, &json!({ "a": value })), if_denying, "{value}");
        }
    }
    assert_eq!(outcome(&allowing, Mode::Auto, &json!({})), Outcome::Ask);
}

#[tokio::test]
async fn under_resolves_dots_and_links_also_for_a_new_file() {
    let sure = json!(["src/a.rs", "src/new/deep.rs", "./src2/../src/a.rs", ["src/a.rs", "src/b.rs"]]);
    let doubtful = json!([["src/a.rs", "a.txt"], { "path": "src/a.rs" }, "SRC/a.rs", "links/out/../repo/src/a.rs"]);
    let apart = json!(["src2/a.rs", "src/../a.txt", "src/new/../../a.txt", "/etc/hostname", 5, null, []]);
    assert_reads(Condition::under("/a", "src").unwrap(), sure, doubtful, apart).await;
    let apart = json!(["links/out/new", "links/dangling", "links/key"]);
    assert_reads(Condition::under("/a", "links").unwrap(), json!(["links/plain"]), json!([]), apart).await;
}

#[tokio::test]
async fn a_relative_path_is_judged_wherever_its_server_may_take_it_from() {
    let machine = Machine::new();
    machine.add(rule(Effect::Allow, &Condition::under("/a", ".").unwrap())).await;
    machine.add(rule(Effect::Deny, &Condition::under("/a", "~/state").unwrap())).await;
    let absolute = machine.top.join("repo/a.txt").display().to_string();
    for (cwd, wanted) in [
        (None, [Outcome::Ask, Outcome::Refuse, Outcome::Allow]),
        (Some("."), [Outcome::Allow; 3]),
        (Some("${workspaceFolder}"), [Outcome::Allow; 3]),
        (Some("/elsewhere"), [Outcome::Refuse, Outcome::Refuse, Outcome::Allow]),
    ] {
        let launch = cwd.into_iter().fold(Launch::new("files"), Launch::with_cwd);
        let (id, caller, tool) = (files_server().id().clone(), Caller::default(), tool("write", ""));
        let server = Arc::new(ServerFacts::new(id.clone(), ServerDefinition::new(id.name().clone(), launch)));
        let outcomes = [".bashrc", "state/choices", &absolute].map(|path| {
            let arguments = json!({ "a": path });
            let action = Action::tool(&caller, &server, &tool, arguments.as_object().unwrap());
            action.decision(&machine.gate.rules()).outcome()
        });
        assert_eq!(outcomes, wanted, "{cwd:?}");
    }
}

#[tokio::test]
async fn a_deny_rule_knows_its_tool_by_the_names_that_people_write() {
    for (mut written, is_meant) in [
        (json!({ "tool": "files__write" }), true),
        (json!({ "tool": "mcp__Files__*" }), true),
        (json!({ "tool": "write", "server": "Files" }), true),
        (json!({ "tool": "other__write" }), false),
        (json!({ "tool": "files*" }), false),
    ] {
        let (denying, allowing) = (Machine::new(), Machine::new());
        for (machine, effect) in [(&denying, "deny"), (&allowing, "allow")] {
            written["effect"] = effect.into();
            machine.add(serde_json::from_value(written.clone()).unwrap()).await;
        }
        assert_eq!(outcome(&denying, Mode::FullAccess, &json!({})) == Outcome::Refuse, is_meant, "{written}");
        assert_eq!(outcome(&allowing, Mode::Auto, &json!({})), Outcome::Ask, "{written}");
    }
}

#[test]
fn a_pattern_of_several_commands_is_no_rule() {
    for (pattern, operator) in
        [("cd x && make", "&&"), ("a || b", "||"), ("cd x; make", ";"), ("a & b", "&"), (r#"echo "it's" | sh"#, "|")]
    {
        assert_eq!(PermissionRule::command(Effect::Deny, pattern), Err(RuleError::Operator(operator)));
        assert!(serde_json::from_value::<PermissionRule>(json!({ "effect": "deny", "command": pattern })).is_err());
    }
    for pattern in ["echo 'a | b' *", r"grep a\|b *", "find * -exec rm {} ;", r"find * -exec rm {} \; *"] {
        assert!(PermissionRule::command(Effect::Deny, pattern).is_ok(), "{pattern}");
    }
}

#[tokio::test]
async fn a_host_is_matched_as_a_whole() {
    let sure = json!(["https://example.com/a", "https://EXAMPLE.com.:8443"]);
    let doubtful = json!(["example.com/a", "https://example.com\\@other.test", "https://example.com@other.test"]);
    let apart = json!(["https://example.com.other.test", "https://other.test/example.com", "https://a.example.com"]);
    assert_reads(Condition::host("/a", "example.com").unwrap(), sure, doubtful, apart).await;
}

#[tokio::test]
async fn a_value_of_another_type_meets_no_allow_rule() {
    assert_reads(
        Condition::equals("/a", 1).unwrap(),
        json!([1, [1, 1]]),
        json!(["1", [1, 2], true, "1x", "[1]"]),
        json!([2, "2", false]),
    )
    .await;
    let doubtful = json!([1, "True", "yes", "false"]);
    assert_reads(Condition::equals("/a", true).unwrap(), json!([true]), doubtful, json!([false, null])).await;
    let doubtful = json!([r#" {"b": [true]}"#, { "b": "[true]" }, r#"{"b": "[1]"}"#]);
    let apart = json!([r#"{"b": [false]}"#, r#"{"c": [true]}"#, "{", true]);
    assert_reads(Condition::equals("/a/b/0", true).unwrap(), json!([{ "b": [true] }]), doubtful, apart).await;
    let (doubtful, apart) = (json!([r#"["a.txt", "src/a.rs"]"#]), json!([r#"["a.txt"]"#, "[id].tsx"]));
    assert_reads(Condition::under("/a", "src").unwrap(), json!([]), doubtful, apart).await;
    let doubtful = json!(["docs/../a.md", "./docs/a.md"]);
    assert_reads(Condition::glob("/a", "docs/*.md").unwrap(), json!(["docs/a.md"]), doubtful, json!(["a.md", 1])).await;
}

#[tokio::test]
async fn a_decision_without_arguments_allows_nothing_that_a_rule_might_cover() {
    let condition = Condition::under("/a", "src").unwrap();
    let cases = [
        (Effect::Allow, Mode::Auto, Outcome::Ask),
        (Effect::Ask, Mode::FullAccess, Outcome::Ask),
        (Effect::Deny, Mode::FullAccess, Outcome::Refuse),
    ];
    for (effect, mode, wanted) in cases {
        let (machine, caller) = (Machine::new(), Caller::default().with_mode(mode));
        machine.add(rule(effect, &condition)).await;
        assert_eq!(machine.gate.rules().decide_tool(&caller, &files_server(), &tool("write", "")).outcome(), wanted);
    }
}

#[tokio::test]
async fn an_allow_rule_ends_when_its_tool_or_a_repositorys_server_changes_or_it_is_revoked() {
    let machine = Machine::new();
    let server = |command| {
        let definition = ServerDefinition::new("db".parse().unwrap(), Launch::new(command));
        let id = ServerId::workspace(SourceId::built_in(), machine.root.clone(), definition.name().clone());
        Arc::new(ServerFacts::new(id, definition))
    };
    let allows = |command, description| {
        machine.gate.rules().decide_tool(&Caller::default(), &server(command), &tool("query", description)).is_allowed()
    };
    let rule = PermissionRule::tool(Effect::Allow, server("a").id(), "query", []).unwrap();
    machine.add(rule.pinned_to(&server("a"), Some(&tool("query", "v1")))).await;
    assert!(allows("a", "v1") && !allows("a", "v2") && !allows("b", "v1"));
    machine.gate.apply([Change::Revoke(server("a"), "query".into())]).await.unwrap();
    assert!(!allows("a", "v1"));
}
