//! Streamable HTTP, in both eras of the protocol.

mod endpoint;
mod headers;
mod origins;
mod response;
mod server;
mod sessions;
mod users;

pub use server::{HttpServer, HttpServerBuilder};
pub use users::{SingleUser, User, Users, Visitor};
