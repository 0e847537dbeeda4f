//! Processes and sockets, down to whole messages.

mod address;
mod contract;
mod error;
#[cfg(feature = "http")]
pub(crate) mod http;
mod options;
mod outline;
mod output;
mod sandbox;
#[cfg(feature = "http")]
pub(crate) mod sse;
mod state;
pub(crate) mod stdio;

pub use address::{AddressFilter, PublicAddresses, Resolver};
pub use error::RequestError;
pub use options::ConnectionOptions;
pub use sandbox::{Confined, Confinement, Sandbox};
pub use stdio::{LaunchCommand, Launcher};

#[cfg(feature = "testing")]
pub(crate) use contract::InProcess;
pub(crate) use contract::{Delivery, Inbox, Outgoing, RequestId, Transport};
pub(crate) use error::{ConnectError, RequestFailure};
pub(crate) use outline::Outline;
pub(crate) use output::RecentOutput;
pub(crate) use state::ConnectionState;
