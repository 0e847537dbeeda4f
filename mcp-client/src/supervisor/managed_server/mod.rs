mod access;
mod twin;

use std::{
    collections::BTreeSet,
    sync::{Arc, Mutex, MutexGuard},
};

use mcp_config::ServerId;
use mcp_policy::{CallId, ServerFacts};
use tokio::{sync::watch, task::JoinHandle};
use tokio_util::sync::CancellationToken;

use super::{Admission, RuntimeState, ServerState, Services, run::Run};
use crate::{Event, sync::lock, transport::RecentOutput};

/// A defined server: its published [`RuntimeState`], and the task that keeps it up.
pub(crate) struct ManagedServer {
    pub id: ServerId,
    pub output: RecentOutput,
    pub(super) runtime: watch::Sender<RuntimeState>,
    pub(super) services: Arc<Services>,
    subscriptions: Mutex<BTreeSet<String>>,
    run: Mutex<Option<(CancellationToken, JoinHandle<()>)>>,
    twin: Mutex<Option<Arc<Self>>>,
    pub(super) is_twin: bool,
}

impl ManagedServer {
    /// A server that is off until it is [admitted](Self::admit).
    pub fn new(facts: Arc<ServerFacts>, services: Arc<Services>) -> Arc<Self> {
        Arc::new(Self::off(facts, services.connector.recent_output(), services))
    }

    fn off(facts: Arc<ServerFacts>, output: RecentOutput, services: Arc<Services>) -> Self {
        Self {
            id: facts.id().clone(),
            output,
            runtime: watch::Sender::new(RuntimeState::new(facts)),
            services,
            subscriptions: Mutex::default(),
            run: Mutex::default(),
            twin: Mutex::default(),
            is_twin: false,
        }
    }

    pub(super) fn startup(&self) -> super::Startup {
        if self.is_twin { super::Startup::Manual } else { self.services.startup }
    }

    /// Do not hold the result across a wait, or a change to this server.
    pub fn runtime(&self) -> watch::Ref<'_, RuntimeState> {
        self.runtime.borrow()
    }

    pub fn facts(&self) -> Arc<ServerFacts> {
        self.runtime().facts.clone()
    }

    /// The resources to subscribe to on every new connection.
    pub fn subscriptions(&self) -> MutexGuard<'_, BTreeSet<String>> {
        lock(&self.subscriptions)
    }

    /// Brings the server in line with its definition and the user's choices. Only a change to its
    /// admission, or to how it is launched or reached, interrupts it. Returns whether anything
    /// changed; the caller tells of it.
    pub fn admit(self: &Arc<Self>, facts: &Arc<ServerFacts>, admission: Admission) -> bool {
        let (before, admitted) = {
            let runtime = self.runtime();
            (runtime.facts.clone(), runtime.admission)
        };
        if admitted == admission && (Arc::ptr_eq(&before, facts) || before == *facts) {
            return false;
        }
        let moved = before.definition().transport() != facts.definition().transport();
        let update = |runtime: &mut RuntimeState| {
            (runtime.facts, runtime.admission) = (facts.clone(), admission);
            if moved {
                runtime.tools = Arc::default();
                #[cfg(feature = "oauth")]
                runtime.account.take();
            }
        };
        if moved || admitted != admission || before.definition().offers_roots() != facts.definition().offers_roots() {
            self.begin_run(false, update);
        } else {
            self.runtime.send_modify(update);
        }
        self.twin().inspect(|twin| _ = twin.admit(facts, admission));
        true
    }

    /// Ends the current connection, prompt or wait, and starts afresh. With `now` the server starts
    /// whatever the host's [`Startup`](super::Startup).
    pub fn restart(self: &Arc<Self>, now: bool) {
        self.begin_run(now, |_| {});
        self.twin().inspect(|twin| twin.restart(false));
        self.announce(true);
    }

    /// Connects anew, with the new login, while the calls in flight run to their end.
    #[cfg(feature = "oauth")]
    pub fn reconnect(self: &Arc<Self>) {
        let is_running = self.runtime.send_if_modified(|runtime| {
            runtime
                .link
                .as_ref()
                .inspect(|link| link.connection.state().retire(crate::transport::ConnectError::Outdated));
            let is_running = runtime.link.is_some() || runtime.dormant;
            if is_running {
                runtime.enter(ServerState::Connecting, None);
            }
            is_running
        });
        self.resume();
        if is_running { self.announce(true) } else { self.restart(true) }
    }

    /// Stops a server that is no longer defined.
    pub fn retire(self: &Arc<Self>) {
        self.begin_run(false, |runtime| runtime.admission = Admission::Off);
        self.twin().iter().for_each(Self::retire);
    }

    fn begin_run(self: &Arc<Self>, now: bool, update: impl FnOnce(&mut RuntimeState)) {
        let mut current = lock(&self.run);
        let services = &self.services;
        let mut epoch = None;
        self.runtime.send_modify(|runtime| {
            update(runtime);
            (runtime.epoch, runtime.recovering) = (runtime.epoch + 1, false);
            runtime.warnings.clear();
            (runtime.resolved, runtime.parked) = (None, None);
            match runtime.admission {
                _ if services.shutdown.is_cancelled() => runtime.enter(ServerState::Stopped, None),
                Admission::Off => runtime.enter(ServerState::Stopped, None),
                Admission::Blocked => {
                    // The policy may have changed again, and a new admission is then on its way.
                    runtime.enter(ServerState::Stopped, None);
                    runtime.block_if_forbidden(&services.managed.borrow());
                }
                Admission::Unknown => runtime.enter(ServerState::Failed, Some(UNKNOWN.into())),
                Admission::Untrusted => runtime.enter(ServerState::NeedsTrust, Some(UNTRUSTED.into())),
                Admission::Redirected => runtime.enter(ServerState::NeedsTrust, Some(REDIRECTED.into())),
                Admission::Run => {
                    let eager = now || self.startup() == super::Startup::Eager;
                    runtime.enter(if eager { ServerState::Connecting } else { ServerState::Idle }, None);
                    (runtime.busy, runtime.dormant) = (true, !eager);
                    epoch = Some(runtime.epoch);
                }
            }
        });
        if let Some((stop, _)) = &*current {
            stop.cancel();
        }
        let Some(epoch) = epoch else { return };
        self.spawn(Run::new(self.clone(), epoch, services.shutdown.child_token()), &mut current);
    }

    /// Gives a parked run a task again.
    pub fn resume(self: &Arc<Self>) {
        let (mut current, mut parked) = (lock(&self.run), None);
        self.runtime.send_if_modified(|runtime| {
            parked = runtime.parked.take();
            false
        });
        if let Some(parked) = parked {
            self.spawn(Run::resumed(self.clone(), parked), &mut current);
        }
    }

    fn spawn(&self, run: Run, current: &mut Option<(CancellationToken, JoinHandle<()>)>) {
        let (previous, stop, services) = (current.take().map(|(_, task)| task), run.stop.clone(), &self.services);
        let task = async move {
            // The old process may hold a port or a lock that the new one needs.
            if let Some(previous) = previous {
                let _ = previous.await;
            }
            run.live().await;
        };
        *current = Some((stop, services.tasks.spawn_on(task, &services.runtime.handle)));
    }

    /// Wakes a dormant server.
    pub(super) fn demand(self: &Arc<Self>) {
        let woke = self.runtime.send_if_modified(|runtime| {
            let dormant = runtime.dormant;
            if dormant {
                runtime.enter(ServerState::Connecting, None);
            }
            dormant
        });
        if woke {
            self.resume();
            self.announce(false);
        }
    }

    /// Records and tells of something that the server did wrong at little cost.
    pub fn warn(&self, message: &str) {
        self.warn_of_call(message, None);
    }

    pub fn warn_of_call(&self, message: &str, call: Option<&CallId>) {
        let message = self.runtime().masker.mask(message).into_owned();
        self.runtime.send_modify(|runtime| runtime.warn([message.clone()]));
        self.services.events.emit(|| Event::Warning { server: self.id.clone(), message, call: call.cloned() });
    }

    pub fn is_settled(&self) -> bool {
        !self.runtime().busy
    }

    /// Waits until the server may no longer run, or has another address than this account's.
    #[cfg(feature = "oauth")]
    pub async fn until_done_with(&self, account: &Arc<crate::oauth::Account>) {
        let in_use =
            |runtime: &RuntimeState| runtime.account.as_ref().is_some_and(|(_, current)| Arc::ptr_eq(current, account));
        let _ =
            self.runtime.subscribe().wait_for(|runtime| runtime.admission != Admission::Run || !in_use(runtime)).await;
    }

    pub async fn settled(&self) {
        let _ = self.runtime.subscribe().wait_for(|runtime| !runtime.busy).await;
    }

    /// Tells the host's listeners of the current state.
    pub fn announce(&self, tools_changed: bool) {
        if self.is_twin {
            return;
        }
        let state = self.runtime().state;
        tracing::debug!(server = %self.id, %state, "a server has changed");
        self.services.events.emit(|| Event::ServerChanged { server: self.id.clone(), state });
        if tools_changed {
            self.services.events.tools_changed();
        }
    }
}

const UNKNOWN: &str = "it is not started, since the saved switches cannot be read; the diagnostics name the file";
const UNTRUSTED: &str = "this server comes from the repository; review what it runs or contacts, then trust it";
const REDIRECTED: &str = "the repository has changed how this server is launched or reached \
    since values were saved for it; review it, then trust it again or clear its saved variables";
