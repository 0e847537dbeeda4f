//! The second process of a confined server, which can write none of the granted paths.
//!
//! Requests in Read-only mode go there. It starts at the first of them, stops when it is idle, follows every change
//! to its server, and shows in no status.

use std::sync::Arc;

use super::ManagedServer;
use crate::{supervisor::confinement::layers, sync::lock};

impl ManagedServer {
    pub(in crate::supervisor) fn twin(&self) -> Option<Arc<Self>> {
        lock(&self.twin).clone()
    }

    /// Whether it is confined, and may yet write something.
    pub fn has_grants(&self) -> bool {
        let (runtime, policy) = (self.runtime(), self.services.managed.borrow());
        layers(&runtime.facts, &policy).map(|layer| !layer.allow_write().is_empty()).reduce(|a, b| a && b) == Some(true)
    }

    pub fn read_only_twin(&self) -> Arc<Self> {
        // A change to the server either is read under this lock, or finds the twin afterwards.
        let mut twin = lock(&self.twin);
        let start = || {
            let (facts, admission) = {
                let runtime = self.runtime();
                (runtime.facts.clone(), runtime.admission)
            };
            let twin = Self::off(facts.clone(), self.output.clone(), self.services.clone());
            let twin = Arc::new(Self { is_twin: true, ..twin });
            twin.admit(&facts, admission);
            twin
        };
        twin.get_or_insert_with(start).clone()
    }
}
