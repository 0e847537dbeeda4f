//! Keeps each wanted server alive. A [`ManagedServer`] is what the host sees of one server; behind it,
//! one task at a time owns that server's connection.

mod blocking;
mod confinement;
mod connect;
mod freshness;
mod known_tools;
mod lease;
mod managed_server;
mod refresh;
mod remembered;
mod run;
mod runtime_state;
mod secrets;
mod services;
mod shared;

pub(crate) use confinement::OwnPaths;
pub(crate) use known_tools::KnownTool;
pub(crate) use lease::Lease;
pub(crate) use managed_server::ManagedServer;
pub(crate) use runtime_state::Admission;
use runtime_state::RuntimeState;
pub(crate) use services::Services;
pub use shared::Shared;

use crate::{ServerState, Startup};
