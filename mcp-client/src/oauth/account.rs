//! One server's login, as its connections see it.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard, Weak},
    time::{Duration, Instant},
};

use mcp_config::{Fingerprint, Grant, ResourceIndicator, ServerId, async_trait};
use mcp_secrets::{ExposeSecret, Masker, ResolvedRemote, SecretKey, SecretLock, SecretString};
use serde_json::json;
use tokio::time::timeout;
use tokio_util::sync::CancellationToken;

use super::{
    LoginError, OAuth,
    challenge::Demand,
    provider::{Discovered, Provider},
    record::{ClientIdentity, Record, Tokens, widen},
    renewal::Need,
    token_endpoint::Endpoints,
    web::Web,
};
use crate::{
    store_failure::is_damage,
    sync::lock,
    transport::http::{AuthFailure, Authorizer, Challenge},
};

/// How long a request waits for a new token while the old one is still good.
const EARLY_RENEWAL_WAIT: Duration = Duration::from_millis(250);
const REVOKE_TIMEOUT: Duration = Duration::from_secs(5);

pub(crate) struct Account {
    this: Weak<Self>,
    pub(super) oauth: OAuth,
    pub(super) server: ServerId,
    pub(super) remote: ResolvedRemote,
    pub(super) masker: Masker,
    pub(super) binding: Fingerprint,
    /// Held by the login in progress, and so by whoever has the callback's port.
    pub(super) login_turn: tokio::sync::Mutex<()>,
    key: SecretKey,
    /// Held with the store's lock, which this process may keep between two turns.
    store_turn: tokio::sync::Mutex<()>,
    memory: Mutex<LoginState>,
}

/// What this process knows of the login, beside the stored record.
#[derive(Default)]
pub(super) struct LoginState {
    /// Whether the store has been read. After that, a request reads only `tokens`.
    loaded: bool,
    pub tokens: Option<Tokens>,
    /// The last `WWW-Authenticate` header, which says where to log in.
    pub challenge: Option<String>,
    /// Scopes that the server has said are lacking.
    pub lacking: Vec<String>,
    /// The last renewal that failed, and when.
    pub failure: Option<(Instant, LoginError)>,
    /// A renewal that the store would not take. It keeps the store's lock until it is saved, so that
    /// no other process sends the spent refresh token that is still there.
    pub unsaved: Option<(Record, Arc<SecretLock>)>,
    /// Each renewal that has not ended holds a clone.
    pub renewals: Arc<()>,
    /// The same for a wait for the store's lock.
    lock_waits: Arc<()>,
    /// Ends the login in progress.
    pub login: CancellationToken,
}

/// The right to change the stored login.
pub(super) struct StoreTurn<'a> {
    pub lock: Arc<SecretLock>,
    _turn: tokio::sync::MutexGuard<'a, ()>,
}

impl Account {
    pub(super) fn new(oauth: OAuth, server: ServerId, remote: ResolvedRemote, masker: Masker) -> Arc<Self> {
        let settings = remote.oauth().settings();
        let mut binding = vec![
            json!(remote.url().as_str()),
            json!(remote.oauth().client_id().map(ExposeSecret::expose_secret)),
            json!(settings.grant() == Grant::ClientCredentials),
            json!(settings.scopes()),
        ];
        match settings.resource() {
            ResourceIndicator::Named(name) => binding.push(json!(name)),
            ResourceIndicator::Omitted => binding.push(json!(false)),
            _ => {}
        }
        let binding = Fingerprint::of_json(json!(binding));
        Arc::new_cyclic(|this| Self {
            this: this.clone(),
            key: SecretKey::oauth(&server),
            oauth,
            server,
            remote,
            masker,
            binding,
            login_turn: tokio::sync::Mutex::default(),
            store_turn: tokio::sync::Mutex::default(),
            memory: Mutex::default(),
        })
    }

    /// Forgets the tokens and the registration, then revokes the tokens where that is offered.
    pub async fn logout(&self) -> Result<(), LoginError> {
        self.memory().login.cancel();
        let lock = self.lock().await?;
        let record = self.load_of_any_definition().await.unwrap_or_default();
        self.oauth.store.delete(&self.key).await.map_err(LoginError::Storage)?;
        *self.memory() = LoginState::default();
        drop(lock);
        // The user is logged out here whatever the authorization server does.
        if let Some(Record { provider, client, tokens: Some(tokens), binding, .. }) = &record {
            let web = self.web();
            let mut endpoints = self.endpoints(&web, provider, client);
            // After an edit, the definition's secret may be for another provider.
            endpoints.configured_secret.take_if(|_| *binding != self.binding);
            let revoked = timeout(REVOKE_TIMEOUT, endpoints.revoke(tokens)).await;
            if let Err(error) = revoked.unwrap_or_else(|late| Err(LoginError::Unavailable(late.to_string()))) {
                tracing::warn!(server = %self.server, "the tokens are forgotten, but not revoked: {error}");
            }
        }
        Ok(())
    }

    /// Before the next request, since another process may have logged in or out.
    pub fn read_store_again(&self) {
        self.memory().loaded = false;
    }

    /// Whether the last renewal failed.
    pub fn cannot_renew(&self) -> bool {
        self.memory().failure.is_some()
    }

    pub(super) fn is_unattended(&self) -> bool {
        self.remote.oauth().settings().grant() == Grant::ClientCredentials
    }

    pub(super) fn memory(&self) -> MutexGuard<'_, LoginState> {
        lock(&self.memory)
    }

    pub(super) fn shared(&self) -> Result<Arc<Self>, LoginError> {
        self.this.upgrade().ok_or(LoginError::Cancelled)
    }

    pub(super) fn web(&self) -> Web {
        Web::new(self.oauth.clients.clone(), self.remote.clone(), self.masker.clone())
    }

    pub(super) fn endpoints<'a>(
        &'a self,
        web: &'a Web,
        provider: &'a Provider,
        client: &'a ClientIdentity,
    ) -> Endpoints<'a> {
        let oauth = self.remote.oauth();
        let configured_secret = oauth.client_id().and(oauth.client_secret()).map(ExposeSecret::expose_secret);
        Endpoints { web, provider, client, configured_secret }
    }

    /// Finds the authorization server, and the scopes to ask it for. `known` is kept only if it is
    /// from the same one.
    pub(super) async fn discover(
        &self,
        web: &Web,
        known: &mut Option<Record>,
    ) -> Result<(Discovered, Vec<String>), LoginError> {
        let challenge = self.memory().challenge.clone().or_else(|| known.as_ref()?.provider.challenge.clone());
        let found = Discovered::find(web, &self.remote, challenge.as_deref()).await?;
        if let (Some(known), Some(_)) = (&known, self.remote.oauth().client_id()) {
            found.require_issuer(&known.provider, web)?;
        }
        known.take_if(|known| known.provider.issuer != found.provider.issuer);

        let mut scopes = self.remote.oauth().settings().scopes().to_vec();
        if scopes.is_empty() {
            scopes.clone_from(&found.scopes);
        }
        // Asking for the new scopes alone would lose those that other tools need.
        let earlier = known.iter().flat_map(|known| &known.scopes);
        widen(&mut scopes, earlier.chain(&self.memory().lacking).map(String::as_str));
        Ok((found, scopes))
    }

    pub(super) async fn lock(&self) -> Result<StoreTurn<'_>, LoginError> {
        let (asked_at, turn) = (Instant::now(), self.store_turn.lock().await);
        let (kept, _waiting) = {
            let memory = self.memory();
            // Those that queued behind a store's failure share it, in place of each waiting in turn.
            if let Some((_, error @ LoginError::Storage(_))) = memory.failure.as_ref().filter(|(at, _)| *at > asked_at)
            {
                return Err(error.clone());
            }
            (memory.unsaved.as_ref().map(|(_, lock)| lock.clone()), memory.lock_waits.clone())
        };
        let lock = match kept {
            Some(lock) => lock,
            None => self.oauth.store.lock(&self.key).await.map(Arc::new).map_err(|error| {
                self.memory().failure.insert((Instant::now(), LoginError::Storage(error))).1.clone()
            })?,
        };
        Ok(StoreTurn { lock, _turn: turn })
    }

    /// What is stored for this URL and client. A damaged login is none, and the next replaces it.
    pub(super) async fn load(&self) -> Result<Option<Record>, LoginError> {
        Ok(self.load_of_any_definition().await?.filter(|record| record.binding == self.binding))
    }

    /// Also one from before an edit, whose tokens must go to no server.
    async fn load_of_any_definition(&self) -> Result<Option<Record>, LoginError> {
        if let Some((newer, _)) = &self.memory().unsaved {
            return Ok(Some(newer.clone()));
        }
        let stored = match self.oauth.store.get(&self.key).await {
            Ok(Some(json)) => Record::decode(&json),
            Err(error) if !is_damage(&error) => Err(error),
            _ => Ok(None),
        };
        Ok(stored.map_err(LoginError::Storage)?.inspect(|record| record.hide_in(&self.masker)))
    }

    /// Requests use the record's tokens from now on. Hold the lock, or a slow read could undo a renewal.
    pub(super) fn adopt(&self, record: Option<&Record>) {
        let mut memory = self.memory();
        (memory.loaded, memory.tokens) = (true, record.and_then(|record| record.tokens.clone()));
    }

    /// Hold the lock.
    pub(super) async fn save(&self, record: &Record) -> Result<(), LoginError> {
        record.hide_in(&self.masker);
        let json = record.encode().map_err(LoginError::Storage)?;
        let store = &self.oauth.store;
        let saved = match store.set(&self.key, json.clone()).await {
            Err(error) if is_damage(&error) => store.delete(&self.key).await.and(store.set(&self.key, json).await),
            saved => saved,
        };
        saved.map_err(LoginError::Storage)?;
        self.adopt(Some(record));
        let mut memory = self.memory();
        (memory.unsaved, memory.failure) = (None, None);
        Ok(())
    }

    async fn load_once(&self) {
        if self.memory().loaded {
            return;
        }
        // Most servers need no login, so a broken store is reported only after a challenge.
        let record = self.load().await.unwrap_or_default();
        let mut memory = self.memory();
        if !std::mem::replace(&mut memory.loaded, true) {
            memory.tokens = record.and_then(|record| record.tokens);
        }
    }
}

#[async_trait]
impl Authorizer for Account {
    async fn token(&self) -> Result<Option<SecretString>, AuthFailure> {
        self.load_once().await;
        let renewable = |tokens: &Tokens| tokens.refresh.is_some() || self.is_unattended();
        let is_expired = || self.memory().tokens.as_ref().is_some_and(Tokens::is_expired);
        let due = self.memory().tokens.as_ref().is_some_and(|tokens| tokens.is_due() && renewable(tokens));
        if due && is_expired() {
            if let Err(error) = self.renew(Need::Unexpired).await
                && is_expired()
            {
                return Err(failure(&error));
            }
        } else if due && Arc::strong_count(&self.memory().renewals) == 1 {
            // The renewal goes on by itself, and a token that is still good waits for no slow one.
            let _ = timeout(EARLY_RENEWAL_WAIT, self.renew(Need::Unexpired)).await;
        }
        // With no token the request still goes out: its challenge says where to log in.
        Ok(self.memory().tokens.as_ref().map(|tokens| tokens.access.as_str().into()))
    }

    async fn challenged(&self, challenge: Challenge) -> Result<(), AuthFailure> {
        let header = challenge.www_authenticate.as_deref().unwrap_or_default();
        let asked = Demand::parse(header);
        let lacking = asked.is_insufficient_scope().then(|| asked.scope.unwrap_or_default());
        let was_renewable = {
            let mut memory = self.memory();
            widen(&mut memory.lacking, lacking.iter().flat_map(|scopes| scopes.split_whitespace()));
            memory.challenge = challenge.www_authenticate.or(memory.challenge.take());
            memory.tokens.as_ref().map(|tokens| tokens.refresh.is_some())
        };
        let refused = challenge.token_used;
        let need = if lacking.is_some() { Need::WiderThan(refused) } else { Need::OtherThan(refused) };
        if self.renew(need).await.map_err(|error| failure(&error))? {
            return Ok(());
        }
        Err(AuthFailure::NeedsLogin(match lacking {
            Some(scopes) => {
                format!("the server needs more permissions ({}); log in again to grant them", self.web().quote(&scopes))
            }
            None if was_renewable == Some(true) => "the login has expired or was revoked; log in again".to_owned(),
            None if was_renewable == Some(false) => "the login has expired or was revoked; log in again \
                (the authorization server gave no refresh token, and may want a scope for one in the oauth block)"
                .to_owned(),
            None => "the server needs a login".to_owned(),
        }))
    }

    fn holdup(&self) -> Option<String> {
        let memory = self.memory();
        if Arc::strong_count(&memory.lock_waits) > 1 {
            let key = &self.key;
            return Some(format!("another process holds the login's lock {key}; if it is suspended, resume or end it"));
        }
        (Arc::strong_count(&memory.renewals) > 1).then(|| "the authorization server has not renewed the token".into())
    }
}

fn failure(error: &LoginError) -> AuthFailure {
    match error {
        LoginError::Unavailable(_) | LoginError::Storage(_) | LoginError::Cancelled => {
            AuthFailure::Unavailable(error.to_string())
        }
        _ => AuthFailure::NeedsLogin(error.to_string()),
    }
}

impl fmt::Debug for Account {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Account").field("server", &self.server).finish_non_exhaustive()
    }
}
