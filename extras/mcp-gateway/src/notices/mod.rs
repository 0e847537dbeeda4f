//! Changes to lists and resources, told to the clients that want them.

mod listen;
mod subscriptions;
mod watcher;

pub(crate) use listen::listen;
pub(crate) use subscriptions::Subscriptions;
pub(crate) use watcher::{Watcher, Watchers};
