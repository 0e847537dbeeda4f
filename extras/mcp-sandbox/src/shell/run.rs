use std::{sync::mpsc, time::Duration};

use mcp_client::{
    Error, McpHost,
    config::{SandboxPath, SandboxSettings},
    connection::Confined,
};

use super::{ShellOutput, output::read_bounded};

/// The status that a shell gives for `SIGKILL`.
const KILLED: i32 = 137;

/// Runs lines with bash in a host's sandbox. By default the workspaces are writable and there is no network.
///
/// ```no_run
/// # async fn run(host: &mcp_client::McpHost) -> Result<(), mcp_client::Error> {
/// host.approve_command("cargo test").await?;
/// let output = mcp_sandbox::Shell::default().run_approved(host, "cargo test").await?;
/// println!("{:?}\n{}", output.status, output.stdout);
/// # Ok(())
/// # }
/// ```
#[derive(Debug, Clone)]
#[must_use]
pub struct Shell {
    pub(super) settings: SandboxSettings,
    pub(super) timeout: Duration,
    pub(super) is_unasked: bool,
    pub(super) is_structured: bool,
    output_bytes: usize,
}

impl Default for Shell {
    fn default() -> Self {
        Self {
            settings: SandboxSettings::default().with_allow_write(SandboxPath::workspace()),
            timeout: Duration::from_mins(2),
            is_unasked: false,
            is_structured: false,
            output_bytes: 256 * 1024,
        }
    }
}

impl Shell {
    /// Replaces what a line may write and reach.
    pub fn with_sandbox(mut self, settings: SandboxSettings) -> Self {
        self.settings = settings;
        self
    }

    /// Limits a line's time: two minutes by default.
    pub fn with_timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// Limits what is kept of each of its two outputs: 256 KiB by default.
    pub fn with_output_limit(mut self, bytes: usize) -> Self {
        self.output_bytes = bytes;
        self
    }

    /// Sets whether the [tool](Self::tool) runs a line unasked in Auto mode, if it needs no more than the sandbox
    /// gives. By default it does not.
    pub fn with_unasked_lines(mut self, on: bool) -> Self {
        self.is_unasked = on;
        self
    }

    /// Sets whether the [tool](Self::tool)'s result also has a [`ShellOutput`] as its structured content, for a program
    /// to read. By default it does not, since a model would read the output twice.
    pub fn with_structured_content(mut self, on: bool) -> Self {
        self.is_structured = on;
        self
    }

    /// Runs a line that has passed [the gate](McpHost::approve_command), with no input. Whatever it has started ends
    /// with it, or when the future is dropped. It needs a Tokio runtime.
    pub async fn run_approved(&self, host: &McpHost, line: &str) -> Result<ShellOutput, Error> {
        let (print, printed) = mpsc::channel();
        let print = move |note: &str| drop(print.send(note.to_owned()));
        let confined = host.spawn_confined("bash", ["-c", "--", line], self.settings.clone(), print).await?;
        let Confined { mut child, keeper, .. } = confined;
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let ending = async {
            let exit = tokio::time::timeout(self.timeout, child.wait()).await;
            let _ = child.kill().await;
            exit.ok().map(|status| status.ok().and_then(|status| status.code()).unwrap_or(KILLED))
        };
        let (status, stdout, stderr, ()) = tokio::join!(
            ending,
            read_bounded(stdout, self.output_bytes),
            read_bounded(stderr, self.output_bytes),
            keeper
        );
        Ok(ShellOutput { status, stdout, stderr, notes: printed.try_iter().collect() })
    }
}
