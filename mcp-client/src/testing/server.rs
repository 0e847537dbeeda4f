use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex},
};

use futures_util::{FutureExt, future::BoxFuture};
use mcp_config::{Launch, ServerDefinition, ServerName};
use mcp_secrets::ResolvedLaunch;
use secrecy::ExposeSecret;
use serde_json::{Value, json};
use tokio::sync::watch;

use super::connection::{FakeCall, FakeConnection};
use crate::{
    McpHostBuilder,
    protocol::ToolOutput,
    sync::lock,
    transport::{ConnectionState, InProcess, Inbox, Transport},
};

/// An MCP server in this process. The host speaks the protocol with it, and judges its tools like any
/// other's. Clones are the same server.
#[derive(Clone)]
pub struct FakeServer {
    name: ServerName,
    pub(super) tools: watch::Sender<BTreeMap<String, FakeTool>>,
    pub(super) calls: Arc<Mutex<Vec<Value>>>,
}

/// A tool of a [`FakeServer`].
#[derive(Clone)]
#[must_use]
pub struct FakeTool {
    pub(super) described: Value,
    pub(super) run: Arc<dyn Fn(FakeCall) -> BoxFuture<'static, ToolOutput> + Send + Sync>,
}

impl FakeServer {
    /// A server with no tools.
    pub fn new(name: ServerName) -> Self {
        Self { name, tools: watch::Sender::default(), calls: Arc::default() }
    }

    /// As [`add_tool`](Self::add_tool).
    #[must_use]
    pub fn with_tool(self, tool: FakeTool) -> Self {
        self.add_tool(tool);
        self
    }

    /// Adds or replaces a tool, and tells the hosts that are connected.
    pub fn add_tool(&self, tool: FakeTool) {
        let name = tool.described["name"].as_str().unwrap_or_default().to_owned();
        self.tools.send_modify(|tools| drop(tools.insert(name, tool)));
    }

    /// Removes a tool, and tells the hosts that are connected.
    pub fn remove_tool(&self, name: &str) {
        self.tools.send_modify(|tools| drop(tools.remove(name)));
    }

    /// The `params` of each call that has reached it, oldest first: `name`, `arguments` and `_meta`.
    pub fn calls(&self) -> Vec<Value> {
        lock(&self.calls).clone()
    }

    fn program(&self) -> String {
        format!("fake-server:{}", self.name)
    }
}

impl FakeTool {
    /// A tool that takes any arguments. `run` gives text, JSON or a whole [`ToolOutput`], and is dropped if
    /// the call is cancelled.
    pub fn new<F>(name: &str, run: impl Fn(FakeCall) -> F + Send + Sync + 'static) -> Self
    where
        F: Future<Output: Into<ToolOutput>> + Send + 'static,
    {
        let described = json!({ "name": name, "inputSchema": { "type": "object" } });
        Self { described, run: Arc::new(move |call| run(call).map(Into::into).boxed()) }
    }

    /// Sets any field of its description, such as `description` or `inputSchema`.
    pub fn with_field(mut self, field: &str, value: impl Into<Value>) -> Self {
        self.described[field] = value.into();
        self
    }

    /// Marks it read-only.
    pub fn read_only(self) -> Self {
        self.with_field("annotations", json!({ "readOnlyHint": true }))
    }
}

impl McpHostBuilder {
    /// Adds a fake server as a global one. Any other definition whose command is `fake-server:NAME` reaches it too.
    pub fn fake_server(mut self, server: &FakeServer) -> Self {
        self.in_process.push(Arc::new(server.clone()));
        self.servers([ServerDefinition::new(server.name.clone(), Launch::new(server.program().as_str()))])
    }
}

impl InProcess for FakeServer {
    fn is_launched_by(&self, launch: &ResolvedLaunch) -> bool {
        launch.command().expose_secret() == self.program()
    }

    fn open(&self, state: Arc<ConnectionState>, inbox: Arc<dyn Inbox>) -> Arc<dyn Transport> {
        Arc::new(FakeConnection::open(self.clone(), state, inbox))
    }
}

impl fmt::Debug for FakeServer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("FakeServer").field("name", &self.name).finish_non_exhaustive()
    }
}

impl fmt::Debug for FakeTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.described.fmt(f)
    }
}
