use std::process::Stdio;

use mcp_client::json;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::Command,
};

use super::world::{PROBE, World, assert_refused, probe, processes_with, sh, until};
use crate::support::python;

/// A line that leaves a daemon, and the argument by which that is known.
fn daemon() -> (String, String) {
    let mark = format!("600.{}", fastrand::u64(..));
    (format!("setsid -f sh -c \"trap '' TERM HUP; exec sleep {mark}\" >/dev/null 2>&1"), mark)
}

#[tokio::test]
async fn the_hosts_processes_cannot_be_seen_or_signalled() {
    let id = std::process::id();
    let lines = [format!("kill -0 {id}"), format!("grep -aq unprivileged /proc/{id}/cmdline")];
    assert_refused("", &json!(true), &lines.each_ref().map(String::as_str)).await;
}

#[tokio::test]
async fn nothing_can_be_typed_into_a_terminal() {
    // The kernel may forbid the request for reasons of its own, but on a file that is no terminal it says ENOTTY.
    let request =
        |name| format!("python3 -c \"import fcntl, termios; fcntl.ioctl(0, {name}, b'a')\" 2>&1 | grep Inappropriate");
    assert_refused("", &json!(true), &[&request("termios.TIOCSTI"), &request("termios.TIOCLINUX")]).await;

    let open = "import os, pty; master, slave = pty.openpty(); print(os.ttyname(slave), flush=True); input()";
    let mut terminal = Command::new(python());
    let terminal = terminal.args(["-c", open]).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true);
    let mut terminal = terminal.spawn().unwrap();
    let name = BufReader::new(terminal.stdout.take().unwrap()).lines().next_line().await.unwrap().unwrap();
    assert_refused("", &json!(true), &[&format!("echo > {name}")]).await;
}

#[tokio::test]
async fn a_program_gets_its_variables_and_no_descriptor_or_capability() {
    let world = World::new("");
    let mut server = probe(&json!({ "filesystem": { "allowWrite": ["."] } }));
    server["env"] = json!({ "LD_DEBUG": "statistics", "TOKEN": "sandbox-token-value" });
    let host = world.builder(&json!({ "s": server })).start().await.unwrap();
    let look = "echo $TOKEN $(readlink /proc/$PPID/fd/* | grep -vc pipe:) $(grep CapEff /proc/$PPID/status) $(wc -c < /proc/1/environ)";
    let seen = sh(&host, look).await.unwrap();
    assert!(seen.contains("sandbox-token-value 0 CapEff: 0000000000000000 0\n"), "{seen}");
    assert_eq!(processes_with("sandbox-token-value"), 0);
    host.shutdown().await;
}

#[tokio::test]
async fn a_daemon_ends_with_its_server_and_outlives_an_unconfined_one() {
    for (sandbox, survivors) in [(true, 0), (false, 1)] {
        let (world, (line, mark)) = (World::new(""), daemon());
        let host = world.host(&json!(sandbox)).await;
        sh(&host, &line.replace("exec sleep", "echo \\$\\$ > id; exec sleep")).await.unwrap();
        until(async || processes_with(&mark) == 1).await;
        host.shutdown().await;
        assert_eq!(processes_with(&mark), survivors);
        world.outside("test ! -e id || kill -9 $(cat id)");
    }
}

#[tokio::test]
async fn a_daemon_ends_with_a_killed_host() {
    let (line, mark) = daemon();
    let mut host = Command::new(env!("CARGO_BIN_EXE_doomed-host"));
    let mut host = host.arg("confined").arg(python()).args([PROBE, &line]).stdout(Stdio::null()).spawn().unwrap();
    until(async || processes_with(&mark) == 1).await;
    host.kill().await.unwrap();
    until(async || processes_with(&mark) == 0).await;
}

#[test]
fn a_sandbox_outlives_the_thread_that_asked_for_it() {
    let (world, runtime) =
        (World::new(""), tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap());
    let start = async {
        let host = world.host(&json!(true)).await;
        sh(&host, "touch /tmp/same-sandbox").await.map(|_| host)
    };
    let host = std::thread::scope(|threads| threads.spawn(|| runtime.block_on(start)).join()).unwrap().unwrap();
    assert_eq!(runtime.block_on(sh(&host, "test -e /tmp/same-sandbox")).err(), None);
    runtime.block_on(host.shutdown());
}

#[tokio::test]
async fn a_server_that_ignores_its_input_is_asked_to_stop_before_it_is_killed() {
    let world = World::new("");
    let mut server = probe(&json!({ "filesystem": { "allowWrite": ["."] } }));
    let line = format!("trap 'touch asked; exit' TERM; python3 {PROBE}; sleep 600 & wait");
    (server["command"], server["args"]) = ("bash".into(), json!(["-c", line]));
    let host = world.builder(&json!({ "s": server })).start().await.unwrap();
    sh(&host, "true").await.unwrap();
    host.shutdown().await;
    assert!(world.workspace.join("asked").exists());
}
