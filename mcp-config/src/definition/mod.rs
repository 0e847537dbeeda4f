//! What a server is, and what can be wrong with its definition. No I/O.

pub(crate) mod container;
mod credential;
mod diagnostic;
pub(crate) mod inherited;
pub(crate) mod literals;
mod loaded;
mod oauth;
mod sandbox;
mod server;
mod template;
mod tool_patterns;
mod transport;

pub use credential::is_credential_name;
pub use diagnostic::{Diagnostic, Severity};
pub use literals::Literals;
pub use loaded::Loaded;
pub use oauth::{Grant, OAuthSettings, ResourceIndicator};
pub use sandbox::{DomainPattern, InvalidSandboxEntry, SandboxPath, SandboxSettings};
pub use server::ServerDefinition;
pub use template::{Part, Template};
pub use tool_patterns::ToolPatterns;
pub use transport::{HttpProtocol, Launch, Remote, Transport, TransportKind};
