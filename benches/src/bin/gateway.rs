//! Calls through a gateway beside the same client's direct calls, all on one core.

use mcp_benches::{
    Result,
    clients::{BareRmcp, Client, Ours, Server},
    measure,
};
use mcp_client::App;
use mcp_gateway::Gateway;
use rmcp::{
    ErrorData, RoleServer, ServerHandler, ServiceExt,
    model::{
        CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
        ServerCapabilities, ServerConfig, Tool,
    },
    service::RequestContext,
};

/// Followed by the arguments of its one server.
const GATEWAY: &str = "--gateway";
const SDK_SERVER: &[&str] = &["--sdk-server"];

fn main() -> Result<()> {
    measure::main(async |arguments| match arguments {
        [GATEWAY, server @ ..] => serve_gateway(server).await,
        _ if arguments == SDK_SERVER => Ok(SdkEcho.serve(rmcp::transport::stdio()).await?.waiting().await.map(drop)?),
        _ => {
            row::<Ours>("gateway_calls_per_s", SDK_SERVER, 1).await?;
            row::<Ours>("gateway_calls_per_s_32", SDK_SERVER, 32).await?;
            row::<BareRmcp>("gateway_calls_per_s_rmcp", SDK_SERVER, 1).await?;
            let empty_server = mcp_benches::echo::arguments(10);
            row::<Ours>("gateway_calls_per_s_empty_server", &empty_server.each_ref().map(String::as_str), 1).await
        }
    })
}

async fn serve_gateway(arguments: &[&str]) -> Result<()> {
    let (host, _folder) = Ours::builder(&[Server::Program { arguments, tool: "echo" }])?;
    let gateway = Gateway::builder(&App::named("gateway")?).start(host).await?;
    gateway.serve_stdio().await?;
    gateway.host().shutdown().await;
    Ok(())
}

async fn row<C: Client>(name: &str, server: &[&str], at_once: usize) -> Result<()> {
    let through =
        C::connect(&[Server::Program { arguments: &[&[GATEWAY], server].concat(), tool: "server0__echo" }]).await?;
    let direct = C::connect(&[Server::Program { arguments: server, tool: "echo" }]).await?;
    println!("{}", measure::row_as_json(name, &measure::calls_per_second(through, direct, at_once, "hello").await?));
    Ok(())
}

/// An echo server as one would write it, on the official Rust SDK.
struct SdkEcho;

impl ServerHandler for SdkEcho {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<ListToolsResult, ErrorData> {
        let schema = rmcp::model::object(serde_json::json!({ "type": "object" }));
        Ok(ListToolsResult::with_all_items(vec![Tool::new("echo", "Gives the text back.", schema)]))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> std::result::Result<CallToolResponse, ErrorData> {
        let text = request.arguments.as_ref().and_then(|given| given.get("text")?.as_str()).unwrap_or_default();
        Ok(CallToolResult::success(vec![ContentBlock::text(text)]).into())
    }
}
