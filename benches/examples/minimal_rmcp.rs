//! The same with bare rmcp, for `benches/weight`. Its argument is one server's program or URL.

use std::process::Stdio;

use rmcp::{ServiceExt, model::CallToolRequestParams};

#[tokio::main]
async fn main() -> Result<(), Box<dyn std::error::Error>> {
    let service = match std::env::args().nth(1).ok_or("name a server")? {
        #[cfg(feature = "http")]
        url if url.starts_with("http") => {
            ().serve(rmcp::transport::StreamableHttpClientTransport::from_uri(url)).await?
        }
        program => {
            let child = tokio::process::Command::new(program).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
            ().serve(child.stdout.zip(child.stdin).ok_or("the child has no pipes")?).await?
        }
    };
    println!(
        "{:?} {:?}",
        service.list_all_tools().await?,
        service.call_tool(CallToolRequestParams::new("echo")).await?
    );
    service.cancel().await?;
    Ok(())
}
