use std::{io, net::SocketAddr};

/// Why a gateway did not start, or has stopped.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A gateway with the same settings has started this process as one of its servers.
    #[error("{}", crate::loops::MESSAGE)]
    Loop,
    /// The host did not start.
    #[error(transparent)]
    Host(#[from] mcp_client::Error),
    /// A bearer token cannot be used.
    #[error("a bearer token must be visible ASCII characters, without spaces, and not empty")]
    Token,
    /// The address is taken, or not this machine's.
    #[error("cannot listen on {address}: {cause}; choose another address")]
    #[non_exhaustive]
    Bind {
        /// The address.
        address: SocketAddr,
        /// What the system said.
        cause: io::Error,
    },
    /// Reading or writing failed.
    #[error("the gateway's input or output has failed: {0}")]
    Io(#[from] io::Error),
}
