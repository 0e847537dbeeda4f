//! What is put before the gate.

use std::{fmt, panic::RefUnwindSafe, sync::Arc};

use mcp_config::{Fingerprint, TaskId};
use serde_json::{Map, Value};

use crate::{
    CallId, Caller, Change, Decision, Mode, Outcome, PermissionRule, Reason, RuleScope, Rules, SavedRule, ServerFacts,
    Subject, ToolFacts, permission::ToolUse,
};

/// Takes known secrets out of a JSON value.
pub(crate) type Mask<'a> = &'a (dyn Fn(Value) -> Value + Sync + RefUnwindSafe);

/// A tool call or a shell line, for [`Gate::check`](crate::Gate::check).
#[derive(Clone)]
#[must_use]
pub struct Action<'a> {
    pub(crate) caller: &'a Caller,
    pub(crate) subject: Subject<'a>,
    pub(crate) tool: Option<CalledTool<'a>>,
    /// The command policy's words against the line.
    forbidden: Option<String>,
    #[cfg(feature = "commands")]
    policy: Option<crate::command::CommandPolicy>,
    pub(crate) call: Option<&'a CallId>,
    question: Option<&'a str>,
    reach: Option<Reach>,
    is_edited: bool,
    pub(crate) mask: Option<Mask<'a>>,
}

/// How a shell line stands to the sandbox that it will run in.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reach {
    /// It stays inside, and that spares the question in Auto mode. Deny and ask rules still hold.
    Confined,
    /// It gets this, in words for the user, beyond the sandbox. In Auto mode nothing spares the question.
    Beyond(String),
}

#[derive(Clone, Copy)]
pub(crate) struct CalledTool<'a> {
    pub server: &'a Arc<ServerFacts>,
    pub facts: &'a ToolFacts,
    pub arguments: &'a Map<String, Value>,
}

impl<'a> From<CalledTool<'a>> for ToolUse<'a> {
    fn from(CalledTool { server, facts, arguments }: CalledTool<'a>) -> Self {
        Self { server, tool: facts, arguments: Some(arguments) }
    }
}

impl<'a> Action<'a> {
    fn new(caller: &'a Caller, subject: Subject<'a>, tool: Option<CalledTool<'a>>) -> Self {
        Self {
            caller,
            subject,
            tool,
            forbidden: None,
            #[cfg(feature = "commands")]
            policy: None,
            call: None,
            question: None,
            reach: None,
            is_edited: false,
            mask: None,
        }
    }

    /// A call of a tool.
    pub fn tool(
        caller: &'a Caller,
        server: &'a Arc<ServerFacts>,
        tool: &'a ToolFacts,
        arguments: &'a Map<String, Value>,
    ) -> Self {
        let subject = Subject::Tool { server: server.id(), tool: tool.name(), arguments };
        Self::new(caller, subject, Some(CalledTool { server, facts: tool, arguments }))
    }

    /// A shell line. What `policy` refuses is refused in every mode.
    #[cfg(feature = "commands")]
    pub fn command(caller: &'a Caller, policy: &crate::command::CommandPolicy, line: &'a str) -> Self {
        Self::new(caller, Subject::Command { line }, None).running(policy, line)
    }

    /// Says that the tool runs this shell line. The call is then judged as the line. The tool's
    /// switches still count, but not its approvals or its read-only mark.
    #[cfg(feature = "commands")]
    pub fn running(self, policy: &crate::command::CommandPolicy, line: &'a str) -> Self {
        let forbidden = policy.judge(line).refusal().map(ToString::to_string);
        Self { subject: Subject::Command { line }, forbidden, policy: Some(policy.clone()), ..self }
    }

    /// Says how the shell line stands to its sandbox. With `None` it is judged like any other.
    pub fn reaching(self, reach: Option<Reach>) -> Self {
        Self { reach, ..self }
    }

    /// Names the call in the [`ApprovalRequest`](crate::ApprovalRequest).
    pub fn with_call(self, call: &'a CallId) -> Self {
        Self { call: Some(call), ..self }
    }

    /// Has the user asked, with these words, even if the rules allow it.
    pub fn asking(self, because: &'a str) -> Self {
        Self { question: Some(because), ..self }
    }

    /// Says that the arguments are those of a [`Ruling::Edited`], so that nobody is asked again.
    pub fn edited_by_user(self) -> Self {
        Self { is_edited: true, ..self }
    }

    /// Sets what takes known secrets out of the request's JSON.
    #[doc(hidden)]
    pub fn masked_by(self, mask: &'a (dyn Fn(Value) -> Value + Sync + RefUnwindSafe)) -> Self {
        Self { mask: Some(mask), ..self }
    }

    /// What a lasting answer saves: the exact line, or the tool with any arguments.
    pub(crate) fn approval(&self, task: Option<TaskId>) -> Option<Change> {
        match self.subject {
            Subject::Command { line } => Some(Change::ApproveCommand(Fingerprint::of_parts([line]), task)),
            Subject::Tool { .. } => self.tool.map(|it| Change::Approve(it.server.clone(), it.facts.clone(), task)),
        }
    }

    /// What saving `given` comes to: those rules, and the exact line unless they cover it.
    pub(crate) fn saving(&self, rules: &Rules, given: Vec<PermissionRule>, task: Option<TaskId>) -> Vec<Change> {
        let workspace = || rules.first_root().cloned().map_or(RuleScope::User, RuleScope::Workspace);
        let scope = task.clone().map_or_else(workspace, RuleScope::Task);
        let is_line = matches!(self.subject, Subject::Command { .. });
        let exact = (is_line && !self.is_covered(rules, &given)).then(|| self.approval(task)).flatten();
        let saved = given.into_iter().map(|rule| match self.tool.filter(|it| rule.is_about(it.server.id())) {
            Some(CalledTool { server, facts, .. }) => {
                let scope = match (&scope, server.id().root()) {
                    (RuleScope::Workspace(_), Some(root)) => RuleScope::Workspace(root.clone()),
                    _ => scope.clone(),
                };
                let tool = (rule.tool_pattern() == Some(facts.name().as_str())).then_some(facts);
                SavedRule::new(rule.pinned_to(server, tool), scope)
            }
            None => SavedRule::new(rule, scope.clone()),
        });
        saved.map(Change::AddRule).chain(exact).collect()
    }

    /// What the rules make of it, before anyone is asked.
    pub fn decision(&self, rules: &Rules) -> Decision {
        let decision = match (self.subject, self.tool) {
            (Subject::Command { line }, tool) => {
                let off =
                    tool.and_then(|it| rules.switched_off(self.caller, it.server, Some(it.facts.name().as_str())));
                let refusal = off.or_else(|| self.forbidden.clone().map(Reason::CommandPolicy));
                let decision = refusal.map_or_else(|| self.decide_line(rules, line), Decision::from);
                self.with_reach(rules, decision).restricted_by(|| rules.tool_restriction(self.caller, tool?.into()))
            }
            (Subject::Tool { .. }, Some(tool)) => rules.decide_call(self.caller, tool.into()),
            (Subject::Tool { .. }, None) => Reason::ToolOff.into(),
        };
        match self.question {
            _ if decision.outcome() == Outcome::Refuse => decision,
            _ if self.is_edited => Reason::UserEdited.into(),
            // The user must hear what the line would get.
            Some(because) if matches!(decision.reason(), Reason::BeyondSandbox(_)) => {
                Reason::HookAsks(format!("{because}; {}", decision.reason())).into()
            }
            Some(because) => Reason::HookAsks(because.to_owned()).into(),
            None => decision,
        }
    }

    fn with_reach(&self, rules: &Rules, decision: Decision) -> Decision {
        match (&self.reach, decision.reason()) {
            (Some(Reach::Confined), Reason::NotApproved | Reason::BeyondRules(_)) => {
                rules.if_auto_approving(Reason::Confined).into()
            }
            (Some(Reach::Beyond(more)), _) => match (rules.mode(self.caller), decision.outcome()) {
                (_, Outcome::Refuse) | (Mode::FullAccess, Outcome::Allow) => decision,
                (Mode::ReadOnly, _) => Reason::ReadOnlyMode.into(),
                _ => Reason::BeyondSandbox(more.clone()).into(),
            },
            _ => decision,
        }
    }
}

#[cfg(feature = "commands")]
impl Action<'_> {
    fn line(&self) -> Option<(&crate::command::CommandPolicy, &str)> {
        if let Subject::Command { line } = self.subject { Some((self.policy.as_ref()?, line)) } else { None }
    }

    fn decide_line(&self, rules: &Rules, line: &str) -> Decision {
        let by_bash = || rules.decide_command(self.caller, line);
        self.policy.as_ref().map_or_else(by_bash, |policy| rules.decide_line(self.caller, policy, line))
    }

    fn is_covered(&self, rules: &Rules, more: &[PermissionRule]) -> bool {
        self.line().is_some_and(|(policy, line)| rules.would_cover(self.caller, policy, line, more))
    }

    /// The rules to offer with the question. None holds a known secret.
    pub(crate) fn suggestions(&self, rules: &Rules) -> Vec<PermissionRule> {
        let mut all = self.line().map(|(policy, line)| rules.suggest(self.caller, policy, line)).unwrap_or_default();
        all.retain(|rule| {
            let pattern = Value::from(rule.command_pattern());
            self.mask.is_none_or(|mask| mask(pattern.clone()) == pattern)
        });
        all
    }
}

#[cfg(not(feature = "commands"))]
#[expect(clippy::unused_self, reason = "the twins of the methods above")]
impl Action<'_> {
    fn decide_line(&self, rules: &Rules, line: &str) -> Decision {
        rules.decide_command(self.caller, line)
    }

    fn is_covered(&self, _: &Rules, _: &[PermissionRule]) -> bool {
        false
    }

    pub(crate) fn suggestions(&self, _: &Rules) -> Vec<PermissionRule> {
        Vec::new()
    }
}

impl fmt::Debug for Action<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Action").field("subject", &self.subject).field("call", &self.call).finish_non_exhaustive()
    }
}

/// How [`Gate::check`](crate::Gate::check) ended.
#[derive(Debug, Clone, PartialEq, Eq)]
#[must_use]
pub enum Ruling {
    /// It is allowed or refused.
    Decided(Decision),
    /// The user said yes to other arguments. Nothing is allowed yet: check those,
    /// [as edited](Action::edited_by_user).
    Edited(Map<String, Value>),
}
