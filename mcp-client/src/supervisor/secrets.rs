//! A change that another host has made to the secrets.

use std::sync::Arc;

use mcp_secrets::ResolveError;

use super::{Admission, ManagedServer, ServerState};

impl ManagedServer {
    /// Starts a server that now has what it lacked, and restarts one whose values have changed.
    pub async fn follow_secrets(self: &Arc<Self>) {
        let before = self.runtime().clone();
        #[cfg(feature = "oauth")]
        before.account.iter().for_each(|(_, account)| account.read_store_again());
        if before.admission != Admission::Run {
            return;
        }
        let has_changed = match self.services.resolve_silently(&self.id, before.facts.definition().transport()).await {
            Ok(now) => {
                before.resolved.map_or(before.state == ServerState::NeedsSecret, |used| used.digest() != now.digest())
            }
            Err(ResolveError::Missing { .. }) => before.resolved.is_some(),
            Err(_) => false,
        };
        // A later run has read the store for itself, and one that is asking the user reads it afterwards.
        let (is_same_run, state, is_dormant) = {
            let runtime = self.runtime();
            (runtime.epoch == before.epoch, runtime.state, runtime.dormant)
        };
        if is_same_run && has_changed && (is_dormant || state != ServerState::NeedsSecret) {
            self.restart(false);
        } else if state == ServerState::NeedsAuth {
            self.demand();
        }
    }
}
