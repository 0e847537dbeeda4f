//! One connection that hears of every replica's changes, for all of a process's hosts.

use std::{
    collections::BTreeMap,
    future::poll_fn,
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};

use mcp_client::config::{ChangeSignal, Fingerprint, Subscription};
use tokio::time::{Instant, sleep};
use tokio_postgres::{AsyncMessage, Client};
use tokio_util::task::AbortOnDropHandle;

use crate::{
    Error, TenantId,
    connector::Connector,
    error::Failure,
    pool::{Change, PATIENCE, Pool, within},
};

/// A network that drops packets closes no connection, so the listener asks this often, and waits this long.
const HEARTBEAT: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(4));
const RECONNECT_PAUSE: Duration = Duration::from_millis(250);

/// One kind of one tenant's data. Any role may listen, so it does not name the tenant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Topic(Fingerprint);

impl Topic {
    pub fn new(table: &'static str, tenant: &TenantId) -> Self {
        Self(Fingerprint::of_parts([table, tenant.as_str()]))
    }

    /// Replicas hear of it if the transaction commits.
    pub async fn announce(self, change: &Change<'_>) -> Result<(), Failure> {
        change.query("select pg_notify('mcp_changes', $1)", &[&self.0.to_string()]).await.map(drop)
    }
}

#[derive(Default)]
pub(crate) struct Watchers {
    signals: Mutex<BTreeMap<(Topic, u64), ChangeSignal>>,
    count: AtomicU64,
}

struct Watch(Arc<Watchers>, (Topic, u64));

impl Watchers {
    fn signals(&self) -> MutexGuard<'_, BTreeMap<(Topic, u64), ChangeSignal>> {
        self.signals.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn watch(self: &Arc<Self>, topic: Topic, signal: ChangeSignal) -> Subscription {
        let key = (topic, self.count.fetch_add(1, Ordering::Relaxed));
        self.signals().insert(key, signal);
        Subscription::new(Watch(self.clone(), key))
    }

    fn raise(&self, topics: impl std::ops::RangeBounds<(Topic, u64)>) {
        let signals: Vec<_> = self.signals().range(topics).map(|(_, signal)| signal.clone()).collect();
        signals.iter().for_each(ChangeSignal::raise);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let signal = self.0.signals().remove(&self.1);
        drop(signal);
    }
}

/// Returns once it listens, and goes on until the result is dropped.
pub(crate) async fn start(
    connector: Connector,
    pool: Arc<Pool>,
    watchers: Arc<Watchers>,
) -> Result<AbortOnDropHandle<()>, Error> {
    let mut listening = Listening::open(&connector, &watchers).await?;
    Ok(AbortOnDropHandle::new(tokio::spawn(async move {
        loop {
            let cause = listening.until_lost().await;
            tracing::warn!(%cause, "the connection that hears of changes is lost");
            pool.discard_idle();
            // A host that can no longer hear of a revoked approval finds its choices out of reach, and asks.
            watchers.raise(..);
            listening = loop {
                sleep(RECONNECT_PAUSE).await;
                if let Ok(listening) = Listening::open(&connector, &watchers).await {
                    break listening;
                }
            };
            // Notifications are not kept for one who is away.
            watchers.raise(..);
        }
    })))
}

struct Listening {
    client: Client,
    reader: AbortOnDropHandle<()>,
}

impl Listening {
    async fn open(connector: &Connector, watchers: &Arc<Watchers>) -> Result<Self, Error> {
        within(Instant::now() + PATIENCE, async {
            let (client, mut connection) = connector.config.connect(connector.tls.clone()).await?;
            let watchers = watchers.clone();
            let reader = AbortOnDropHandle::new(tokio::spawn(async move {
                while let Some(Ok(message)) = poll_fn(|context| connection.poll_message(context)).await {
                    if let AsyncMessage::Notification(notification) = message
                        && let Ok(topic) = Fingerprint::try_from(notification.payload().to_owned()).map(Topic)
                    {
                        watchers.raise((topic, 0)..=(topic, u64::MAX));
                    }
                }
            }));
            client.batch_execute("listen mcp_changes").await?;
            Ok(Self { client, reader })
        })
        .await
    }

    async fn until_lost(mut self) -> Error {
        loop {
            tokio::select! {
                _ = &mut self.reader => return Error::unreachable("it has closed the connection"),
                () = sleep(HEARTBEAT.0) => {}
            }
            let asking = async { Ok(self.client.check_connection().await?) };
            if let Err(cause) = within(Instant::now() + HEARTBEAT.1, asking).await {
                return cause;
            }
        }
    }
}
