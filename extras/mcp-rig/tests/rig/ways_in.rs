//! However a call comes in, it meets one gate.

use std::sync::{Arc, Mutex};

use mcp_client::{
    Answer, CallOptions, CallOutcome, Event, LocalTool, McpHost, Mode, Narrowing, json,
    policy::Outcome,
    serde_json::Value,
    testing::{FakeTool, ScriptedUser},
};
use mcp_rig::RigTools;

use crate::support::{builder, server, settled, text, through_rig};

#[derive(Debug, Clone, Copy)]
enum Way {
    Name,
    CallTool,
    View,
    Rig,
    RigWithSearch,
}

/// All that the model, the user, the tool and the log see of one call.
#[derive(Debug, PartialEq)]
struct Seen {
    is_error: bool,
    text: String,
    questions: usize,
    ran_with: Vec<Value>,
    outcomes: Vec<Outcome>,
    /// Each decision's reason, tool and input.
    grounds: Vec<Value>,
    ends: Vec<(CallOutcome, bool)>,
}

async fn enter(way: Way, host: McpHost, name: &str, arguments: Value) -> (bool, String) {
    let (wrapped, options) = (json!({ "name": name, "arguments": arguments }), CallOptions::default());
    let of_rig = |result| (text(&result), result.is_error);
    let of_host = |output: mcp_client::protocol::ToolOutput| (output.text(), output.is_error());
    let (text, is_error) = match way {
        Way::Name => of_host(host.call_for_model(name, arguments, &options).await),
        Way::CallTool => of_host(host.call_for_model("call_tool", wrapped, &options).await),
        Way::View => {
            of_host(host.narrow(Narrowing::default().only([name])).call_for_model(name, arguments, &options).await)
        }
        Way::Rig => of_rig(through_rig(RigTools::new(host), name, arguments).await),
        Way::RigWithSearch => of_rig(through_rig(RigTools::new(host).with_search_only(), "call_tool", wrapped).await),
    };
    (is_error, text)
}

/// Calls `name` on a new host, with a number that the model has quoted.
async fn observe(way: Way, name: &str, mode: Mode, answer: Option<Answer>) -> Seen {
    let schema = json!({ "type": "object", "properties": { "n": { "type": "integer" } } });
    let fake = |name| FakeTool::new(name, async |_| "ran").with_field("inputSchema", schema.clone());
    let server = server().with_tool(fake("read").read_only()).with_tool(fake("write"));
    let (local_runs, events) = (Arc::new(Mutex::new(Vec::new())), Arc::new(Mutex::new(Vec::new())));
    let (runs, log) = (local_runs.clone(), events.clone());
    let local = LocalTool::new("save", "Saves.", schema.clone(), move |arguments: Value, _| {
        runs.lock().unwrap().push(arguments);
        async { Ok("ran") }
    });
    let user = ScriptedUser::default().answers(answer);
    let builder = builder(&server).tool(local).scripted_user(&user);
    let host = settled(builder.on_event(move |event| log.lock().unwrap().push(event.clone()))).await;

    let (is_error, text) = enter(way, host.with_mode(mode), name, json!({ "n": "5" })).await;
    host.shutdown().await;

    let mut ran_with = local_runs.lock().unwrap().clone();
    ran_with.extend(server.calls().iter().map(|call| call["arguments"].clone()));
    let (mut outcomes, mut grounds, mut ends, mut ids) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for event in &*events.lock().unwrap() {
        match event {
            Event::Decided(record) => {
                outcomes.push(record.decision().outcome());
                grounds.push(json!([record.decision().reason(), record.tool().unwrap().1, record.input()]));
                ids.push(record.call().clone());
            }
            Event::Finished(record) => {
                ends.push((record.outcome(), record.may_have_run()));
                ids.push(record.call().clone());
            }
            _ => {}
        }
    }
    ids.dedup();
    assert_eq!(ids.len(), 1, "{way:?}: the events of one call have one id");
    Seen { is_error, text, questions: user.questions().len(), ran_with, outcomes, grounds, ends }
}

#[tokio::test]
async fn each_way_in_gives_the_same_decision_and_one_finishing_event() {
    use Outcome::{Allow, Ask, Refuse};
    let no = || Some(Answer::No("not now".into()));
    let mut cases = vec![("s__read", Mode::ReadOnly, None, &[Allow][..])];
    for name in ["s__write", "save"] {
        cases.extend([
            (name, Mode::FullAccess, None, &[Allow][..]),
            (name, Mode::default(), Some(Answer::Once), &[Ask, Allow]),
            (name, Mode::default(), no(), &[Ask, Refuse]),
            (name, Mode::ReadOnly, Some(Answer::Once), &[Refuse]),
        ]);
    }
    for (name, mode, answer, outcomes) in cases {
        let direct = observe(Way::Name, name, mode, answer.clone()).await;
        let runs = outcomes.ends_with(&[Allow]);
        assert_eq!(direct.outcomes, outcomes, "{name} in {mode:?}");
        assert_eq!(direct.ends, [(if runs { CallOutcome::Succeeded } else { CallOutcome::Refused }, runs)]);
        assert_eq!(direct.ran_with, Vec::from_iter(runs.then(|| json!({ "n": 5 }))));
        assert_eq!((direct.is_error, direct.questions), (!runs, outcomes.len() - 1));
        for way in [Way::CallTool, Way::View, Way::Rig, Way::RigWithSearch] {
            assert_eq!(observe(way, name, mode, answer.clone()).await, direct, "{way:?}: {name} in {mode:?}");
        }
    }
}

#[tokio::test]
async fn an_agent_on_a_narrowed_view_cannot_reach_past_it() {
    let server =
        server().with_tool(FakeTool::new("read", async |_| "ran")).with_tool(FakeTool::new("drop", async |_| "ran"));
    let host = settled(builder(&server)).await.with_mode(Mode::FullAccess);
    let tools = RigTools::new(host.narrow(Narrowing::default().except(["s__drop"])));
    assert_eq!(tools.snapshot().iter().map(|tool| tool.name().to_string()).collect::<Vec<_>>(), ["s__read"]);

    assert!(through_rig(tools.clone().with_search_only(), "call_tool", json!({ "name": "s__drop" })).await.is_error);
    assert!(server.calls().is_empty());
    assert_eq!(text(&through_rig(tools.with_search_only(), "call_tool", json!({ "name": "s__read" })).await), "ran");
}
