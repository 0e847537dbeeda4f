//! Fetching a server's tools: at the start, and whenever the list is outdated.

use std::time::Duration;

use mcp_secrets::Resolved;
use tokio::time::{Instant, timeout};

use super::{RuntimeState, lease::Link, run::Run};
use crate::{
    backoff::Backoff,
    protocol::Tool,
    session::{RetryBudget, lists::list},
    transport::{RequestError, RequestFailure},
};

/// The waits between refreshes, for a server that never stops announcing changes. The last repeats.
const PAUSES: [Duration; 3] = [Duration::from_millis(250), Duration::from_secs(1), Duration::from_secs(2)];
/// A server that has announced nothing for this long starts from the first again.
const CALM_AFTER: Duration = Duration::from_secs(5);

/// Gives the change that puts the list in force.
pub(super) async fn fetch(
    run: &Run,
    link: &Link,
    resolved: &Resolved,
) -> Result<impl FnOnce(&mut RuntimeState) + use<>, RequestError> {
    let server = &run.managed;
    let revision = server.runtime().freshness.wanted;
    let (mut deadline, mut budget) = (server.deadline(None), RetryBudget::for_read());
    let listing = loop {
        match list::<Tool>(&link.connection, &mut deadline).await {
            Ok(listing) => break listing,
            Err(failure @ RequestFailure::Interrupted(_))
                if !link.connection.state().is_retired() && budget.allows(&failure) => {}
            Err(failure) => {
                link.report(&failure);
                return Err(failure.into_error());
            }
        }
    };
    let tools = server.services.shared.known_tools(listing.items, true);
    let memory = server.services.memory(&server.id);
    memory.keep(&run.transport, resolved, link.connection.memo(), tools.tools().collect()).await;
    Ok(move |runtime: &mut RuntimeState| {
        runtime.tools = tools;
        runtime.freshness.succeeded(revision, listing.time_to_live);
        runtime.warn(listing.warnings);
    })
}

/// A failed refresh keeps the old list, and is tried again. A caller who waits for the list cuts a
/// pause short, so only callers can make the host fetch more often than the pauses allow.
pub(super) async fn keep_fresh(run: &Run, link: &Link, resolved: &Resolved) -> ! {
    let mut changes = run.managed.runtime.subscribe();
    let (mut in_a_row, mut failures) = (0, Backoff::default());
    loop {
        let since = Instant::now();
        let _ = changes.wait_for(|runtime| runtime.freshness.is_behind() || runtime.freshness.failed).await;
        in_a_row = if since.elapsed() > CALM_AFTER { 0 } else { in_a_row };
        let mut pause = PAUSES[in_a_row];
        in_a_row = (in_a_row + 1).min(PAUSES.len() - 1);

        let revision = run.managed.runtime().freshness.wanted;
        match Box::pin(fetch(run, link, resolved)).await {
            Ok(adopt) => {
                run.publish(adopt);
                failures = Backoff::default();
            }
            Err(error) => {
                run.publish(|runtime| {
                    (runtime.freshness.fetched, runtime.freshness.failed) = (revision, true);
                    runtime.warn([format!("refreshing the tool list failed: {error}")]);
                });
                pause = pause.max(failures.fail());
            }
        }
        let awaited = changes.wait_for(|runtime| runtime.freshness.awaited > runtime.freshness.fetched);
        let _ = timeout(pause, awaited).await;
    }
}
