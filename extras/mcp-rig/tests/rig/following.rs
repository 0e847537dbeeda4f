//! rig's list of tools follows the host's.

use mcp_client::{LocalTool, Mode, json, serde_json::Value, testing::FakeTool};
use mcp_rig::RigTools;
use rig_agent::{
    AgentBuilder,
    tool::server::{ToolServer, ToolServerHandle},
};
use rig_core::{
    message::ToolName,
    test_utils::{MockCompletionModel, MockTurn},
    tool::{DynamicTool, ToolOutput},
};
use tokio::time::timeout;

use crate::support::{HANG, builder, server, settled, until};

fn tool(name: &str) -> FakeTool {
    FakeTool::new(name, async |_| "ran")
}

fn names(registry: &ToolServerHandle) -> Vec<String> {
    let mut names: Vec<_> = registry.static_tool_defs().iter().map(|tool| tool.name.to_string()).collect();
    names.sort();
    names
}

#[tokio::test]
async fn an_agent_sees_tools_come_and_go_until_the_host_shuts_down() {
    let server = server().with_tool(tool("a"));
    let (host, registry) = (settled(builder(&server)).await, ToolServer::new().run());
    let following = tokio::spawn(RigTools::new(host.clone()).follow(registry.clone()));
    let model = MockCompletionModel::from_turns((0..5).map(|_| MockTurn::text("done")));
    let agent = AgentBuilder::new(model.clone()).tool_server_handle(registry.clone()).build();
    let offers = async |expected: &[&str]| {
        until(&format!("rig had {expected:?}"), || names(&registry) == expected).await;
        agent.prompt("go").await.unwrap();
        let mut sent: Vec<_> = model.requests().pop().unwrap().tools.iter().map(|it| it.name.to_string()).collect();
        sent.sort();
        assert_eq!(sent, expected);
    };
    assert_eq!(names(&registry), ["s__a"]);

    server.add_tool(tool("b"));
    offers(&["s__a", "s__b"]).await;
    host.add_tool(LocalTool::new("own", "Runs.", json!({ "type": "object" }), async |_: Value, _| Ok("ran"))).unwrap();
    offers(&["own", "s__a", "s__b"]).await;
    host.find("s").unwrap().set_tool_enabled("a", false).await.unwrap();
    offers(&["own", "s__b"]).await;
    server.remove_tool("b");
    offers(&["own"]).await;
    host.shutdown().await;
    timeout(HANG, following).await.unwrap().unwrap();
    offers(&[]).await;
}

#[tokio::test]
async fn a_change_among_lost_events_is_still_followed() {
    let server = server().with_tool(tool("a").read_only());
    let (host, registry) = (settled(builder(&server)).await, ToolServer::new().run());
    let following = RigTools::new(host.clone()).follow(registry.clone());
    host.add_tool(LocalTool::new("own", "Runs.", json!({ "type": "object" }), async |_: Value, _| Ok("ran"))).unwrap();
    for _ in 0..1100 {
        host.call("s__a", json!({})).await.unwrap();
    }
    tokio::spawn(following);
    until("rig had the new tool", || names(&registry) == ["own", "s__a"]).await;
}

#[tokio::test]
async fn the_agents_own_tool_is_neither_replaced_nor_removed() {
    let host = settled(builder(&server().with_tool(tool("a")).with_tool(tool("b")))).await;
    let run = |_| Box::pin(async { Ok(ToolOutput::text("mine")) }) as _;
    let own = DynamicTool::new(ToolName::new("s__a").unwrap(), "The agent's own", json!({}), run);
    let registry = ToolServer::new().dynamic_tool(own).run();
    let following = RigTools::new(host).follow(registry.clone());
    assert_eq!(names(&registry), ["s__a", "s__b"]);
    drop(following);
    let left: Vec<_> = registry.static_tool_defs().into_iter().map(|tool| tool.description).collect();
    assert_eq!(left, ["The agent's own"]);
}

#[tokio::test]
async fn a_tool_that_rig_still_holds_is_refused_once_it_is_off() {
    let server = server().with_tool(tool("a"));
    let host = settled(builder(&server)).await.with_mode(Mode::FullAccess);
    let held = RigTools::new(host.clone()).snapshot().remove(0);
    held.execute(json!({})).await.unwrap();
    host.find("s").unwrap().set_tool_enabled("a", false).await.unwrap();
    let error = held.execute(json!({})).await.unwrap_err();
    assert!(error.message().starts_with("refused"), "{error}");
    assert_eq!((error.retryable(), server.calls().len()), (Some(false), 1));
}

#[tokio::test]
async fn schemas_are_repaired_and_keep_their_order() {
    let schema = json!({ "properties": { "to": { "pattern": "^(?!x)" }, "body": {}, "cc": { "type": "array" } } });
    let remote = json!({ "properties": { "a": { "$ref": "https://schemas.invalid/a" } } });
    let server = server()
        .with_tool(tool("send").with_field("inputSchema", schema))
        .with_tool(tool("bad").with_field("inputSchema", remote));
    let tools = RigTools::new(settled(builder(&server)).await).snapshot();
    let declared: Vec<_> = tools.iter().map(|tool| tool.definition().parameters["properties"].to_string()).collect();
    assert_eq!(declared, [r#"{"to":{},"body":{},"cc":{"type":"array","items":{}}}"#]);
}

/// rig's `preserve_order` is on in this build, and off in the one that may have stored the approval.
#[tokio::test]
async fn an_approval_does_not_depend_on_the_order_of_keys() {
    let described = |schema: Value| tool("a").with_field("inputSchema", schema);
    let server = server().with_tool(described(json!({ "properties": { "a": {}, "z": {} }, "type": "object" })));
    let host = settled(builder(&server)).await;
    assert!(host.call("s__a", json!({})).await.is_err());
    host.find("s").unwrap().approve("a").await.unwrap();
    server.add_tool(described(json!({ "type": "object", "properties": { "z": {}, "a": {} } })));
    let tools = RigTools::new(host);
    let order = || tools.snapshot()[0].definition().parameters["properties"].to_string();
    until("the order changed", || order() == r#"{"z":{},"a":{}}"#).await;
    assert_eq!(tools.snapshot()[0].execute(json!({})).await.unwrap().as_text(), Some("ran"));
}
