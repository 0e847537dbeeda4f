use mcp_config::{HostError, PlacesError, ServerId, StoreError, WorkspaceError, WorkspaceRoot};
use mcp_policy::Reason;

use crate::{ServerState, transport::RequestError};

/// Why the host did not do something. `Display` is fit for a user or a model, with secrets masked.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A switch, the mode, the user or a lack of trust forbids it. Nothing was sent.
    #[error("refused: {0}")]
    Refused(Reason),
    /// No server has this name.
    #[error("there is no server named {0:?}")]
    UnknownServer(String),
    /// Several servers have the name.
    #[error("several servers have this name; say which: {}", list(.0))]
    AmbiguousServer(Vec<ServerId>),
    /// No tool has this name.
    #[error("there is no tool named {0:?}")]
    UnknownTool(String),
    /// No saved rule has this id.
    #[error("no saved rule has the id {:?}", .0.as_str())]
    UnknownRule(mcp_policy::RuleId),
    /// The arguments are not what the call takes.
    #[error("the arguments are not valid: {0}")]
    InvalidArguments(String),
    /// A hook failed after the call, for this cause, so the result is not passed on. The tool may have run.
    #[error("the tool was called, but its result is withheld, since a hook failed: {0}")]
    ResultWithheld(String),
    /// A local tool cannot be added.
    #[error("the tool {name:?} cannot be added: {cause}")]
    #[non_exhaustive]
    InvalidTool {
        /// Its name.
        name: String,
        /// What is wrong with it.
        cause: &'static str,
    },
    /// The server is not connected: it needs help, or did not come back in time. Nothing was sent.
    #[error("server {:?} is not available: {cause}", server.name().as_str())]
    #[non_exhaustive]
    Unavailable {
        /// The server.
        server: ServerId,
        /// Its state, which says what kind of help it needs.
        state: ServerState,
        /// What happened, and what to do.
        cause: String,
    },
    /// A request to a connected server failed.
    #[error("server {:?}: {cause}", server.name().as_str())]
    #[non_exhaustive]
    Request {
        /// The server.
        server: ServerId,
        /// How it failed, and whether it may have run.
        cause: RequestError,
    },
    /// The operation does not apply to this server or place, for this reason.
    #[error("{0}")]
    Unsupported(&'static str),
    /// A timeout outside what a settings screen offers.
    #[error("a timeout must be between 30 seconds and 1 hour")]
    TimeoutOutOfRange,
    /// The root is not one of the host's.
    #[error("{0} is not an open workspace")]
    UnknownWorkspace(WorkspaceRoot),
    /// A definition could not be added, edited or removed.
    #[error(transparent)]
    Definition(#[from] StoreError),
    /// A store of choices or secrets failed, or the listener that logs decisions did.
    #[error(transparent)]
    Storage(#[from] HostError),
    /// A program of the host's own could not be started in the sandbox.
    #[error(transparent)]
    Sandbox(HostError),
    /// Logging in or out failed.
    #[cfg(feature = "oauth")]
    #[error(transparent)]
    Login(#[from] crate::oauth::LoginError),
    /// A workspace folder cannot be opened.
    #[error(transparent)]
    Workspace(#[from] WorkspaceError),
    /// There is nowhere to keep files.
    #[error(transparent)]
    Places(#[from] PlacesError),
    /// The host has shut down.
    #[error("the host has shut down")]
    ShutDown,
}

fn list(servers: &[ServerId]) -> String {
    let describe = |server: &ServerId| match server.root() {
        Some(root) => format!("{server} (from {} in {root})", server.source()),
        None => format!("{server} (from {})", server.source()),
    };
    servers.iter().map(describe).collect::<Vec<_>>().join(", ")
}
