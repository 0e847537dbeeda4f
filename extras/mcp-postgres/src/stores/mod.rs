//! The host's four kinds of store, each on one table.

mod cache;
mod choices;
mod secrets;
mod servers;

pub use cache::PostgresCache;
pub use choices::PostgresChoices;
pub use secrets::PostgresSecrets;
pub use servers::PostgresServers;
