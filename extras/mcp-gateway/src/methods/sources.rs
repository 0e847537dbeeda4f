//! The servers that prompts and resources come from.

use std::{collections::HashSet, time::Duration};

use futures_util::future::join_all;
use mcp_client::{Error, Server, ServerState, ServerStatus};
use tokio::time::timeout;

use crate::Gateway;

/// One slow server must not cost the client the whole list.
const LISTING: Duration = Duration::from_secs(15);

pub(super) struct Source {
    /// The server's name, made unique.
    pub label: String,
    pub server: Server,
    status: ServerStatus,
}

impl Source {
    /// A server that has not been connected yet may have anything.
    pub fn may_offer(&self, capability: &str) -> bool {
        let is_usable = matches!(self.status.state(), ServerState::Idle | ServerState::Connecting | ServerState::Ready);
        is_usable && self.status.info().is_none_or(|info| info.capabilities().get(capability).is_some())
    }
}

/// Every defined server, so that no label depends on which are running.
pub(super) async fn all(gateway: &Gateway) -> Vec<Source> {
    gateway.settled().await;
    let (mut taken, mut sources) = (HashSet::new(), Vec::new());
    for status in gateway.host().servers() {
        let (id, identity) = (status.id(), &gateway.parts().identity);
        let is_first = taken.insert(id.name().clone());
        let label = if is_first { id.name().to_string() } else { format!("{}-{:.8}", id.name(), id.storage_key()) };
        if !status.tools().iter().any(|it| identity.has_passed_on(it.tool())) {
            sources.push(Source { label, server: gateway.host().server(id), status });
        }
    }
    sources
}

/// Asks all that may have the capability, side by side. One that fails is left out.
pub(super) async fn gather<T, F: Future<Output = Result<Vec<T>, Error>>>(
    gateway: &Gateway,
    capability: &str,
    list: impl Fn(Server) -> F,
) -> Vec<(Source, Vec<T>)> {
    let sources: Vec<_> = all(gateway).await.into_iter().filter(|source| source.may_offer(capability)).collect();
    let asking: Vec<_> = sources.iter().map(|source| timeout(LISTING, list(source.server.clone()))).collect();
    let mut lists = Vec::new();
    for (outcome, source) in join_all(asking).await.into_iter().zip(sources) {
        match outcome.map_err(|late| late.to_string()).and_then(|listed| listed.map_err(|why| why.to_string())) {
            Ok(items) => lists.push((source, items)),
            Err(cause) => tracing::warn!(server = %source.server.id(), %cause, "its {capability} are left out"),
        }
    }
    lists
}
