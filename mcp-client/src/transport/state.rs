use std::sync::{Arc, OnceLock};

use futures_util::{FutureExt, future::BoxFuture};
use mcp_secrets::Masker;
use serde_json::Value;
use tokio::runtime::Handle;
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{ConnectError, ConnectionOptions, RecentOutput, RequestError};
use crate::protocol::{Version, code};

const QUOTE_CHARS: usize = 2_000;

/// What one connection's transport, requests and tasks share.
pub(crate) struct ConnectionState {
    pub options: Arc<ConnectionOptions>,
    pub output: RecentOutput,
    /// Set once the handshake has settled it.
    pub version: OnceLock<Version>,
    /// Cancelled when the connection is over, for whatever reason.
    pub ended: CancellationToken,
    why_ended: OnceLock<String>,
    /// Cancelled when it takes no new calls. Those in flight go on, unless it has ended too.
    retired: CancellationToken,
    why_retired: OnceLock<ConnectError>,
    masker: Masker,
    own_tasks: TaskTracker,
    all_tasks: TaskTracker,
    runtime: Handle,
}

impl ConnectionState {
    /// The connection ends with `owner` at the latest.
    pub fn new(
        options: Arc<ConnectionOptions>,
        output: RecentOutput,
        masker: Masker,
        owner: &CancellationToken,
        all_tasks: TaskTracker,
    ) -> Arc<Self> {
        let ended = owner.child_token();
        Arc::new(Self {
            options,
            output,
            version: OnceLock::new(),
            retired: ended.child_token(),
            ended,
            why_ended: OnceLock::new(),
            why_retired: OnceLock::new(),
            masker,
            own_tasks: TaskTracker::new(),
            all_tasks,
            runtime: Handle::current(),
        })
    }

    /// Whether the version in use is one without `initialize`.
    pub fn is_modern(&self) -> bool {
        self.version.get().is_some_and(|version| !version.has_initialize())
    }

    /// Ends the connection. The first reason stands.
    pub fn end(&self, why: &str) {
        self.why_ended.get_or_init(|| self.mask(why));
        self.ended.cancel();
    }

    pub fn why_ended(&self) -> String {
        self.why_ended.get().map_or("the server was stopped", String::as_str).to_owned()
    }

    /// Asks for a new connection in this one's place. The first reason stands.
    pub fn retire(&self, why: impl Into<ConnectError>) {
        self.why_retired.get_or_init(|| why.into());
        self.retired.cancel();
    }

    /// Whether it has ended, or is to be replaced.
    pub fn is_retired(&self) -> bool {
        self.retired.is_cancelled()
    }

    /// Waits for that, and says why.
    pub async fn until_retired(&self) -> ConnectError {
        self.retired.cancelled().await;
        self.why_retired.get().cloned().unwrap_or_else(|| ConnectError::Transient(self.why_ended()))
    }

    /// Ends the connection, and waits until its process or session is gone.
    pub async fn stop(&self) {
        self.ended.cancel();
        self.own_tasks.close();
        self.own_tasks.wait().await;
    }

    /// Runs a task that [`stop`](Self::stop) and the host's shutdown wait for.
    pub fn spawn(&self, task: impl Future<Output = ()> + Send + 'static) {
        self.spawn_boxed(Box::pin(task));
    }

    /// Not generic, or each kind of task would have its own copy of the runtime's code.
    fn spawn_boxed(&self, task: BoxFuture<'static, ()>) {
        self.all_tasks.spawn_on(self.own_tasks.track_future(task), &self.runtime);
    }

    /// Runs a task for no longer than the connection lasts.
    pub fn spawn_while_open(&self, task: impl Future<Output: Send> + Send + 'static) {
        let task: BoxFuture<'static, ()> = Box::pin(task.map(drop));
        self.spawn(self.ended.clone().run_until_cancelled_owned(task).map(drop));
    }

    pub fn print(&self, text: &str) {
        self.output.push(text, &self.masker);
    }

    pub fn mask(&self, text: &str) -> String {
        self.masker.mask(text).into_owned()
    }

    /// A server's words, masked and then cut to fit a message.
    pub fn quote(&self, text: &str) -> String {
        self.masker.mask(text).chars().take(QUOTE_CHARS).collect()
    }

    pub fn mask_json(&self, json: Value) -> Value {
        self.masker.mask_json(json)
    }

    pub fn masker(&self) -> &Masker {
        &self.masker
    }

    /// The `error` of a JSON-RPC reply, masked.
    pub fn server_error(&self, mut error: Value) -> RequestError {
        let words = error["message"].as_str().or(error.as_str());
        RequestError::Server {
            code: error["code"].as_i64().unwrap_or(code::INTERNAL_ERROR),
            message: words.map_or_else(|| self.quote(&error.to_string()), |words| self.quote(words)),
            data: error.get_mut("data").map(|data| self.mask_json(data.take())),
        }
    }
}
