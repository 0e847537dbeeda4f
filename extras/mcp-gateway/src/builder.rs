use std::{fmt, sync::Arc};

use mcp_client::{App, ApprovalRequest, McpHostBuilder};
use serde_json::json;
use tokio::sync::{OnceCell, Semaphore};

use crate::{
    Error, Gateway,
    caller::Callers,
    gateway::{MOST_REQUESTS, Parts},
    loops::Identity,
    notices::{Subscriptions, Watchers},
    questions::{ApprovalHint, Relay},
    rounds::Parked,
};

/// Configures a [`Gateway`].
#[must_use]
pub struct GatewayBuilder {
    app: App,
    search_only: bool,
    message_bytes: usize,
    hint: ApprovalHint,
}

impl GatewayBuilder {
    pub(crate) fn new(app: App) -> Self {
        let hint = format!("the user must approve it in the settings of {}", app.title());
        Self { app, search_only: false, message_bytes: 16 << 20, hint: Box::new(move |_| hint.clone()) }
    }

    /// Sets whether the list of tools is just `search_tools` and `call_tool`. By default it has every tool.
    pub fn search_only(mut self, on: bool) -> Self {
        self.search_only = on;
        self
    }

    /// Limits one message from a client: 16 MiB by default.
    pub fn message_limit(mut self, bytes: usize) -> Self {
        self.message_bytes = bytes;
        self
    }

    /// Says how to approve a call, in the refusal that a client gets if it cannot be asked.
    pub fn approval_hint(mut self, hint: impl Fn(&ApprovalRequest<'_>) -> String + Send + Sync + 'static) -> Self {
        self.hint = Box::new(hint);
        self
    }

    /// Starts the host, with the gateway as its approver and its elicitor.
    pub async fn start(self, host: McpHostBuilder) -> Result<Gateway, Error> {
        let (identity, host) = Identity::new(&self.app, host)?;
        let (callers, watchers) = (Arc::<Callers>::default(), Arc::<Watchers>::default());
        let relay = Arc::new(Relay { callers: callers.clone(), hint: self.hint });
        let hearing = (callers.clone(), watchers.clone());
        let host = host.approver(relay.clone()).elicitor(relay).on_event(move |event| {
            hearing.0.hear(event);
            hearing.1.hear(event);
        });
        let parts = Parts {
            server_info: json!({ "name": self.app.name(), "title": self.app.title(), "version": self.app.version() }),
            search_only: self.search_only,
            message_bytes: self.message_bytes,
            identity,
            callers,
            watchers,
            subscriptions: Subscriptions::default(),
            parked: Parked::default(),
            requests: Arc::new(Semaphore::new(MOST_REQUESTS)),
            settled: OnceCell::new(),
        };
        Ok(Gateway::new(host.start().await?, Arc::new(parts)))
    }
}

impl fmt::Debug for GatewayBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GatewayBuilder").field("app", &self.app).finish_non_exhaustive()
    }
}
