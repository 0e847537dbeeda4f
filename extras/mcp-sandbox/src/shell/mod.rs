//! Shell lines in the sandbox.

mod output;
mod run;
mod tool;

pub use output::ShellOutput;
pub use run::Shell;
