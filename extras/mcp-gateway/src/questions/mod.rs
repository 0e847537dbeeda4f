//! Approvals and servers' questions, put to the client as elicitations.

mod open;
mod relay;

pub(crate) use open::OpenQuestions;
pub(crate) use relay::{ApprovalHint, Relay};
