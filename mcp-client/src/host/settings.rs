use std::path::PathBuf;

use mcp_config::{Literals, ServerDefinition, TaskId, WorkspaceRoot};
use mcp_policy::{Change, Mode, PermissionRule, RuleId, RuleScope, SavedRule};

use super::{
    McpHost, Scope, Server,
    definitions::{Addition, secrets_of},
};
use crate::Error;

/// The operations that are not about one existing server. Each returns once it is saved and in force.
#[derive(Debug, Clone)]
pub struct Settings {
    pub(super) host: McpHost,
}

impl Settings {
    pub(super) fn new(host: McpHost) -> Self {
        Self { host }
    }

    /// Adds a global or project server. Its literal environment and header values go to the secret
    /// store, and the definition gets references to them.
    pub async fn add(&self, mut definition: ServerDefinition, scope: &Scope) -> Result<Server, Error> {
        let values = secrets_of(definition.extract_literals(Literals::All));
        self.insert((definition, values), scope).await
    }

    pub(super) async fn insert(&self, addition: Addition, scope: &Scope) -> Result<Server, Error> {
        let parts = &self.host.parts;
        let editing = parts.services.enter(parts.definitions.lock(&parts.definitions.store_for(scope)?)).await?;
        Ok(self.host.server(&parts.services.whole(editing.insert(addition)).await?))
    }

    /// The settings file's path, for "open in editor". The file is created if it is missing.
    pub async fn file(&self) -> Result<PathBuf, Error> {
        let file = self.host.parts.settings_file.as_ref();
        let file = file.ok_or(Error::Unsupported("this host keeps its global servers in no file"))?;
        self.host.parts.services.enter(async { Ok(file.ensure_exists().await?) }).await?;
        Ok(file.path().to_owned())
    }

    /// The mode in force for this view's shell lines and global servers: the strictest of the open
    /// workspaces'.
    pub fn mode(&self) -> Mode {
        self.host.parts.gate.rules().mode(&self.host.caller)
    }

    /// Saves the mode: the task's in a task's view, and otherwise the first workspace's, which the
    /// others follow unless they have their own.
    pub async fn set_mode(&self, mode: Mode) -> Result<(), Error> {
        self.host.parts.reconciler.choose([Change::Mode(mode, self.host.caller.task().cloned())]).await
    }

    /// The mode in force, for this view, for a workspace's own servers.
    pub fn workspace_mode(&self, root: &WorkspaceRoot) -> Mode {
        self.host.parts.gate.rules().workspace_mode(&self.host.caller, root)
    }

    /// Saves the mode of one open workspace.
    pub async fn set_workspace_mode(&self, root: &WorkspaceRoot, mode: Mode) -> Result<(), Error> {
        self.require_open(root)?;
        self.host.parts.reconciler.choose([Change::WorkspaceMode(root.clone(), mode)]).await
    }

    fn require_open(&self, root: &WorkspaceRoot) -> Result<(), Error> {
        if self.host.workspaces().contains(root) { Ok(()) } else { Err(Error::UnknownWorkspace(root.clone())) }
    }

    /// The global auto-approve setting.
    pub fn is_auto_approve_on(&self) -> bool {
        self.host.parts.gate.rules().is_auto_approve_on()
    }

    /// Sets it. While it is off nothing counts as approved beforehand, but approvals are kept.
    pub async fn set_auto_approve(&self, on: bool) -> Result<(), Error> {
        self.host.parts.reconciler.choose([Change::AutoApprove(on)]).await
    }

    /// Whether the user trusts every server of this workspace.
    pub fn is_workspace_trusted(&self, root: &WorkspaceRoot) -> bool {
        self.host.parts.gate.rules().is_workspace_trusted(root)
    }

    /// Trusts all of a workspace's servers, later additions and edits included; or none of them.
    /// Either replaces what was chosen for single servers.
    pub async fn set_workspace_trusted(&self, root: &WorkspaceRoot, trusted: bool) -> Result<(), Error> {
        self.require_open(root)?;
        self.host.parts.reconciler.choose([Change::TrustWorkspace(root.clone(), trusted)]).await
    }

    /// The user's rules, the open workspaces' and their tasks'.
    pub fn rules(&self) -> Vec<SavedRule> {
        self.host.parts.gate.rules().saved_rules()
    }

    /// Saves a rule. [`Server::rule`] makes one on a tool.
    pub async fn add_rule(&self, rule: PermissionRule, scope: RuleScope) -> Result<SavedRule, Error> {
        if let RuleScope::Workspace(root) = &scope {
            self.require_open(root)?;
        }
        let saved = SavedRule::new(rule, scope);
        self.host.parts.reconciler.choose([Change::AddRule(saved.clone())]).await?;
        Ok(saved)
    }

    /// Removes one of the [`rules`](Self::rules), and gives it back.
    pub async fn remove_rule(&self, id: &RuleId) -> Result<SavedRule, Error> {
        let saved = self.rules().into_iter().find(|saved| saved.id() == *id);
        let saved = saved.ok_or_else(|| Error::UnknownRule(id.clone()))?;
        self.host.parts.reconciler.choose([Change::RemoveRule(saved.clone())]).await?;
        Ok(saved)
    }

    /// Withdraws every lasting approval of a shell line in the workspace, and its allow rules on commands.
    pub async fn revoke_commands(&self) -> Result<(), Error> {
        self.host.parts.reconciler.choose([Change::RevokeCommands]).await
    }

    /// Erases a task's switches, approvals, rules and mode.
    pub async fn forget_task(&self, task: &TaskId) -> Result<(), Error> {
        self.host.parts.reconciler.choose([Change::ForgetTask(task.clone())]).await
    }
}
