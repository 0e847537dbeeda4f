//! Each rule of docs/sandbox.md, tried from inside a real sandbox and then outside one.
#![cfg(target_os = "linux")]

mod files;
mod network;
mod policy;
mod processes;
mod servers;
mod shell;
mod world;
