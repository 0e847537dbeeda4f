//! Connections that break come back, and a call that may have run is never sent twice.

use std::process::Command;

use futures::future::join_all;
use mcp_client::{Error, ServerState, connection::RequestError, json};
use mcp_tests::fake::http::FakeHttp;

use super::subject::{Subject, Way, cause};
use crate::support::{FAKE_SERVER, assert_contains, is_running, soon, until, until_state};

#[tokio::test]
async fn a_crash_fails_the_call_as_unknown_and_the_next_call_waits_for_the_restart() {
    for way in [Way::Stdio, Way::ModernStdio] {
        let subject = Subject::start(way, &[]).await;
        let error = cause(subject.call("exit", json!({ "code": 7, "text": "out of memory" })).await);
        assert!(matches!(error, RequestError::OutcomeUnknown { .. }));
        assert_contains(error.to_string(), "exited with status 7. Its last output: out of memory");
        subject.assert_well().await;
        assert_eq!(subject.calls_of("exit"), 1);
    }
}

#[tokio::test]
async fn a_grandchild_that_holds_the_pipes_hides_no_crash() {
    let subject = Subject::start(Way::Stdio, &[]).await;
    let grandchild = subject.call("fork", json!({})).await.unwrap().text().parse().unwrap();
    assert!(matches!(cause(subject.call("exit", json!({})).await), RequestError::OutcomeUnknown { .. }));
    subject.assert_well().await;
    until("the grandchild ended", || !is_running(grandchild)).await;
}

#[tokio::test]
async fn a_call_to_a_server_that_has_just_died_goes_to_its_successor() {
    let subject = Subject::start(Way::Stdio, &[]).await;
    let pid = subject.world.pids("s")[0];
    // Nothing here yields, so the host has had no chance to notice.
    Command::new("sh").args(["-c", "kill -9 $0", &pid.to_string()]).status().unwrap();
    while is_running(pid) || std::fs::read_dir(format!("/proc/{pid}/task")).unwrap().count() > 1 {
        std::thread::yield_now();
    }
    assert_eq!(subject.call("write", json!({ "text": "once" })).await.unwrap().text(), "once");
    assert_eq!((subject.calls_of("write"), subject.world.pids("s").len()), (1, 2));
}

#[tokio::test]
async fn a_crash_loop_ends_in_failed_until_a_restart() {
    let subject = Subject::start(Way::Stdio, &["lifetime=700"]).await;
    until_state(&subject.host, "s", ServerState::Failed).await;
    assert_contains(subject.status().error().unwrap(), "it keeps stopping");
    assert!(matches!(subject.call("echo", json!({})).await, Err(Error::Unavailable { .. })));
    assert_eq!(subject.world.pids("s").len(), 6);
    subject.server().restart().unwrap();
    soon(subject.server().ready()).await.unwrap();
    subject.assert_neighbour_well().await;
}

#[tokio::test]
async fn an_expired_session_is_renewed_once_for_all_calls() {
    for (way, quirk) in [(Way::Http, "expired=404"), (Way::HttpJson, "expired=400"), (Way::Http, "expired=410")] {
        let subject = Subject::start(way, &[quirk]).await;
        subject.server().subscribe("note://a").await.unwrap();
        subject.http.as_ref().unwrap().expire_sessions();
        let calls = (0..20).map(|number| subject.call("write", json!({ "text": number.to_string() })));
        for (number, output) in join_all(calls).await.into_iter().enumerate() {
            assert_eq!(output.unwrap().text(), number.to_string());
        }
        assert_eq!((subject.received("initialize").len(), subject.calls_of("write")), (2, 20));
        let restored =
            || subject.received("resources/subscribe").len() == 2 && subject.received("tools/list").len() == 2;
        until("the new session was set up", restored).await;
    }
}

#[tokio::test]
async fn a_remote_server_that_comes_back_is_used_again() {
    for (way, quirk) in [(Way::Http, "plain"), (Way::ModernHttp, "modern"), (Way::Sse, "plain")] {
        let mut subject = Subject::start(way, &[]).await;
        let address = subject.http.take().unwrap().address;
        until_state(&subject.host, "s", ServerState::Connecting).await;
        let revive = async {
            tokio::task::yield_now().await;
            FakeHttp::start_at(address, &[quirk])
        };
        let (output, revived) = tokio::join!(subject.call("write", json!({ "text": "waited" })), revive);
        assert_eq!((output.unwrap().text(), revived.fake.received("tools/call").len()), ("waited".into(), 1));
        subject.assert_neighbour_well().await;
    }
}

#[tokio::test]
async fn a_remote_crash_during_a_call_is_an_unknown_outcome() {
    for way in [Way::Http, Way::HttpJson, Way::ModernHttp, Way::Sse] {
        let mut subject = Subject::start(way, &[]).await;
        let http = subject.http.take().unwrap();
        let crash = async move {
            until("it arrived", || !http.fake.received("tools/call").is_empty()).await;
        };
        let (result, ()) = tokio::join!(subject.call("slow_write", json!({ "ms": 600_000 })), crash);
        assert!(matches!(cause(result), RequestError::OutcomeUnknown { .. }), "{way:?}");
    }
}

#[tokio::test]
async fn after_a_cut_stream_a_read_is_sent_again_but_a_call_is_not() {
    for way in [Way::Http, Way::ModernHttp] {
        let subject = Subject::start(way, &["cut=tools/list"]).await;
        let fake = &subject.http.as_ref().unwrap().fake;
        fake.set("cut=resources/read");
        soon(subject.server().read_resource("note://a")).await.unwrap();
        fake.set("cut=tools/call");
        assert!(matches!(cause(subject.call("write", json!({})).await), RequestError::OutcomeUnknown { .. }));
        assert_eq!((subject.received("resources/read").len(), subject.calls_of("write")), (2, 1));
        subject.assert_well().await;
    }
}

#[tokio::test]
async fn a_dropped_idle_stream_is_opened_again() {
    for way in [Way::Http, Way::ModernHttp, Way::ModernStdio, Way::Sse] {
        let subject = Subject::start(way, &[]).await;
        let opened = || {
            ["GET /mcp", "GET /sse", "subscriptions/listen"]
                .map(|how| subject.received(how).len())
                .iter()
                .sum::<usize>()
        };
        until("it was opened", || opened() == 1).await;
        match &subject.http {
            Some(http) if way == Way::Sse => http.expire_sessions(),
            Some(http) => http.fake.notify_through(None),
            None => {
                let listen = json!({ "requestId": subject.received("subscriptions/listen")[0]["id"] });
                subject.call("notify", json!({ "text": "cancelled", "params": listen })).await.unwrap();
            }
        }
        until(&format!("{way:?} opened it again"), || opened() == 2).await;
        subject.call("set_tools", json!({ "tools": [{ "name": "new", "inputSchema": {} }] })).await.unwrap();
        until("the change was heard", || subject.tool_names() == ["new"]).await;
    }
}

#[test]
fn calls_survive_a_short_soak() {
    let soak = Command::new(env!("CARGO_BIN_EXE_soak")).args([FAKE_SERVER, "5000", "10"]).output().unwrap();
    assert!(soak.status.success(), "{}", String::from_utf8_lossy(&soak.stderr));
}

#[tokio::test]
async fn a_calls_own_error_is_no_expired_session_whatever_its_status() {
    for (way, quirk) in [(Way::Http, "errors=400"), (Way::Http, "errors=404"), (Way::Sse, "errors=404")] {
        let subject = Subject::start(way, &[quirk]).await;
        assert_contains(cause(subject.call("write", json!({})).await).to_string(), "read-only");
        assert_eq!(subject.calls_of("write"), 1, "{way:?} {quirk}");
    }
}
