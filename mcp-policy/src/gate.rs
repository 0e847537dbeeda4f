use std::{
    fmt,
    path::Path,
    sync::{
        Arc, PoisonError, RwLock,
        atomic::{AtomicU64, Ordering},
    },
};

use mcp_config::{ChangeSignal, HostError, Subscription, WorkspaceRoot};
use serde_json::{Map, Value};

use crate::{
    Action, Answer, ApprovalRequest, Approver, Caller, Change, ChoiceEdit, ChoiceScope, ChoiceStore, Choices, Decision,
    Effect, ManagedPolicy, MemoryChoices, Outcome, QuestionId, Reason, RuleScope, Rules, Ruling, ServerFacts,
    ToolFacts,
    rules::{Closed, scope},
    surroundings::Surroundings,
};

/// The one way in for tool calls and shell commands: the [`Rules`], then the [`Approver`], then
/// the [`ChoiceStore`] for an answer that lasts.
pub struct Gate {
    store: Arc<dyn ChoiceStore>,
    approver: Arc<dyn Approver>,
    /// With the number of the load that gave them, so that a slow load cannot undo a later one.
    rules: RwLock<(u64, Arc<Rules>)>,
    loads: AtomicU64,
}

/// The choices as one load found them.
#[derive(Debug)]
pub struct Reading {
    number: u64,
    /// What they would be.
    pub rules: Rules,
    result: Result<(), HostError>,
}

/// Changes whose saving has begun.
struct Unconfirmed<'a> {
    gate: &'a Gate,
    changes: Vec<Change>,
}

impl Gate {
    /// A gate with no workspace, that keeps its choices in memory.
    pub fn new(approver: impl Approver + 'static) -> Self {
        let rules = Rules {
            global: Arc::default(),
            workspaces: Vec::new(),
            closed: Vec::new(),
            managed: Arc::default(),
            believe_marks: true,
            surroundings: Arc::new(Surroundings {
                home: std::env::home_dir().filter(|home| home.is_absolute()),
                ..Surroundings::default()
            }),
            incomplete: None,
            unknown: None,
        };
        Self {
            store: Arc::new(MemoryChoices::default()),
            approver: Arc::new(approver),
            rules: RwLock::new((0, Arc::new(rules))),
            loads: AtomicU64::new(0),
        }
    }

    /// Keeps choices in `store`. Call [`reload`](Self::reload) to read those that it has.
    #[must_use]
    pub fn with_store(mut self, store: impl ChoiceStore + 'static) -> Self {
        self.store = Arc::new(store);
        self
    }

    /// Opens a workspace. The first one keeps the mode, and the switches of global servers.
    #[must_use]
    pub fn with_workspace(mut self, root: WorkspaceRoot) -> Self {
        self.rules_mut().workspaces.push((root, Arc::default()));
        self
    }

    /// Sets whether a server's read-only mark is believed. By default it is.
    #[must_use]
    pub fn with_belief_in_read_only_marks(mut self, believe: bool) -> Self {
        self.rules_mut().believe_marks = believe;
        self
    }

    /// Sets whether the built-in list of read-only commands runs unasked. By default it does not.
    #[cfg(feature = "commands")]
    #[must_use]
    pub fn with_read_only_commands(mut self, on: bool) -> Self {
        Arc::make_mut(&mut self.rules_mut().surroundings).lists_read_only = on;
        self
    }

    /// Adds files and folders of the host's own, which no allow rule lets a shell line read or write.
    #[must_use]
    pub fn with_own_files(mut self, paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Self {
        let surroundings = Arc::make_mut(&mut self.rules_mut().surroundings);
        surroundings.own_files.extend(paths.into_iter().filter_map(|path| std::path::absolute(path).ok()));
        surroundings.located.take();
        self
    }

    /// Adds absolute paths of files that define servers. For `mcp-client`, and no part of the API.
    #[doc(hidden)]
    #[must_use]
    pub fn with_source_files(mut self, paths: &[std::path::PathBuf]) -> Self {
        Arc::make_mut(&mut self.rules_mut().surroundings).source_files.extend_from_slice(paths);
        self
    }

    /// Sets what `~` stands for in rules and shell lines. By default it is this process's home folder.
    #[must_use]
    pub fn with_home(mut self, folder: impl AsRef<Path>) -> Self {
        let surroundings = Arc::make_mut(&mut self.rules_mut().surroundings);
        surroundings.home = std::path::absolute(folder).ok();
        surroundings.located.take();
        self
    }

    fn rules_mut(&mut self) -> &mut Rules {
        Arc::make_mut(&mut self.rules.get_mut().unwrap_or_else(PoisonError::into_inner).1)
    }

    fn edit_rules<T>(&self, edit: impl FnOnce(&mut Rules) -> T) -> T {
        edit(Arc::make_mut(&mut self.rules.write().unwrap_or_else(PoisonError::into_inner).1))
    }

    /// Puts an administrator's policy in force, in place of any other. The gate sees no resolved values, so
    /// it matches servers by name alone; `McpHost` also matches commands and addresses.
    pub fn set_managed(&self, policy: impl Into<Arc<ManagedPolicy>>) {
        self.edit_rules(|rules| rules.managed = policy.into());
    }

    /// Opens a workspace on a gate that is in use, unless its choices cannot be read. That frees no
    /// global server or shell line. A [`watch`](Self::watch) that is already set up does not cover it.
    pub async fn open_workspace(&self, root: WorkspaceRoot) -> Result<(), HostError> {
        let choices = Arc::new(self.store.load(&scope(Some(&root))).await?);
        self.edit_rules(|rules| {
            if rules.workspaces.is_empty() {
                hold(rules, None)?;
            }
            if rules.workspaces.iter().all(|(open, _)| *open != root) {
                rules.workspaces.push((root, choices));
            }
            Ok(())
        })
    }

    /// Closes a workspace. What its choices forbade to global servers, shell lines and tasks stays
    /// forbidden on this gate until a [`Change`] says otherwise, so it fails while they cannot be read.
    pub fn close_workspace(&self, root: &WorkspaceRoot) -> Result<(), HostError> {
        self.edit_rules(|rules| {
            if let Some(at) = rules.workspaces.iter().position(|(open, _)| open == root) {
                hold(rules, Some(root))?;
                rules.workspaces.remove(at);
            }
            Ok(())
        })
    }

    /// Lets choices that were saved lift what closed workspaces still forbid.
    #[doc(hidden)]
    pub fn apply_to_closed(&self, changes: &[Change]) {
        if self.rules().closed.is_empty() {
            return;
        }
        self.edit_rules(|rules| {
            let first = scope(rules.first_root());
            for Closed { scope: own, choices, .. } in &mut rules.closed {
                let concerns = |change: &&Change| match change {
                    Change::WorkspaceMode(root, _) => [&first, own].contains(&&scope(Some(root))),
                    Change::AddRule(saved) => {
                        saved.rule().effect() == Effect::Allow
                            && match saved.scope() {
                                RuleScope::User => false,
                                RuleScope::Workspace(root) => scope(Some(root)) == first,
                                RuleScope::Task(_) => true,
                            }
                    }
                    Change::RemoveRule(saved) => match saved.scope() {
                        RuleScope::User => *own == ChoiceScope::Global,
                        RuleScope::Workspace(root) => scope(Some(root)) == *own,
                        RuleScope::Task(_) => true,
                    },
                    _ => true,
                };
                edit_of(changes.iter().filter(concerns), own.clone()).inspect(|edit| edit(Arc::make_mut(choices)));
            }
        });
    }

    /// The choices as they were last read.
    pub fn rules(&self) -> Arc<Rules> {
        self.rules.read().unwrap_or_else(PoisonError::into_inner).1.clone()
    }

    /// Reads the store again. A scope that cannot be read keeps its last choices, and until it can,
    /// nothing counts as auto-approved. If it has none, [everything is refused](Rules::unreadable).
    pub async fn reload(&self) -> Result<(), HostError> {
        self.adopt(self.read().await)
    }

    /// The first half of a [`reload`](Self::reload), which puts nothing in force.
    #[doc(hidden)]
    pub async fn read(&self) -> Reading {
        let number = self.loads.fetch_add(1, Ordering::SeqCst) + 1;
        let mut rules = Rules::clone(&self.rules());
        let mut result = self.load_into(ChoiceScope::Global, &mut rules.global).await;
        for (root, choices) in &mut rules.workspaces {
            result = result.and(self.load_into(ChoiceScope::Workspace(root.clone()), choices).await);
        }
        rules.incomplete = result.as_ref().err().map(ToString::to_string);
        Reading { number, rules, result }
    }

    /// The second half.
    #[doc(hidden)]
    pub fn adopt(&self, reading: Reading) -> Result<(), HostError> {
        let Reading { number, mut rules, result } = reading;
        let mut current = self.rules.write().unwrap_or_else(PoisonError::into_inner);
        let never_read = current.0 == 0 || current.1.unknown.is_some();
        rules.unknown = rules.incomplete.clone().filter(|_| never_read);
        if current.0 < number {
            // A workspace may have been opened or closed since the reading began.
            let read = std::mem::replace(&mut rules.workspaces, current.1.workspaces.clone());
            for (root, choices) in read {
                if let Some((_, known)) = rules.workspaces.iter_mut().find(|(open, _)| *open == root) {
                    *known = choices;
                }
            }
            rules.closed.clone_from(&current.1.closed);
            rules.managed.clone_from(&current.1.managed);
            *current = (number, Arc::new(rules));
        }
        result
    }

    async fn load_into(&self, scope: ChoiceScope, into: &mut Arc<Choices>) -> Result<(), HostError> {
        *into = Arc::new(self.store.load(&scope).await?);
        Ok(())
    }

    /// Raises `signal` when another writer's choices call for a [`reload`](Self::reload).
    pub async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        self.store.watch(&self.rules().scopes(), signal).await
    }

    /// Saves choices, with one write for each scope, and puts them in force. If the future is
    /// dropped, a write may still land, so those that only forbid are in force until the next reload.
    pub async fn apply(&self, changes: impl IntoIterator<Item = Change>) -> Result<(), HostError> {
        let mut unconfirmed = Unconfirmed { gate: self, changes: changes.into_iter().collect() };
        let saved = self.write(&unconfirmed.changes).await;
        if saved.is_ok() {
            self.apply_to_closed(&unconfirmed.changes);
        }
        // Also after a failure, for the writes before it. Another scope's damage shows in the rules.
        let _ = self.reload().await;
        unconfirmed.changes.clear();
        saved
    }

    async fn write(&self, changes: &[Change]) -> Result<(), HostError> {
        let rules = self.rules();
        if let Some(edit) = edit_of(changes.iter().filter(|it| it.reaches_every_workspace()), ChoiceScope::Global) {
            self.store.update_workspaces(edit).await?;
        }
        for scope in rules.scopes() {
            if let Some(edit) = edit_of(changes.iter().filter(|it| it.touches(&rules, &scope)), scope.clone()) {
                self.store.update(&scope, edit).await?;
            }
        }
        Ok(())
    }

    /// Decides a tool call, asking if the rules say so. The result is never [`Outcome::Ask`].
    /// `record` sees each decision on the way, the last included. An [`Answer::Edited`] refuses.
    pub async fn check_tool(
        &self,
        caller: &Caller,
        server: &Arc<ServerFacts>,
        tool: &ToolFacts,
        arguments: &Map<String, Value>,
        record: impl Fn(&Decision),
    ) -> Decision {
        self.check_unedited(&Action::tool(caller, server, tool, arguments), record).await
    }

    /// Decides a shell line. What `policy` refuses is refused in every mode; the rest is decided
    /// like a tool call, and [`Answer::Always`] covers this exact line.
    #[cfg(feature = "commands")]
    pub async fn check_command(
        &self,
        caller: &Caller,
        policy: &crate::command::CommandPolicy,
        line: &str,
        record: impl Fn(&Decision),
    ) -> Decision {
        self.check_unedited(&Action::command(caller, policy, line), record).await
    }

    async fn check_unedited(&self, action: &Action<'_>, record: impl Fn(&Decision)) -> Decision {
        match self.check(action, &record).await {
            Ruling::Decided(decision) => decision,
            Ruling::Edited(_) => {
                let refusal = Reason::EditNotUsed.into();
                record(&refusal);
                refusal
            }
        }
    }

    /// Decides an action, asking if the rules say so. The decision is never [`Outcome::Ask`], and
    /// `record` sees each one on the way.
    pub async fn check(&self, action: &Action<'_>, record: impl Fn(&Decision)) -> Ruling {
        let first = action.decision(&self.rules());
        record(&first);
        if first.outcome() != Outcome::Ask {
            return Ruling::Decided(first);
        }
        let suggested = &action.suggestions(&self.rules());
        let request = ApprovalRequest { id: QuestionId::unused(), action, reason: first.reason(), suggested };
        let answer = self.approver.approve(&request).await;
        // The user may have flipped a switch or the mode while the question was open.
        let now = action.decision(&self.rules());
        let last: Decision = match (answer, action.caller.task()) {
            (Err(error), _) => Reason::ApproverFailed(error.to_string()).into(),
            (Ok(Answer::No(words)), _) => Reason::UserRefused(words).into(),
            _ if now.outcome() == Outcome::Refuse => now,
            (Ok(Answer::Edited(arguments)), _) if action.tool.is_some() => return Ruling::Edited(arguments),
            (Ok(Answer::Edited(_)), _) => Reason::EditNotUsed.into(),
            (Ok(Answer::Always), _) => self.save(action.approval(None)).await,
            (Ok(Answer::ForTask), Some(task)) => self.save(action.approval(Some(task.clone()))).await,
            (Ok(Answer::SaveRules(rules)), _) => self.save(action.saving(&self.rules(), rules, None)).await,
            (Ok(Answer::SaveRulesForTask(rules)), Some(task)) => {
                self.save(action.saving(&self.rules(), rules, Some(task.clone()))).await
            }
            (Ok(Answer::Once | Answer::ForTask | Answer::SaveRulesForTask(_)), _) => Reason::UserApproved.into(),
        };
        record(&last);
        Ruling::Decided(last)
    }

    async fn save(&self, approval: impl IntoIterator<Item = Change>) -> Decision {
        // Boxed to keep the store's state out of the future of every call.
        match Box::pin(self.apply(approval)).await {
            Ok(()) => Reason::UserApproved.into(),
            Err(error) => Reason::ApprovalNotSaved(error.to_string()).into(),
        }
    }
}

/// Keeps the choices of a scope that is about to stop counting.
fn hold(rules: &mut Rules, root: Option<&WorkspaceRoot>) -> Result<(), HostError> {
    if rules.incomplete.is_some() {
        return Err(HostError::new("some saved choices cannot be read, and may forbid something; repair them first"));
    }
    let closed =
        Closed { scope: scope(root), choices: rules.choices(root).clone(), was_first: root == rules.first_root() };
    if !rules.closed.contains(&closed) {
        rules.closed.push(closed);
    }
    Ok(())
}

/// None if there are no changes.
fn edit_of<'a>(changes: impl Iterator<Item = &'a Change>, target: ChoiceScope) -> Option<ChoiceEdit> {
    let changes = Some(changes.cloned().collect::<Vec<_>>()).filter(|changes| !changes.is_empty())?;
    Some(Box::new(move |choices| {
        for change in &changes {
            change.apply(&target, choices);
        }
        choices.prune();
    }))
}

impl Drop for Unconfirmed<'_> {
    fn drop(&mut self) {
        self.changes.retain(Change::only_forbids);
        if self.changes.is_empty() {
            return;
        }
        let mut current = self.gate.rules.write().unwrap_or_else(PoisonError::into_inner);
        let before = current.1.clone();
        let Rules { global, workspaces, .. } = Arc::make_mut(&mut current.1);
        let all = std::iter::once(global).chain(workspaces.iter_mut().map(|(_, choices)| choices));
        for (scope, choices) in before.scopes().into_iter().zip(all) {
            if let Some(edit) = edit_of(self.changes.iter().filter(|it| it.touches(&before, &scope)), scope.clone()) {
                edit(Arc::make_mut(choices));
            }
        }
    }
}

impl fmt::Debug for Gate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gate").field("rules", &self.rules()).finish_non_exhaustive()
    }
}
