#![doc = include_str!("../README.md")]
#![warn(clippy::exit, clippy::print_stderr, clippy::print_stdout)]

mod cipher;
mod connector;
mod database;
mod error;
mod listener;
mod locks;
mod migrations;
mod pool;
mod rotation;
mod stores;
mod tenant;
mod tenant_id;

pub use cipher::EncryptionKey;
pub use database::{Database, DatabaseBuilder};
pub use error::Error;
pub use rotation::Rotation;
pub use stores::{PostgresCache, PostgresChoices, PostgresSecrets, PostgresServers};
pub use tenant::Tenant;
pub use tenant_id::TenantId;
