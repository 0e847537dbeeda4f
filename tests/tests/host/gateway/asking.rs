use mcp_client::json;

use super::client::{Client, ERAS, Era, can_be_asked, gateway, text};
use crate::support::{World, assert_contains, in_memory, until};

#[tokio::test]
async fn an_approval_is_an_elicitation_and_only_a_yes_runs_the_call() {
    for era in ERAS {
        let world = World::new();
        let mut client = Client::new(&gateway(in_memory([world.local("s", &[])])).await, era, can_be_asked()).await;
        for no in [json!({ "action": "decline" }), json!({ "action": "cancel" }), json!({ "action": true }), json!(1)] {
            assert_eq!(client.call_answering("s__write", json!({}), &[no]).await.1["result"]["isError"], true);
        }
        assert!(world.received("s", "tools/call").is_empty());
        for content in [json!({}), json!({ "remember": true })] {
            let yes = json!({ "action": "accept", "content": content });
            let (asked, reply) = client.call_answering("s__write", json!({ "text": "a\u{202e}\nb" }), &[yes]).await;
            assert_contains(asked[0]["message"].as_str().unwrap(), r#"Call write of s with {"text":"a\u{202e}\nb"}?"#);
            assert_eq!(text(&reply), "a\u{202e}\nb");
        }
        assert_eq!(text(&client.call("s__write", json!({ "text": "unasked" })).await), "unasked");
        assert_eq!(world.received("s", "tools/call").len(), 3);
    }
}

#[tokio::test]
async fn a_client_that_cannot_be_asked_is_told_how_to_approve() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    for (era, capabilities) in ERAS.into_iter().zip([json!({}), json!({ "elicitation": { "url": {} } })]) {
        let reply = Client::new(&gateway, era, capabilities).await.call("s__write", json!({})).await;
        assert!(reply["result"]["isError"] == true && text(&reply).contains("approve it in the settings of"));
    }
    assert!(gateway.host().call("s__write", json!({})).await.is_err());
    assert!(world.received("s", "tools/call").is_empty());
}

#[tokio::test]
async fn a_servers_question_reaches_the_client_that_has_called() {
    let schema = json!({ "type": "object", "properties": { "age": { "type": "integer" } } });
    let ask = |params| json!({ "request": { "method": "elicitation/create", "params": params } });
    let (form, page) = (json!({ "message": "Age?", "requestedSchema": schema }), "https://example.com/");
    for (era, server) in ERAS.into_iter().flat_map(|era| [(era, "old__ask"), (era, "new__ask")]) {
        let world = World::new();
        let gateway = gateway(in_memory([world.local("old", &[]), world.local("new", &["modern"])])).await;
        let (mut other, mut client) =
            (Client::new(&gateway, era, json!({})).await, Client::new(&gateway, era, can_be_asked()).await);
        let answers = [json!("old"), json!(7)].map(|age| json!({ "action": "accept", "content": { "age": age } }));
        let (asked, reply) = client.call_answering(server, ask(form.clone()), &answers).await;
        assert_eq!(asked[0], json!({ "message": format!("{} asks: Age?", &server[..3]), "requestedSchema": schema }));
        assert_contains(asked[1]["message"].to_string(), "not taken");
        assert_eq!(reply["result"]["structuredContent"], answers[1]);
        let visit = ask(json!({ "mode": "url", "url": page, "message": "Go" }));
        let (asked, reply) = client.call_answering(server, visit, &[json!({ "action": "decline" })]).await;
        assert!(asked[0]["url"] == page && reply["result"]["structuredContent"]["action"] == "decline");
        assert_eq!(other.call(server, ask(form.clone())).await["result"]["structuredContent"]["action"], "cancel");
    }
}

#[tokio::test]
async fn a_stateless_approval_cannot_be_forged_moved_or_used_twice() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    let mut client = Client::new(&gateway, Era::Stateless, can_be_asked()).await;
    let yes = json!({ "question-1": { "action": "accept" } });
    let mut params = json!({ "name": "s__write", "arguments": { "text": "a" }, "inputResponses": yes });
    params["requestState"] = client.request("tools/call", params.clone()).await["result"]["requestState"].take();
    let changes =
        [("requestState", json!("0")), ("name", json!("s__slow_write")), ("arguments", json!({ "text": "b" }))];
    for (field, value) in changes {
        let mut other = params.clone();
        other[field] = value;
        assert_eq!(client.request("tools/call", other).await["error"]["code"], -32602);
    }
    let mut unanswered = params.clone();
    unanswered["inputResponses"] = json!({});
    params["requestState"] = client.request("tools/call", unanswered).await["result"]["requestState"].take();
    assert!(world.received("s", "tools/call").is_empty());
    assert_eq!(text(&client.request("tools/call", params.clone()).await), "a");
    assert_eq!(client.request("tools/call", params).await["error"]["code"], -32602);
    assert_eq!(world.received("s", "tools/call").len(), 1);
}

#[tokio::test]
async fn questions_that_nobody_answers_do_not_pile_up() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    let (mut client, mut states) = (Client::new(&gateway, Era::Stateless, can_be_asked()).await, Vec::new());
    for _ in 0..257 {
        states.push(client.call("s__write", json!({})).await["result"]["requestState"].take());
    }
    for (state, is_gone) in states.iter().zip([true, false]) {
        let reply =
            client.request("tools/call", json!({ "name": "s__write", "arguments": {}, "requestState": state })).await;
        assert_eq!(reply["error"].is_object(), is_gone);
    }
}

#[tokio::test]
async fn a_question_is_withdrawn_with_its_call_and_a_late_yes_runs_nothing() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    let mut client = Client::new(&gateway, Era::Session, can_be_asked()).await;
    let question = client.call("s__write", json!({})).await;
    client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": 2 } })).await;
    assert_eq!(client.hear("cancelled").await["requestId"], question["id"]);
    client.send(json!({ "id": question["id"], "result": { "action": "accept" } })).await;
    client.call("s__echo", json!({})).await;
    assert_eq!(world.received("s", "tools/call").len(), 1);
}

#[tokio::test]
async fn a_call_inside_a_script_is_asked_about_too() {
    for era in ERAS {
        let world = World::new();
        let gateway = gateway(in_memory([world.local("s", &[])]).tool(mcp_script::Scripts::default().tool())).await;
        let mut client = Client::new(&gateway, era, can_be_asked()).await;
        let code = json!({ "code": "await tools.s__write({}); await tools.s__write({})" });
        let answers = ["accept", "decline"].map(|action| json!({ "action": action }));
        assert_eq!(client.call_answering("run_script", code, &answers).await.1["result"]["isError"], true);
        assert_eq!(world.received("s", "tools/call").len(), 1);
    }
}

#[tokio::test]
async fn a_question_that_may_be_either_sessions_goes_to_neither() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("s", &[])])).await;
    let mut waiting = Client::new(&gateway, Era::Session, can_be_asked()).await;
    let mut asking = Client::new(&gateway, Era::Session, can_be_asked()).await;
    waiting.begin("tools/call", json!({ "name": "s__sleep", "arguments": { "ms": 60_000 } })).await;
    until("the slow call began", || world.received("s", "tools/call").len() == 1).await;
    let request = json!({ "method": "elicitation/create", "params": { "message": "?", "requestedSchema": {} } });
    let reply = asking.call("s__ask", json!({ "request": request })).await;
    assert_eq!(reply["result"]["structuredContent"]["action"], "cancel", "{reply}");
}
