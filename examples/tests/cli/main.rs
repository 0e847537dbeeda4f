//! `mcphost` and the quickstart, run as a user runs them. The servers are started through `sh`.

#![cfg(test)]
#![cfg(unix)]

mod auditing;
mod calling;
mod checking;
mod editing;
mod importing;
mod parameters;
mod processes;
mod quickstart;
mod rules;
#[cfg(feature = "sandbox")]
mod running;
#[cfg(feature = "script")]
mod scripting;
mod searching;
mod secrets;
#[cfg(feature = "gateway")]
mod serving;
mod shell;
mod support;
