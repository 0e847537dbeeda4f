//! The host as an agent's whole tool layer.

mod executors;
mod hooks;
mod identity;
mod json;
mod local_tools;
mod questions;
mod resources;
mod results;
mod rules;
mod search;
mod trust;
mod views;
mod workspaces;

use std::sync::{Arc, Mutex};

use mcp_client::{
    Error, LocalTool, McpHost, McpHostBuilder,
    policy::Reason,
    testing::{FakeCall, FakeServer, FakeTool},
};
use serde_json::{Value, json};

/// Every event, as JSON.
#[derive(Clone, Default)]
struct Heard(Arc<Mutex<Vec<Value>>>);

impl Heard {
    fn on(&self, builder: McpHostBuilder) -> McpHostBuilder {
        let heard = self.0.clone();
        builder.on_event(move |event| heard.lock().unwrap().push(json!(event)))
    }

    fn of(&self, kind: &str) -> Vec<Value> {
        self.0.lock().unwrap().iter().filter(|event| event["kind"] == kind).cloned().collect()
    }

    fn reasons(&self) -> Vec<String> {
        self.of("decided").iter().map(|it| it["reason"]["code"].as_str().unwrap().to_owned()).collect()
    }

    /// The outcome of each call, and whether it may have run.
    fn ends(&self) -> Value {
        self.of("finished").iter().map(|end| json!([end["outcome"], end["may_have_run"]])).collect()
    }
}

fn text_schema() -> Value {
    json!({ "type": "object", "properties": { "text": { "type": "string" }, "n": { "type": "integer" } } })
}

/// A local tool that gives its arguments back.
fn echo(name: &str) -> LocalTool {
    LocalTool::new(name, "Gives its arguments back.", text_schema(), async |arguments: Value, _| Ok(arguments))
}

fn fake_echo(name: &str) -> FakeTool {
    FakeTool::new(name, async |call: FakeCall| call.arguments().clone()).with_field("inputSchema", text_schema())
}

/// Has `read`, which is marked read-only, and `write`.
fn files() -> FakeServer {
    FakeServer::new("files".parse().unwrap()).with_tool(fake_echo("read").read_only()).with_tool(fake_echo("write"))
}

fn names(host: &McpHost) -> Vec<String> {
    host.tools().iter().map(|tool| tool.name().to_string()).collect()
}

#[track_caller]
fn refusal<T: std::fmt::Debug>(result: Result<T, Error>) -> Reason {
    match result {
        Err(Error::Refused(reason)) => reason,
        other => panic!("it was not refused: {other:?}"),
    }
}
