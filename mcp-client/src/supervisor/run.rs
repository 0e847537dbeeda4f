//! One stretch of a server's life, from a start or restart until the next.

use std::{panic::AssertUnwindSafe, sync::Arc, time::Duration};

use futures_util::FutureExt;
use mcp_config::Transport;
use tokio::time::{Instant, sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::{ManagedServer, RuntimeState, ServerState, Startup, lease::Link, refresh};
use crate::{
    backoff::Backoff,
    session::ProtocolMemo,
    transport::{ConnectError, RequestError},
};

/// Failures in a row after which a process is left alone, and a remote server is reported as down.
const LOCAL_FAILURES: u32 = 5;
const REMOTE_FAILURES: u32 = 7;
/// A connection that lasted this long, or answered a request, was no part of a crash loop.
const STABLE_AFTER: Duration = Duration::from_secs(30);
/// The longest wait between tries while the machine is short of something.
const SHORTAGE_PAUSE: Duration = Duration::from_secs(5);
const PANICKED: &str = "the host program panicked while it started or served this server; restart the server";

pub(super) struct Run {
    pub managed: Arc<ManagedServer>,
    pub transport: Transport,
    pub memo: Option<ProtocolMemo>,
    /// Here, so that it can be stopped in good order wherever the run is interrupted.
    pub link: Option<Arc<Link>>,
    epoch: u64,
    pub stop: CancellationToken,
    has_recalled: bool,
}

/// What is kept of a run while its server is idle, in place of a task.
#[derive(Clone)]
pub(super) struct Parked {
    memo: Option<ProtocolMemo>,
    epoch: u64,
    stop: CancellationToken,
}

/// Why a server is not connected, by what can be done about it.
pub(super) enum Failure {
    /// It stopped for want of use.
    Idle,
    /// The user has logged in anew.
    #[cfg(feature = "oauth")]
    Outdated,
    /// Trying again may help.
    Broken(String),
    /// So will waiting, since the fault is this machine's.
    Shortage(String),
    /// The secret store failed, for a cause that may or may not pass.
    Storage(String),
    /// The administrator's policy forbids it, as its state already says.
    Blocked,
    /// Only a restart will.
    Fatal(String),
    NeedsAuth(String),
    NeedsSecret(mcp_config::VarName, String),
}

impl Run {
    pub fn new(managed: Arc<ManagedServer>, epoch: u64, stop: CancellationToken) -> Self {
        let transport = managed.facts().definition().transport().clone();
        Self { managed, transport, memo: None, link: None, epoch, stop, has_recalled: false }
    }

    pub fn resumed(managed: Arc<ManagedServer>, Parked { memo, epoch, stop }: Parked) -> Self {
        Self { memo, has_recalled: true, ..Self::new(managed, epoch, stop) }
    }

    pub async fn live(mut self) {
        let stop = self.stop.clone();
        // Boxed, so that a dormant or finished run holds little memory.
        match stop.run_until_cancelled(Box::pin(AssertUnwindSafe(self.keep_up()).catch_unwind())).await {
            None => self.publish(|runtime| runtime.enter(ServerState::Stopped, None)),
            Some(Err(_)) => self.publish(|runtime| runtime.enter(ServerState::Failed, Some(PANICKED.into()))),
            Some(Ok(())) => {}
        }
        self.disconnect().await;
    }

    /// Changes the server and tells of it, unless a later run has taken over.
    pub fn publish(&self, change: impl FnOnce(&mut RuntimeState)) {
        let (mut visible, mut tools_changed) = (false, false);
        self.managed.runtime.send_if_modified(|runtime| {
            if runtime.epoch != self.epoch {
                return false;
            }
            let before = runtime.clone();
            change(runtime);
            let same_tools = Arc::ptr_eq(&before.tools, &runtime.tools) || before.tools.is_same(&runtime.tools);
            tools_changed = !same_tools
                || (before.offers_tools() != runtime.offers_tools() && runtime.tools.iter().next().is_some());
            visible = tools_changed
                || (before.state, &before.problem, &before.warnings)
                    != (runtime.state, &runtime.problem, &runtime.warnings);
            // Before anyone who waits on the server can ask for the tools.
            if tools_changed {
                self.managed.services.events.outdate_tools();
            }
            true
        });
        if visible {
            self.managed.announce(tools_changed);
        }
    }

    async fn keep_up(&mut self) {
        if !self.has_recalled && !self.recall().await {
            return;
        }
        let mut backoff = Backoff::default();
        let mut was_ready = false;
        let (mut retry_after, mut shortages) = (None, Backoff::default());
        while !self.park() {
            let _ = timeout(retry_after.take().unwrap_or(Duration::MAX), self.until_demanded()).await;
            let failure = match Box::pin(self.connect()).await {
                Ok((link, resolved)) => {
                    let since = Instant::now();
                    let failure = self.serve(&link, &resolved).await;
                    if link.has_served() || since.elapsed() > STABLE_AFTER {
                        backoff = Backoff::default();
                    }
                    (was_ready, shortages) = (true, Backoff::default());
                    failure
                }
                Err(failure) => failure,
            };
            let remote = matches!(self.transport, Transport::Remote(_));
            let patient = backoff.failures() < if remote { REMOTE_FAILURES } else { LOCAL_FAILURES };
            match failure {
                Failure::Idle => (was_ready, backoff) = (false, Backoff::default()),
                #[cfg(feature = "oauth")]
                Failure::Outdated => {}
                Failure::Blocked => return,
                Failure::NeedsAuth(why) => self.rest(ServerState::NeedsAuth, why),
                Failure::NeedsSecret(variable, why) => self.publish(|runtime| {
                    runtime.enter(ServerState::NeedsSecret, Some(why));
                    (runtime.variable, runtime.dormant) = (Some(variable), true);
                }),
                Failure::Shortage(why) => {
                    self.rest(ServerState::Failed, why);
                    retry_after = Some(shortages.fail().min(SHORTAGE_PAUSE));
                }
                // Each try may have a locked keyring ask the user, so they end.
                Failure::Storage(why) => {
                    self.rest(ServerState::Failed, why);
                    retry_after = (shortages.failures() < REMOTE_FAILURES).then(|| shortages.fail());
                }
                Failure::Broken(why) if was_ready && patient => {
                    self.publish(|runtime| runtime.enter(ServerState::Connecting, Some(why)));
                    tokio::join!(self.disconnect(), sleep(backoff.fail()));
                }
                // An outage can outlast any count, and asking a remote server again costs little.
                Failure::Broken(why) if remote => {
                    self.rest(ServerState::Failed, why);
                    retry_after = Some(backoff.fail());
                }
                Failure::Broken(why) if was_ready => {
                    let why = format!("it keeps stopping, so it is left alone until a restart: {why}");
                    return self.publish(|runtime| runtime.enter(ServerState::Failed, Some(why)));
                }
                Failure::Broken(why) | Failure::Fatal(why) => {
                    return self.publish(|runtime| runtime.enter(ServerState::Failed, Some(why)));
                }
            }
            self.disconnect().await;
        }
    }

    /// Returns whether the server is idle, and now left for the next use to wake.
    fn park(&self) -> bool {
        let mut is_parked = false;
        self.publish(|runtime| {
            // A shutdown wakes the runs that it finds parked, under this lock.
            is_parked = runtime.dormant && runtime.state == ServerState::Idle && !self.stop.is_cancelled();
            runtime.parked = is_parked.then(|| Parked { memo: self.memo, epoch: self.epoch, stop: self.stop.clone() });
        });
        is_parked
    }

    /// Waits in `state`. The next use tries again, since another process may have mended things.
    fn rest(&self, state: ServerState, why: String) {
        self.publish(|runtime| {
            runtime.enter(state, Some(why));
            (runtime.dormant, runtime.recovering) = (true, true);
        });
    }

    async fn until_demanded(&self) {
        // A restart wakes the server just before it stops this run, which must not start a process then.
        let _ =
            self.managed.runtime.subscribe().wait_for(|runtime| !runtime.dormant && runtime.epoch == self.epoch).await;
    }

    /// A remote connection that is only being replaced is left to the calls that still use it. The
    /// last of them, or the end of this run, ends it.
    async fn disconnect(&mut self) {
        if let Some(state) = self.link.as_ref().map(|link| link.connection.state())
            && (state.ended.is_cancelled() || !state.is_retired() || !matches!(self.transport, Transport::Remote(_)))
        {
            state.stop().await;
        }
        self.link = None;
    }

    /// Offers the remembered tools, and settles an idle server. Returns false if it is blocked.
    async fn recall(&mut self) -> bool {
        let (id, services) = (&self.managed.id, &self.managed.services);
        let remembered = match services.resolve_silently(id, &self.transport).await.map(Arc::new) {
            Ok(resolved) if !self.is_permitted(&resolved) => return false,
            Ok(resolved) => services.memory(id).recall(&self.transport, &resolved).await,
            Err(_) => None,
        };
        let must_learn = remembered.is_none() && self.managed.startup() == Startup::OnDemand;
        self.memo = remembered.as_ref().map(|remembered| remembered.memo);
        let tools =
            services.shared.known_tools(remembered.map(|remembered| remembered.tools).unwrap_or_default(), false);
        self.publish(|runtime| {
            runtime.tools = tools;
            if must_learn {
                runtime.enter(ServerState::Connecting, None);
            } else if runtime.dormant {
                runtime.busy = false;
            }
        });
        true
    }

    /// Keeps the tool list fresh until the connection ends.
    async fn serve(&self, link: &Link, resolved: &mcp_secrets::Resolved) -> Failure {
        tokio::select! {
            biased;
            why = link.connection.state().until_retired() => Failure::from(why),
            () = self.until_idle(link) => Failure::Idle,
            never = link.connection.tell_of_roots() => never,
            never = refresh::keep_fresh(self, link, resolved) => never,
        }
    }

    async fn until_idle(&self, link: &Link) {
        const LOOKS: u32 = 4;
        let services = &self.managed.services;
        if services.startup != Startup::OnDemand && !self.managed.is_twin {
            return std::future::pending().await;
        }
        let mut quiet = 0;
        while quiet < LOOKS {
            sleep(services.idle_timeout / LOOKS).await;
            let subscribed = !self.managed.subscriptions().is_empty();
            self.publish(|runtime| {
                quiet = if link.stayed_idle() && !subscribed { quiet + 1 } else { 0 };
                if quiet == LOOKS {
                    runtime.enter(ServerState::Idle, None);
                    (runtime.dormant, runtime.recovering) = (true, false);
                }
            });
        }
    }
}

impl From<ConnectError> for Failure {
    fn from(error: ConnectError) -> Self {
        match error {
            #[cfg(feature = "oauth")]
            ConnectError::Outdated => Self::Outdated,
            ConnectError::NeedsAuth(why) => Self::NeedsAuth(why),
            ConnectError::Shortage(why) => Self::Shortage(why),
            ConnectError::Permanent(why) => Self::Fatal(why),
            ConnectError::Transient(why) => Self::Broken(why),
        }
    }
}

impl From<RequestError> for Failure {
    fn from(error: RequestError) -> Self {
        ConnectError::from(error).into()
    }
}
