//! The only way out of a sandbox's network: an HTTP proxy in the host.

mod destination;
mod server;

pub(crate) use server::serve;

/// Inside the sandbox, which has every port to itself. It lies above those that the kernel hands out.
pub(crate) const PORT: u16 = 61080;
