//! `run`.

use std::time::Duration;

use mcp_client::config::{DomainPattern, SandboxPath};
use mcp_sandbox::Shell;
use serde_json::json;

use crate::{
    report::{Report, Status},
    session::Session,
    text,
};

#[derive(clap::Args)]
pub struct Run {
    /// For bash. The workspace is writable, and there is no network
    line: String,
    /// Answer the approval question with "once"
    #[arg(long, short)]
    yes: bool,
    /// Ask in Auto mode only if the line needs more than the sandbox gives
    #[arg(long)]
    unasked: bool,
    /// Let it write here too
    #[arg(long, value_name = "PATH")]
    allow_write: Vec<SandboxPath>,
    /// Let it reach this host
    #[arg(long, value_name = "HOST")]
    allow_domain: Vec<DomainPattern>,
    /// End it after this many seconds
    #[arg(long, value_name = "SECS", default_value_t = 120)]
    timeout: u64,
}

pub async fn run(session: &Session, what: &Run) -> anyhow::Result<Report> {
    let shell = Shell::default().with_unasked_lines(what.unasked).with_timeout(Duration::from_secs(what.timeout));
    let shell = shell.with_structured_content(true);
    let arguments =
        json!({ "command": what.line, "allow_write": what.allow_write, "allow_domains": what.allow_domain });
    session.questions.say_yes(what.yes);
    // Only for this command, so that a shell's `tools` shows the servers' tools alone.
    session.host.add_tool(shell.tool())?;
    let output = session.host.call(Shell::NAME, arguments).await;
    session.host.remove_tool(Shell::NAME);
    session.questions.say_yes(false);
    let output = output?;
    let Some(ended) = output.structured_content() else { return Ok(Report::failure(&output.text(), Status::Failed)) };
    let status = if output.is_error() { Status::Failed } else { Status::Done };
    Ok(Report::new(ended, text::block(&output.text())).with_status(status))
}
