//! [`McpHost`], which composes sources, choices, secrets and connections.

mod builder;
mod call;
#[cfg(feature = "catalog")]
mod catalog;
#[cfg(feature = "commands")]
mod command;
mod confined;
mod definitions;
mod errand;
mod guarded;
mod handle;
mod hearing;
mod hook;
#[cfg(feature = "import")]
mod import;
mod kept_results;
mod local;
mod managed;
mod narrowing;
mod parts;
mod questions;
mod reconciler;
mod registry;
mod resource_tools;
mod search;
mod server;
mod service;
mod settings;
mod snapshot;
mod sources;
mod start;
mod status;
mod tool_table;
mod trust;
mod view;
mod workspaces;

pub use builder::McpHostBuilder;
pub use call::{CallOptions, ToolCall};
pub use handle::McpHost;
pub use hook::{Before, Hook};
#[cfg(feature = "import")]
pub use import::{Import, Imported};
pub use local::{LocalTool, ToolFailure};
pub use narrowing::Narrowing;
#[cfg(feature = "http")]
pub use search::EmbeddingEndpoint;
pub use search::{Embedder, EmbeddingError};
pub use server::Server;
pub use settings::Settings;
pub use sources::Scope;
pub use status::{ServerStatus, ToolStatus};
pub use trust::{TrustAnswer, TrustPrompter, TrustRequest};
