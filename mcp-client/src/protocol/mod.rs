//! What servers say: tools, results, resources and prompts.
//!
//! Each type serialises to MCP's JSON and keeps the fields that it does not know, so `as_json`
//! reaches whatever a later version of the protocol adds. All of it is a stranger's text.

pub(crate) mod code;
mod content;
mod notice;
mod object;
mod order;
mod prompt;
mod repair;
mod resource;
mod server_info;
mod tool;
mod tool_output;
mod version;

pub use content::Content;
pub use notice::{LogMessage, Progress};
pub(crate) use object::Decode;
pub(crate) use order::ParameterOrder;
pub use prompt::{Completion, CompletionTarget, Prompt, PromptArgument, PromptMessage, PromptOutput};
pub use repair::repair_json;
pub use resource::{Resource, ResourceContents, ResourceOutput, ResourceTemplate};
pub use server_info::ServerInfo;
pub use tool::Tool;
pub use tool_output::ToolOutput;
pub(crate) use version::Version;
