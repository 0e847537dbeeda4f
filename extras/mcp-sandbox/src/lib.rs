#![doc = include_str!("../README.md")]
#![warn(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod bubblewrap;
mod error;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod process;
#[cfg(target_os = "linux")]
mod proxy;
mod shell;

pub use bubblewrap::Bubblewrap;
pub use error::Error;
pub use shell::{Shell, ShellOutput};
