//! The one step that every change goes through: read what is wanted, then bring servers in line.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock},
    time::Duration,
};

use futures_util::future::{BoxFuture, join_all};
use mcp_config::{ChangeSignal, Diagnostic, HostError, ServerId, Severity, SourceId, Subscription};
use mcp_policy::{Change, Gate, Reading, Rules, ServerFacts, Trust};

use super::{
    errand::on_signal,
    managed::ManagedSources,
    registry::Registry,
    sources::{Defined, Found, Scope, Source, Sources},
};
use crate::{
    Error, Event,
    backoff::Backoff,
    supervisor::{ManagedServer, Services},
    sync::lock,
};

/// The longest wait before what could not be read is tried again.
const RETRY_PAUSE: Duration = Duration::from_secs(5);
/// How often the choices and the sources are read in a row, while another host keeps changing both.
const READINGS: usize = 3;

pub(super) struct Reconciler {
    services: Arc<Services>,
    gate: Arc<Gate>,
    registry: Arc<Registry>,
    sources: Arc<Sources>,
    pub managed: ManagedSources,
    /// Held for the whole of a reconcile step, so that an older reading never follows a newer one.
    loaded: tokio::sync::Mutex<LastStep>,
    diagnostics: Mutex<Vec<Diagnostic>>,
    /// The entries that are there and do not load.
    broken: Mutex<Vec<ServerId>>,
    watches: Mutex<Vec<Subscription>>,
    /// Set if the host watches at all.
    signal: OnceLock<ChangeSignal>,
}

/// What the last reconcile step read.
#[derive(Default)]
struct LastStep {
    defined: HashMap<(SourceId, Scope), Defined>,
    rules: Option<Arc<Rules>>,
    watch_failures: Vec<Diagnostic>,
    failures: Backoff,
    retry_is_due: bool,
}

impl Reconciler {
    pub fn new(
        services: Arc<Services>,
        gate: Arc<Gate>,
        registry: Arc<Registry>,
        sources: Arc<Sources>,
        managed: ManagedSources,
    ) -> Self {
        let (loaded, diagnostics, broken, watches, signal) = Default::default();
        Self { services, gate, registry, sources, managed, loaded, diagnostics, broken, watches, signal }
    }

    /// Reconciles whenever a source or the choice store says that it has changed.
    pub async fn watch(self: &Arc<Self>) {
        self.signal.get_or_init(|| on_signal(&self.services, self, Self::reconcile));
        self.renew_watches().await;
    }

    fn follow_secrets(self: &Arc<Self>) -> BoxFuture<'_, ()> {
        Box::pin(async { drop(join_all(self.registry.servers().values().map(ManagedServer::follow_secrets)).await) })
    }

    /// For the workspaces that are open now. Reconcile afterwards, since nothing is watched meanwhile.
    pub async fn renew_watches(self: &Arc<Self>) {
        let Some(signal) = self.signal.get() else { return };
        self.stop_watching();
        let (open, mut failures) = (self.sources.open(), Vec::new());
        let sources = open.iter().map(|source| source.reader().watch(signal.clone()));
        let (sources, choices, managed) =
            tokio::join!(join_all(sources), self.gate.watch(signal.clone()), self.managed.watch(signal.clone()));
        let secrets = self.services.secrets.watch(on_signal(&self.services, self, Self::follow_secrets)).await;
        for watch in sources.into_iter().chain([choices, managed, secrets]) {
            match watch {
                Ok(subscription) => lock(&self.watches).push(subscription),
                Err(error) => failures.push(Diagnostic::warning(format!("some changes will not be noticed: {error}"))),
            }
        }
        self.loaded.lock().await.watch_failures = failures;
        if self.services.shutdown.is_cancelled() {
            self.stop_watching();
        }
    }

    pub fn reconcile(self: &Arc<Self>) -> BoxFuture<'_, ()> {
        Box::pin(self.step(true))
    }

    /// A server that this host has just taken out is not waited for.
    pub fn reconcile_own_edit(self: &Arc<Self>) -> BoxFuture<'_, ()> {
        Box::pin(self.step(false))
    }

    async fn step(self: &Arc<Self>, patient: bool) {
        let mut loaded = self.loaded.lock().await;
        let of_managed = self.follow_managed().await;
        let sources = self.sources.open();
        let before: Vec<_> =
            sources.iter().map(|it| loaded.defined.get(&it.key()).cloned().unwrap_or_default()).collect();
        let (reading, found) = self.read(&sources, &before, patient).await;
        let mut failed = found.iter().any(|found| found.failed) || of_managed.iter().any(Diagnostic::may_pass);
        *lock(&self.broken) = sources.iter().zip(&found).flat_map(broken_entries).collect();
        let (defined, diagnostics): (Vec<_>, Vec<_>) = found.into_iter().map(|it| (it.defined, it.diagnostics)).unzip();
        let mut diagnostics = [of_managed, diagnostics.concat()].concat();
        let servers: Vec<_> = defined.iter().flat_map(Defined::values).cloned().collect();
        // A server that is gone stops before the choices that no longer hold it back are in force.
        if before.iter().zip(&defined).any(|(before, now)| has_more(before, now)) {
            let ids: std::collections::HashSet<_> = servers.iter().map(|server| server.id()).collect();
            self.registry.converge(|wanted| wanted.servers.retain(|server| ids.contains(server.id())));
        }
        loaded.defined = sources.iter().map(Source::key).zip(defined).collect();

        let read = reading.rules.clone();
        let mut choices = self.gate.adopt(reading);
        if choices.is_ok() {
            choices = self.record_consequences(&read, &servers).await;
        }
        failed |= choices.is_err();
        self.retry_if(failed, &mut loaded);
        diagnostics.extend(
            choices
                .err()
                .map(|error| Diagnostic::error(format!("switches, approvals and trust are out of reach: {error}"))),
        );
        diagnostics.extend(loaded.watch_failures.iter().cloned());

        let rules = Some(self.gate.rules());
        let choices_changed = std::mem::replace(&mut loaded.rules, rules.clone()) != rules;
        let diagnostics_changed = {
            let mut shown = lock(&self.diagnostics);
            std::mem::replace(&mut *shown, diagnostics) != *shown
        };
        self.registry.converge(|wanted| wanted.servers = servers);
        drop(loaded);

        let events = &self.services.events;
        if choices_changed {
            events.tools_changed();
            events.emit(|| Event::ChoicesChanged);
        }
        if diagnostics_changed {
            events.emit(|| Event::DiagnosticsChanged);
        }
    }

    /// Puts the administrator's policy in force, and gives what is wrong with it.
    async fn follow_managed(&self) -> Vec<Diagnostic> {
        let (policy, diagnostics) = self.managed.read().await;
        if policy != **self.services.managed.borrow() {
            let policy = Arc::new(policy);
            self.services.managed.send_replace(policy.clone());
            self.gate.set_managed(policy);
            self.registry.converge(|_| {});
            for server in self.registry.servers().values() {
                server.follow_policy();
            }
        }
        diagnostics
    }

    /// Choices first: then no trust that was read is for a definition newer than the one read. But a
    /// server that has appeared may have been renamed since, and must not run without its switches.
    async fn read(&self, sources: &[Source], before: &[Defined], patient: bool) -> (Reading, Vec<Found>) {
        let (mut reading, mut readings) = (self.gate.read().await, 1);
        loop {
            let sources = || sources.iter().zip(before);
            let found = join_all(sources().map(|(source, before)| source.load(before, patient))).await;
            let mut all = sources().zip(&found);
            if !all.any(|((source, before), now)| source.store().is_some() && has_more(&now.defined, before)) {
                return (reading, found);
            }
            let again = self.gate.read().await;
            if again.rules == reading.rules || readings == READINGS {
                return (again, found);
            }
            (reading, readings) = (again, readings + 1);
        }
    }

    /// No change to a file tells of the end of a shortage.
    fn retry_if(self: &Arc<Self>, failed: bool, loaded: &mut LastStep) {
        if !failed {
            loaded.failures = Backoff::default();
        } else if !std::mem::replace(&mut loaded.retry_is_due, true) {
            let (this, pause) = (self.clone(), loaded.failures.fail().min(RETRY_PAUSE));
            self.services.spawn_until_shutdown(async move {
                tokio::time::sleep(pause).await;
                this.loaded.lock().await.retry_is_due = false;
                this.reconcile().await;
            });
        }
    }

    /// Erases what was granted to definitions that have changed, and lets a server with nothing
    /// saved follow a trusted workspace's edits.
    async fn record_consequences(&self, rules: &Rules, servers: &[Arc<ServerFacts>]) -> Result<(), HostError> {
        let (mut changes, mut outcome) = (Vec::new(), Ok(()));
        for server in servers {
            changes.extend(rules.expiries(server));
            match self.may_follow(rules, server).await {
                Ok(follows) => changes.extend(follows.then(|| Change::AcceptDestination(server.clone()))),
                Err(error) => outcome = Err(error),
            }
        }
        if changes.is_empty() { outcome } else { self.gate.apply(changes).await.and(outcome) }
    }

    async fn may_follow(&self, rules: &Rules, server: &ServerFacts) -> Result<bool, HostError> {
        let is_known_in_part = rules.knows_destination_in_part(server);
        Ok(match rules.trust(server) {
            Trust::Trusted => is_known_in_part,
            Trust::NewDestination => {
                let has_saved = match self.services.variables.has_saved(server.id()).await {
                    Err(error) if crate::store_failure::is_damage(&error) => true,
                    has_saved => has_saved?,
                };
                !has_saved || (is_known_in_part && !self.services.has_run_otherwise(server).await)
            }
            _ => false,
        })
    }

    /// Saves choices, and returns once they are in force.
    pub async fn choose(self: &Arc<Self>, changes: impl IntoIterator<Item = Change>) -> Result<(), Error> {
        let (this, changes) = (self.clone(), Vec::from_iter(changes));
        let choosing = async move {
            let saved = this.gate.apply(changes).await;
            this.reconcile().await;
            Ok(saved?)
        };
        self.services.whole(choosing).await
    }

    pub fn broken_entries(&self) -> Vec<ServerId> {
        lock(&self.broken).clone()
    }

    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        lock(&self.diagnostics).clone()
    }

    pub fn stop_watching(&self) {
        lock(&self.watches).clear();
    }
}

fn has_more(one: &Defined, other: &Defined) -> bool {
    one.keys().any(|name| !other.contains_key(name))
}

fn broken_entries((source, found): (&Source, &Found)) -> impl Iterator<Item = ServerId> {
    let errors = found.diagnostics.iter().filter(|it| it.severity() == Severity::Error);
    errors.filter_map(|it| it.server()?.parse().ok()).map(|name| source.server_id(&name))
}
