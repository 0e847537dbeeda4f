//! `mcp-gateway`, with a client that writes the protocol by hand, in both of its eras.

mod asking;
mod client;
mod http;
mod lines;
mod loops;
mod passing;
mod resources;
