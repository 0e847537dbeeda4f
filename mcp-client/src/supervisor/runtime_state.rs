use std::sync::Arc;

use mcp_config::{SandboxSettings, VarName};
use mcp_policy::ServerFacts;
use mcp_secrets::{Masker, Resolved};

use super::{
    ServerState,
    freshness::Freshness,
    known_tools::KnownTools,
    lease::{Lease, Link},
};

const MOST_WARNINGS: usize = 50;

/// Whether the user's choices let a server run.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Admission {
    Off,
    /// They cannot be read.
    Unknown,
    /// By the administrator, whatever its variables are.
    Blocked,
    Untrusted,
    /// Its saved values would go somewhere new.
    Redirected,
    Run,
}

/// One server at one moment.
#[derive(Clone)]
pub(crate) struct RuntimeState {
    pub facts: Arc<ServerFacts>,
    pub admission: Admission,
    pub state: ServerState,
    pub problem: Option<String>,
    /// Why it is `Blocked`.
    pub blocked_for: Option<String>,
    /// What `NeedsSecret` lacks.
    pub variable: Option<VarName>,
    /// What was odd about the connection or the tool list, but cost little.
    pub warnings: Vec<String>,
    /// Kept while the server is down, so that a call gets its state and not "unknown tool".
    pub tools: Arc<KnownTools>,
    pub masker: Masker,
    /// What this run last found that the server would run or contact.
    pub(super) resolved: Option<Arc<Resolved>>,
    /// The sandboxes that it would run in.
    pub(super) sandboxes: Arc<[SandboxSettings]>,
    pub link: Option<Arc<Link>>,
    #[cfg(feature = "oauth")]
    pub account: Option<(mcp_config::Fingerprint, Arc<crate::oauth::Account>)>,
    /// The state is on its way to another.
    pub(super) busy: bool,
    /// Nothing happens until someone uses the server.
    pub(super) dormant: bool,
    pub(super) parked: Option<super::run::Parked>,
    /// This run has been connected or has failed to connect, since the server was last idle.
    pub(super) recovering: bool,
    pub(super) freshness: Freshness,
    /// The run that may write here.
    pub(super) epoch: u64,
}

impl RuntimeState {
    pub(super) fn new(facts: Arc<ServerFacts>) -> Self {
        Self {
            facts,
            admission: Admission::Off,
            state: ServerState::Stopped,
            problem: None,
            blocked_for: None,
            variable: None,
            warnings: Vec::new(),
            tools: Arc::default(),
            masker: Masker::default(),
            resolved: None,
            sandboxes: Arc::default(),
            link: None,
            #[cfg(feature = "oauth")]
            account: None,
            busy: false,
            dormant: false,
            parked: None,
            recovering: false,
            freshness: Freshness::default(),
            epoch: 0,
        }
    }

    /// Runs under the server's lock, as the idle check does, so the two cannot cross.
    pub(super) fn lease(&self) -> Option<Lease> {
        let link = self.link.as_ref().filter(|link| !link.connection.state().is_retired())?;
        Some(Lease::new(link, self.facts.clone(), self.tools.clone(), self.freshness))
    }

    /// Whether a wait for it is neither for a first start, nor for a person.
    pub(super) fn is_coming_back(&self) -> bool {
        self.state == ServerState::Ready || (self.recovering && self.state != ServerState::NeedsSecret)
    }

    /// Whether its tools belong in a model's request.
    pub fn offers_tools(&self) -> bool {
        matches!(self.state, ServerState::Ready | ServerState::Connecting | ServerState::Idle)
    }

    pub(super) fn warn(&mut self, warnings: impl IntoIterator<Item = String>) {
        for warning in warnings {
            if self.warnings.len() < MOST_WARNINGS && !self.warnings.contains(&warning) {
                self.warnings.push(warning);
            }
        }
    }

    pub(super) fn enter(&mut self, state: ServerState, problem: Option<String>) {
        (self.state, self.problem, self.variable, self.blocked_for) = (state, problem, None, None);
        (self.busy, self.dormant, self.link) = (state == ServerState::Connecting, false, None);
    }
}
