use std::{fmt, sync::Arc};

use mcp_config::{ChangeSignal, HostError, Subscription, async_trait};
use secrecy::SecretString;

use super::SecretKey;

/// Keeps secrets by key. A value is opaque text of a few kilobytes.
///
/// While the storage is out of reach, fail with an [`io::Error`](std::io::Error) of the kind `NotConnected`, or with
/// an error that has one as its source. A host then keeps trying.
#[async_trait]
pub trait SecretStore: Send + Sync {
    /// The value as last set, by any process; `None` if there is none.
    async fn get(&self, key: &SecretKey) -> Result<Option<SecretString>, HostError>;

    /// Replaces the value, in one step.
    async fn set(&self, key: &SecretKey, value: SecretString) -> Result<(), HostError>;

    /// Removes the value. It is no error if there is none, or if it is damaged.
    async fn delete(&self, key: &SecretKey) -> Result<(), HostError>;

    /// Waits until nobody else who shares the store holds the lock of `key`, in any process.
    ///
    /// A refresh token is good for one use, so two holders at once would log the user out. The lock
    /// is advisory: the other methods neither take it nor wait for it. It must end with its process.
    /// Give up after some seconds, with an error that names the lock, since a holder may be suspended.
    async fn lock(&self, key: &SecretKey) -> Result<SecretLock, HostError>;

    /// Raises `signal` when a value has become another, so that a login or a value from elsewhere takes effect at
    /// once. Setting the same value again must not raise it. By default it is never raised.
    async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        let _ = signal;
        Ok(Subscription::default())
    }
}

/// The lock of one key, held until this is dropped.
#[must_use = "the lock ends when this is dropped"]
pub struct SecretLock {
    _guard: Box<dyn Send + Sync>,
}

impl SecretLock {
    /// Wraps whatever frees the lock when it is dropped.
    pub fn new(guard: impl Send + Sync + 'static) -> Self {
        Self { _guard: Box::new(guard) }
    }
}

impl fmt::Debug for SecretLock {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("SecretLock").finish_non_exhaustive()
    }
}

#[async_trait]
impl<T: SecretStore + ?Sized> SecretStore for Arc<T> {
    async fn get(&self, key: &SecretKey) -> Result<Option<SecretString>, HostError> {
        (**self).get(key).await
    }

    async fn set(&self, key: &SecretKey, value: SecretString) -> Result<(), HostError> {
        (**self).set(key, value).await
    }

    async fn delete(&self, key: &SecretKey) -> Result<(), HostError> {
        (**self).delete(key).await
    }

    async fn lock(&self, key: &SecretKey) -> Result<SecretLock, HostError> {
        (**self).lock(key).await
    }

    async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        (**self).watch(signal).await
    }
}
