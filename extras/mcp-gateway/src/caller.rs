//! The way back to the client whose request is being worked on.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
};

use mcp_client::{CallId, Event, config::ServerId, protocol::Progress};
use serde_json::{Value, json};

use crate::{
    questions::OpenQuestions,
    rpc::{Outgoing, RpcError, Sink},
    sync::lock,
};

const LOG_LEVELS: [&str; 8] = ["debug", "info", "notice", "warning", "error", "critical", "alert", "emergency"];

tokio::task_local! {
    static CURRENT: Arc<Caller>;
}

/// Whose requests, sessions and questions they are. Over stdio there is only one.
#[derive(Debug, Clone, Default, PartialEq, Eq, Hash)]
pub(crate) struct Owner(pub Arc<str>);

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct LogLevel(usize);

impl LogLevel {
    pub const INFO: Self = Self(1);

    pub fn parse(name: &Value) -> Result<Self, RpcError> {
        let unknown = || RpcError::invalid_params(format!("the log level must be one of {}", LOG_LEVELS.join(", ")));
        LOG_LEVELS.iter().position(|level| name == level).map(Self).ok_or_else(unknown)
    }
}

/// What a client has said that it takes.
#[derive(Clone, Copy, Default)]
pub(crate) struct Abilities {
    pub fills_forms: bool,
    pub opens_urls: bool,
    pub log_level: Option<LogLevel>,
}

impl Abilities {
    pub fn new(capabilities: &Value, log_level: Option<LogLevel>) -> Self {
        let modes = &capabilities["elicitation"];
        let opens_urls = modes["url"].is_object();
        Self { fills_forms: modes.is_object() && (modes["form"].is_object() || !opens_urls), opens_urls, log_level }
    }
}

/// One request's channel. A stateless call that is continued gets a new one.
#[derive(Clone)]
pub(crate) struct Channel {
    pub sink: Sink,
    pub progress_token: Value,
    pub abilities: Abilities,
}

pub(crate) struct Caller {
    pub call: CallId,
    pub owner: Owner,
    pub is_stateless: bool,
    pub questions: Arc<OpenQuestions>,
    /// The server that the request goes to, if it is just one.
    pub server: OnceLock<ServerId>,
    /// There is no channel between the rounds of a stateless call. The last one's abilities hold meanwhile.
    channel: Mutex<(Option<Channel>, Abilities)>,
}

impl Caller {
    pub fn new(owner: Owner, is_stateless: bool, questions: Arc<OpenQuestions>, channel: Channel) -> Arc<Self> {
        let (call, abilities) = (format!("{:016x}", fastrand::u64(..)).into(), channel.abilities);
        let channel = Mutex::new((Some(channel), abilities));
        Arc::new(Self { call, owner, is_stateless, questions, server: OnceLock::new(), channel })
    }

    /// One user's stateless clients cannot be told apart.
    fn is_same_client(&self, other: &Self) -> bool {
        let is_same_session = Arc::ptr_eq(&self.questions, &other.questions);
        self.owner == other.owner && (is_same_session || (self.is_stateless && other.is_stateless))
    }

    pub fn channel(&self) -> Option<Channel> {
        lock(&self.channel).0.clone()
    }

    pub fn abilities(&self) -> Abilities {
        lock(&self.channel).1
    }

    pub fn set_channel(&self, channel: Option<Channel>) {
        let abilities = channel.as_ref().map_or_else(|| self.abilities(), |channel| channel.abilities);
        *lock(&self.channel) = (channel, abilities);
    }

    /// A client that has fallen behind misses some.
    pub fn report(&self, progress: &Progress) {
        if let Some(channel) = self.channel().filter(|channel| !channel.progress_token.is_null()) {
            let mut params = progress.as_json().clone();
            params["progressToken"] = channel.progress_token;
            let _ = channel.sink.try_send(Outgoing::notification("notifications/progress", &params));
        }
    }
}

/// The requests that the host is working on.
#[derive(Default)]
pub(crate) struct Callers(Mutex<HashMap<CallId, Arc<Caller>>>);

struct Listed<'a>(&'a Callers, &'a CallId);

impl Callers {
    pub async fn working<T>(&self, caller: &Arc<Caller>, work: impl Future<Output = T>) -> T {
        lock(&self.0).insert(caller.call.clone(), caller.clone());
        let _listed = Listed(self, &caller.call);
        CURRENT.scope(caller.clone(), work).await
    }

    /// Whose request has led to this question or message.
    ///
    /// Some servers do not say. It is then one of those that wait for `server`, unless they are several clients'.
    pub fn find(&self, call: Option<&CallId>, server: Option<&ServerId>) -> Option<Arc<Caller>> {
        let all = lock(&self.0);
        let known = call.and_then(|call| all.get(call).cloned()).or_else(|| CURRENT.try_with(Arc::clone).ok());
        known.or_else(|| {
            let server = server?;
            let likely: Vec<_> = all.values().filter(|it| it.server.get().is_none_or(|it| it == server)).collect();
            let best = likely.iter().max_by_key(|it| (it.channel().is_some(), it.server.get().is_some()))?;
            likely.iter().all(|other| other.is_same_client(best)).then(|| Arc::clone(best))
        })
    }

    /// Passes on what a server logs during a request.
    pub fn hear(&self, event: &Event) {
        let Event::Log { server, message, call, .. } = event else { return };
        let Some(channel) = self.find(call.as_ref(), Some(server)).and_then(|caller| caller.channel()) else { return };
        let level = LogLevel::parse(&message.level().into()).unwrap_or(LogLevel::INFO);
        if channel.abilities.log_level.is_some_and(|least| level >= least) {
            let logger =
                message.logger().map_or_else(|| server.name().to_string(), |it| format!("{}/{it}", server.name()));
            let params = json!({ "level": LOG_LEVELS[level.0], "logger": logger, "data": message.data() });
            let _ = channel.sink.try_send(Outgoing::notification("notifications/message", &params));
        }
    }
}

impl Drop for Listed<'_> {
    fn drop(&mut self) {
        lock(&self.0.0).remove(self.1);
    }
}
