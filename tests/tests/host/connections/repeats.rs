//! A refused call is sent again only when a second request proves that it did not run.

use mcp_client::{connection::RequestError, json};
use mcp_tests::fake::http::{FakeHttp, LOST_SESSION};
use serde_json::Value;

use super::subject::{Subject, Way, cause, tool};
use crate::support::{in_memory, remote, settled, soon, until};

const WITH_SESSIONS: [Way; 3] = [Way::Http, Way::HttpJson, Way::Sse];
const REMOTE: [Way; 3] = [Way::Http, Way::ModernHttp, Way::Sse];

fn rpc_error(code: i64, message: &str) -> String {
    format!(r#"{{"jsonrpc":"2.0","id":$ID,"error":{{"code":{code},"message":"{message}"}}}}"#)
}

fn refused_after_the_work(call: usize, status: u16, body: &str) -> Value {
    let mishap = json!({ "kind": "status", "status": status, "body": body, "after": true, "always": true });
    json!({ "call": call, "mishap": mishap })
}

/// Makes a call whose work is done before it is refused, and gives its error.
async fn runs_once(subject: &Subject, call: usize, status: u16, body: &str) -> RequestError {
    let result = subject.call("write", refused_after_the_work(call, status, body)).await;
    assert_eq!(subject.runs_of(call), 1, "{status} {body}");
    cause(result)
}

#[tokio::test]
async fn no_wording_of_a_refusal_proves_a_lost_session() {
    for way in WITH_SESSIONS {
        let subject = Subject::start(way, &[]).await;
        let plain = [
            (404, r#"{"detail":"filed, but no such folder"}"#),
            (400, "bad session"),
            (404, LOST_SESSION),
            (410, "gone"),
        ];
        for (call, (status, body)) in plain.into_iter().enumerate() {
            let error = runs_once(&subject, call, status, body).await;
            assert!(matches!(error, RequestError::OutcomeUnknown { .. }), "{way:?} {body}: {error:?}");
        }
        for (call, status) in [(10, 400), (11, 404)] {
            let error = runs_once(&subject, call, status, &rpc_error(-32000, "browser session not found")).await;
            assert!(matches!(error, RequestError::Server { code: -32000, .. }), "{way:?}: {error:?}");
        }
        subject.assert_well().await;
        assert_eq!(subject.received("initialize").len(), 1, "{way:?}");
    }
}

#[tokio::test]
async fn a_401_or_a_redirect_that_only_the_call_gets_is_an_unknown_outcome() {
    for way in REMOTE {
        let subject = Subject::start(way, &[]).await;
        for (call, status) in [307, 308, 401].into_iter().enumerate() {
            let error = runs_once(&subject, call, status, "").await;
            assert!(matches!(error, RequestError::OutcomeUnknown { .. }), "{way:?} {status}: {error:?}");
        }
        subject.assert_well().await;
    }
}

#[tokio::test]
async fn a_status_that_turns_a_call_away_is_declined_and_not_repeated() {
    for way in REMOTE {
        let subject = Subject::start(way, &[]).await;
        for code in [403, 405, 413, 429] {
            subject.remote().refuse_next("tools/call", code, "no");
            let error = cause(subject.call("write", json!({})).await);
            assert!(matches!(error, RequestError::Declined { status, .. } if status == Some(code)), "{error:?}");
        }
        assert_eq!(subject.calls_of("write"), 0, "{way:?}");
    }
}

#[tokio::test]
async fn a_ping_that_is_refused_in_another_way_proves_nothing() {
    let unknown = rpc_error(-32601, "Method not found");
    for way in [Way::Http, Way::Sse] {
        for (words, status, pings_words) in
            [("gone", 400, "gone"), ("gone", 404, "no pings"), (&unknown, 404, &unknown)]
        {
            let subject = Subject::start(way, &[]).await;
            subject.remote().refuse_next("ping", status, pings_words);
            runs_once(&subject, 0, 404, words).await;
            assert_eq!(subject.received("refused").len(), 1, "{way:?} {pings_words}");
        }
    }
}

#[tokio::test]
async fn a_ping_that_is_refused_alike_but_for_numbers_proves_a_lost_session() {
    for way in WITH_SESSIONS {
        let subject = Subject::start(way, &[]).await;
        subject.remote().refuse_next("tools/call", 400, &rpc_error(-32000, "unknown client at 1700"));
        subject.remote().refuse_next("ping", 400, &rpc_error(-32000, "unknown client at 1815"));
        subject.call("write", json!({ "call": 0 })).await.unwrap();
        assert_eq!((subject.runs_of(0), subject.received("initialize").len()), (1, 2), "{way:?}");
        let refused = subject.received("refused");
        let session =
            |at: usize| [&refused[at]["request"]["headers"]["mcp-session-id"], &refused[at]["request"]["path"]];
        assert_eq!(session(0), session(1));
    }
}

#[tokio::test]
async fn a_call_that_loses_every_session_is_sent_only_once_more() {
    for way in WITH_SESSIONS {
        let subject = Subject::start(way, &[]).await;
        let result = subject.call("write", json!({ "call": 0, "mishap": { "kind": "forget", "always": true } })).await;
        assert!(result.is_err());
        assert_eq!((subject.received("struck").len(), subject.runs_of(0)), (2, 0), "{way:?}");
        subject.assert_well().await;
    }
}

#[tokio::test]
async fn a_call_in_flight_outlasts_the_replacement_of_its_session() {
    for way in WITH_SESSIONS {
        let subject = Subject::start(way, &["hold"]).await;
        let replace = async {
            until("the first call ran", || subject.runs_of(0) == 1).await;
            subject.call("write", json!({ "call": 1, "mishap": { "kind": "forget" } })).await.unwrap();
            subject.remote().fake.unset("hold");
        };
        let (held, ()) =
            tokio::join!(subject.call("write", json!({ "call": 0, "held": true, "text": "late" })), replace);
        assert_eq!(held.unwrap().text(), "late", "{way:?}");
        assert_eq!((subject.runs_of(0), subject.runs_of(1), subject.received("initialize").len()), (1, 1, 2));
    }
}

#[tokio::test]
async fn calls_go_straight_to_where_the_handshake_was_redirected() {
    for era in ["plain", "modern"] {
        let server = FakeHttp::start(&[era]);
        let host = settled(in_memory([remote("s", &server.url("/moved"))])).await;
        soon(host.call("s__echo", json!({}))).await.unwrap();
        let redirected = server.fake.received("redirected");
        assert!(redirected.iter().all(|redirect| redirect["request"]["method"] != "tools/call"), "{era}");
    }
}

#[tokio::test]
async fn a_call_to_a_server_that_has_moved_runs_once_at_the_new_address() {
    for way in [Way::Http, Way::ModernHttp] {
        let subject = Subject::start(way, &[]).await;
        subject.remote().fake.set("relocated");
        subject.call("write", json!({ "call": 0 })).await.unwrap();
        assert_eq!((subject.runs_of(0), &subject.received("tools/call")[0]["path"]), (1, &json!("/new")), "{way:?}");
    }
}

#[tokio::test]
async fn a_header_mismatch_is_repeated_only_with_other_headers() {
    let subject = Subject::start(Way::ModernHttp, &[]).await;
    let mut mishap = json!({ "kind": "error", "code": -32020, "message": "mismatch", "after": true });
    let result = subject.call("write", json!({ "call": 0, "region": "north", "mishap": mishap })).await;
    assert_eq!(subject.runs_of(0), 1);
    assert!(matches!(cause(result), RequestError::Server { code: -32020, .. }));

    (mishap["after"], mishap["tools"]) = (false.into(), json!([tool("write", false, Some("Region"))]));
    subject.call("write", json!({ "call": 1, "region": "north", "mishap": mishap })).await.unwrap();
    let last = subject.received("tools/call").pop().unwrap();
    assert_eq!((subject.runs_of(1), &last["headers"]["mcp-param-region"]), (1, &json!("north")));
}
