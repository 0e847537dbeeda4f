//! A confined server beside an unconfined one, on one core. It needs bubblewrap.

use std::time::Instant;

use mcp_benches::{
    Result,
    clients::{Ours, Server},
    measure,
};
use mcp_client::config::{SandboxPath, SandboxSettings};
use mcp_sandbox::Bubblewrap;

fn main() -> Result<()> {
    measure::main(async |_| run().await)
}

async fn run() -> Result<()> {
    let workspace = tempfile::tempdir()?;
    for folder in [".git/hooks", "src/a", "src/b", "docs"] {
        std::fs::create_dir_all(workspace.path().join(folder))?;
    }
    let start = async |is_confined: bool| {
        let settings = SandboxSettings::default().with_allow_write(SandboxPath::workspace());
        Ours::start(&[Server::Stdio { tools: 10 }], |builder| {
            let builder = builder.workspace(workspace.path()).sandbox(Bubblewrap::default());
            if is_confined { builder.require_sandbox(settings) } else { builder }
        })
        .await
    };
    let rates = measure::calls_per_second(start(true).await?, start(false).await?, 1, "hello").await?;
    println!("{}", measure::row_as_json("confined_calls_per_s", &rates));

    let milliseconds = async |is_confined| {
        let began = Instant::now();
        let started = start(is_confined).await?;
        let taken = began.elapsed().as_secs_f64() * 1000.0;
        started.host.shutdown().await;
        Ok(taken)
    };
    let starts = measure::in_turns(21, || milliseconds(true), || milliseconds(false)).await?;
    println!("{}", measure::row_as_json("confined_start_ms", &starts));
    Ok(())
}
