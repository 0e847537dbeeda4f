//! rig's loop calls a host's tool. The model and the server are stand-ins, so it needs no key and no program.

use mcp_client::{
    App, McpHost, json,
    testing::{FakeServer, FakeTool},
};
use mcp_rig::RigTools;
use rig_agent::{AgentBuilder, tool::server::ToolServer};
use rig_core::test_utils::{MockCompletionModel, MockTurn};

#[tokio::main(flavor = "current_thread")]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let weather = FakeServer::new("weather".parse()?).with_tool(FakeTool::new("today", async |_| "Sunny").read_only());
    let host = McpHost::builder(App::named("example")?).in_memory().fake_server(&weather).start().await?;
    host.settled().await;

    let registry = ToolServer::new().run();
    tokio::spawn(RigTools::new(host).follow(registry.clone()));
    let turns = [MockTurn::tool_call("call_1", "weather__today", json!({})), MockTurn::text("It is sunny")];
    let agent = AgentBuilder::new(MockCompletionModel::from_turns(turns)).tool_server_handle(registry).build();
    println!("{}", agent.prompt("How is the weather?").max_turns(3).await?.output());
    assert_eq!(weather.calls().len(), 1);
    Ok(())
}
