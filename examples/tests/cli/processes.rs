//! Many hosts on the same files.

use std::{io::Write, thread, time::Duration};

use serde_json::json;

use crate::support::{DEMO, Machine, Outcome, SETTINGS, column};

#[test]
fn twenty_processes_add_servers_save_secrets_and_set_switches_and_nothing_is_lost() {
    let machine = Machine::new();
    let mut shared = machine.demo("shared", "env > ~/seen");
    shared["env"] = (0..20).map(|n| (format!("V{n}"), format!("${{env:V{n}}}"))).collect();
    machine.settings(json!({ "shared": shared }));
    let mut writers: Vec<_> = (0..20).map(|_| machine.spawn("--json shell")).collect();
    for (n, writer) in writers.iter_mut().enumerate() {
        let script = format!(
            "add global-{n} --env KEY=own-value-{n}. -- a\nadd project-{n} --project -- a\n\
             secret set shared V{n}\nvalue-{n}\ndisable global-{n}\ndisable project-{n}\n"
        );
        writer.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    }
    for outcome in writers.into_iter().map(Outcome::of) {
        assert_eq!(outcome.stdout.matches(r#""ok":true"#).count(), 5, "{}{}", outcome.stdout, outcome.stderr);
    }
    let servers = machine.ok("check")["servers"].as_array().unwrap().clone();
    assert_eq!((servers.len(), servers.iter().filter(|server| server["enabled"] == false).count()), (41, 40));
    machine.ok("restart shared");
    let seen = machine.read("home/seen");
    for n in 0..20 {
        assert!(seen.lines().any(|line| line == format!("V{n}=value-{n}")), "{seen}");
        assert_eq!(machine.files_with(&format!("own-value-{n}.")).len(), 1);
    }
}

#[test]
fn of_many_that_add_one_name_one_wins_and_keeps_its_own_secret() {
    let machine = Machine::new();
    let racers: Vec<_> =
        (0..8).map(|n| machine.spawn(&format!("add same --env KEY=value-of-{n} -- program-{n}"))).collect();
    let statuses: Vec<_> = racers.into_iter().map(|racer| Outcome::of(racer).status).collect();
    assert_eq!(statuses.iter().filter(|status| **status == 0).count(), 1);
    let winner = statuses.iter().position(|status| *status == 0).unwrap();
    assert!(machine.read(SETTINGS).contains(&format!("program-{winner}")));
    assert_eq!(machine.files_with(&format!("value-of-{winner}")).len(), 1);
}

#[test]
fn a_killed_writer_leaves_every_file_whole_and_no_lock_behind() {
    let machine = Machine::new();
    // A long comment makes writing take long enough to be caught at it.
    let notes = json!({ "notes": { "command": DEMO, "env": { "KEY": "${secret:KEY}" } } });
    let old = format!("// {}\n{{\"mcpServers\": {notes}}}", "x".repeat(100_000));
    machine.write(SETTINGS, &old);
    machine.run_with("secret set notes KEY", "first\n");
    let add = "add extra --env KEY=value -- a";
    machine.ok(add);
    let new = machine.read(SETTINGS);
    let cycle = format!("remove extra\nsecret set notes KEY\nnext\nmode auto\n{add}\nmode read-only\n");
    for round in 0..20 {
        let before = machine.read(SETTINGS);
        let mut writer = machine.spawn("--json shell");
        writer.stdin.take().unwrap().write_all(cycle.repeat(100).as_bytes()).unwrap();
        while machine.read(SETTINGS) == before {
            assert!(writer.try_wait().unwrap().is_none(), "the writer never wrote");
            thread::yield_now();
        }
        thread::sleep(Duration::from_millis(round * 7));
        writer.kill().unwrap();
        writer.wait().unwrap();
        let text = machine.read(SETTINGS);
        assert!(text == old || text == new, "{} bytes", text.len());
        assert_eq!(machine.ok("check")["diagnostics"], json!([]));
        assert_eq!(column(&machine.ok("status notes")["servers"], "state"), json!(["ready"]));
    }
}

#[test]
fn term_ends_a_command_in_good_order() {
    let machine = Machine::new();
    machine.settings(json!({ "slow": machine.demo("slow", "cat > /dev/null; echo > ~/saw-the-end") }));
    let call = machine.spawn("call slow add_note");
    while machine.starts("slow").is_empty() {
        thread::sleep(Duration::from_millis(10));
    }
    assert!(machine.command("sh").args(["-c", "kill $0", &call.id().to_string()]).status().unwrap().success());
    assert_eq!((Outcome::of(call).status, &*machine.read("home/saw-the-end")), (143, "\n"));
}
