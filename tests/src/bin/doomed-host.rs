//! A host that never shuts down: `doomed-host wait|confined|return|exit SERVER ARG...`.
//!
//! It has the server start a grandchild, prints that one's process id, and then waits to be killed,
//! returns from `main`, or exits.
#![expect(clippy::unwrap_used, reason = "a test's program")]

use mcp_client::{
    App, McpHost,
    config::{Launch, ServerDefinition},
    json,
};
use mcp_sandbox::Bubblewrap;

#[tokio::main]
async fn main() {
    let mut args = std::env::args().skip(1);
    let (end, program) = (args.next().unwrap(), args.next().unwrap());
    let launch = Launch::new(program).with_args(args).with_sandbox((end == "confined").then(Default::default));
    let builder = McpHost::builder(App::named("doomed").unwrap()).in_memory().sandbox(Bubblewrap::default());
    let host = builder.servers([ServerDefinition::new("s".parse().unwrap(), launch)]).start().await.unwrap();
    println!("{}", host.call("s__fork", json!({})).await.unwrap().text());
    match end.as_str() {
        "wait" | "confined" => std::future::pending().await,
        "exit" => std::process::exit(0),
        _ => {}
    }
}
