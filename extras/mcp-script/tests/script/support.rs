use std::{sync::Arc, time::Duration};

use mcp_client::{
    App, McpHost, McpHostBuilder, json,
    protocol::ToolOutput,
    testing::{FakeCall, FakeServer, FakeTool},
};
use mcp_script::Scripts;
use serde_json::Value;
use tokio::sync::watch;

/// A host with the server `s`. Its `echo` and `hang` are read-only, and its `write` is not.
pub struct Fixture {
    pub host: McpHost,
    pub server: FakeServer,
    /// How many calls of `hang` are open.
    hanging: Arc<watch::Sender<usize>>,
}

struct Hanging(Arc<watch::Sender<usize>>);

impl Drop for Hanging {
    fn drop(&mut self) {
        self.0.send_modify(|open| *open -= 1);
    }
}

/// With so much time that a slow machine does not reach that limit first.
pub fn patient() -> Scripts {
    Scripts::default().with_processor_time_limit(Duration::from_mins(2))
}

impl Fixture {
    pub async fn new(scripts: Scripts) -> Self {
        Self::with(scripts, |builder| builder).await
    }

    pub async fn with(scripts: Scripts, more: impl FnOnce(McpHostBuilder) -> McpHostBuilder) -> Self {
        let hanging = Arc::new(watch::Sender::new(0));
        let count = hanging.clone();
        let hang = FakeTool::new("hang", move |_| {
            count.send_modify(|open| *open += 1);
            let open = Hanging(count.clone());
            async move {
                let _open = open;
                std::future::pending::<&str>().await
            }
        });
        let server = FakeServer::new("s".parse().unwrap())
            .with_tool(FakeTool::new("echo", async |call: FakeCall| call.arguments().clone()).read_only())
            .with_tool(FakeTool::new("write", async |_| "written"))
            .with_tool(hang.read_only());
        let builder = McpHost::builder(App::named("test").unwrap()).in_memory().fake_server(&server);
        let host = more(builder.tool(scripts.tool())).start().await.unwrap();
        host.settled().await;
        Self { host, server, hanging }
    }

    /// Waits until the host has heard of it.
    pub async fn add_tool(&self, tool: FakeTool) {
        let (mut events, before) = (self.host.events(), self.host.tools().len());
        self.server.add_tool(tool);
        while self.host.tools().len() == before {
            soon(events.next()).await.unwrap();
        }
    }

    pub async fn until_hanging(&self, count: usize) {
        soon(self.hanging.subscribe().wait_for(|open| *open == count)).await.unwrap();
    }

    pub fn called(&self) -> Vec<String> {
        self.server.calls().iter().map(|call| call["name"].as_str().unwrap().to_owned()).collect()
    }
}

/// Turns a hang into a failure.
pub async fn soon<T>(work: impl Future<Output = T>) -> T {
    tokio::time::timeout(Duration::from_secs(50), work).await.expect("it hangs")
}

pub async fn run(host: &McpHost, code: &str) -> ToolOutput {
    soon(host.call(Scripts::NAME, json!({ "code": code }))).await.unwrap()
}

pub async fn report(host: &McpHost, code: &str) -> Value {
    let output = run(host, code).await;
    assert!(!output.is_error(), "{code}\n{}", output.text());
    output.structured_content().unwrap().clone()
}

pub async fn result(host: &McpHost, code: &str) -> Value {
    report(host, code).await["result"].take()
}

/// The text of a failure, which must hold `wanted`.
pub async fn fails(host: &McpHost, code: &str, wanted: &str) -> String {
    let output = run(host, code).await;
    let text = output.text();
    assert!(output.is_error() && text.contains(wanted), "{code:.200}\n{text:.2000}");
    text
}
