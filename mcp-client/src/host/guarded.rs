//! Turns a panic in an embedder's trait into the ordinary failure of that one call.
//!
//! Left to unwind, the panic would end the task that owns a server or follows changes, and whoever
//! waits for that task would wait for ever.

use mcp_config::{
    ChangeSignal, DefinitionEdit, Diagnostic, HostError, Loaded, ServerDefinition, ServerId, ServerName, ServerSource,
    ServerStore, StoreError, Subscription, async_trait,
};
use mcp_policy::{Answer, ApprovalRequest, Approver, ChoiceEdit, ChoiceScope, ChoiceStore, Choices};
use mcp_secrets::{SecretKey, SecretLock, SecretPrompter, SecretRequest, SecretStore, SecretString};

use crate::{
    cache::{CacheKey, CacheStore},
    session::{Elicitation, ElicitationAnswer, Elicitor},
    transport::{Confined, Confinement, LaunchCommand, Launcher, Sandbox},
    unwind::{guard, guard_sync},
};

/// An embedder's implementation of a trait. It is called again after a panic, as after an error.
pub(super) struct Guarded<T>(pub T);

#[async_trait]
impl<T: Approver> Approver for Guarded<T> {
    async fn approve(&self, request: &ApprovalRequest<'_>) -> Result<Answer, HostError> {
        guard("Approver::approve", || self.0.approve(request)).await?
    }
}

#[async_trait]
impl<T: SecretPrompter> SecretPrompter for Guarded<T> {
    async fn prompt(&self, request: &SecretRequest) -> Result<Option<SecretString>, HostError> {
        guard("SecretPrompter::prompt", || self.0.prompt(request)).await?
    }
}

#[async_trait]
impl<T: Elicitor> Elicitor for Guarded<T> {
    async fn elicit(&self, request: &Elicitation) -> Result<ElicitationAnswer, HostError> {
        guard("Elicitor::elicit", || self.0.elicit(request)).await?
    }

    fn opens_urls(&self) -> bool {
        guard_sync("Elicitor::opens_urls", || self.0.opens_urls()).unwrap_or_else(|error| {
            tracing::warn!(%error, "the elicitor is taken to open no address");
            false
        })
    }
}

#[async_trait]
impl<T: Launcher> Launcher for Guarded<T> {
    async fn prepare(&self, server: &ServerId, command: LaunchCommand) -> Result<LaunchCommand, HostError> {
        guard("Launcher::prepare", || self.0.prepare(server, command)).await?
    }
}

#[async_trait]
impl<T: Sandbox> Sandbox for Guarded<T> {
    async fn spawn(&self, command: LaunchCommand, confinement: Confinement) -> Result<Confined, HostError> {
        guard("Sandbox::spawn", || self.0.spawn(command, confinement)).await?
    }
}

#[cfg(feature = "oauth")]
#[async_trait]
impl<T: crate::oauth::Browser> crate::oauth::Browser for Guarded<T> {
    async fn open(&self, page: crate::oauth::AuthorizationPage) -> Result<(), HostError> {
        guard("Browser::open", || self.0.open(page)).await?
    }

    // `None` would go on with the loopback listener, so the login catches this panic itself.
    fn redirect_uri(&self, server: &ServerId) -> Option<String> {
        self.0.redirect_uri(server)
    }
}

#[async_trait]
impl<T: ServerSource> ServerSource for Guarded<T> {
    async fn load(&self) -> Loaded {
        let loaded = guard("ServerSource::load", || self.0.load()).await;
        loaded.unwrap_or_else(|error| Loaded::unreadable(Diagnostic::error(error.to_string())))
    }

    async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        guard("ServerSource::watch", || self.0.watch(signal)).await?
    }
}

#[async_trait]
impl<T: ServerStore> ServerStore for Guarded<T> {
    async fn add(&self, definition: ServerDefinition) -> Result<(), StoreError> {
        guard("ServerStore::add", || self.0.add(definition)).await?
    }

    async fn add_all(&self, definitions: Vec<ServerDefinition>) -> Vec<Result<(), StoreError>> {
        let error = match guard("ServerStore::add_all", || self.0.add_all(definitions.clone())).await {
            Ok(outcomes) => return outcomes,
            Err(error) => StoreError::Storage(error),
        };
        // A server that was added before the panic would lose its saved values if it counted as failed.
        let stored = self.load().await;
        let outcome = |definition| if stored.servers().contains(definition) { Ok(()) } else { Err(error.clone()) };
        definitions.iter().map(outcome).collect()
    }

    async fn edit(&self, name: &ServerName, change: DefinitionEdit) -> Result<(), StoreError> {
        guard("ServerStore::edit", || self.0.edit(name, change)).await?
    }

    async fn remove(&self, name: &ServerName) -> Result<(), StoreError> {
        guard("ServerStore::remove", || self.0.remove(name)).await?
    }
}

#[async_trait]
impl<T: SecretStore> SecretStore for Guarded<T> {
    async fn get(&self, key: &SecretKey) -> Result<Option<SecretString>, HostError> {
        guard("SecretStore::get", || self.0.get(key)).await?
    }

    async fn set(&self, key: &SecretKey, value: SecretString) -> Result<(), HostError> {
        guard("SecretStore::set", || self.0.set(key, value)).await?
    }

    async fn delete(&self, key: &SecretKey) -> Result<(), HostError> {
        guard("SecretStore::delete", || self.0.delete(key)).await?
    }

    async fn lock(&self, key: &SecretKey) -> Result<SecretLock, HostError> {
        guard("SecretStore::lock", || self.0.lock(key)).await?
    }

    async fn watch(&self, signal: ChangeSignal) -> Result<Subscription, HostError> {
        guard("SecretStore::watch", || self.0.watch(signal)).await?
    }
}

#[async_trait]
impl<T: ChoiceStore> ChoiceStore for Guarded<T> {
    async fn load(&self, scope: &ChoiceScope) -> Result<Choices, HostError> {
        guard("ChoiceStore::load", || self.0.load(scope)).await?
    }

    async fn update(&self, scope: &ChoiceScope, edit: ChoiceEdit) -> Result<(), HostError> {
        guard("ChoiceStore::update", || self.0.update(scope, edit)).await?
    }

    async fn update_workspaces(&self, edit: ChoiceEdit) -> Result<(), HostError> {
        guard("ChoiceStore::update_workspaces", || self.0.update_workspaces(edit)).await?
    }

    async fn watch(&self, scopes: &[ChoiceScope], signal: ChangeSignal) -> Result<Subscription, HostError> {
        guard("ChoiceStore::watch", || self.0.watch(scopes, signal)).await?
    }
}

#[async_trait]
impl<T: CacheStore> CacheStore for Guarded<T> {
    async fn get(&self, key: &CacheKey) -> Result<Option<Vec<u8>>, HostError> {
        guard("CacheStore::get", || self.0.get(key)).await?
    }

    async fn put(&self, key: &CacheKey, value: Vec<u8>) -> Result<(), HostError> {
        guard("CacheStore::put", || self.0.put(key, value)).await?
    }

    async fn remove(&self, key: &CacheKey) -> Result<(), HostError> {
        guard("CacheStore::remove", || self.0.remove(key)).await?
    }
}
