#![doc = include_str!("../README.md")]
#![warn(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod builder;
mod caller;
mod error;
mod gateway;
mod http;
mod loops;
mod methods;
mod notices;
mod questions;
mod random;
mod rounds;
mod rpc;
mod session;
mod stateless;
mod stdio;
mod sync;

pub use builder::GatewayBuilder;
pub use error::Error;
pub use gateway::Gateway;
pub use http::{HttpServer, HttpServerBuilder, SingleUser, User, Users, Visitor};
