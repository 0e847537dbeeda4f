//! The administrator's policy, applied to what a server will really run or contact.

use std::sync::Arc;

use mcp_policy::{Destination, ManagedPolicy, Reason};
use mcp_secrets::{Resolved, ResolvedTransport};
use secrecy::ExposeSecret;

use super::{Admission, ManagedServer, RuntimeState, ServerState, confinement::layers, run::Run};
use crate::transport::stdio::steers;

/// They look like variables that load code, and only set how Python reads and writes.
const HARMLESS: [&str; 4] = ["PYTHONUNBUFFERED", "PYTHONIOENCODING", "PYTHONUTF8", "PYTHONDONTWRITEBYTECODE"];

impl RuntimeState {
    fn verdict(&self, policy: &ManagedPolicy) -> Option<String> {
        let destination = match self.resolved.as_deref().map(Resolved::transport) {
            None => None,
            Some(ResolvedTransport::Remote(remote)) => Some(Destination::Address(remote.url())),
            Some(ResolvedTransport::Stdio(launch)) => Some(Destination::Command {
                words: [launch.command()].into_iter().chain(launch.args()).map(ExposeSecret::expose_secret).collect(),
                folder: launch.cwd(),
                steered_by: launch
                    .env()
                    .keys()
                    .map(String::as_str)
                    .find(|it| steers(it.as_ref()) && !HARMLESS.contains(it)),
            }),
            Some(_) => return Some("it cannot judge this kind of server".into()),
        };
        policy.forbids(&self.facts, destination.as_ref())
    }

    /// Returns whether the policy forbids the server.
    pub(super) fn block_if_forbidden(&mut self, policy: &ManagedPolicy) -> bool {
        let Some(cause) = self.verdict(policy) else { return false };
        self.enter(ServerState::Blocked, Some(Reason::Blocked(cause.clone()).to_string()));
        (self.blocked_for, self.tools) = (Some(cause), Arc::default());
        true
    }
}

impl Run {
    /// Whether it may go on. The policy is read under the server's lock, so a new one either is read here, or
    /// finds these values in [`ManagedServer::follow_policy`].
    pub(super) fn is_permitted(&self, resolved: &Arc<Resolved>) -> bool {
        let mut is_permitted = false;
        self.publish(|runtime| {
            runtime.resolved = Some(resolved.clone());
            let policy = self.managed.services.managed.borrow();
            runtime.sandboxes = layers(&runtime.facts, &policy).cloned().collect();
            is_permitted = !runtime.block_if_forbidden(&policy);
        });
        is_permitted
    }
}

impl ManagedServer {
    /// Stops, confines or releases the server, if the policy now says otherwise of it.
    pub fn follow_policy(self: &Arc<Self>) {
        let is_outdated = {
            let (runtime, policy) = (self.runtime(), self.services.managed.borrow());
            let is_confined_otherwise =
                runtime.resolved.is_some() && layers(&runtime.facts, &policy).ne(&*runtime.sandboxes);
            matches!(runtime.admission, Admission::Run | Admission::Blocked)
                && (is_confined_otherwise || runtime.verdict(&policy) != runtime.blocked_for)
        };
        if is_outdated {
            self.restart(false);
        } else if let Some(twin) = self.twin() {
            twin.follow_policy();
        }
    }
}
