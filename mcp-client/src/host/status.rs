//! Snapshots for a settings screen.

use std::{fmt, sync::Arc};

use mcp_config::{ServerDefinition, ServerId, VarName};
use mcp_policy::{Approval, ServerFacts};

use super::McpHost;
use crate::{
    ServerState,
    protocol::{ServerInfo, Tool},
    supervisor::{KnownTool, ManagedServer},
};

/// One server at one moment, as one view sees it. Secrets are masked in its messages and output,
/// which still come from a stranger: escape them for your medium.
#[derive(Clone)]
pub struct ServerStatus {
    pub(super) facts: Arc<ServerFacts>,
    state: ServerState,
    enabled: bool,
    editable: bool,
    error: Option<String>,
    missing_variable: Option<VarName>,
    warnings: Vec<String>,
    info: Option<ServerInfo>,
    tools: Vec<ToolStatus>,
    recent_output: Vec<String>,
}

/// One tool's row under its server.
#[derive(Clone)]
pub struct ToolStatus {
    pub(super) server: Arc<ServerFacts>,
    pub(super) known: Arc<KnownTool>,
    enabled: bool,
    approval: Approval,
}

impl McpHost {
    pub(super) fn status(&self, managed: &ManagedServer) -> ServerStatus {
        let runtime = managed.runtime().clone();
        let enabled = self.parts.gate.rules().is_server_on(&runtime.facts, self.caller.task());
        let listed = runtime.tools.iter().filter(|_| enabled && runtime.offers_tools());
        let tools = self.rows(&runtime.facts, listed);
        ServerStatus {
            warnings: [runtime.warnings, self.rule_warnings(&runtime.facts, &tools)].concat(),
            tools,
            state: if enabled { runtime.state } else { ServerState::Stopped },
            enabled,
            editable: self.parts.definitions.source_of(&managed.id).is_ok_and(|source| source.store().is_some()),
            error: runtime.problem.filter(|_| enabled),
            missing_variable: runtime.variable.filter(|_| enabled),
            info: runtime.link.filter(|_| enabled).map(|link| link.connection.info().clone()),
            recent_output: managed.output.lines(),
            facts: runtime.facts,
        }
    }

    pub(super) fn local_status(&self) -> ServerStatus {
        let facts = self.parts.local.facts.clone();
        let enabled = self.parts.gate.rules().is_server_on(&facts, self.caller.task());
        let tools = self.rows(&facts, self.parts.local.known().iter().filter(|_| enabled));
        ServerStatus {
            warnings: self.rule_warnings(&facts, &tools),
            tools,
            state: if enabled { ServerState::Ready } else { ServerState::Stopped },
            enabled,
            editable: false,
            error: None,
            missing_variable: None,
            info: None,
            recent_output: Vec::new(),
            facts,
        }
    }

    /// Nothing can be said of a server whose tools are not known.
    fn rule_warnings(&self, server: &ServerFacts, rows: &[ToolStatus]) -> Vec<String> {
        let tools = rows.iter().map(|row| (row.known.facts(), row.tool().input_schema()));
        if rows.is_empty() { Vec::new() } else { self.parts.gate.rules().misses(&self.caller, server, &tools) }
    }

    fn rows<'a>(&self, server: &Arc<ServerFacts>, tools: impl Iterator<Item = &'a Arc<KnownTool>>) -> Vec<ToolStatus> {
        let (rules, task) = (self.parts.gate.rules(), self.caller.task());
        let row = |known: &Arc<KnownTool>| ToolStatus {
            server: server.clone(),
            known: known.clone(),
            enabled: rules.is_tool_on(server, known.tool.name(), task),
            approval: rules.approval(server, known.facts(), task),
        };
        tools.map(row).collect()
    }
}

impl ServerStatus {
    /// The server's identity.
    pub fn id(&self) -> &ServerId {
        self.facts.id()
    }

    /// Its definition, with references unresolved. A trust question shows this.
    pub fn definition(&self) -> &ServerDefinition {
        self.facts.definition()
    }

    /// Where it is in its life. It is `Stopped` for a view that has switched it off.
    pub fn state(&self) -> ServerState {
        self.state
    }

    /// Its switch.
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Whether the host can edit its definition and its timeout.
    pub fn is_editable(&self) -> bool {
        self.editable
    }

    /// Why it is not ready, and what to do.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }

    /// The variable that it lacks in `NeedsSecret`.
    pub fn missing_variable(&self) -> Option<&VarName> {
        self.missing_variable.as_ref()
    }

    /// What it did wrong that cost little, such as one malformed tool, and the deny and ask rules that name a tool or
    /// an argument that it lacks.
    pub fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// What it says of itself, its instructions for the model included, while it is ready.
    pub fn info(&self) -> Option<&ServerInfo> {
        self.info.as_ref()
    }

    /// Its tools by name, those that are switched off included.
    pub fn tools(&self) -> &[ToolStatus] {
        &self.tools
    }

    /// The last lines that it printed or logged, oldest first.
    pub fn recent_output(&self) -> &[String] {
        &self.recent_output
    }
}

impl ToolStatus {
    /// The tool as the server describes it.
    pub fn tool(&self) -> &Tool {
        &self.known.tool
    }

    /// Its switch.
    pub fn is_enabled(&self) -> bool {
        self.enabled
    }

    /// Its auto-approve box.
    pub fn approval(&self) -> Approval {
        self.approval
    }
}

/// Leaves out the server's descriptions of itself and its tools, which are not masked.
impl fmt::Debug for ServerStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ServerStatus")
            .field("id", self.id())
            .field("state", &self.state)
            .field("error", &self.error)
            .field("warnings", &self.warnings)
            .field("tools", &self.tools.len())
            .field("recent_output", &self.recent_output)
            .finish_non_exhaustive()
    }
}

/// Leaves out the tool's description and schema, which are not masked.
impl fmt::Debug for ToolStatus {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolStatus")
            .field("name", &self.tool().name())
            .field("enabled", &self.enabled)
            .field("approval", &self.approval)
            .finish_non_exhaustive()
    }
}
