use mcp_client::{Mode, Narrowing, json};
use mcp_gateway::Gateway;

use super::client::{Client, ERAS, Era, column, gateway, text};
use crate::support::{World, app, assert_contains, in_memory, until, write};

#[tokio::test]
async fn tools_prompts_completions_progress_and_logs_pass_through() {
    for era in ERAS {
        let world = World::new();
        let servers =
            [world.local("old", &["delay=300"]), world.local("new", &["modern"]), world.local("bad", &["die=1"])];
        let gateway = gateway(in_memory(servers)).await;
        let mut client = Client::new(&gateway, era, json!({})).await;
        let listed = client.request("tools/list", json!({})).await;
        let offered: Vec<_> = gateway.host().tools().iter().map(|tool| tool.name().to_string()).collect();
        assert!(offered.len() == 34 && column(&listed["result"]["tools"], "name") == offered);
        assert_eq!(listed["result"].get("ttlMs").is_some(), era == Era::Stateless);
        let prompts = client.request("prompts/list", json!({})).await;
        assert_eq!(column(&prompts["result"]["prompts"], "name"), ["new__greet", "old__greet"]);

        for server in ["old", "new"] {
            let meta = json!({ "progressToken": "mine", "trace": 1 });
            let arguments = json!({ "ms": 20, "progress": 10, "text": "slept" });
            let params = json!({ "name": format!("{server}__sleep"), "arguments": arguments, "_meta": meta });
            assert_eq!(text(&client.request("tools/call", params).await), "slept");
            assert_eq!(world.received(server, "tools/call")[0]["params"]["_meta"]["trace"], 1);
            for done in [1, 2] {
                assert_eq!(client.hear("progress").await, json!({ "progressToken": "mine", "progress": done }));
            }
            assert_eq!(text(&client.call(&format!("{server}__task"), json!({ "text": "done" })).await), "done");
            client.call(&format!("{server}__log"), json!({ "text": "noted" })).await;
            assert_eq!(client.hear("message").await, json!({ "level": "warning", "logger": server, "data": "noted" }));

            let name = format!("{server}__greet");
            let filled = client.request("prompts/get", json!({ "name": name, "arguments": { "who": "you" } })).await;
            assert_eq!(filled["result"]["messages"][0]["content"]["text"], "you");
            let params =
                json!({ "ref": { "type": "ref/prompt", "name": name }, "argument": { "name": "who", "value": "y" } });
            assert_eq!(client.request("completion/complete", params).await["result"]["completion"]["values"][0], "y");
            assert_eq!(world.received(server, "completion/complete")[0]["params"]["ref"]["name"], "greet");
        }
        assert_contains(
            client.call("old__ecko", json!({})).await["error"]["message"].to_string(),
            "did you mean old__echo",
        );
        assert_eq!(client.call("old__fail", json!({ "text": "no" })).await["result"]["isError"], true);
        assert_eq!(client.request("prompts/get", json!({ "name": "greet" })).await["error"]["code"], -32602);
        assert_eq!(client.request("other/method", json!({})).await["error"]["code"], -32601);
    }
}

#[tokio::test]
async fn a_cancelled_call_is_cancelled_at_its_server_and_gets_no_reply() {
    for era in ERAS {
        let world = World::new();
        let mut client = Client::new(&gateway(in_memory([world.local("s", &[])])).await, era, json!({})).await;
        let id = client.begin("tools/call", json!({ "name": "s__sleep", "arguments": { "ms": 60_000 } })).await;
        until("it arrived", || world.received("s", "tools/call").len() == 1).await;
        client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } })).await;
        until("it was cancelled", || world.received("s", "notifications/cancelled").len() == 1).await;
        assert_eq!(client.call("s__echo", json!({})).await["id"], id + 1);
    }
}

#[tokio::test]
async fn changes_to_the_lists_are_told() {
    for era in ERAS {
        let world = World::new();
        let gateway = gateway(in_memory([world.local("s", &[])])).await;
        let mut client = Client::new(&gateway, era, json!({})).await;
        client.listen(&[]).await;
        client.call("s__notify", json!({ "text": "prompts/list_changed" })).await;
        let told = client.hear("prompts/list_changed").await;
        assert_eq!(told["_meta"]["io.modelcontextprotocol/subscriptionId"].is_number(), era == Era::Stateless);
        assert_eq!(client.heard, [json!(null); 0]);
        client.call("s__set_tools", json!({ "tools": [{ "name": "only", "inputSchema": {} }] })).await;
        client.hear("tools/list_changed").await;
        assert_eq!(column(&client.request("tools/list", json!({})).await["result"]["tools"], "name"), ["s__only"]);
        gateway.host().find("s").unwrap().set_enabled(false).await.unwrap();
        client.hear("tools/list_changed").await;
        client.hear("prompts/list_changed").await;
        assert_eq!(client.request("prompts/list", json!({})).await["result"]["prompts"], json!([]));
        assert_eq!(client.call("s__only", json!({})).await["result"]["isError"], true);
    }
}

#[tokio::test]
async fn the_search_pair_stands_in_for_all_tools_under_the_same_rules() {
    let world = World::new();
    let gateway = Gateway::builder(&app()).search_only(true).start(in_memory([world.local("s", &["delay=200"])]));
    let mut client = Client::new(&gateway.await.unwrap(), Era::Session, json!({})).await;
    assert_contains(text(&client.call("search_tools", json!({ "query": "grandchild" })).await), "s__fork");
    let listed = client.request("tools/list", json!({})).await;
    assert_eq!(column(&listed["result"]["tools"], "name"), ["search_tools", "call_tool"]);
    for (name, is_error) in [("s__echo", false), ("s__write", true), ("s__none", true)] {
        assert_eq!(client.call("call_tool", json!({ "name": name })).await["result"]["isError"], is_error);
    }
    assert_eq!(world.received("s", "tools/call").len(), 1);
}

#[tokio::test]
async fn a_view_limits_what_is_served() {
    let world = World::new();
    let gateway = gateway(in_memory([world.local("a", &[]), world.local("b", &[])])).await;
    let only_a = Narrowing::default().only_server(gateway.host().find("a").unwrap().id());
    let view = gateway.with_view(|host| host.with_mode(Mode::ReadOnly).narrow(only_a));
    let mut client = Client::new(&view, Era::Session, json!({})).await;
    assert_eq!(column(&client.request("prompts/list", json!({})).await["result"]["prompts"], "name"), ["a__greet"]);
    assert_contains(text(&client.call("a__write", json!({})).await), "read-only");
    assert_eq!(client.call("b__echo", json!({})).await["result"]["isError"], true);
    assert!(client.request("prompts/get", json!({ "name": "b__greet" })).await["error"].is_object());
    assert!(world.received("b", "tools/call").is_empty() && world.received("b", "prompts/get").is_empty());
}

#[tokio::test]
async fn a_tool_that_would_cost_a_client_the_whole_list_is_repaired() {
    let world = World::new();
    let odd = json!({ "name": "odd", "description": null, "outputSchema": { "type": "array" }, "_meta": 1,
        "inputSchema": { "required": true, "properties": { "a": {} } } });
    write(&world.path("tools"), &json!([odd]).to_string());
    let server = world.local("s", &[&format!("tools={}", world.path("tools").display())]);
    let mut client = Client::new(&gateway(in_memory([server])).await, Era::Session, json!({})).await;
    let mut tool = client.request("tools/list", json!({})).await["result"]["tools"][0].take();
    assert!(tool.as_object_mut().unwrap().remove("_meta").unwrap().is_object());
    assert_eq!(tool, json!({ "name": "s__odd", "inputSchema": { "type": "object", "properties": { "a": {} } } }));
}
