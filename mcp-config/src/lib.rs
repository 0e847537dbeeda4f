//! What an MCP server is, where its definition lives, and how that file is edited.
//!
//! A [`ServerDefinition`] holds [`Template`]s, never a resolved value, so nothing in this crate can
//! write a resolved secret to disk. Definitions come from a [`ServerSource`], which returns what
//! was good together with a [`Diagnostic`] for what was not.
#![warn(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod definition;
#[cfg(feature = "files")]
#[doc(hidden)] // For the other four crates, and no part of the API.
pub mod files;
#[cfg(feature = "settings")]
mod format;
mod host_error;
mod identity;
mod store;
#[cfg(feature = "watch")]
pub mod watch;
#[cfg(not(feature = "watch"))]
mod watch; // A store's traits need the signals, with or without a watcher of files.

/// What the reader of definitions and the client both need to know of a local server's command.
#[doc(hidden)] // For the other four crates, and no part of the API.
pub mod launching {
    pub use crate::definition::{container::ContainerRun, inherited::inherited_variables};
}

pub use async_trait::async_trait;

pub use definition::{
    Diagnostic, DomainPattern, Grant, HttpProtocol, InvalidSandboxEntry, Launch, Literals, Loaded, OAuthSettings, Part,
    Remote, ResourceIndicator, SandboxPath, SandboxSettings, ServerDefinition, Severity, Template, ToolPatterns,
    Transport, TransportKind, is_credential_name,
};
#[cfg(feature = "settings")]
#[doc(hidden)] // For the other four crates, and no part of the API.
pub use format::document;
#[cfg(feature = "settings")]
pub use format::{Dialect, FileLimits, UnknownDialect, form};
pub use host_error::HostError;
pub use identity::{
    App, Fingerprint, NameError, Origin, ServerId, ServerName, SourceId, TaskId, ToolName, VarName, WorkspaceError,
    WorkspaceRoot,
};
#[cfg(feature = "import")]
pub use store::DialectFile;
pub use store::{DefinitionEdit, MemoryServers, ServerSource, ServerStore, StoreError};
#[cfg(feature = "files")]
pub use store::{Places, PlacesError};
#[cfg(feature = "settings")]
pub use store::{ProjectServers, SettingsFile};
pub use watch::signal::{ChangeSignal, Subscribers, Subscription};
