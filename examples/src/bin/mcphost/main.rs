//! A terminal host, built on `mcp-client`'s public API alone. docs/mcphost.md is its manual.

mod args;
mod browser;
mod commands;
mod elicitor;
mod options;
mod questions;
mod report;
mod rule_args;
mod session;
mod shell;
mod terminal;
mod text;

use std::{process::ExitCode, sync::Arc};

use args::{Cli, Command};
use clap::Parser;
use report::{Report, Status};
use session::Session;
use tracing_subscriber::{EnvFilter, prelude::*};

fn main() -> ExitCode {
    let words: Vec<_> = std::env::args_os().collect();
    let (report, json) = match Cli::try_parse_from(&words).map(Arc::new) {
        Ok(cli) => (run(&cli).unwrap_or_else(Report::from), cli.view.json),
        Err(error) if args::mentions_json(&words) => (Report::usage(&error), true),
        Err(error) => error.exit(),
    };
    report.print(json).into()
}

fn run(cli: &Arc<Cli>) -> anyhow::Result<Report> {
    if let Ok(wanted) = std::env::var(EnvFilter::DEFAULT_ENV) {
        // A filter of its own, since a longer target in `RUST_LOG` would win within one.
        let cap = EnvFilter::new(format!("trace,{}", mcp_client::LOG_FILTER));
        tracing_subscriber::fmt().with_env_filter(wanted).with_writer(std::io::stderr).finish().with(cap).init();
    }
    let runtime = tokio::runtime::Runtime::new()?;
    let outcome = runtime.block_on(async {
        let session = Session::start(cli.clone()).await?;
        let work = async {
            match &cli.command {
                Command::Shell => shell::run(&session, cli.view.json).await,
                command => commands::run(&session, command).await,
            }
        };
        let outcome = tokio::select! {
            outcome = work => outcome,
            Ok(()) = tokio::signal::ctrl_c() => Ok(Report::failure("interrupted", Status::Interrupted)),
            () = terminated(), if !cli.command.ends_well_on_term() => Ok(Report::failure("terminated", Status::Terminated)),
        };
        session.shutdown().await;
        outcome
    });
    // A read of standard input cannot be cancelled, so nothing waits for one.
    runtime.shutdown_background();
    outcome
}

/// Waits for SIGTERM. Dying of it could lose a token that is being renewed.
async fn terminated() {
    #[cfg(unix)]
    if let Ok(mut signal) = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::terminate()) {
        signal.recv().await;
        return;
    }
    std::future::pending::<()>().await;
}
