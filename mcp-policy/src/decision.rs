use std::fmt;

use serde::Serialize;

use crate::MatchedRule;

/// What becomes of a call or a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Outcome {
    /// It runs.
    Allow,
    /// The user decides.
    Ask,
    /// It does not run.
    Refuse,
}

/// Why. `Display` gives a sentence for a user or a model, and `Serialize` a `code` for a log.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case", tag = "code", content = "detail")]
#[non_exhaustive]
pub enum Reason {
    /// The server is switched off.
    ServerOff,
    /// The tool is switched off.
    ToolOff,
    /// The server is a repository's, and the user has not trusted it.
    NotTrusted,
    /// The user's switches and mode cannot be read, for this cause.
    ChoicesUnreadable(String),
    /// The administrator's policy forbids it, for this cause.
    Blocked(String),
    /// The command policy forbids the line, in these words.
    CommandPolicy(String),
    /// The mode is Read-only.
    ReadOnlyMode,
    /// The mode is Full access.
    FullAccess,
    /// The server marks the tool read-only.
    MarkedReadOnly,
    /// It is auto-approved.
    AutoApproved,
    /// It was approved for this task.
    ApprovedForTask,
    /// It is not auto-approved.
    NotApproved,
    /// The global auto-approve setting is off.
    AutoApproveOff,
    /// The tool is not what it was when the user approved it.
    ToolChanged,
    /// The read-only mark comes from a repository's server.
    MarkedByRepository,
    /// The user said yes.
    UserApproved,
    /// The user said yes for longer, but that could not be saved, for this cause.
    ApprovalNotSaved(String),
    /// The approver said no, with these words for the model.
    UserRefused(String),
    /// The approver failed, for this cause.
    ApproverFailed(String),
    /// The user said yes, to arguments of their own.
    UserEdited,
    /// The user said yes to other arguments, and they cannot be used.
    EditNotUsed,
    /// The caller's view leaves the tool out.
    OutsideView,
    /// A hook wants the user asked, in these words.
    HookAsks(String),
    /// A hook said no, with these words for the model.
    HookRefused(String),
    /// A hook failed, for this cause.
    HookFailed(String),
    /// A hook gives the result, and the tool does not run.
    HookAnswered,
    /// This deny rule covers it, or might.
    RuleDenies(Box<MatchedRule>),
    /// This ask rule covers it, or might.
    RuleAsks(Box<MatchedRule>),
    /// These allow rules cover it.
    RulesAllow(Vec<MatchedRule>),
    /// Every command of the line is on the read-only list.
    ReadOnlyCommands,
    /// No allow rule can cover the line, for this cause.
    BeyondRules(String),
    /// The line runs in a sandbox, and the host lets such lines run unasked.
    Confined,
    /// The line needs this, which its sandbox does not give.
    BeyondSandbox(String),
    /// It was approved, but whether that still holds cannot be read, for this cause.
    ApprovalsUnreadable(String),
}

/// An [`Outcome`] with its [`Reason`].
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[must_use]
pub struct Decision {
    outcome: Outcome,
    reason: Reason,
}

impl Decision {
    /// What becomes of the call.
    pub fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Why.
    pub fn reason(&self) -> &Reason {
        &self.reason
    }

    /// Whether the call may run now.
    pub fn is_allowed(&self) -> bool {
        self.outcome == Outcome::Allow
    }

    /// A refusal stands; anything else gives way to a deny or ask rule.
    pub(crate) fn restricted_by(self, rule: impl FnOnce() -> Option<Reason>) -> Self {
        if self.outcome == Outcome::Refuse { self } else { rule().map_or(self, Self::from) }
    }
}

/// Each reason leads to one outcome.
impl From<Reason> for Decision {
    fn from(reason: Reason) -> Self {
        let outcome = match reason {
            Reason::FullAccess
            | Reason::MarkedReadOnly
            | Reason::AutoApproved
            | Reason::ApprovedForTask
            | Reason::UserApproved
            | Reason::UserEdited
            | Reason::HookAnswered
            | Reason::RulesAllow(_)
            | Reason::ReadOnlyCommands
            | Reason::Confined
            | Reason::ApprovalNotSaved(_) => Outcome::Allow,
            Reason::NotApproved
            | Reason::AutoApproveOff
            | Reason::ApprovalsUnreadable(_)
            | Reason::ToolChanged
            | Reason::HookAsks(_)
            | Reason::RuleAsks(_)
            | Reason::BeyondRules(_)
            | Reason::BeyondSandbox(_)
            | Reason::MarkedByRepository => Outcome::Ask,
            Reason::ServerOff
            | Reason::ToolOff
            | Reason::NotTrusted
            | Reason::Blocked(_)
            | Reason::ChoicesUnreadable(_)
            | Reason::CommandPolicy(_)
            | Reason::ReadOnlyMode
            | Reason::UserRefused(_)
            | Reason::EditNotUsed
            | Reason::OutsideView
            | Reason::HookRefused(_)
            | Reason::RuleDenies(_)
            | Reason::HookFailed(_)
            | Reason::ApproverFailed(_) => Outcome::Refuse,
        };
        Self { outcome, reason }
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::ServerOff => "the server is switched off",
            Self::ToolOff => "the tool is switched off",
            Self::NotTrusted => "the server comes from the repository, and needs the user's trust",
            Self::ChoicesUnreadable(cause) => return write!(f, "the user's switches and mode are not known: {cause}"),
            Self::CommandPolicy(words) | Self::HookAsks(words) | Self::HookRefused(words) => words,
            Self::Blocked(cause) => return write!(f, "the administrator's policy blocks it: {cause}"),
            Self::ReadOnlyMode => "the mode is read-only, and this may change something",
            Self::FullAccess => "the mode is full access",
            Self::MarkedReadOnly => "the server marks the tool read-only",
            Self::AutoApproved => "it is auto-approved",
            Self::ApprovedForTask => "it was approved for this task",
            Self::NotApproved => "it may change something, and is not auto-approved",
            Self::AutoApproveOff => "auto-approval is turned off",
            Self::ApprovalsUnreadable(cause) => {
                return write!(f, "saved approvals do not count while they cannot be read: {cause}");
            }
            Self::ToolChanged => {
                "the server has changed the tool's description, schema or annotations since it \
                 was approved"
            }
            Self::MarkedByRepository => "the server comes from the repository, so its read-only mark is not enough",
            Self::UserApproved => "the user approved it",
            Self::ApprovalNotSaved(cause) => {
                return write!(f, "the user approved it, but that could not be saved: {cause}");
            }
            Self::UserRefused(words) if words.is_empty() => "the user did not approve it",
            Self::UserRefused(words) => return write!(f, "it was not approved: {words}"),
            Self::ApproverFailed(cause) => return write!(f, "asking for approval failed: {cause}"),
            Self::UserEdited => "the user approved it with other arguments",
            Self::EditNotUsed => "the user approved only other arguments, which cannot be used here",
            Self::OutsideView => "it is not among the tools that this agent was given",
            Self::HookFailed(cause) => return write!(f, "a hook failed: {cause}"),
            Self::HookAnswered => "a hook answered in the tool's place",
            Self::RuleDenies(rule) | Self::RuleAsks(rule) => {
                return match &rule.doubt {
                    Some(doubt) => write!(f, "it might fall under {rule}, since {doubt}"),
                    None => write!(f, "it falls under {rule}"),
                };
            }
            Self::RulesAllow(rules) => {
                let rules: Vec<_> = rules.iter().map(ToString::to_string).collect();
                return write!(f, "it is covered by {}", rules.join(" and "));
            }
            Self::ReadOnlyCommands => "it only reads, inside the workspace",
            Self::Confined => "it runs in the sandbox",
            Self::BeyondSandbox(more) => return write!(f, "it needs more than the sandbox gives: {more}"),
            Self::BeyondRules(cause) => return write!(f, "no saved rule can cover it: {cause}"),
        })
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let outcome = match self.outcome {
            Outcome::Allow => "allowed",
            Outcome::Ask => "needs approval",
            Outcome::Refuse => "refused",
        };
        write!(f, "{outcome}: {}", self.reason)
    }
}
