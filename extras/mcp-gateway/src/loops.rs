//! How a gateway knows itself among its own servers: by a variable over stdio, by `Via` over HTTP, and behind other
//! gateways by a mark on each tool.

use std::env;

use mcp_client::{
    App, McpHostBuilder,
    config::{Fingerprint, Places},
    protocol::Tool,
};
use serde_json::Value;

use crate::{Error, random::unguessable};

pub(crate) const MESSAGE: &str = "this gateway is among its own servers; remove that entry, or switch it off";
/// In a tool's `_meta`: the gateways that it has come through.
pub(crate) const MARK: &str = "mcp-gateway/via";
/// The gateways above this process.
const CHAIN: &str = "MCP_GATEWAY_CHAIN";
const LONGEST_CHAIN: usize = 8;

pub(crate) struct Identity(String);

impl Identity {
    /// Also makes the host name this gateway to its servers.
    pub fn new(app: &App, host: McpHostBuilder) -> Result<(Self, McpHostBuilder), Error> {
        let settings = Places::for_app(app).map(|places| places.settings_file()).unwrap_or_default();
        let own = format!("{:.16}", Fingerprint::of_parts([app.name(), &settings.to_string_lossy()]));
        let above = env::var(CHAIN).unwrap_or_default();
        if above.split(' ').any(|other| other == own) || above.split_whitespace().count() >= LONGEST_CHAIN {
            return Err(Error::Loop);
        }
        let this = Self(format!("{:.12}", unguessable()?));
        let (chain, via) = (format!("{above} {own}"), format!("1.1 mcp-gateway-{}", this.0));
        Ok((this, host.map_connection_options(|options| options.with_child_env(CHAIN, chain).with_header("via", via))))
    }

    pub fn is_named_in(&self, via: &str) -> bool {
        via.contains(&self.0)
    }

    pub fn has_passed_on(&self, tool: &Tool) -> bool {
        marks(tool).any(|mark| *mark == *self.0)
    }

    pub fn marks_for(&self, tool: &Tool) -> Value {
        marks(tool).cloned().chain([self.0.as_str().into()]).collect()
    }
}

fn marks(tool: &Tool) -> impl Iterator<Item = &Value> {
    tool.as_json()["_meta"][MARK].as_array().into_iter().flatten()
}
