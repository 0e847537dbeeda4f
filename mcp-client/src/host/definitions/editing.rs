//! The steps of each operation, in their order.

use std::{collections::HashSet, slice, sync::Arc};

use mcp_config::{DefinitionEdit, Loaded, ServerDefinition, ServerId, ServerName, ServerStore, StoreError, VarName};
use mcp_policy::Change;
use mcp_secrets::{SecretKey, SecretLock, SecretString};

use super::{Definitions, taken_names};
use crate::{
    Error,
    host::sources::{Backing, Source},
};

type Values = Vec<(VarName, SecretString)>;
/// A definition just as it is to be written, with the values that it refers to.
pub(in crate::host) type Addition = (ServerDefinition, Values);

/// One source's definitions, which no other host changes while this lives. Secrets are saved before
/// the definition that refers to them, so without it the loser of a race for a name would overwrite
/// the winner's.
pub(in crate::host) struct Editing {
    all: Arc<Definitions>,
    source: Source,
    loaded: Loaded,
    taken: HashSet<String>,
    _lock: SecretLock,
}

impl Editing {
    pub(super) fn new(all: Arc<Definitions>, source: Source, loaded: Loaded, lock: SecretLock) -> Self {
        Self { all, source, taken: taken_names(&loaded), loaded, _lock: lock }
    }

    pub fn get(&self, name: &ServerName) -> Result<&ServerDefinition, StoreError> {
        let found = self.loaded.servers().iter().find(|server| server.name() == name);
        found.ok_or_else(|| StoreError::NotFound(name.clone()))
    }

    pub async fn insert(self, addition: Addition) -> Result<ServerId, Error> {
        let id = self.source.server_id(addition.0.name());
        self.insert_all(vec![addition]).await?.pop().map_or(Ok(id), |(_, refusal)| Err(refusal.into()))
    }

    /// Adds those that can be added, in one write, and returns the others.
    pub async fn insert_all(mut self, additions: Vec<Addition>) -> Result<Vec<(ServerId, StoreError)>, Error> {
        let (mut free, mut refused) = (Vec::new(), Vec::new());
        for addition in additions {
            let id = self.source.server_id(addition.0.name());
            match self.claim(id.name()) {
                Ok(()) => free.push((id, addition)),
                Err(refusal) => refused.push((id, refusal)),
            }
        }
        let outcome = self.add(free).await;
        self.conclude().await;
        refused.extend(outcome?);
        Ok(refused)
    }

    async fn add(&self, new: Vec<(ServerId, Addition)>) -> Result<Vec<(ServerId, StoreError)>, Error> {
        let store = self.store()?;
        let ids: Vec<_> = new.iter().map(|(id, _)| id.clone()).collect();
        // An entry that was deleted by hand may have left values and approvals under its name.
        self.all.erase(&ids).await?;
        let with_values = new.iter().filter(|(_, (_, values))| !values.is_empty());
        self.all.mark(&with_values.map(|(id, _)| id.clone()).collect::<Vec<_>>(), true).await?;
        let mut definitions = Vec::new();
        for (id, (definition, values)) in new {
            self.all.services.variables.save(&id, values).await?;
            definitions.push(definition);
        }
        let outcomes = ids.into_iter().zip(store.add_all(definitions).await);
        Ok(outcomes.filter_map(|(id, outcome)| Some((id, outcome.err()?))).collect())
    }

    /// Puts `new` in the place of the server `old`, and gives its identity.
    pub async fn replace(mut self, old: ServerId, new: Addition) -> Result<ServerId, Error> {
        let id = self.source.server_id(new.0.name());
        let outcome = if id == old { self.change(&id, new).await } else { self.rename(&old, &id, new).await };
        self.conclude().await;
        outcome.map(|()| id)
    }

    /// A value replaces one that is in use only if the server is reached as before, so no moment
    /// pairs an old secret with a new address.
    async fn change(&self, id: &ServerId, (new, values): Addition) -> Result<(), Error> {
        let (variables, used) = (&self.all.services.variables, new.transport().variables());
        let in_use = self.get(id.name())?.transport().variables();
        let (replacing, fresh): (Vec<_>, _) = values.into_iter().partition(|(name, _)| in_use.contains(name));
        variables.save(id, fresh).await?;
        if let Err(error) = self.store()?.edit(id.name(), self.replacement(id, new)?).await {
            variables.retain(id, &in_use).await?;
            return Err(error.into());
        }
        if !replacing.is_empty() {
            variables.save(id, replacing).await?;
            self.all.registry.server(id).inspect(|server| server.restart(false)).ok();
        }
        // The edit has happened. A value that stays is unused, and goes with the next edit or the server.
        if let Err(error) = variables.retain(id, &used).await {
            tracing::warn!(%error, "the values that a server no longer uses are not erased yet");
        }
        Ok(())
    }

    /// A switch and a timeout are set without the lock, so one that has been set meanwhile is kept.
    fn replacement(&self, id: &ServerId, new: ServerDefinition) -> Result<DefinitionEdit, StoreError> {
        let old = self.get(id.name())?;
        let (keeps_switch, keeps_timeout) = (new.is_disabled() == old.is_disabled(), new.timeout() == old.timeout());
        Ok(Box::new(move |now| {
            let disabled = if keeps_switch { now.is_disabled() } else { new.is_disabled() };
            new.clone().with_disabled(disabled).with_timeout(if keeps_timeout { now.timeout() } else { new.timeout() })
        }))
    }

    async fn rename(&mut self, from: &ServerId, to: &ServerId, (new, values): Addition) -> Result<(), Error> {
        self.claim(to.name())?;
        let (all, variables) = (&self.all, &self.all.services.variables);
        all.mark(&[from.clone(), to.clone()], true).await?;
        all.erase(slice::from_ref(to)).await?;
        all.gate.apply([Change::CopyServer(from.clone(), to.clone())]).await?;
        variables.copy(from, to).await?;
        variables.save(to, values).await?;
        variables.retain(to, &new.transport().variables()).await?;
        // A renewal after the copy would spend the copy's token.
        let login = SecretKey::oauth(from);
        let _login_lock = all.secrets.lock(&login).await?;
        match all.secrets.get(&login).await {
            Ok(Some(tokens)) => all.secrets.set(&SecretKey::oauth(to), tokens).await?,
            Err(error) if !crate::store_failure::is_damage(&error) => return Err(error.into()),
            _ => {}
        }
        self.store()?.edit(from.name(), self.replacement(from, new)?).await?;
        // If this fails, the mark still has it done.
        let _ = all.secrets.delete(&login).await;
        Ok(())
    }

    /// `stopped` runs once the server is gone, before anything of it is erased.
    pub async fn remove(self, id: &ServerId, stopped: impl Future<Output = ()>) -> Result<(), Error> {
        let outcome = self.delete(id).await;
        if outcome.is_ok() {
            self.all.reconciler.reconcile_own_edit().await;
            stopped.await;
            // Another descriptor of the same name may take its place, and inherits nothing.
            if matches!(self.source.backing, Backing::Descriptors(_)) {
                let _ = self.all.erase(slice::from_ref(id)).await;
            }
        }
        self.conclude().await;
        outcome
    }

    async fn delete(&self, id: &ServerId) -> Result<(), Error> {
        self.all.mark(slice::from_ref(id), true).await?;
        Ok(match &self.source.backing {
            Backing::Descriptors(descriptors) => descriptors.delete(id.name()).await,
            _ => self.store()?.remove(id.name()).await,
        }?)
    }

    /// Puts the operation in force, or undoes it, by whether the definition was written. A server
    /// stops before its choices go. A failure here changes neither outcome, so it is only tried again.
    async fn conclude(self) {
        self.all.reconciler.reconcile_own_edit().await;
        if let Err(error) = self.all.settle(&self.source).await {
            tracing::warn!(%error, "what a server has left behind is not erased yet");
            self.all.settle_later();
        }
    }

    fn store(&self) -> Result<&dyn ServerStore, Error> {
        self.source.store().ok_or(Error::Unsupported("this source cannot be edited"))
    }

    /// A name is unique within its origin, which other sources may share.
    fn claim(&mut self, name: &ServerName) -> Result<(), StoreError> {
        let open = self.all.sources.open();
        let mut neighbours = open.iter().filter(|other| other.scope == self.source.scope && other.id != self.source.id);
        let is_neighbours = neighbours.any(|other| self.all.registry.server(&other.server_id(name)).is_ok());
        if is_neighbours || !self.taken.insert(name.to_string()) {
            return Err(StoreError::Exists(name.clone()));
        }
        Ok(())
    }
}

pub(in crate::host) fn secrets_of(values: Vec<(VarName, String)>) -> Values {
    values.into_iter().map(|(name, value)| (name, value.into())).collect()
}
