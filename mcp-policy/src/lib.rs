//! What an agent may run: shell commands, MCP tools, and a repository's servers.
//!
//! | Question | Pure answer |
//! |---|---|
//! | May this shell line run at all? | `command::CommandPolicy` |
//! | Is this server on, and trusted? May this tool be called? | [`Rules`] |
//!
//! A [`Gate`] adds the I/O: it keeps the user's choices in a [`ChoiceStore`], and puts what the
//! rules leave open to an [`Approver`].
#![warn(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod action;
mod approver;
mod change;
mod choices;
#[cfg(feature = "commands")]
pub mod command;
mod credential_places;
mod decision;
mod facts;
mod gate;
mod ids;
mod managed;
mod mode;
mod paths;
mod permission;
mod rules;
mod surroundings;
mod wildcard;

pub use mcp_config::{App, HostError, async_trait};

pub use action::{Action, Reach, Ruling};
pub use approver::{Answer, ApprovalRequest, ApproveAll, Approver, RefuseAll, Subject};
pub use change::Change;
#[cfg(feature = "files")]
pub use choices::FileChoices;
pub use choices::{ChoiceEdit, ChoiceScope, ChoiceStore, Choices, MemoryChoices};
#[doc(hidden)] // For `mcp-client`, and no part of the API.
pub use credential_places::credential_places;
pub use decision::{Decision, Outcome, Reason};
pub use facts::{Caller, ServerFacts, ToolFacts};
pub use gate::Gate;
#[doc(hidden)] // For `mcp-client`, and no part of the API.
pub use gate::Reading;
pub use ids::{CallId, QuestionId};
#[doc(hidden)] // For `mcp-client`, and no part of the API.
pub use managed::Destination;
pub use managed::ManagedPolicy;
pub use mode::{Mode, UnknownMode};
pub use permission::{Condition, Effect, MatchedRule, PermissionRule, RuleError, RuleId, RuleScope, SavedRule};
pub use rules::{Approval, Rules, Trust};
