//! What a program sees of the file system: which mounts it needs, and how they are kept in place.

mod excludes;
mod git;
mod grants;
mod placeholder;
mod plan;
mod protected;
mod trace;
mod watch;

pub(crate) use plan::{Access, Plan, TEMPORARY};
pub(crate) use watch::{Change, Watch};
