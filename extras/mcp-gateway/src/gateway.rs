use std::{fmt, sync::Arc, time::Duration};

use mcp_client::{App, McpHost};
use serde_json::Value;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::{OnceCell, OwnedSemaphorePermit, Semaphore},
    time::timeout,
};

use crate::{
    Error, GatewayBuilder,
    caller::Callers,
    loops::Identity,
    methods::Directory,
    notices::{Subscriptions, Watchers},
    rounds::Parked,
    rpc::{INTERNAL_ERROR, RpcError},
    stdio,
};

pub(crate) const MOST_REQUESTS: usize = 1024;
/// Clients give up on a request after a minute.
const SETTLING: Duration = Duration::from_secs(45);

/// One host, as an MCP server. Clones are the same one.
#[derive(Clone)]
pub struct Gateway(Arc<View>);

struct View {
    host: McpHost,
    directory: Directory,
    parts: Arc<Parts>,
}

/// What all views of a gateway share.
pub(crate) struct Parts {
    pub server_info: Value,
    pub search_only: bool,
    pub message_bytes: usize,
    pub identity: Identity,
    pub callers: Arc<Callers>,
    pub watchers: Arc<Watchers>,
    pub subscriptions: Subscriptions,
    pub parked: Parked,
    pub requests: Arc<Semaphore>,
    pub settled: OnceCell<()>,
}

impl Gateway {
    /// Begins a gateway that gives clients `app` as its name.
    pub fn builder(app: &App) -> GatewayBuilder {
        GatewayBuilder::new(app.clone())
    }

    pub(crate) fn new(host: McpHost, parts: Arc<Parts>) -> Self {
        Self(Arc::new(View { host, directory: Directory::default(), parts }))
    }

    /// The host. A call that is made on it directly has no client to ask, so what needs approval is refused.
    pub fn host(&self) -> &McpHost {
        &self.0.host
    }

    /// Serves a view of the same host, such as a [task](McpHost::task)'s or a [narrowed](McpHost::narrow) one.
    #[must_use]
    pub fn with_view(&self, view: impl FnOnce(&McpHost) -> McpHost) -> Self {
        Self::new(view(self.host()), self.0.parts.clone())
    }

    /// Serves one client on standard input and output, until the input ends. Print nothing else there.
    pub async fn serve_stdio(&self) -> Result<(), Error> {
        self.serve(stdio::input(), stdio::output()).await
    }

    /// Serves one client on any pair of streams, with one message on each line, until `input` ends.
    pub async fn serve(
        &self,
        input: impl AsyncRead + Send + Unpin + 'static,
        output: impl AsyncWrite + Send + Unpin + 'static,
    ) -> Result<(), Error> {
        Ok(stdio::serve(self.clone(), input, output).await?)
    }

    pub(crate) fn parts(&self) -> &Parts {
        &self.0.parts
    }

    pub(crate) fn directory(&self) -> &Directory {
        &self.0.directory
    }

    /// Another view of the same host is not the same: what was begun in a wider one must not go on.
    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Only the first list waits. A server that comes later is a change to it.
    pub(crate) async fn settled(&self) {
        self.parts().settled.get_or_init(async || timeout(SETTLING, self.host().settled()).await.unwrap_or(())).await;
    }

    /// A place among the requests that are open.
    pub(crate) fn admit(&self) -> Result<OwnedSemaphorePermit, RpcError> {
        let full = |_| RpcError::new(INTERNAL_ERROR, "1,024 requests are open, so this one did not run; try again");
        self.parts().requests.clone().try_acquire_owned().map_err(full)
    }
}

impl fmt::Debug for Gateway {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Gateway").field("host", self.host()).finish_non_exhaustive()
    }
}
