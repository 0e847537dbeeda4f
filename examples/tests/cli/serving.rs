//! `serve`.

use std::{
    io::{BufRead, BufReader, Write},
    process::Command,
};

use serde_json::{Value, json};

use crate::support::{Machine, Outcome, column, is_running};

fn call(name: &str) -> String {
    json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": name, "arguments": { "text": "a" } } }).to_string()
}

#[test]
fn calls_pass_the_rules_and_reach_the_audit_log_also_in_a_shell() {
    let user = Machine::new();
    user.settings(json!({ "my notes": user.demo("notes", "") }));
    let name = column(&user.ok("tools")["tools"], "name")[0].as_str().unwrap().to_owned();
    let result = |line: &str, before: &str| {
        let outcome = user.run_with(line, &format!("{before}{}\n", call(&name)));
        assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
        outcome.stdout.parse::<Value>().unwrap()["result"].take()
    };
    let refused = result("--audit audit serve", "");
    let hint = refused["content"][0]["text"].as_str().unwrap().split('`').nth(1).unwrap();
    assert_eq!(hint, format!("mcphost --workspace {} approve 'my notes' add_note", user.path("repo").display()));
    assert_eq!(refused["isError"], true);
    assert!(user.read("repo/audit").contains("finished"));
    user.ok(hint.trim_start_matches("mcphost"));
    assert_eq!(result("serve", "")["content"][0]["text"], "Saved as note 2");
    assert_eq!(result("shell", "serve\n")["isError"], false);
    assert_eq!(result("shell", "serve --mode read-only\n")["isError"], true);
    assert!(!user.starts("notes").iter().any(|pid| is_running(pid)));
}

#[test]
fn a_gateway_among_its_own_servers_says_so_and_does_not_loop() {
    let user = Machine::new();
    let own = json!({ "command": env!("CARGO_BIN_EXE_mcphost"), "args": ["serve"] });
    user.settings(json!({ "own": own, "notes": user.demo("notes", "") }));
    let mut gateway = user.spawn("serve");
    writeln!(gateway.stdin.as_ref().unwrap(), r#"{{"id":1,"method":"tools/list"}}"#).unwrap();
    let listed = BufReader::new(gateway.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
    assert_eq!(listed.parse::<Value>().unwrap()["result"]["tools"].as_array().unwrap().len(), 3);
    let mut warnings = BufReader::new(gateway.stderr.as_mut().unwrap()).lines();
    assert!(warnings.next().unwrap().unwrap().contains("among its own servers"));
    assert_eq!((Outcome::of(gateway).status, user.starts("notes").len()), (0, 1));
}

#[test]
fn over_http_it_makes_up_a_token_and_ends_its_servers_on_term() {
    let (user, other) = (Machine::new(), Machine::new());
    user.settings(json!({ "notes": user.demo("notes", "") }));
    let mut gateway = user.spawn("serve --http 0 --search-only");
    let said = BufReader::new(gateway.stderr.as_mut().unwrap()).lines().take(2);
    let last_words: Vec<_> = said.map(|line| line.unwrap().rsplit(' ').next().unwrap().to_owned()).collect();
    let [token, url] = &last_words[..] else { panic!("{last_words:?}") };
    assert!(url.starts_with("http://127.0.0.1:") && token.len() == 32);
    other.settings(json!({ "g": { "url": url, "headers": { "Authorization": format!("Bearer {token}") } } }));
    assert_eq!(column(&other.ok("tools")["tools"], "name"), json!(["g__call_tool", "g__search_tools"]));
    assert!(Command::new("sh").args(["-c", "kill $0", &gateway.id().to_string()]).status().unwrap().success());
    assert_eq!(Outcome::of(gateway).status, 0);
    assert!(!is_running(&user.starts("notes")[0]));
    assert!(user.error(2, "serve --http example.com:80").contains("IP:PORT"));
}
