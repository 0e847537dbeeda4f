//! Starting bubblewrap, and looking after it until it has gone.

mod arguments;
mod forks;
mod owner;
mod seccomp;

pub(crate) use owner::start;
