//! What a confined program may write and reach.

mod domain;
mod path;
mod settings;

pub use domain::DomainPattern;
pub use path::SandboxPath;
pub use settings::{InvalidSandboxEntry, SandboxSettings};
