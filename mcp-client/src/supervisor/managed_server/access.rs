//! Waiting for a server's connection, and for its tool list.

use std::{sync::Arc, time::Duration};

use futures_util::future::BoxFuture;
use tokio::time::timeout;

use super::{ManagedServer, RuntimeState};
use crate::{
    Error, ServerState,
    backoff::Backoff,
    session::{Connection, Deadline, RetryBudget},
    supervisor::Lease,
    transport::RequestFailure,
};

/// How long anyone waits for a new tool list before going on with the old one.
const LIST_WAIT: Duration = Duration::from_secs(10);

impl ManagedServer {
    /// The deadline of one operation, which begins now.
    pub fn deadline(&self, timeout: Option<Duration>) -> Deadline {
        self.services.connector.deadline(timeout.unwrap_or_else(|| self.runtime().facts.definition().timeout()))
    }

    /// The connection, after starting the server or waiting for it to come back if need be. Only the
    /// second counts against `deadline`: a first start has a limit of its own.
    pub async fn lease(self: &Arc<Self>, deadline: &mut Deadline) -> Result<Lease, Error> {
        let lease = self.runtime().lease();
        match lease {
            Some(lease) => Ok(lease),
            None => Box::pin(self.wait_for_lease(deadline)).await,
        }
    }

    async fn wait_for_lease(self: &Arc<Self>, deadline: &mut Deadline) -> Result<Lease, Error> {
        let mut changes = self.runtime.subscribe();
        // The verdict on a connection that was ready when this came is no try of its own.
        let mut tried = false;
        loop {
            let (wakes, counts) = {
                let runtime = changes.borrow_and_update();
                if let Some(lease) = runtime.lease() {
                    return Ok(lease);
                }
                let wakes = runtime.dormant && (!tried || runtime.state == ServerState::Idle);
                if !wakes && !runtime.busy && !matches!(runtime.state, ServerState::Ready | ServerState::Idle) {
                    return Err(self.unavailable(&runtime, None));
                }
                tried |= runtime.state != ServerState::Ready;
                (wakes, runtime.is_coming_back())
            };
            if wakes {
                self.demand();
                changes.mark_changed();
            }
            // The sender is this server's own, so it outlives the wait.
            if !counts {
                let _ = deadline.stand_still(changes.changed()).await;
            } else if timeout(deadline.left().unwrap_or_default(), changes.changed()).await.is_err() {
                return Err(self.unavailable(&self.runtime(), Some(deadline.timeout())));
            }
        }
    }

    /// What a call would now fail with, if the server is neither up nor on its way.
    pub fn why_down(&self) -> Option<Error> {
        let runtime = self.runtime();
        (!runtime.busy && !runtime.offers_tools()).then(|| self.unavailable(&runtime, None))
    }

    fn unavailable(&self, runtime: &RuntimeState, waited: Option<Duration>) -> Error {
        if self.services.shutdown.is_cancelled() {
            return Error::ShutDown;
        }
        if let Some(cause) = &runtime.blocked_for {
            return Error::Refused(mcp_policy::Reason::Blocked(cause.clone()));
        }
        let cause = match (waited, &runtime.problem) {
            (Some(after), Some(why)) => format!("the wait for it to come back timed out after {after:?}: {why}"),
            (Some(after), None) => format!("the wait for it to come back timed out after {after:?}"),
            (None, why) => why.clone().unwrap_or_else(|| "it was switched off or removed".into()),
        };
        Error::Unavailable { server: self.id.clone(), state: runtime.state, cause }
    }

    /// Sends a request that changes nothing, so that it may be sent again if its connection broke.
    /// `send` gives `None` to be called again, and `carried` lasts from one call to the next.
    pub async fn read<T, S: Send>(
        self: &Arc<Self>,
        mut carried: S,
        send: impl for<'a> Fn(
            &'a Connection,
            &'a mut S,
            &'a mut Deadline,
        ) -> BoxFuture<'a, Result<Option<T>, RequestFailure>>,
    ) -> Result<T, Error> {
        let (mut deadline, mut budget) = (self.deadline(None), RetryBudget::for_read());
        loop {
            let lease = self.lease(&mut deadline).await?;
            let result = send(lease.connection(), &mut carried, &mut deadline).await;
            lease.report(&result);
            match result {
                Ok(Some(answer)) => return Ok(answer),
                Ok(None) => {}
                Err(failure) if budget.allows(&failure) => tokio::time::sleep(Backoff::default().fail()).await,
                Err(failure) => return Err(Error::Request { server: self.id.clone(), cause: failure.into_error() }),
            }
        }
    }

    /// Has the tool list fetched again, in the background.
    pub fn outdate_tools(&self) {
        self.runtime.send_modify(|runtime| runtime.freshness.outdate());
    }

    /// Does so if the time that the server gave it has passed, and returns whether it has.
    pub fn expire_tools(&self, lacks_tool: bool) -> bool {
        let has_expired = |runtime: &RuntimeState| runtime.link.is_some() && runtime.freshness.has_expired(lacks_tool);
        let expired = has_expired(&self.runtime());
        expired
            && self
                .runtime
                .send_if_modified(|runtime| has_expired(runtime).then(|| runtime.freshness.outdate()).is_some())
    }

    /// Waits for the tool list to catch up with all that has outdated it so far, for at most half of
    /// the time that is left. Returns whether it did.
    pub async fn until_listed(&self, deadline: &Deadline) -> bool {
        let mut wanted = None;
        self.runtime.send_modify(|runtime| runtime.freshness.awaited = *wanted.insert(runtime.freshness.wanted));
        let caught_up = |runtime: &RuntimeState| Some(runtime.freshness.fetched) >= wanted || runtime.link.is_none();
        let limit = (deadline.left().unwrap_or_default() / 2).min(LIST_WAIT);
        timeout(limit, self.runtime.subscribe().wait_for(caught_up)).await.is_ok()
    }
}
