//! The host subscribes once to a resource, however many clients do.

use std::{collections::HashMap, sync::Arc};

use mcp_client::{Error, Server, config::ServerId};
use tokio::{runtime::Handle, sync::Mutex};

use crate::sync::lock;

pub(super) type Subject = (ServerId, String);
/// How many clients have each. The lock is held while the server is told, so that it hears things in order.
type Count = Arc<Mutex<usize>>;

#[derive(Default)]
pub(crate) struct Subscriptions(Arc<std::sync::Mutex<HashMap<Subject, Count>>>);

/// One client's share, given back when it is dropped.
pub(super) struct Subscribed {
    all: Subscriptions,
    server: Server,
    uri: String,
    count: Option<Count>,
    is_counted: bool,
    runtime: Handle,
}

impl Subscriptions {
    pub(super) async fn add(&self, server: Server, uri: &str) -> Result<Subscribed, Error> {
        let count = lock(&self.0).entry((server.id().clone(), uri.to_owned())).or_default().clone();
        let (all, uri, runtime) = (Self(self.0.clone()), uri.to_owned(), Handle::current());
        let mut share = Subscribed { all, server, uri, count: Some(count.clone()), is_counted: false, runtime };
        let mut clients = count.lock_owned().await;
        // Each time, since the view that asks must be allowed to.
        share.server.subscribe(&share.uri).await?;
        (*clients, share.is_counted) = (*clients + 1, true);
        Ok(share)
    }
}

impl Drop for Subscribed {
    fn drop(&mut self) {
        let Some(count) = self.count.take() else { return };
        let (all, server, uri, is_counted) =
            (self.all.0.clone(), self.server.clone(), self.uri.clone(), self.is_counted);
        self.runtime.spawn(async move {
            let mut clients = count.lock().await;
            *clients -= usize::from(is_counted);
            if *clients == 0 {
                let _ = server.unsubscribe(&uri).await;
            }
            drop(clients);
            let mut all = lock(&all);
            // The table's own, and this one.
            if Arc::strong_count(&count) == 2 {
                all.remove(&(server.id().clone(), uri));
            }
            drop(count);
        });
    }
}
