//! From a definition to a ready server: resolve, take a turn, connect, list the tools.

use std::{pin::pin, sync::Arc, time::Duration};

use mcp_config::{Transport, VarName};
use mcp_secrets::{ResolveError, Resolved};
use tokio::{sync::watch, time::timeout};

use super::{
    ManagedServer, ServerState, Startup,
    lease::Link,
    refresh,
    run::{Failure, Run},
};
use crate::{
    Event,
    session::{ConnectRequest, Notice},
    store_failure::may_pass,
};

/// Processes that start together slow each other down, so they take turns. A turn is short and the
/// wait for one is bounded, so that hung servers hold up nobody for long.
const TURN: Duration = Duration::from_millis(500);
const LONGEST_WAIT: Duration = Duration::from_secs(2);

impl Run {
    pub(super) async fn connect(&mut self) -> Result<(Arc<Link>, Arc<Resolved>), Failure> {
        let resolved = Arc::new(self.resolve().await?);
        if !self.is_permitted(&resolved) {
            return Err(Failure::Blocked);
        }
        let services = self.managed.services.clone();
        let request = self.request(&resolved);
        let queued = self.managed.startup() == Startup::Eager && matches!(self.transport, Transport::Stdio(_));
        let turn = if queued { timeout(LONGEST_WAIT, services.start_turns.acquire()).await.ok() } else { None };

        let mut connecting = pin!(services.connector.connect(request));
        let early = timeout(TURN, &mut connecting).await;
        drop(turn);
        let connection = match early {
            Ok(result) => result,
            Err(_) => connecting.await,
        }?;
        self.memo = Some(connection.memo());
        let link = self.link.insert(Arc::new(Link::new(connection))).clone();

        let adopt_tools = refresh::fetch(self, &link, &resolved).await.map_err(|error| match Failure::from(error) {
            Failure::Broken(why) => Failure::Broken(format!("listing its tools failed: {why}")),
            failure => failure,
        })?;
        let subscriptions = self.managed.subscriptions().clone();
        for uri in subscriptions {
            if let Err(failure) = link.connection.set_subscribed(&uri, true, &mut self.managed.deadline(None)).await {
                self.managed.warn(&format!("a subscription was not restored: {}", failure.error()));
            }
        }
        let mut came_back = false;
        self.publish(|runtime| {
            runtime.enter(ServerState::Ready, None);
            runtime.link = Some(link.clone());
            came_back = std::mem::replace(&mut runtime.recovering, true);
            adopt_tools(runtime);
        });
        if came_back {
            Notice::other_lists(link.connection.info()).for_each(|notice| hear(&self.managed, notice));
        }
        Ok((link, resolved))
    }

    async fn resolve(&self) -> Result<Resolved, Failure> {
        let asking = |variable: Option<&VarName>| {
            self.publish(|runtime| match variable {
                Some(variable) => {
                    runtime.enter(ServerState::NeedsSecret, Some(format!("waiting for a value for {variable}")));
                    (runtime.variable, runtime.busy) = (Some(variable.clone()), true);
                }
                None => runtime.enter(ServerState::Connecting, None),
            });
        };
        let services = &self.managed.services;
        let roots = services.roots();
        let resolving = services.variables.resolve(&self.managed.id, &self.transport, roots.first(), &asking);
        resolving.await.map_err(|error| match &error {
            ResolveError::Missing { variable, .. } => Failure::NeedsSecret(variable.clone(), error.to_string()),
            ResolveError::Storage(cause) if may_pass(cause) => Failure::Shortage(error.to_string()),
            ResolveError::Storage(_) => Failure::Storage(error.to_string()),
            _ => Failure::Fatal(error.to_string()),
        })
    }

    fn request(&self, resolved: &Arc<Resolved>) -> ConnectRequest {
        let (managed, services) = (&self.managed, &self.managed.services);
        self.publish(|runtime| runtime.masker = resolved.masker().clone());
        let weak = Arc::downgrade(managed);
        let notices = move |notice| weak.upgrade().map_or((), |managed| hear(&managed, notice));
        // A server of one workspace is not told of the others.
        let roots = managed
            .id
            .root()
            .map_or_else(|| services.roots.subscribe(), |root| watch::channel([root.clone()].into()).1);
        let (layers, output, masker) =
            (managed.runtime().sandboxes.to_vec(), managed.output.clone(), resolved.masker());
        let print = move |line: &str| output.push(line, &mcp_secrets::Masker::default());
        ConnectRequest {
            server: managed.id.clone(),
            confinement: (!layers.is_empty())
                .then(|| Box::new(services.confinement(&managed.id, layers, managed.is_twin, masker.clone(), print))),
            resolved: resolved.clone(),
            roots: managed.facts().definition().offers_roots().then_some(roots),
            output: managed.output.clone(),
            notices: Arc::new(notices),
            owner: self.stop.clone(),
            memo: self.memo,
            start_timeout: managed.facts().definition().start_timeout(),
            #[cfg(feature = "http")]
            authorizer: self.authorizer(resolved),
        }
    }

    /// One account for as long as the values stay the same, since it holds the server's challenge.
    #[cfg(feature = "oauth")]
    fn authorizer(&self, resolved: &Arc<Resolved>) -> Option<Arc<dyn crate::transport::http::Authorizer>> {
        let digest = resolved.digest();
        let kept = self.managed.runtime().account.clone().filter(|(known, _)| *known == digest);
        let fresh = || self.managed.services.oauth.account(&self.managed.id, resolved);
        let account = kept.map(|(_, account)| account).or_else(fresh)?;
        account.read_store_again();
        self.publish(|runtime| runtime.account = Some((digest, account.clone())));
        Some(account)
    }

    #[cfg(all(feature = "http", not(feature = "oauth")))]
    #[expect(clippy::unused_self, reason = "the twin of the method above")]
    fn authorizer(&self, _: &Arc<Resolved>) -> Option<Arc<dyn crate::transport::http::Authorizer>> {
        None
    }
}

fn hear(managed: &ManagedServer, notice: Notice) {
    let (server, events) = (managed.id.clone(), &managed.services.events);
    match notice {
        Notice::ToolsChanged => managed.outdate_tools(),
        Notice::ResourcesChanged => events.emit(|| Event::ResourcesChanged { server }),
        Notice::ResourceUpdated(uri) => events.emit(|| Event::ResourceUpdated { server, uri }),
        Notice::PromptsChanged => events.emit(|| Event::PromptsChanged { server }),
        Notice::Log(message, call) => events.emit(|| Event::Log { server, message, call }),
        Notice::Warning(message) => managed.warn(&message),
    }
}
