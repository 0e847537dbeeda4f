//! What a host relies on in each kind of store, as checks for a store of your own.
//!
//! Each takes two handles on the same empty storage, as two processes would have them. The library's file, memory
//! and PostgreSQL stores pass the same checks.
//!
//! ```
//! use mcp_client::{secrets::MemorySecrets, testing::stores};
//!
//! # #[tokio::main(flavor = "current_thread")]
//! # async fn main() -> Result<(), stores::BrokenContract> {
//! let store = MemorySecrets::default();
//! stores::check_secret_store(&store, &store.clone()).await?;
//! # Ok(()) }
//! ```

use std::{pin::pin, sync::Arc, time::Duration};

use futures_util::future::{join_all, try_join_all};
use mcp_config::{
    ChangeSignal, HostError, Remote, ServerDefinition, ServerId, ServerName, ServerStore, SourceId, StoreError,
    WorkspaceRoot,
};
use mcp_policy::{ChoiceEdit, ChoiceScope, ChoiceStore, Choices};
use mcp_secrets::{ExposeSecret, SecretKey, SecretStore};
use serde_json::json;
use tokio::{sync::Notify, time::timeout};

use crate::cache::{CacheKey, CacheStore};

const WRITERS: usize = 16;
/// For what must happen.
const PATIENCE: Duration = Duration::from_secs(20);
/// For what must not.
const A_WHILE: Duration = Duration::from_millis(300);
const AWKWARD_TEXT: &str = "'; -- \"\\ \u{1f511}\r\n";

/// How a store has failed a check.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BrokenContract {
    /// It does not keep this promise.
    #[error("the store breaks its promise that {0}")]
    Promise(&'static str),
    /// An operation failed.
    #[error("an operation that should work has failed: {0}")]
    Failed(#[from] HostError),
}

impl From<StoreError> for BrokenContract {
    fn from(error: StoreError) -> Self {
        Self::Failed(HostError::new(error))
    }
}

fn ensure(holds: bool, promise: &'static str) -> Result<(), BrokenContract> {
    if holds { Ok(()) } else { Err(BrokenContract::Promise(promise)) }
}

fn name(text: &str) -> Result<ServerName, HostError> {
    text.parse().map_err(HostError::new)
}

fn id(text: &str) -> Result<ServerId, HostError> {
    Ok(ServerId::global(SourceId::settings(), name(text)?))
}

fn signal() -> (ChangeSignal, impl Future<Output = bool>) {
    let raised = Arc::new(Notify::new());
    let raising = raised.clone();
    (ChangeSignal::new(move || raising.notify_one()), async move { timeout(PATIENCE, raised.notified()).await.is_ok() })
}

/// Checks that definitions come back as they were, that each change is one step, and that changes are told of.
pub async fn check_server_store(one: &dyn ServerStore, other: &dyn ServerStore) -> Result<(), BrokenContract> {
    let empty = one.load().await;
    ensure(empty.servers().is_empty() && !empty.is_unreadable(), "empty storage loads as no servers")?;
    let remote = Remote::new("https://example.com/mcp").with_header("X-Key", "${secret:KEY}");
    let (a, b) = (name("a")?, name("b")?);
    let first = ServerDefinition::new(a.clone(), remote).with_description(AWKWARD_TEXT);
    let (signal, raised) = signal();
    let _watch = other.watch(signal).await?;
    let adding = join_all([one, other].repeat(WRITERS / 2).into_iter().map(|store| store.add(first.clone()))).await;
    let taken = adding.iter().filter(|outcome| matches!(outcome, Err(StoreError::Exists(_)))).count();
    ensure(taken == WRITERS - 1, "one of many who add a name succeeds, and the others get `Exists`")?;
    ensure(other.load().await.servers() == [first.clone()], "a definition loads as it was added")?;
    ensure(raised.await, "a watcher hears of a change")?;

    let lengthen = || Box::new(|it: ServerDefinition| it.clone().with_timeout(it.timeout() + Duration::from_secs(1)));
    try_join_all([one, other].repeat(WRITERS / 2).into_iter().map(|store| store.edit(&a, lengthen()))).await?;
    let expected = (0..WRITERS).fold(first.clone(), |it, _| lengthen()(it));
    ensure(one.load().await.servers() == [expected], "no edit is lost to another")?;

    let outcomes = one.add_all(vec![first.clone(), first.with_name(b.clone())]).await;
    ensure(matches!(outcomes[..], [Err(StoreError::Exists(_)), Ok(())]), "`add_all` says how each has fared")?;
    let rename = || {
        let b = b.clone();
        Box::new(move |it: ServerDefinition| it.with_name(b.clone()))
    };
    let is_refused = matches!(one.edit(&a, rename()).await, Err(StoreError::Exists(_)));
    ensure(is_refused && other.load().await.servers().len() == 2, "a rename to a taken name changes nothing")?;
    other.remove(&b).await?;
    one.edit(&a, rename()).await?;
    ensure(matches!(other.load().await.servers(), [only] if *only.name() == b), "a rename leaves only the new name")?;
    let missing = [one.remove(&a).await, one.edit(&a, rename()).await];
    ensure(missing.iter().all(|it| matches!(it, Err(StoreError::NotFound(_)))), "an unknown name gives `NotFound`")
}

/// Checks that scopes are apart, that each update is one step, and that changes are told of.
pub async fn check_choice_store(one: &dyn ChoiceStore, other: &dyn ChoiceStore) -> Result<(), BrokenContract> {
    let workspace = ChoiceScope::Workspace(WorkspaceRoot::open(std::env::temp_dir()).map_err(HostError::new)?);
    // A key that this release does not know also shows that the store keeps such keys.
    let count = |choices: &Choices| json!(choices)["laterCount"].as_u64().unwrap_or(0);
    let raise = || -> ChoiceEdit {
        Box::new(move |choices| {
            *choices = serde_json::from_value(json!({ "laterCount": count(choices) + 1 })).unwrap_or_default();
        })
    };
    ensure(one.load(&workspace).await? == Choices::default(), "a new scope has the default choices")?;
    let (signal, raised) = signal();
    let _watch = other.watch(&[ChoiceScope::Global, workspace.clone()], signal).await?;
    one.update(&ChoiceScope::Global, raise()).await?;
    ensure(raised.await, "a watcher hears of a change")?;
    try_join_all([one, other].repeat(WRITERS / 2).into_iter().map(|store| store.update(&workspace, raise()))).await?;
    let both = async || {
        Ok::<_, HostError>([&other.load(&ChoiceScope::Global).await?, &other.load(&workspace).await?].map(count))
    };
    ensure(both().await? == [1, WRITERS as u64], "no update is lost, and each stays in its scope")?;
    one.update_workspaces(raise()).await?;
    ensure(both().await? == [1, WRITERS as u64 + 1], "`update_workspaces` reaches every workspace, and nothing else")
}

/// Checks that values come back as they were, and that a lock keeps out all who share the storage.
pub async fn check_secret_store(one: &dyn SecretStore, other: &dyn SecretStore) -> Result<(), BrokenContract> {
    let (key, another) = (SecretKey::oauth(&id("a")?), SecretKey::variables(&id("a")?));
    let read = async |key| Ok::<_, HostError>(other.get(key).await?.map(|value| value.expose_secret().to_owned()));
    one.delete(&key).await?;
    ensure(read(&key).await?.is_none(), "a key that was never set has no value")?;
    one.set(&another, "kept".into()).await?;
    for value in [AWKWARD_TEXT.to_owned(), "\0".into(), String::new(), "long".repeat(4096)] {
        one.set(&key, value.as_str().into()).await?;
        ensure(read(&key).await? == Some(value), "a value is read as it was last set")?;
    }
    one.delete(&key).await?;
    ensure((read(&key).await?, read(&another).await?) == (None, Some("kept".into())), "a deletion takes one value")?;

    for waiter in [one, other] {
        let held = one.lock(&key).await?;
        let free = async { waiter.lock(&another).await.and(waiter.set(&key, "written".into()).await) };
        ensure(matches!(timeout(PATIENCE, free).await, Ok(Ok(()))), "a lock holds up no other lock and no write")?;
        ensure(timeout(A_WHILE, waiter.lock(&key)).await.is_err(), "a lock has one holder")?;
        let mut waiting = pin!(waiter.lock(&key));
        ensure(timeout(A_WHILE, &mut waiting).await.is_err(), "a waiter who gives up frees nobody else's lock")?;
        drop(held);
        ensure(matches!(timeout(PATIENCE, waiting).await, Ok(Ok(_))), "a dropped lock goes to one who waits")?;
    }
    Ok(())
}

/// Checks that bytes come back whole, and by their key.
pub async fn check_cache_store(one: &dyn CacheStore, other: &dyn CacheStore) -> Result<(), BrokenContract> {
    let (key, another) = (CacheKey::tools(&id("a")?), CacheKey::tools(&id("../b")?));
    one.remove(&key).await?;
    ensure(other.get(&key).await?.is_none(), "a key that was never put has no entry")?;
    let values = [vec![0; 100_000], vec![0xff; 200_000]];
    for value in &values {
        one.put(&another, value.clone()).await?;
        ensure(other.get(&another).await?.as_ref() == Some(value), "an entry is read as it was last put")?;
    }
    for value in values.iter().cycle().take(WRITERS) {
        let (written, read) = tokio::join!(one.put(&key, value.clone()), other.get(&key));
        ensure(written.and(read)?.is_none_or(|read| values.contains(&read)), "a reader gets a whole value")?;
    }
    one.remove(&key).await?;
    ensure(other.get(&key).await?.is_none() && other.get(&another).await?.is_some(), "a removal takes one entry")
}
