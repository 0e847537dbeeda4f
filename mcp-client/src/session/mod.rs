//! The protocol, written once above any transport, in either of its eras.
//!
//! A request is sent once here, and its failure says whether it may have run. Whoever holds its
//! [`RetryBudget`] chooses whether to send it again.

mod attempt;
mod budget;
mod call_tag;
mod clock;
mod connection;
mod connector;
mod deadline;
mod elicitation;
mod exchange;
mod handler;
mod handshake;
mod inbound;
mod listen;
pub(crate) mod lists;
mod message;
mod notice;
mod pending;
mod reading;
mod responder;
mod rounds;
mod routing;
mod size;
mod tasks;
#[cfg(test)]
mod tests;

pub use elicitation::{Elicitation, ElicitationAnswer, Elicitor, Question};

pub(crate) use attempt::ProtocolMemo;
pub(crate) use budget::RetryBudget;
pub(crate) use call_tag::{CallTag, OuterCall, ProgressListener};
pub(crate) use connection::Connection;
pub(crate) use connector::{ConnectRequest, Connector};
pub(crate) use deadline::Deadline;
pub(crate) use handler::Roots;
pub(crate) use message::Request;
pub(crate) use notice::Notice;
pub(crate) use rounds::Rounds;
