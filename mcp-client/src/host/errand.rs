use std::sync::{
    Arc, Weak,
    atomic::{AtomicUsize, Ordering},
};

use futures_util::future::BoxFuture;
use mcp_config::ChangeSignal;

use crate::supervisor::Services;

/// A signal that has `work` done on `owner` after each time that it is raised, once at a time. Between those times
/// it has no task.
pub(super) fn on_signal<T: Send + Sync + 'static>(
    services: &Arc<Services>,
    owner: &Arc<T>,
    work: fn(&Arc<T>) -> BoxFuture<'_, ()>,
) -> ChangeSignal {
    let (services, owner, unanswered) =
        (Arc::downgrade(services), Arc::downgrade(owner), Arc::new(AtomicUsize::new(0)));
    ChangeSignal::new(move || {
        let Some(services) = services.upgrade().filter(|_| unanswered.fetch_add(1, Ordering::AcqRel) == 0) else {
            return;
        };
        let (owner, unanswered): (Weak<T>, _) = (owner.clone(), unanswered.clone());
        services.spawn_until_shutdown(async move {
            while let Some(owner) = owner.upgrade() {
                let seen = unanswered.load(Ordering::Acquire);
                work(&owner).await;
                if unanswered.fetch_sub(seen, Ordering::AcqRel) == seen {
                    break;
                }
            }
        });
    })
}
