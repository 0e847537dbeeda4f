use std::sync::Arc;

use mcp_config::{HostError, ServerId, WorkspaceRoot};
use mcp_policy::{Gate, Reason, ServerFacts};

use super::{
    call::CallSettings, definitions::Definitions, kept_results::KeptResults, local::LocalTools, reconciler::Reconciler,
    registry::Registry, search::Meanings, tool_table::ToolTable, trust::TrustQuestions, workspaces::Workspaces,
};
use crate::{Error, supervisor::Services};

/// What every handle of one host shares. Servers stop when it is dropped.
pub(super) struct Parts {
    pub services: Arc<Services>,
    pub gate: Arc<Gate>,
    pub registry: Arc<Registry>,
    pub reconciler: Arc<Reconciler>,
    pub tool_table: ToolTable,
    pub definitions: Arc<Definitions>,
    pub local: Arc<LocalTools>,
    pub calls: CallSettings,
    pub meanings: Option<Arc<Meanings>>,
    pub results: KeptResults,
    pub workspaces: Arc<Workspaces>,
    pub first_roots: Vec<WorkspaceRoot>,
    pub trust: Option<Arc<TrustQuestions>>,
    pub settings_file: Option<mcp_config::SettingsFile>,
    #[cfg(feature = "import")]
    pub file_limits: mcp_config::FileLimits,
    /// A service's own home folder is not its users'.
    #[cfg(feature = "import")]
    pub imports_only_from_workspaces: bool,
    /// A malformed policy refuses every line, and leaves the servers alone.
    #[cfg(feature = "commands")]
    pub commands: Result<mcp_policy::command::CommandPolicy, mcp_policy::command::PolicyError>,
}

impl Parts {
    /// Why no server at all is known, if the stores have been out of reach since the start.
    pub fn outage(&self) -> Option<Error> {
        match self.gate.rules().unreadable().filter(|_| self.registry.servers().is_empty())? {
            reason @ Reason::ChoicesUnreadable(_) => Some(HostError::new(reason.to_string()).into()),
            _ => None,
        }
    }

    /// Of a server, or of the local tools.
    pub fn facts_of(&self, id: &ServerId) -> Result<Arc<ServerFacts>, Error> {
        if id == self.local.id() { Ok(self.local.facts.clone()) } else { Ok(self.registry.server(id)?.facts()) }
    }
}

impl Drop for Parts {
    fn drop(&mut self) {
        self.services.shutdown.cancel();
    }
}
