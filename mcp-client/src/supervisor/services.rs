use std::{sync::Arc, time::Duration};

use futures_util::{FutureExt, future::BoxFuture};
use mcp_config::{ServerId, Transport, WorkspaceRoot};
use mcp_policy::{ManagedPolicy, ServerFacts};
use mcp_secrets::{ResolveError, Resolved, SecretStore, Variables};
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{Startup, remembered::CacheEntry};
use crate::{Error, cache::CacheStore, event::EventBus, runtime::HostRuntime, session::Connector};

/// What all of one host's servers share.
pub(crate) struct Services {
    pub secrets: Arc<dyn SecretStore>,
    pub variables: Variables,
    pub connector: Arc<Connector>,
    #[cfg(feature = "oauth")]
    pub oauth: crate::oauth::OAuth,
    pub cache: Arc<dyn CacheStore>,
    pub events: Arc<EventBus>,
    /// The open workspaces.
    pub roots: watch::Sender<Arc<[WorkspaceRoot]>>,
    pub managed: watch::Sender<Arc<ManagedPolicy>>,
    pub shared: super::Shared,
    /// For the addresses that the embedder itself has chosen, which no filter judges.
    #[cfg(feature = "http")]
    pub own_clients: Arc<crate::transport::http::Clients>,
    pub own_paths: super::OwnPaths,
    pub startup: Startup,
    pub idle_timeout: Duration,
    /// Turns at starting a process.
    pub start_turns: Semaphore,
    pub runtime: HostRuntime,
    pub tasks: TaskTracker,
    pub shutdown: CancellationToken,
}

impl Services {
    pub(super) fn memory<'a>(&'a self, server: &'a ServerId) -> CacheEntry<'a> {
        CacheEntry { cache: &*self.cache, secrets: &*self.secrets, server }
    }

    pub fn roots(&self) -> Arc<[WorkspaceRoot]> {
        self.roots.borrow().clone()
    }

    pub async fn resolve_silently(&self, server: &ServerId, transport: &Transport) -> Result<Resolved, ResolveError> {
        self.variables.resolve_silently(server, transport, self.roots().first()).await
    }

    /// Whether what is remembered of the server shows that it last ran otherwise than it now would.
    pub async fn has_run_otherwise(&self, server: &ServerFacts) -> bool {
        let (id, transport) = (server.id(), server.definition().transport());
        let resolved = self.resolve_silently(id, transport).await;
        self.memory(id).contradicts(transport, resolved.ok().as_ref()).await
    }

    /// For the whole of a public method that needs a runtime, so that any executor can await it.
    pub fn enter<T>(&self, work: impl Future<Output = Result<T, Error>>) -> impl Future<Output = Result<T, Error>> {
        self.runtime.enter(work).map(|outcome| outcome.unwrap_or(Err(Error::ShutDown)))
    }

    pub async fn until_shutdown<T>(&self, wait: impl Future<Output = T>) -> Result<T, Error> {
        self.shutdown.run_until_cancelled(wait).await.ok_or(Error::ShutDown)
    }

    /// Runs a change to its end even if the caller stops waiting, or it could be saved and not be in
    /// force. Shutting down waits for it.
    pub async fn whole<T: Send + 'static>(
        &self,
        change: impl Future<Output = Result<T, Error>> + Send + 'static,
    ) -> Result<T, Error> {
        let (done, outcome) = tokio::sync::oneshot::channel();
        self.spawn(Box::pin(async move { drop(done.send(change.await)) }));
        outcome.await.unwrap_or(Err(Error::ShutDown))
    }

    pub fn spawn_until_shutdown(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn(Box::pin(self.shutdown.clone().run_until_cancelled_owned(task).map(drop)));
    }

    /// Not generic, or each kind of task would have its own copy of the runtime's code.
    fn spawn(&self, task: BoxFuture<'static, ()>) {
        self.tasks.spawn_on(task, &self.runtime.handle);
    }

    /// Drops a server's remembered tools, which may depend on who was logged in.
    pub async fn forget_tools(&self, server: &ServerId) {
        self.memory(server).forget().await;
    }
}
