use std::{io, iter::successors};

use mcp_client::{HostError, config::StoreError};

/// Why the database was not reached, read or changed. No message has a password or a secret.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The address does not parse.
    #[error("the database's address is not valid: {0}; write it as postgres://USER:PASSWORD@HOST:PORT/NAME")]
    Address(String),
    /// The root certificates cannot be used.
    #[error("the database's root certificates cannot be used: {0}; give one or more in PEM")]
    Certificates(String),
    /// The database is down, busy or out of reach. Hosts keep trying. A change may or may not have been saved.
    #[error("the database is out of reach: {0}")]
    Unreachable(#[source] io::Error),
    /// The database has answered with an error, such as a wrong password or a missing privilege.
    #[error("the database has refused: {0}")]
    Refused(String),
    /// A later release has changed the tables.
    #[error("the database's tables are at version {found}, and this release knows {known}; run the newer release")]
    #[non_exhaustive]
    NewerSchema {
        /// The version of the tables.
        found: i32,
        /// The newest that this release can use.
        known: i32,
    },
    /// A row is not what this crate writes.
    #[error("the stored {0} is damaged; restore it from a backup, or delete it")]
    Damaged(String),
    /// A tenant's change would take a row past its limit. Nothing was saved.
    #[error("{what} would be larger than the limit of {} KiB; save less", limit >> 10)]
    #[non_exhaustive]
    TooLarge {
        /// What the row holds.
        what: &'static str,
        /// In bytes.
        limit: usize,
    },
    /// A secret was encrypted with a key that the service has not given.
    #[error("the secret {0} is encrypted with another key; give that one to `DatabaseBuilder::other_key`")]
    UnknownKey(String),
    /// One holder has kept a lock for too long.
    #[error("the lock {0} is still held, perhaps by a replica that is suspended; try again")]
    LockHeld(String),
    /// The system could not give a random nonce.
    #[error("a secret cannot be encrypted: {0}")]
    Encryption(String),
    /// The text cannot be a [`TenantId`](crate::TenantId).
    #[error("a tenant's id must have 1 to 256 bytes, and no control character")]
    TenantId,
}

impl Error {
    /// A host takes this kind of error as one that passes.
    pub(crate) fn unreachable(cause: impl Into<String>) -> Self {
        Self::Unreachable(io::Error::new(io::ErrorKind::NotConnected, cause.into()))
    }

    pub(crate) fn of_driver(error: &tokio_postgres::Error) -> Self {
        let Some(answer) = error.as_db_error() else { return Self::unreachable(with_causes(error)) };
        // The classes of connections, rollbacks, shortages and shutdowns; and a standby that is not yet promoted.
        let may_pass = ["08", "40", "53", "57", "25006", "25P03"].iter().any(|it| answer.code().code().starts_with(it));
        if may_pass { Self::unreachable(answer.message()) } else { Self::Refused(answer.message().to_owned()) }
    }
}

pub(crate) fn with_causes(error: &(dyn std::error::Error + 'static)) -> String {
    successors(Some(error), |error| error.source()).map(ToString::to_string).collect::<Vec<_>>().join(": ")
}

impl From<Error> for HostError {
    fn from(error: Error) -> Self {
        Self::new(error)
    }
}

impl From<Error> for StoreError {
    fn from(error: Error) -> Self {
        Self::Storage(error.into())
    }
}

/// An [`Error`] inside the crate, where `?` takes the driver's errors without making the driver part of the API.
pub(crate) struct Failure(pub Error);

impl From<tokio_postgres::Error> for Failure {
    fn from(error: tokio_postgres::Error) -> Self {
        Self(Error::of_driver(&error))
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self(error)
    }
}
