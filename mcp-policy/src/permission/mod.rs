//! Allow, ask and deny rules, on shell commands and on tools with their arguments.

mod condition;
mod layers;
mod misses;
mod rule;
mod saved;

pub use condition::Condition;
pub(crate) use layers::ToolUse;
pub(crate) use rule::deserialize_stored;
pub use rule::{Effect, PermissionRule, RuleError};
pub use saved::{MatchedRule, RuleId, RuleScope, SavedRule};
