//! Locks across replicas. They are advisory locks of one connection, so they end with their process, and a holder
//! takes no connection from the pool that it needs for its work.

use std::{
    collections::HashSet,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use mcp_client::secrets::SecretLock;
use tokio::{
    runtime::Handle,
    time::{Instant, sleep},
};
use tokio_postgres::{Client, types::Type};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Error,
    connector::Connector,
    pool::{PATIENCE, within},
};

/// Longer than a refresh takes, and than the database needs to miss a replica.
const LONGEST_WAIT: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(25);
/// A machine that vanishes closes no connection. With these, the database ends it within 20 seconds.
const KEEPALIVES: &str = "set tcp_keepalives_idle = 5; set tcp_keepalives_interval = 5; set tcp_keepalives_count = 3";

pub(crate) struct Locks {
    connector: Connector,
    session: tokio::sync::Mutex<Option<Arc<Session>>>,
    /// The database lets one connection take a lock twice, so the process's own holders are kept apart here.
    claimed: Mutex<HashSet<i64>>,
}

struct Session {
    client: Client,
    driver: AbortOnDropHandle<Result<(), tokio_postgres::Error>>,
}

/// This process's turn at a lock, and the lock itself once the database has granted it.
struct Claim {
    locks: Arc<Locks>,
    number: i64,
    granted: Option<(Arc<Session>, Handle)>,
}

impl Locks {
    pub fn new(connector: Connector) -> Arc<Self> {
        Arc::new(Self { connector, session: tokio::sync::Mutex::default(), claimed: Mutex::default() })
    }

    fn claimed(&self) -> MutexGuard<'_, HashSet<i64>> {
        self.claimed.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub async fn lock(self: &Arc<Self>, number: i64, name: &str) -> Result<SecretLock, Error> {
        let deadline = Instant::now() + LONGEST_WAIT;
        while Instant::now() < deadline {
            if self.claimed().insert(number) {
                // In a task of its own, so that a lock that is granted to one who has left is given back.
                let asking = tokio::spawn(Claim { locks: self.clone(), number, granted: None }.ask());
                let claim = asking.await.map_err(|why| Error::unreachable(why.to_string()))??;
                if claim.granted.is_some() {
                    return Ok(SecretLock::new(claim));
                }
            }
            sleep(PAUSE).await;
        }
        Err(Error::LockHeld(name.to_owned()))
    }

    async fn session(&self) -> Result<Arc<Session>, Error> {
        within(Instant::now() + PATIENCE, async {
            let mut current = self.session.lock().await;
            if let Some(open) = current.as_ref().filter(|session| !session.client.is_closed()) {
                return Ok(open.clone());
            }
            let (client, connection) = self.connector.config.connect(self.connector.tls.clone()).await?;
            let driver = AbortOnDropHandle::new(tokio::spawn(connection));
            client.batch_execute(KEEPALIVES).await?;
            Ok(current.insert(Arc::new(Session { client, driver })).clone())
        })
        .await
    }
}

impl Session {
    /// After a failure nobody knows which locks the connection holds, so it is closed, which frees them.
    async fn call(&self, sql: &'static str, number: i64) -> Result<bool, Error> {
        let calling = async { Ok(self.client.query_typed_one(sql, &[(&number, Type::INT8)]).await?.try_get(0)?) };
        within(Instant::now() + PATIENCE, calling).await.inspect_err(|_| self.driver.abort())
    }
}

impl Claim {
    async fn ask(mut self) -> Result<Self, Error> {
        let session = self.locks.session().await?;
        if session.call("select pg_try_advisory_lock($1)", self.number).await? {
            self.granted = Some((session, Handle::current()));
        }
        Ok(self)
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some((session, runtime)) = self.granted.take() {
            let turn = Self { locks: self.locks.clone(), number: self.number, granted: None };
            runtime.spawn(async move {
                let _ = session.call("select pg_advisory_unlock($1)", turn.number).await;
                drop(turn);
            });
        } else {
            self.locks.claimed().remove(&self.number);
        }
    }
}
