//! Tools and results in the forms that a model needs.
//!
//! [`Tools`] is what a host offers. It gives [`Declarations`] for a [`Provider`]'s request, and a
//! [`ToolBudget`] gives those that fit. A [`ResultBudget`] cuts a tool's result down to what fits in the reply, and
//! [`ResultMessages`] writes that reply.

mod arguments;
mod budget;
mod declarations;
mod index;
mod meaning;
mod messages;
mod name;
mod nearest;
mod output_check;
mod schema;
mod search;
#[cfg(test)]
mod testing;
mod tool_budget;
mod tools;
mod words;

pub use arguments::ArgumentProblem;
pub(crate) use arguments::{ArgumentCheck, check_answer, repair_arguments};
pub use budget::{FittedResult, ResultBudget, ResultPart};
pub(crate) use budget::{LongText, READ_RESULT};
pub use declarations::{Declarations, Provider};
pub(crate) use meaning::{Vector, text_to_embed};
pub use messages::ResultMessages;
pub use name::ModelName;
pub(crate) use name::Namer;
pub(crate) use nearest::nearest_names;
pub(crate) use output_check::OutputCheck;
pub use output_check::OutputMismatch;
pub(crate) use search::SearchCall;
pub use tool_budget::ToolBudget;
pub(crate) use tools::SharedTables;
pub use tools::{OfferedTool, Tools};
