//! A fake server and a scripted user, so that an embedder's tests start no process and wait for nobody.
//!
//! ```
//! use mcp_client::{
//!     Answer, App, McpHost, json,
//!     testing::{FakeServer, FakeTool, ScriptedUser},
//! };
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), Box<dyn std::error::Error>> {
//! let mail = FakeServer::new("mail".parse()?).with_tool(FakeTool::new("send", async |_| "sent"));
//! let user = ScriptedUser::default().answers([Answer::Once, Answer::No("not twice".into())]);
//! let host = McpHost::builder(App::named("test")?).in_memory().fake_server(&mail).scripted_user(&user).start().await?;
//!
//! assert_eq!(host.call("mail__send", json!({ "to": "a" })).await?.text(), "sent");
//! assert!(host.call("mail__send", json!({ "to": "b" })).await.is_err());
//! assert_eq!(mail.calls().len(), 1);
//! assert_eq!(user.questions()[1]["arguments"]["to"], "b");
//! # Ok(()) }
//! ```

mod connection;
mod server;
pub mod stores;
mod user;

pub use connection::FakeCall;
pub use server::{FakeServer, FakeTool};
pub use user::ScriptedUser;
