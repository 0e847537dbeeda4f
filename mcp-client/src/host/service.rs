//! One host among many, for a user who must not reach what the process can.

use std::collections::BTreeMap;

use mcp_config::{HostError, ServerId, async_trait};

use super::McpHostBuilder;
use crate::{
    Shared, Startup,
    transport::{LaunchCommand, Launcher},
};

impl McpHostBuilder {
    /// Shares with other hosts what is no user's own, and uses that value's address filter and resolver.
    pub fn shared(mut self, shared: &Shared) -> Self {
        self.shared = if self.is_for_service { shared.clone().filtering() } else { shared.clone() };
        self.shared.is_given = true;
        self
    }

    /// The settings for one user of a service: [in memory](Self::in_memory), [on demand](Startup::OnDemand), no
    /// variable of the process's, no local program, no browser, and no import from outside a workspace. It connects
    /// only to [public addresses](crate::connection::PublicAddresses), unless `shared` has a filter of its own.
    ///
    /// Call it first: a later setting replaces its part.
    pub fn for_service(mut self, shared: &Shared) -> Self {
        self.is_for_service = true;
        let builder = self.shared(shared).in_memory().startup(Startup::OnDemand);
        #[cfg(feature = "oauth")]
        let builder = builder.browser(NoPrograms);
        builder.environment(BTreeMap::<String, String>::new()).launcher(NoPrograms)
    }
}

struct NoPrograms;

#[async_trait]
impl Launcher for NoPrograms {
    async fn prepare(&self, _: &ServerId, _: LaunchCommand) -> Result<LaunchCommand, HostError> {
        Err(HostError::new("this service runs no local programs; use a server that has a URL"))
    }
}

#[cfg(feature = "oauth")]
#[async_trait]
impl crate::oauth::Browser for NoPrograms {
    async fn open(&self, _: crate::oauth::AuthorizationPage) -> Result<(), HostError> {
        Err(HostError::new("this service has no way to show a login page; give its builder a `browser`"))
    }
}
