//! Calls into an embedder's code, with a panic as an error.

use std::panic::{AssertUnwindSafe, catch_unwind};

use futures_util::FutureExt;
use mcp_config::HostError;

/// The panic's payload is left out, since it may hold a secret.
#[derive(Debug, thiserror::Error)]
#[error("the host's {0} panicked")]
struct Panicked(&'static str);

/// Calls the embedder's function `name`.
pub(crate) fn guard_sync<T>(name: &'static str, call: impl FnOnce() -> T) -> Result<T, HostError> {
    catch_unwind(AssertUnwindSafe(call)).map_err(|_| HostError::new(Panicked(name)))
}

/// Takes a closure, because a method written without `async` can panic before it gives a future.
pub(crate) async fn guard<F: Future>(name: &'static str, call: impl FnOnce() -> F) -> Result<F::Output, HostError> {
    AssertUnwindSafe(async { call().await }).catch_unwind().await.map_err(|_| HostError::new(Panicked(name)))
}
