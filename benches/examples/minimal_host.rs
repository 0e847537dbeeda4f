//! The least that an embedder writes, for `benches/weight`. It lists the tools of the user's servers, and calls one.

use mcp_client::{App, McpHost, json};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let host = McpHost::builder(App::named("minimal")?).workspace(".").start().await?;
    host.settled().await;
    println!("{:?} {:?}", host.tools(), host.call("server__echo", json!({})).await?);
    host.shutdown().await;
    Ok(())
}
