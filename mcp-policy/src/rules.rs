//! Decisions, as pure functions of the user's choices.

use std::sync::Arc;

use mcp_config::{Fingerprint, ServerId, ServerName, TaskId, WorkspaceRoot};

use crate::{
    Caller, ChoiceScope, Choices, Decision, ManagedPolicy, Mode, Outcome, Reason, ServerFacts, ToolFacts,
    choices::{Grant, Layer},
    facts::Stance,
    permission::ToolUse,
    surroundings::Surroundings,
};

/// The user's choices at one moment, and all that follows from them.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Rules {
    pub(crate) global: Arc<Choices>,
    pub(crate) workspaces: Vec<(WorkspaceRoot, Arc<Choices>)>,
    pub(crate) closed: Vec<Closed>,
    pub(crate) managed: Arc<ManagedPolicy>,
    pub(crate) believe_marks: bool,
    pub(crate) surroundings: Arc<Surroundings>,
    /// Why a scope could not be read. A revocation may then be missing.
    pub(crate) incomplete: Option<String>,
    /// The same, if it has never been read: then a switch or Read-only mode may be missing too.
    pub(crate) unknown: Option<String>,
}

/// The choices of a workspace that was closed, or the global ones when the first was opened. They go on
/// forbidding what they forbade, until the user chooses otherwise. They are kept in memory alone.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) struct Closed {
    pub scope: ChoiceScope,
    pub choices: Arc<Choices>,
    /// It kept the choices about global servers, shell lines and tasks. Any other only had a mode.
    pub was_first: bool,
}

/// What has been granted to a tool, whatever the global auto-approve setting.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Approval {
    /// Nothing.
    None,
    /// It is auto-approved.
    Always,
    /// It is approved for the caller's task.
    ForTask,
    /// It was approved, and the server has changed it since.
    Outdated,
}

/// Whether a server may be started.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Trust {
    /// It is the user's own, or the user trusts it.
    Trusted,
    /// It is a repository's, and the user does not trust it as it now reads.
    Untrusted,
    /// Its workspace is trusted, but it is not known to be launched or reached as it was last seen.
    /// It may start only if it has no saved values; record that with
    /// [`Change::AcceptDestination`](crate::Change::AcceptDestination).
    NewDestination,
}

impl Rules {
    /// The reason to refuse everything and start nothing: some choices have never been readable, or the
    /// administrator's policy is not.
    pub fn unreadable(&self) -> Option<Reason> {
        let managed = self.managed.forbids_everything().map(Reason::Blocked);
        managed.or_else(|| self.unknown.clone().map(Reason::ChoicesUnreadable))
    }

    /// The administrator's policy.
    pub fn managed(&self) -> &ManagedPolicy {
        &self.managed
    }

    /// The mode in force for shell lines and global servers: the strictest of the open workspaces'.
    pub fn mode(&self, caller: &Caller) -> Mode {
        let open = self.workspaces.iter().map(|(_, choices)| choices);
        let all = open.chain(self.closed.iter().map(|closed| &closed.choices));
        let all = all.chain(self.workspaces.is_empty().then_some(&self.global));
        all.map(|own| self.mode_in(caller, own)).fold(Mode::FullAccess, Mode::stricter)
    }

    /// The mode in force for a workspace's own servers: the caller's own, else its task's, else the
    /// workspace's. A workspace that has none follows the first.
    pub fn workspace_mode(&self, caller: &Caller, root: &WorkspaceRoot) -> Mode {
        self.mode_in(caller, self.choices(Some(root)))
    }

    /// Whichever of the two holds for this server.
    #[doc(hidden)]
    pub fn server_mode(&self, caller: &Caller, server: &ServerId) -> Mode {
        server.root().map_or_else(|| self.mode(caller), |root| self.workspace_mode(caller, root))
    }

    fn mode_in(&self, caller: &Caller, own: &Choices) -> Mode {
        let mode = |stance: &Stance, first| {
            let both: [&Choices; 2] = [own, first];
            // A task's mode is saved in the first workspace, but it may have been another that was first.
            let of_task =
                || both.iter().filter_map(|it| task_layer(it, stance.task.as_ref())?.mode).reduce(Mode::stricter);
            stance.mode.or_else(of_task).or_else(|| both.iter().find_map(|it| it.base.mode)).unwrap_or_default()
        };
        let modes = caller.stances().flat_map(|stance| self.keepers(None).map(move |first| mode(stance, first)));
        modes.fold(caller.max_mode().stricter(self.managed.max_mode()), Mode::stricter)
    }

    /// The global auto-approve setting. It reads as off while a scope's choices cannot be read.
    pub fn is_auto_approve_on(&self) -> bool {
        !self.global.auto_approve_off && self.incomplete.is_none()
    }

    /// Whether the user trusts every server of this workspace.
    pub fn is_workspace_trusted(&self, root: &WorkspaceRoot) -> bool {
        self.choices(Some(root)).trusted
    }

    /// A server's switch: the task's, else the workspace's, else the definition's.
    pub fn is_server_on(&self, server: &ServerFacts, task: Option<&TaskId>) -> bool {
        if server.id().root().is_some_and(|root| self.is_closed(root)) {
            return false;
        }
        let switch = |layer: &Layer| layer.server(server.id())?.enabled;
        self.keepers(server.id().root()).all(|choices| {
            (task_layer(choices, task).and_then(switch))
                .or_else(|| switch(&choices.base))
                .unwrap_or(!server.definition().is_disabled())
        })
    }

    /// A tool's own switch: the task's, else the user's, else the definition's.
    pub fn is_tool_on(&self, server: &ServerFacts, tool: &str, task: Option<&TaskId>) -> bool {
        let (id, definition) = (server.id(), server.definition());
        let switch = |layer: &Layer| layer.server(id)?.tools.get(tool).copied();
        self.keepers(id.root()).all(|choices| {
            (task_layer(choices, task).and_then(switch))
                .or_else(|| switch(&self.choices(id.root()).base))
                .unwrap_or_else(|| {
                    !definition.disabled_tools().matches(tool)
                        && definition.enabled_tools().is_none_or(|only| only.matches(tool))
                })
        })
    }

    /// The switch that keeps the caller from a server, or from this tool of it: one of its own, or of a
    /// caller that it was [narrowed](Caller::narrowed) from. The administrator's policy counts as one.
    #[doc(hidden)]
    pub fn switched_off(&self, caller: &Caller, server: &ServerFacts, tool: Option<&str>) -> Option<Reason> {
        if let Some(cause) = self.managed.forbids(server, None) {
            return Some(Reason::Blocked(cause));
        }
        caller.stances().find_map(|Stance { task, .. }| {
            if self.is_server_on(server, task.as_ref()) {
                tool.filter(|tool| !self.is_tool_on(server, tool, task.as_ref())).and(Some(Reason::ToolOff))
            } else {
                Some(Reason::ServerOff)
            }
        })
    }

    /// What has been granted to a tool.
    pub fn approval(&self, server: &ServerFacts, tool: &ToolFacts, task: Option<&TaskId>) -> Approval {
        let (id, definition, name) = (server.id(), server.definition(), tool.name().as_str());
        if definition.never_auto_approve().matches(name) {
            return Approval::None;
        }
        let grant = |layer: &Layer| layer.pinned(server)?.approvals.get(name).map(Grant::approved);
        let base = &self.choices(id.root()).base;
        let lasting = grant(base);
        let for_task = self.keepers(id.root()).map(|choices| task_layer(choices, task).and_then(grant));
        let for_task = for_task.reduce(|one, other| one.filter(|_| one == other)).flatten();
        let current = Some(Some(tool.fingerprint()));
        let listed = || {
            !server.is_from_repository()
                && definition.auto_approve().matches(name)
                && !base.revoked_globs(id).matches(name)
        };
        match (lasting, for_task) {
            _ if lasting == current => Approval::Always,
            (None, _) if listed() => Approval::Always,
            _ if for_task == current => Approval::ForTask,
            (Some(Some(_)), _) | (_, Some(Some(_))) => Approval::Outdated,
            _ => Approval::None,
        }
    }

    /// Whether a server may be started.
    pub fn trust(&self, server: &ServerFacts) -> Trust {
        if !server.is_from_repository() {
            return Trust::Trusted;
        }
        let choices = self.choices(server.id().root());
        let record = choices.base.server(server.id());
        let transport = server.definition().transport();
        match record {
            Some(record) if record.trusted == Some(true) && record.pin == server.pin() => Trust::Trusted,
            Some(record) if record.trusted == Some(false) => Trust::Untrusted,
            _ if !choices.trusted => Trust::Untrusted,
            // An older release may have accepted another since, and left the second hash as it was.
            Some(record)
                if record.transport == Some(transport.fingerprint())
                    && record.destination == Some(transport.destination()) =>
            {
                Trust::Trusted
            }
            _ => Trust::NewDestination,
        }
    }

    /// Whether the user has said no to this server.
    #[doc(hidden)]
    pub fn is_distrusted(&self, server: &ServerId) -> bool {
        self.choices(server.root()).base.server(server).is_some_and(|record| record.trusted == Some(false))
    }

    /// Whether the server's destination was accepted by a release that recorded only its command,
    /// arguments or origin, and those are still the same.
    #[doc(hidden)]
    pub fn knows_destination_in_part(&self, server: &ServerFacts) -> bool {
        self.choices(server.id().root()).base.server(server.id()).is_some_and(|record| {
            record.transport.is_none() && record.destination == Some(server.definition().transport().destination())
        })
    }

    /// The storage key and name of each server that a [`Change::Unsettle`](crate::Change::Unsettle)
    /// has marked in this workspace, or globally.
    #[doc(hidden)]
    pub fn unsettled(&self, root: Option<&WorkspaceRoot>) -> impl Iterator<Item = (&String, &ServerName)> + use<'_> {
        self.choices(root).unsettled.iter()
    }

    /// The approval table. It assumes that the server is trusted. It sees no arguments, so every deny or ask
    /// rule on the tool applies, and no allow rule that has a condition.
    pub fn decide_tool(&self, caller: &Caller, server: &ServerFacts, tool: &ToolFacts) -> Decision {
        self.decide_call(caller, ToolUse { server, tool, arguments: None })
    }

    pub(crate) fn decide_call(&self, caller: &Caller, call: ToolUse<'_>) -> Decision {
        let mut decision = self.decide_without_rules(caller, call.server, call.tool);
        if decision.outcome() == Outcome::Ask
            && let Some(rule) = self.tool_allowance(caller, call)
        {
            decision = self.if_auto_approving(Reason::RulesAllow(vec![rule])).into();
        }
        decision.restricted_by(|| self.tool_restriction(caller, call))
    }

    /// What the switches, the mode and the approvals make of a tool, before any rule.
    #[doc(hidden)]
    pub fn decide_without_rules(&self, caller: &Caller, server: &ServerFacts, tool: &ToolFacts) -> Decision {
        if let Some(reason) =
            self.unreadable().or_else(|| self.switched_off(caller, server, Some(tool.name().as_str())))
        {
            return reason.into();
        }
        let marked = (self.believe_marks || server.is_host()) && tool.is_marked_read_only();
        let reason = match self.server_mode(caller, server.id()) {
            _ if marked && !server.is_from_repository() => Reason::MarkedReadOnly,
            Mode::FullAccess => Reason::FullAccess,
            Mode::ReadOnly if !marked => Reason::ReadOnlyMode,
            _ => match self.approval(server, tool, caller.task()) {
                Approval::None if marked => Reason::MarkedByRepository,
                approval => self.by_approval(approval),
            },
        };
        reason.into()
    }

    /// What the mode and the rules make of a bash line that the command policy lets pass.
    pub fn decide_command(&self, caller: &Caller, line: &str) -> Decision {
        #[cfg(feature = "commands")]
        return self.decide_line(caller, &crate::command::CommandPolicy::default(), line);
        #[cfg(not(feature = "commands"))]
        self.decide_exact_line(caller, line).restricted_by(|| {
            let doubt = "this program cannot read shell lines";
            self.restriction(caller, Some(doubt), |it| it.rule.command_pattern().is_some())
        })
    }

    /// What the mode and the approvals make of a line, before any rule.
    pub(crate) fn decide_exact_line(&self, caller: &Caller, line: &str) -> Decision {
        let line = Fingerprint::of_parts([line]);
        let approved = |layer: &Layer| layer.commands.contains(&line);
        let for_task =
            |choices: &Choices| approved(&choices.base) || task_layer(choices, caller.task()).is_some_and(approved);
        let reason = match self.mode(caller) {
            Mode::ReadOnly => Reason::ReadOnlyMode,
            Mode::FullAccess => Reason::FullAccess,
            Mode::Auto if self.keepers(None).all(|it| approved(&it.base)) => self.by_approval(Approval::Always),
            Mode::Auto if self.keepers(None).all(for_task) => self.by_approval(Approval::ForTask),
            Mode::Auto => Reason::NotApproved,
        };
        self.unreadable().unwrap_or(reason).into()
    }

    pub(crate) fn if_auto_approving(&self, reason: Reason) -> Reason {
        match &self.incomplete {
            _ if self.global.auto_approve_off => Reason::AutoApproveOff,
            Some(cause) => Reason::ApprovalsUnreadable(cause.clone()),
            None => reason,
        }
    }

    fn by_approval(&self, approval: Approval) -> Reason {
        match approval {
            Approval::None => Reason::NotApproved,
            Approval::Outdated => Reason::ToolChanged,
            Approval::Always => self.if_auto_approving(Reason::AutoApproved),
            Approval::ForTask => self.if_auto_approving(Reason::ApprovedForTask),
        }
    }

    pub(crate) fn scopes(&self) -> Vec<ChoiceScope> {
        let workspaces = self.workspaces.iter().map(|(root, _)| scope(Some(root)));
        std::iter::once(ChoiceScope::Global).chain(workspaces).collect()
    }

    fn is_closed(&self, root: &WorkspaceRoot) -> bool {
        self.closed.iter().any(|closed| matches!(&closed.scope, ChoiceScope::Workspace(it) if it == root))
            && self.workspaces.iter().all(|(open, _)| open != root)
    }

    pub(crate) fn first_root(&self) -> Option<&WorkspaceRoot> {
        self.workspaces.first().map(|(root, _)| root)
    }

    /// The workspace that keeps a server's switch and its tasks' choices.
    pub(crate) fn local_root<'a>(&'a self, id: &'a ServerId) -> Option<&'a WorkspaceRoot> {
        id.root().or(self.first_root())
    }

    /// The choices that must all agree about a server of this root. With none, those of the first workspace,
    /// and of each that was first before it.
    pub(crate) fn keepers(&self, root: Option<&WorkspaceRoot>) -> impl Iterator<Item = &Choices> + use<'_> {
        let is_global = root.is_none();
        let earlier = self.closed.iter().filter(move |closed| is_global && closed.was_first);
        std::iter::once(&**self.choices(root.or(self.first_root()))).chain(earlier.map(|closed| &*closed.choices))
    }

    /// The global choices for no root. They are never trusted, so they also suit an unknown root.
    pub(crate) fn choices(&self, root: Option<&WorkspaceRoot>) -> &Arc<Choices> {
        let found = self.workspaces.iter().find(|(known, _)| Some(known) == root);
        found.map_or(&self.global, |(_, choices)| choices)
    }
}

pub(crate) fn scope(root: Option<&WorkspaceRoot>) -> ChoiceScope {
    root.cloned().map_or(ChoiceScope::Global, ChoiceScope::Workspace)
}

pub(crate) fn task_layer<'a>(choices: &'a Choices, task: Option<&TaskId>) -> Option<&'a Layer> {
    choices.tasks.get(task?).map(|layer| &**layer)
}
