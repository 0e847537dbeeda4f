use std::sync::Arc;

use mcp_client::{
    Answer, CallOptions, Event, json,
    protocol::ToolOutput,
    testing::{FakeTool, ScriptedUser},
};
use mcp_script::Scripts;
use serde_json::Value;
use tokio::sync::Barrier;

use crate::support::{Fixture, fails, patient, report, result, run, soon};

#[tokio::test]
async fn a_call_gives_the_whole_result_and_only_the_answer_comes_back() {
    let it = Fixture::new(patient()).await;
    let content = json!([{ "type": "text", "text": r#"{"a":1}"# }]);
    let whole = json!({ "content": content, "structuredContent": { "a": 1 }, "isError": false });
    assert_eq!(result(&it.host, "return tools.s__echo({ a: 1 })").await, whole);
    let code =
        "const { structuredContent } = await tools.s__echo({ n: 21, rest: 'x' }); return structuredContent.n * 2";
    assert_eq!(run(&it.host, code).await.text(), r#"{"result":42}"#);
    let logged = report(&it.host, "console.log('a', { b: 1 }, null); console.error(new Error('c'))").await;
    assert_eq!(logged, json!({ "result": null, "log": "a {\"b\":1} null\nError: c" }));
}

#[tokio::test]
async fn a_tools_own_failure_is_a_result() {
    let it = Fixture::new(patient()).await;
    it.add_tool(FakeTool::new("fail", async |_| ToolOutput::failure("no luck")).read_only()).await;
    assert_eq!(result(&it.host, "return (await tools.s__fail()).isError").await, true);
}

#[tokio::test]
async fn the_user_is_asked_about_each_call_and_not_about_the_script() {
    let user =
        ScriptedUser::default().answers([Answer::Once, Answer::No("not twice".into()), Answer::No(String::new())]);
    let it = Fixture::with(patient(), |builder| builder.scripted_user(&user)).await;
    let code = "await tools.s__write({ n: 1 }); try { await tools.s__write({ n: 2 }) } catch (e) { return `${e}` }";
    let caught = report(&it.host, code).await;
    let words = caught["result"].as_str().unwrap();
    assert!(words.starts_with("RefusedError: refused") && words.contains("not twice"), "{words}");
    assert_eq!(caught["unfinished"], json!([r#"s__write({"n":2}): refused or not sent"#]));
    let uncaught = fails(&it.host, "\n\nawait tools.s__write()", "RefusedError").await;
    assert!(uncaught.contains("script:3:"), "{uncaught}");
    assert_eq!((user.questions().len(), it.called()), (3, vec!["write".to_owned()]));
}

#[tokio::test]
async fn a_script_tells_its_errors_apart_by_their_classes() {
    let it = Fixture::with(patient(), |builder| builder).await;
    let code = "const kinds = (e) => [RefusedError, CallError, Error].map((kind) => e instanceof kind);
        return [await tools.s__write().catch(kinds), await tools.missing().catch(kinds)]";
    assert_eq!(result(&it.host, code).await, json!([[true, false, true], [false, true, true]]));
}

#[tokio::test]
async fn each_call_has_the_scripts_call_as_its_parent() {
    let it = Fixture::new(patient()).await;
    let (mut events, options) = (it.host.events(), CallOptions::default().with_id("outer"));
    it.host.call_with(Scripts::NAME, json!({ "code": "await tools.s__echo()" }), &options).await.unwrap();
    let mut ends = Vec::new();
    while ends.len() < 2 {
        if let Event::Finished(record) = soon(events.next()).await.unwrap() {
            ends.push(json!([record.name(), record.parent()]));
        }
    }
    assert_eq!(ends, [json!(["s__echo", "outer"]), json!(["run_script", null])]);
}

#[tokio::test]
async fn calls_run_in_parallel() {
    let (it, barrier) = (Fixture::new(patient()).await, Arc::new(Barrier::new(20)));
    let meet = FakeTool::new("meet", move |call| {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            call.arguments().clone()
        }
    });
    it.add_tool(meet.read_only()).await;
    let code = "const all = await Promise.all(Array.from({ length: 1000 }, (_, n) => tools.s__meet({ n })));
                return all.map((each) => each.structuredContent.n)";
    assert_eq!(result(&it.host, code).await, (0..1000).collect::<Value>());
}

#[tokio::test]
async fn only_32_calls_run_at_once_and_cancelling_the_script_cancels_them() {
    let it = Fixture::new(patient()).await;
    tokio::select! {
        _ = run(&it.host, "await Promise.all(Array.from({ length: 500 }, () => tools.s__hang()))") => panic!("ended"),
        () = it.until_hanging(32) => {}
    }
    it.until_hanging(0).await;
    it.host.call("s__echo", json!({})).await.unwrap();
    assert_eq!(it.called().len(), 33);
}

#[tokio::test]
async fn calls_that_are_not_awaited_end_with_the_script_and_are_named() {
    let it = Fixture::new(patient()).await;
    let ended = report(&it.host, "tools.s__hang(); await tools.s__echo(); tools.s__echo({ late: 1 }); return 1").await;
    let unfinished = ["s__hang({}): cancelled, and may have run", r#"s__echo({"late":1}): not started"#];
    assert_eq!(ended, json!({ "result": 1, "unfinished": unfinished }));
    it.until_hanging(0).await;
    assert_eq!(it.called(), ["hang", "echo"]);
}

#[tokio::test]
async fn a_mistake_is_named_with_its_line_the_calls_and_the_log() {
    let it = Fixture::new(patient()).await;
    let text = fails(&it.host, "await tools.s__echo({ a: 1 });\nconsole.log('so far');\nnull.x", "TypeError").await;
    assert!(text.contains("script:3:") && text.ends_with("- s__echo({\"a\":1}): done\nIts log:\nso far"), "{text}");
    for (code, wanted) in [
        ("\nlet a: number = 1", "script:2:"),
        ("await tools.s__ehco()", r#"did you mean tools["s__echo"]"#),
        ("await tools.s__echo([1])", "the arguments are not valid"),
        ("throw { code: 7 }", r#"{"code":7}"#),
        ("throw 'words'", "failed: words"),
        ("const a = {}; a.a = a; return a", "circular"),
        ("return 1n", "BigInt"),
        ("await new Promise(() => {})", "can never settle"),
        ("await tools.s__echo(); await { then() {} }", "can never settle"),
    ] {
        fails(&it.host, code, wanted).await;
    }
}

#[tokio::test]
async fn text_passes_whole_and_half_a_character_is_replaced() {
    let it = Fixture::new(patient()).await;
    let code = r"const text = ['😀'.slice(0, 1), '😀\0é', '\\ud83d']; console.log(text[0]);
                 return [text, (await tools.s__echo({ text })).structuredContent.text]";
    let text = json!(["\u{fffd}", "😀\0é", r"\ud83d"]);
    assert_eq!(result(&it.host, code).await, json!([text, text]));
    assert_eq!(result(&it.host, "\u{feff}#!/bin/any\r\nreturn 1 // last").await, 1);
}
