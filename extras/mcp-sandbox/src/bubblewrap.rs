use std::path::PathBuf;

use mcp_client::{
    HostError, async_trait,
    connection::{Confined, Confinement, LaunchCommand, Sandbox},
};

/// The sandbox to give to [`McpHostBuilder::sandbox`](mcp_client::McpHostBuilder::sandbox).
#[derive(Debug, Clone, Default)]
#[must_use]
pub struct Bubblewrap {
    program: Option<PathBuf>,
}

impl Bubblewrap {
    /// Runs this `bwrap`, in place of the first on the host's `PATH` that lies in no workspace or granted folder.
    pub fn with_program(mut self, program: impl Into<PathBuf>) -> Self {
        self.program = Some(program.into());
        self
    }
}

#[async_trait]
impl Sandbox for Bubblewrap {
    #[cfg(target_os = "linux")]
    async fn spawn(&self, command: LaunchCommand, confinement: Confinement) -> Result<Confined, HostError> {
        crate::process::start(self.program.clone(), command, confinement).await.map_err(HostError::new)
    }

    #[cfg(not(target_os = "linux"))]
    async fn spawn(&self, _: LaunchCommand, _: Confinement) -> Result<Confined, HostError> {
        Err(HostError::new(crate::Error::Unsupported))
    }
}
