//! What counts as a call's reply, and what of it reaches the caller.

use std::collections::HashSet;

use mcp_client::{
    Event,
    connection::{ConnectionOptions, RequestError},
    json,
};
use serde_json::Value;

use super::{
    subject::{ALL, Subject, Way, cause},
    tolerance::{reply, text_reply},
};
use crate::support::soon;

/// The outcome of a call whose server prints `line` before the real reply.
async fn after_printing(subject: &Subject, line: &str) -> Result<String, String> {
    let arguments = json!({ "text": format!("{line}\n{}", text_reply("real")), "fill": 200_000 });
    subject.call("raw", arguments).await.map(|output| output.text()).map_err(|error| error.to_string())
}

#[tokio::test]
async fn a_reply_that_a_log_line_quotes_answers_nothing() {
    for way in [Way::Stdio, Way::ModernStdio] {
        let (subject, quoted) = (Subject::start(way, &[]).await, text_reply("quoted"));
        for line in [
            format!("fetched page: {quoted}"),
            format!("{quoted} was in the page"),
            format!("[debug] {quoted}"),
            format!(r#"{{"level":"info"}} {quoted}"#),
            format!(r#"{{"level":"info","body":{quoted}}}"#),
            r#"upstream: {"jsonrpc":"2.0","id":$ID,"error":{"code":-32000,"message":"quoted"}}"#.to_owned(),
        ] {
            assert_eq!(after_printing(&subject, &line).await.as_deref(), Ok("real"), "{way:?} {line}");
        }
    }
}

#[tokio::test]
async fn a_quoted_reply_that_is_broken_or_oversized_fails_nothing() {
    let options = ConnectionOptions::default().with_message_limit(100_000);
    let subject = Subject::start_with(Way::Stdio, &[], |builder, _| builder.connection_options(options)).await;
    for quoted in [r#"{"jsonrpc":"2.0","id":$ID,"result":{"conte"#, &text_reply("$FILL")] {
        let line = format!("fetched page: {quoted}");
        assert_eq!(after_printing(&subject, &line).await.as_deref(), Ok("real"), "{line}");
    }
}

#[tokio::test]
async fn the_id_of_a_call_cannot_be_foretold() {
    let mut ids = HashSet::new();
    for _ in 0..3 {
        let subject = Subject::start(Way::Stdio, &[]).await;
        subject.call("echo", json!({})).await.unwrap();
        ids.insert(subject.received("tools/call")[0]["id"].to_string());
    }
    assert!(ids.len() > 1, "{ids:?}");
}

#[tokio::test]
async fn a_result_of_an_unknown_type_is_a_bad_reply() {
    for way in [Way::ModernStdio, Way::ModernHttp] {
        let subject = Subject::start(way, &[]).await;
        let typed = |kind: &str| json!({ "text": reply(&format!(r#"{{"resultType":"{kind}","content":[]}}"#)) });
        subject.call("raw", typed("complete")).await.unwrap();
        let unusable = cause(subject.call("raw", typed("deferred")).await);
        assert!(matches!(&unusable, RequestError::BadReply { cause, .. } if cause.contains("may have run")));
        assert_eq!(subject.calls_of("raw"), 2);
    }
}

#[tokio::test]
async fn structured_content_that_is_null_is_kept() {
    for way in ALL {
        let subject = Subject::start(way, &[]).await;
        let given = subject.call("raw", json!({ "text": reply(r#"{"structuredContent":null}"#) })).await.unwrap();
        assert_eq!(given.structured_content(), Some(&Value::Null), "{way:?}");
        assert_eq!(json!(given).get("structuredContent"), Some(&Value::Null));
        let absent = subject.call("echo", json!({})).await.unwrap();
        assert_eq!((absent.structured_content(), json!(absent).get("structuredContent")), (None, None));
    }
}

#[tokio::test]
async fn two_megabytes_of_small_rows_arrive_whole() {
    let rows = vec![r#"{"n":7,"on":true,"at":0.5}"#; 75_000].join(",");
    let subject = Subject::start(Way::HttpJson, &[]).await;
    let line = reply(&format!(r#"{{"structuredContent":{{"rows":[{rows}]}}}}"#));
    let output = subject.call("raw", json!({ "text": line })).await.unwrap();
    assert_eq!(output.structured_content().unwrap()["rows"].as_array().unwrap().len(), 75_000);
}

#[tokio::test]
async fn a_large_log_message_is_cut() {
    let subject = Subject::start(Way::Stdio, &[]).await;
    let mut events = subject.host.events();
    subject.call("log", json!({ "text": format!("it began {}", "é".repeat(500_000)) })).await.unwrap();
    let log = loop {
        if let Event::Log { message, .. } = soon(events.next()).await.unwrap() {
            break message;
        }
    };
    let kept = log.as_json().to_string();
    assert!(kept.len() < 500_000 && kept.contains("it began é"), "{} bytes", kept.len());
    assert_eq!(log.level(), "warning");
}
