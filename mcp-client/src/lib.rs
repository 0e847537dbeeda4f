//! A complete MCP host layer for an AI agent: configuration, repository descriptors, secrets,
//! approvals, and connections that stay up. Start at [`McpHost`].
//!
//! ```no_run
//! use mcp_client::{App, McpHost, json};
//!
//! # async fn run() -> Result<(), Box<dyn std::error::Error>> {
//! let host = McpHost::builder(App::named("my-agent")?).workspace(".").start().await?;
//! host.settled().await;
//! for tool in host.tools().iter() {
//!     println!("{}", tool.name());
//! }
//! let output = host.call("docs__search", json!({ "query": "retry" })).await?;
//! println!("{}", output.text());
//! host.shutdown().await;
//! # Ok(())
//! # }
//! ```
//!
//! The crate's root has what most hosts need. The four crates below this one are here whole, as
//! [`config`], [`descriptor`], [`secrets`] and [`policy`].
//!
//! | Feature | Default | Adds |
//! |---|---|---|
//! | `http` | yes | Streamable HTTP and SSE servers, and embeddings endpoints |
//! | `oauth` | yes | logging in to them |
//! | `catalog` | yes | the marketplace |
//! | `watch` | yes | changes to files take effect by themselves |
//! | `commands` | yes | the shell command policy |
//! | `import` | yes | other hosts' files |
//! | `keyring` | no | the operating system's keyring as a secret store |
//! | `schemars` | no | a local tool's schema, from the type of its arguments |
//! | `testing` | no | a fake server and a scripted user, for your tests |
#![warn(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod backoff;
pub mod cache;
#[cfg(feature = "catalog")]
pub mod catalog;
pub mod connection;
mod error;
mod event;
mod host;
mod interner;
pub mod model;
#[cfg(feature = "oauth")]
pub mod oauth;
pub mod protocol;
mod runtime;
mod server_state;
mod session;
mod store_failure;
mod supervisor;
mod sync;
#[cfg(feature = "testing")]
pub mod testing;
mod transport;
mod unwind;

pub use mcp_config as config;
pub use mcp_descriptor as descriptor;
pub use mcp_policy as policy;
pub use mcp_secrets as secrets;

pub use mcp_config::{App, HostError, async_trait};
pub use mcp_policy::{Answer, ApprovalRequest, Approver, CallId, Mode, QuestionId, Subject};
pub use mcp_secrets::{SecretPrompter, SecretString};
pub use serde_json::{self, json};

pub use error::Error;
pub use event::{CallOutcome, CallRecord, DecisionRecord, Event, Events};
#[cfg(feature = "http")]
pub use host::EmbeddingEndpoint;
pub use host::{
    Before, CallOptions, Embedder, EmbeddingError, Hook, LocalTool, McpHost, McpHostBuilder, Narrowing, Scope, Server,
    ServerStatus, Settings, ToolCall, ToolFailure, ToolStatus, TrustAnswer, TrustPrompter, TrustRequest,
};
#[cfg(feature = "import")]
pub use host::{Import, Imported};
pub use server_state::{ServerState, Startup};
pub use supervisor::Shared;

/// Directives for a `tracing_subscriber::EnvFilter`, to be added after your own. Below `info`, the HTTP
/// stack can log whole requests, and so can rmcp in a program that uses it too.
pub const LOG_FILTER: &str = "rmcp=info,reqwest=info,hyper=info,hyper_util=info,h2=info";
