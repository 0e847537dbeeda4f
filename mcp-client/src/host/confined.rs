//! The host's own programs, in the sandbox that its servers get.

use std::ffi::OsString;

use mcp_config::SandboxSettings;
use mcp_policy::Mode;

use super::McpHost;
use crate::{Error, transport::Confined};

impl McpHost {
    /// Starts a program in the host's [sandbox](crate::McpHostBuilder::sandbox), in the first workspace, and with the
    /// environment that a server gets. It asks nobody, so pass the gate first.
    ///
    /// `${workspaceFolder}` stands for every open workspace. In Read-only mode nothing that is granted can be written.
    /// `print` gets what the sandbox has to say, such as why it refused a connection.
    pub async fn spawn_confined(
        &self,
        program: &str,
        args: impl IntoIterator<Item: Into<OsString>>,
        settings: SandboxSettings,
        print: impl Fn(&str) + Send + Sync + 'static,
    ) -> Result<Confined, Error> {
        let (services, is_read_only) = (&self.parts.services, self.settings().mode() == Mode::ReadOnly);
        let masker = services.variables.known_secrets();
        let mut confinement = services.confinement(self.parts.local.id(), vec![settings], is_read_only, masker, print);
        confinement.granted_workspaces = confinement.workspaces.len();
        // What one repository's build leaves in a cache must not run in another's.
        if let (Some(cache), Some(root)) = (&mut confinement.cache, services.roots().first()) {
            cache.add_extension(root.storage_key());
        }
        let cwd = confinement.workspaces.first().or(confinement.home.as_ref()).cloned().unwrap_or_else(|| "/".into());
        let command = (program, args.into_iter().map(Into::into).collect());
        let spawning = services.connector.spawner.spawn_confined(command, cwd, confinement);
        services.enter(async { services.until_shutdown(spawning).await?.map_err(Error::Sandbox) }).await
    }
}
