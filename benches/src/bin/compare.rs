//! Measures `McpHost` beside a baseline, on one core, and prints a JSON line for each row.
//!
//! Arguments name the rows to run; with none, all run. The memory row needs Linux.

use mcp_benches::{
    Result,
    clients::{BareRmcp, Client, Ours, RawPipe, Server, http_server},
    measure::{self, ALONE, Figures, alone, calls_per_second},
};

const ROWS: [&str; 9] = [
    "stdio_calls_per_s",
    "stdio_calls_per_s_32",
    "stdio_1mb_calls_per_s",
    "http_calls_per_s",
    "http_pooled_calls_per_s",
    "local_calls_per_s",
    "calls_per_s_5000_tools",
    "scan_10000_descriptors_s",
    "peak_memory_10_servers",
];
const USUAL: Server<'_> = Server::Stdio { tools: 10 };

fn main() -> Result<()> {
    measure::main(run)
}

async fn run(arguments: &[&str]) -> Result<()> {
    if let &[ALONE, client, servers] = arguments {
        let figures = match client {
            "mcp-host" => alone::<Ours>(client, servers.parse()?).await,
            "rmcp" => alone::<BareRmcp>(client, servers.parse()?).await,
            "raw-pipe" => alone::<RawPipe>(client, servers.parse()?).await,
            _ => Err(format!("there is no client {client:?}").into()),
        };
        println!("{}", figures?);
        return Ok(());
    }
    for name in if arguments.is_empty() { &ROWS } else { arguments } {
        println!("{}", measure::row_as_json(name, &Box::pin(row(name)).await?));
    }
    Ok(())
}

async fn row(name: &str) -> Result<Figures> {
    match name {
        "stdio_calls_per_s" => beside_rmcp(USUAL, 1, "hello").await,
        "stdio_calls_per_s_32" => beside_rmcp(USUAL, 32, "hello").await,
        "stdio_1mb_calls_per_s" => {
            let line = "    println!(\"One line of a source file, with its quotes\");\n";
            beside_rmcp(USUAL, 1, &line.repeat(1_000_000 / line.len())).await
        }
        "http_calls_per_s" => {
            let (_server, url) = http_server().await?;
            beside_rmcp(Server::Http { url: &url }, 1, "hello").await
        }
        "http_pooled_calls_per_s" => {
            let (_server, url) = http_server().await?;
            beside_rmcp(Server::PooledHttp { url: &url }, 1, "hello").await
        }
        "local_calls_per_s" => {
            calls_per_second(Ours::connect(&[Server::Local]).await?, Ours::connect(&[USUAL]).await?, 1, "hello").await
        }
        "calls_per_s_5000_tools" => {
            let many = Ours::connect(&[Server::Stdio { tools: 5000 }]).await?;
            calls_per_second(many, Ours::connect(&[USUAL]).await?, 1, "hello").await
        }
        "scan_10000_descriptors_s" => measure::scan_seconds(10_000, 1_000).await,
        "peak_memory_10_servers" => measure::peak_megabytes("mcp-host", "rmcp").await,
        _ => Err(format!("there is no row {name:?}; the rows are {}", ROWS.join(", ")).into()),
    }
}

async fn beside_rmcp(server: Server<'_>, at_once: usize, text: &str) -> Result<Figures> {
    let servers = [server];
    calls_per_second(Ours::connect(&servers).await?, BareRmcp::connect(&servers).await?, at_once, text).await
}
