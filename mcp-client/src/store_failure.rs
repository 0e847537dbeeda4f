//! What kind of failure a store's error is.

use std::{error::Error, io, iter::successors};

use mcp_config::{
    HostError,
    files::{FileError, is_shortage},
};

/// What is stored is there, and cannot be made sense of.
pub(crate) fn is_damage(error: &HostError) -> bool {
    error.get_ref().downcast_ref().is_some_and(FileError::is_damaged)
}

/// The cause is known to be one that ends by itself.
pub(crate) fn may_pass(error: &HostError) -> bool {
    successors(Some(error.get_ref() as &(dyn Error + 'static)), |&error| error.source()).any(|cause| {
        cause.downcast_ref().is_some_and(FileError::may_pass)
            || cause
                .downcast_ref::<io::Error>()
                .is_some_and(|it| is_shortage(it) || it.kind() == io::ErrorKind::NotConnected)
    })
}
