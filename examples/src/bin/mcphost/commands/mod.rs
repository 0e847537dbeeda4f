//! The commands, with a file for each group.

mod catalog;
mod check;
mod choices;
mod credentials;
mod dispatch;
mod editing;
mod import;
mod permit;
mod resources;
mod rules;
#[cfg(feature = "sandbox")]
mod run;
#[cfg(feature = "script")]
mod script;
#[cfg(feature = "gateway")]
mod serve;
mod status;
mod tools;
mod workspace;

pub use dispatch::run;
#[cfg(feature = "sandbox")]
pub use run::Run;
#[cfg(feature = "gateway")]
pub use serve::Serve;
