use std::{fmt, sync::Arc, time::Duration};

use mcp_client::{SecretString, secrets::ExposeSecret};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    EncryptionKey, Error, Rotation, Tenant, TenantId,
    cipher::Keys,
    connector::Connector,
    listener::{self, Watchers},
    locks::Locks,
    migrations::migrate,
    pool::Pool,
    rotation::reencrypt,
};

/// One process's connections to the database: a pool, one that listens, and one for locks. Clones share them.
#[derive(Clone)]
pub struct Database(pub(crate) Arc<Parts>);

pub(crate) struct Parts {
    pub pool: Arc<Pool>,
    pub keys: Keys,
    pub watchers: Arc<Watchers>,
    pub locks: Arc<Locks>,
    _listener: AbortOnDropHandle<()>,
}

/// Configures a [`Database`].
#[derive(Debug)]
#[must_use]
pub struct DatabaseBuilder {
    address: SecretString,
    keys: Keys,
    roots: Option<Vec<u8>>,
    pool_size: usize,
}

impl Database {
    /// `address` is a `postgres://` URL, or libpq's `host=… user=…`. `key` encrypts the secrets.
    ///
    /// TLS is required unless the database is on this machine or `sslmode=disable` is given, and the certificate is
    /// always checked.
    pub fn builder(address: impl Into<String>, key: EncryptionKey) -> DatabaseBuilder {
        let keys = Keys { current: key, others: Vec::new() };
        DatabaseBuilder { address: address.into().into(), keys, roots: None, pool_size: 16 }
    }

    /// One tenant's stores. Nothing is written until the tenant has something to keep.
    pub fn tenant(&self, id: TenantId) -> Tenant {
        Tenant::new(self.clone(), id)
    }

    /// Encrypts with the current key every secret that has another. Hosts may go on working meanwhile.
    pub async fn reencrypt_secrets(&self) -> Result<Rotation, Error> {
        reencrypt(&self.0.pool, &self.0.keys).await
    }

    /// Deletes the cache's entries that were last written longer ago than `age`. Hosts fetch again what they need.
    pub async fn prune_cache(&self, age: Duration) -> Result<(), Error> {
        let sql = "delete from mcp_cache where extract(epoch from now() - written) > $1::float8";
        self.0.pool.query(sql, &[&age.as_secs_f64()]).await.map(drop)
    }
}

impl DatabaseBuilder {
    /// Also reads secrets that this key has encrypted, while the key is being rotated.
    pub fn other_key(mut self, key: EncryptionKey) -> Self {
        self.keys.others.push(key);
        self
    }

    /// Checks the database's certificate against these, in PEM, in place of the system's.
    pub fn only_ca_certificates(mut self, pem: impl Into<Vec<u8>>) -> Self {
        self.roots = Some(pem.into());
        self
    }

    /// Sets how many connections reads and changes may use: 16 by default, and from 1 to 1,024.
    pub fn pool_size(mut self, size: usize) -> Self {
        self.pool_size = size.clamp(1, 1024);
        self
    }

    /// Connects, brings the tables up to date, and begins to listen, on the current Tokio runtime.
    pub async fn connect(self) -> Result<Database, Error> {
        let reading = move || Connector::new(self.address.expose_secret(), self.roots.as_deref());
        let connector =
            tokio::task::spawn_blocking(reading).await.map_err(|why| Error::unreachable(why.to_string()))??;
        let (pool, watchers) = (Arc::new(Pool::new(connector.clone(), self.pool_size)?), Arc::<Watchers>::default());
        migrate(&pool).await?;
        let listener = listener::start(connector.clone(), pool.clone(), watchers.clone()).await?;
        let locks = Locks::new(connector);
        Ok(Database(Arc::new(Parts { pool, keys: self.keys, watchers, locks, _listener: listener })))
    }
}

impl fmt::Debug for Database {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Database").field("keys", &self.0.keys).finish_non_exhaustive()
    }
}
