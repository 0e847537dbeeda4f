//! Local servers: finding the program, running it, talking over its pipes, and stopping it.

mod container;
mod environment;
mod framing;
mod group;
mod launcher;
mod lines;
mod login_shell;
mod lookup;
mod pipes;
mod process;
mod spawner;
mod steering;
#[cfg(unix)]
mod watchdog;

pub(crate) use group::Groups;
pub use launcher::{LaunchCommand, Launcher};
pub(crate) use spawner::{Launching, Spawner};
pub(crate) use steering::steers;
