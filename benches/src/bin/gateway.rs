//! Calls through a gateway beside the same client's direct calls, all on one core.

use mcp_benches::{
    Result,
    clients::{BareRmcp, Client, GATEWAY, Ours, Server},
    echo, measure,
};
use mcp_client::App;
use mcp_gateway::Gateway;

const DIRECT: [Server<'_>; 1] = [Server::Stdio { tools: 10 }];

fn main() -> Result<()> {
    if let Some(served) = echo::serve_if_asked() {
        return served;
    }
    measure::pin_to_one_core()?;
    tokio::runtime::Runtime::new()?.block_on(Box::pin(run()))
}

async fn run() -> Result<()> {
    if std::env::args().any(|argument| argument == GATEWAY) {
        let (host, _folder) = Ours::builder(&DIRECT)?;
        let gateway = Gateway::builder(&App::named("gateway")?).start(host).await?;
        gateway.serve_stdio().await?;
        gateway.host().shutdown().await;
        return Ok(());
    }
    row::<Ours>("gateway_calls_per_s", 1).await?;
    row::<Ours>("gateway_calls_per_s_32", 32).await?;
    row::<BareRmcp>("gateway_calls_per_s_rmcp", 1).await
}

async fn row<C: Client>(name: &str, at_once: usize) -> Result<()> {
    let (through, direct) = (C::connect(&[Server::Gateway]).await?, C::connect(&DIRECT).await?);
    println!("{}", measure::row_as_json(name, &measure::calls_per_second(through, direct, at_once, "hello").await?));
    Ok(())
}
