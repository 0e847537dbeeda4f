//! `permit` and `rules`.

use serde_json::json;

use crate::support::{Machine, column};

#[test]
fn permit_says_what_the_gate_does_saves_suggestions_and_runs_nothing() {
    let machine = Machine::new();
    assert_eq!(machine.ok("permit 'git status | head'")["outcome"], "allowed");
    let asked = machine.expect(3, "permit 'touch made && rm a'");
    assert_eq!((&asked["outcome"], &asked["suggested"]), (&json!("asked"), &json!(["touch *"])));
    assert_eq!(machine.expect(3, "permit 'touch made' --answer no")["outcome"], "asked");
    assert_eq!(machine.ok("permit 'touch made' --answer once")["outcome"], "asked");
    assert_eq!(machine.ok("rules")["rules"], json!([]));

    for outcome in ["asked", "allowed"] {
        assert_eq!(machine.ok(r#"permit --json-line '"touch made\nrm a"' --answer always"#)["outcome"], outcome);
    }
    assert!(machine.ok("permit 'touch b'")["reason"].as_str().unwrap().contains("touch *"));
    assert_eq!(machine.expect(3, "permit 'rm b'")["outcome"], "asked");
    assert_eq!(machine.expect(3, "--mode read-only permit 'touch b'")["outcome"], "refused");
    assert!(!machine.path("repo/made").exists());
    machine.error(2, "permit --json-line ls");
}

#[test]
fn rules_are_added_listed_and_removed_in_a_shell() {
    let machine = Machine::new();
    let mut shell = machine.shell();
    let id = shell.ask("rules add deny --command 'ls *'")["id"].clone();
    shell.ask("rules add allow --command 'make *' --user");
    shell.ask("--task one rules add ask --command 'make *'");
    assert_eq!(column(&shell.ask("rules")["rules"], "scope"), json!(["user", "workspace", "task"]));
    assert_eq!(shell.ask("--mode full-access permit ls")["outcome"], "refused");
    assert_eq!(shell.ask("permit make")["outcome"], "allowed");
    assert_eq!(shell.ask("--task one permit make")["outcome"], "asked");
    shell.ask(&format!("rules remove {id}"));
    assert_eq!(shell.ask("permit ls")["outcome"], "allowed");
    machine.error(1, &format!("rules remove {id}"));
    machine.error(2, "rules add allow --command ''");
}

#[test]
fn a_rule_on_arguments_spares_the_question_for_those_alone() {
    let machine = Machine::new();
    machine.settings(json!({ "notes": machine.demo("notes", "") }));
    machine.ok("edit notes --cwd .");
    machine.ok("rules add allow --tool notes add_note --under /text=src --glob '/text=*.rs'");
    machine.ok(r#"call notes add_note '{"text": "src/a.rs"}'"#);
    machine.error(3, r#"call notes add_note '{"text": "src/../a.rs"}'"#);
    machine.ok("rules add deny --tool notes add_note --equals /text=src/a.rs");
    machine.error(3, r#"call notes add_note '{"text": "src/a.rs"}' --yes"#);
    machine.error(2, "rules add deny --tool notes add_note --glob text=a");
}

#[test]
fn no_rule_lets_a_line_write_a_file_that_the_host_takes_servers_from() {
    let machine = Machine::new();
    machine.write("repo/team/mcp.json", "{}");
    for pattern in ["echo *", "cat *", "mv *", "patcher *"] {
        machine.ok(&format!("rules add allow --command '{pattern}'"));
    }
    for line in ["echo a > team/mcp.json", "mv team moved", "patcher team/mcp.json"] {
        machine.ok(&format!("permit '{line}'"));
        machine.expect(3, &format!("--source team/mcp.json permit '{line}'"));
    }
    machine.ok("--source team/mcp.json permit 'grep -r a . && cat team/mcp.json > team/copy'");
}

#[test]
fn an_approved_line_can_be_withdrawn() {
    let machine = Machine::new();
    machine.ok("permit 'rm a' --answer always");
    machine.ok("permit 'rm a'");
    machine.ok("revoke-commands");
    machine.expect(3, "permit 'rm a'");
}

#[test]
fn what_does_not_take_effect_as_it_was_typed_gets_a_warning() {
    let machine = Machine::new();
    machine.write("repo/strict.json", json!({ "maxMode": "read-only" }));
    let warnings = |line| machine.run(line).stderr;
    assert_eq!(warnings("mode full-access") + &warnings("rules") + &warnings("add plain -- a --token-file b"), "");
    for (line, warning) in [
        ("--managed strict.json mode full-access", "read-only is in force"),
        ("--managed strikt.json permit ls", "there is no file strikt.json"),
        ("--audit no/log permit ls", "No such file"),
        ("add keyed -- a --api-key abcdefghijkl", "${secret:API_KEY}"),
        ("edit plain -- a --api-key abcdefghijkl", "plain text"),
    ] {
        assert!(warnings(line).contains(warning), "{line}: {}", warnings(line));
    }
    machine.write("home/.mcphost/data/settings/mcp_choices.json", "{");
    for line in ["mode", "rules", "auto-approve"] {
        assert!(warnings(line).contains("out of reach"), "{line}: {}", warnings(line));
    }
}
