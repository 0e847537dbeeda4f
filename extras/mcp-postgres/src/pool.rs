//! Connections for reads and changes, each with a time limit.

use std::time::Duration;

use deadpool_postgres::{Manager, Object, PoolError, Transaction};
use mcp_client::config::Fingerprint;
use tokio::time::{Instant, timeout_at};
use tokio_postgres::{
    IsolationLevel, Row,
    types::{FromSql, ToSql},
};

use crate::{
    Error,
    connector::Connector,
    error::{Failure, with_causes},
};

/// For one operation, with its wait for a connection.
pub(crate) const PATIENCE: Duration = Duration::from_secs(10);

pub(crate) type Parameters<'a> = [&'a (dyn ToSql + Sync)];

pub(crate) struct Pool(deadpool_postgres::Pool);

impl Pool {
    pub fn new(connector: Connector, size: usize) -> Result<Self, Error> {
        let pool = deadpool_postgres::Pool::builder(Manager::new(connector.config, connector.tls)).max_size(size);
        pool.build().map(Self).map_err(|why| Error::unreachable(why.to_string()))
    }

    pub async fn query(&self, sql: &'static str, parameters: &Parameters<'_>) -> Result<Vec<Row>, Error> {
        let mut lease = self.lease().await?;
        let Lease { client, deadline } = &mut lease;
        let querying = async { Ok(client.query(&client.prepare_cached(sql).await?, parameters).await?) };
        let outcome = within(*deadline, querying).await;
        lease.end(outcome)
    }

    /// Runs `change` in one transaction, which waits for all others of the same `lock`.
    pub async fn change<T>(
        &self,
        lock: i64,
        change: impl for<'a> FnOnce(&'a Change<'a>) -> Changing<'a, T>,
    ) -> Result<T, Error> {
        let mut lease = self.lease().await?;
        let Lease { client, deadline } = &mut lease;
        let changing = async {
            // At a stricter level, what is read after the wait would be from before it.
            let transaction = client.build_transaction().isolation_level(IsolationLevel::ReadCommitted);
            let open = Change(transaction.start().await?);
            // A replica that freezes here must not hold up the others.
            let sql = "select set_config('idle_in_transaction_session_timeout', '5s', true), pg_advisory_xact_lock($1)";
            open.query(sql, &[&lock]).await?;
            let outcome = change(&open).await?;
            open.0.commit().await?;
            Ok(outcome)
        };
        let outcome = within(*deadline, changing).await;
        lease.end(outcome)
    }

    async fn lease(&self) -> Result<Lease, Error> {
        let deadline = Instant::now() + PATIENCE;
        let getting = async {
            self.0.get().await.map_err(|error| match error {
                PoolError::Backend(error) => error.into(),
                other => Error::unreachable(with_causes(&other)).into(),
            })
        };
        Ok(Lease { client: within(deadline, getting).await?, deadline })
    }

    /// Connections that were open when the listener's was lost may be as dead, without knowing it.
    pub fn discard_idle(&self) {
        self.0.retain(|_, _| false);
    }
}

struct Lease {
    client: Object,
    deadline: Instant,
}

impl Lease {
    fn end<T>(self, outcome: Result<T, Error>) -> Result<T, Error> {
        if matches!(outcome, Err(Error::Unreachable(_))) {
            drop(Object::take(self.client));
        }
        outcome
    }
}

pub(crate) type Changing<'a, T> = std::pin::Pin<Box<dyn Future<Output = Result<T, Failure>> + Send + 'a>>;

/// An open transaction.
pub(crate) struct Change<'a>(pub Transaction<'a>);

impl Change<'_> {
    pub async fn query(&self, sql: &'static str, parameters: &Parameters<'_>) -> Result<Vec<Row>, Failure> {
        Ok(self.0.query(&self.0.prepare_cached(sql).await?, parameters).await?)
    }
}

pub(crate) async fn within<T>(deadline: Instant, work: impl Future<Output = Result<T, Failure>>) -> Result<T, Error> {
    let late = |_| Error::unreachable("it has not answered in time");
    timeout_at(deadline, work).await.map_err(late)?.map_err(|Failure(error)| error)
}

/// The number of the advisory lock with this name. Replicas of different releases must agree on it.
pub(crate) fn lock_number(name: &[&str]) -> i64 {
    let digits = format!("{:.15}", Fingerprint::of_parts(["mcp-postgres"].iter().chain(name)));
    i64::from_str_radix(&digits, 16).unwrap_or_default()
}

pub(crate) fn column<'a, T: FromSql<'a>>(row: &'a Row, at: usize) -> Result<T, Error> {
    row.try_get(at).map_err(|why| Error::Damaged(format!("row ({})", with_causes(&why))))
}
