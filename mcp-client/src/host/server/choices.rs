//! Switches, approvals and trust. None of them restarts a running server.

use mcp_config::{Origin, TaskId};
use mcp_policy::{Change, Condition, Effect, PermissionRule};

use super::Server;
use crate::{Error, ServerStatus, ToolStatus};

impl Server {
    /// Sets the server's switch: for the task in a task's view, and otherwise for the workspace.
    /// With neither, it writes `disabled` in the definition.
    pub async fn set_enabled(&self, on: bool) -> Result<(), Error> {
        let (parts, task) = (&self.host.parts, self.host.caller.task());
        self.facts()?;
        let change = Change::SwitchServer(self.id.clone(), on, task.cloned());
        let is_stored = parts.definitions.source_of(&self.id).is_ok_and(|source| source.store().is_some());
        if is_stored && task.is_none() && parts.services.roots().is_empty() {
            return self.edit_in_place(Box::new(move |server| server.with_disabled(!on)), Some(change)).await;
        }
        parts.reconciler.choose([change]).await
    }

    /// Sets one tool's switch: for the task in a task's view, and otherwise wherever the server
    /// applies. The server need not be running, so the name is not checked.
    pub async fn set_tool_enabled(&self, tool: &str, on: bool) -> Result<(), Error> {
        self.facts()?;
        self.host.parts.reconciler.choose([Change::SwitchTool(self.id.clone(), tool.into(), on, self.task())]).await
    }

    /// Auto-approves a tool as the server now describes it, so it starts an idle server. In a task's
    /// view the approval is for that task. Where the user has looked at the tool, use
    /// [`approve_shown`](Self::approve_shown).
    pub async fn approve(&self, tool: &str) -> Result<(), Error> {
        let (server, tools) = self.listed().await?;
        let known = tools.iter().find(|known| known.tool.name() == tool);
        let known = known.ok_or_else(|| Error::UnknownTool(tool.to_owned()))?;
        if server.definition().never_auto_approve().matches(tool) {
            return Err(Error::Unsupported(
                "the server's definition lists this tool in disabledAutoApprove; remove it there first",
            ));
        }
        self.host.parts.reconciler.choose([Change::Approve(server, known.facts().clone(), self.task())]).await
    }

    /// Auto-approves the tools that the server has now, but not those that it adds later.
    pub async fn approve_all(&self) -> Result<(), Error> {
        let (server, tools) = self.listed().await?;
        let changes: Vec<_> =
            (tools.iter()).map(|known| Change::Approve(server.clone(), known.facts().clone(), self.task())).collect();
        self.host.parts.reconciler.choose(changes).await
    }

    /// Auto-approves tools as they read in `shown`, the rows that the user reviewed. One that the
    /// server has changed since is asked about again. Nothing is started.
    ///
    /// ```no_run
    /// # async fn run(server: mcp_client::Server) -> Result<(), mcp_client::Error> {
    /// let shown = server.status()?;
    /// let ticked = shown.tools().iter().filter(|row| row.tool().name() == "search");
    /// server.approve_shown(ticked).await?;
    /// # Ok(()) }
    /// ```
    pub async fn approve_shown<'a>(&self, shown: impl IntoIterator<Item = &'a ToolStatus>) -> Result<(), Error> {
        let now = if self.is_local() { self.facts()? } else { self.usable()?.facts() };
        let approve = |row: &ToolStatus| {
            if row.server.id() != now.id() || row.server.definition().fingerprint() != now.definition().fingerprint() {
                return Err(Error::InvalidArguments(
                    "the row is of another server, or of an earlier definition".into(),
                ));
            }
            Ok(Change::Approve(now.clone(), row.known.facts().clone(), self.task()))
        };
        let changes = shown.into_iter().map(approve).collect::<Result<Vec<_>, _>>()?;
        self.host.parts.reconciler.choose(changes).await
    }

    /// A rule on one of its tools, by the server's own name for it, or on those that match a pattern. It is for
    /// [`add_rule`](crate::Settings::add_rule).
    ///
    /// An allow rule on one tool holds for the tool as the server now describes it, so it starts an idle server.
    pub async fn rule(
        &self,
        effect: Effect,
        tool: &str,
        when: impl IntoIterator<Item = Condition>,
    ) -> Result<PermissionRule, Error> {
        let rule = PermissionRule::tool(effect, &self.id, tool, when);
        let rule = rule.map_err(|why| Error::InvalidArguments(why.to_string()))?;
        if effect != Effect::Allow || tool.contains(['*', '?']) {
            return Ok(rule.pinned_to(&*self.facts()?, None));
        }
        let (server, tools) = self.listed().await?;
        let known = tools.iter().find(|known| known.tool.name() == tool);
        Ok(rule.pinned_to(&server, Some(known.ok_or_else(|| Error::UnknownTool(tool.to_owned()))?.facts())))
    }

    /// Withdraws all a tool's approvals, from any view: every task's, and one that the definition's
    /// `autoApprove` gives.
    pub async fn revoke(&self, tool: &str) -> Result<(), Error> {
        self.host.parts.reconciler.choose([Change::Revoke(self.facts()?, tool.into())]).await
    }

    /// Withdraws the approvals of all the server's tools.
    pub async fn revoke_all(&self) -> Result<(), Error> {
        self.host.parts.reconciler.choose([Change::RevokeAll(self.facts()?)]).await
    }

    /// Trusts a workspace server as it read in `shown`, the snapshot that the user reviewed. If the
    /// repository has changed it since, it keeps waiting.
    pub async fn trust(&self, shown: &ServerStatus) -> Result<(), Error> {
        if *shown.id() != self.id {
            return Err(Error::InvalidArguments("the snapshot is of another server".into()));
        }
        self.require_repository()?;
        self.host.parts.reconciler.choose([Change::TrustServer(shown.facts.clone(), true)]).await
    }

    /// Stops a workspace server until it is trusted again, even in a trusted workspace.
    pub async fn distrust(&self) -> Result<(), Error> {
        self.require_repository()?;
        self.host.parts.reconciler.choose([Change::TrustServer(self.facts()?, false)]).await
    }

    fn task(&self) -> Option<TaskId> {
        self.host.caller.task().cloned()
    }

    fn require_repository(&self) -> Result<(), Error> {
        if self.id.origin() == Origin::Workspace {
            return Ok(());
        }
        Err(Error::Unsupported("only a repository's servers need trust; this one is the user's own"))
    }
}
