use std::{
    collections::{BTreeSet, HashMap},
    fmt,
    path::PathBuf,
    sync::{Arc, Mutex, PoisonError},
};

use mcp_config::{HostError, ServerId, Transport, VarName, WorkspaceRoot};
use secrecy::{ExposeSecret, SecretString};

use crate::{
    Environment, Masker, ResolveError, Resolved, SecretKey, SecretPrompter, SecretRequest, SecretStore,
    expand::Expander,
    saved::{self, Saved},
};

/// Resolves definitions, and keeps the values that are saved for each server.
pub struct Variables {
    store: Arc<dyn SecretStore>,
    environment: Arc<dyn Environment>,
    prompter: Option<Arc<dyn SecretPrompter>>,
    prompt_turn: tokio::sync::Mutex<()>,
    maskers: Mutex<HashMap<ServerId, Masker>>,
}

impl Variables {
    /// Reads a variable from `store`, else `environment`, else `prompter`.
    pub fn new(
        store: Arc<dyn SecretStore>,
        environment: Arc<dyn Environment>,
        prompter: Option<Arc<dyn SecretPrompter>>,
    ) -> Self {
        Self { store, environment, prompter, prompt_turn: tokio::sync::Mutex::default(), maskers: Mutex::default() }
    }

    /// Fills in `transport`, asks for what is missing, and saves the answers.
    ///
    /// `first_root` is what a global server means by `${workspaceFolder}`. `asking` is told which
    /// variable the server waits for, and `None` once it has them all.
    pub async fn resolve(
        &self,
        server: &ServerId,
        transport: &Transport,
        first_root: Option<&WorkspaceRoot>,
        asking: &(dyn Fn(Option<&VarName>) + Sync),
    ) -> Result<Resolved, ResolveError> {
        let attempt = || self.resolve_silently(server, transport, first_root);
        let first = attempt().await;
        let (Err(ResolveError::Missing { variable, .. }), Some(prompter)) = (&first, &self.prompter) else {
            return first;
        };
        asking(Some(variable));
        let _turn = self.prompt_turn.lock().await;
        let mut asked = BTreeSet::new();
        loop {
            // The value may have been saved during the wait, by another process too. A store that
            // loses an answer must not make the question come back for ever.
            let variable = match attempt().await {
                Err(ResolveError::Missing { variable, .. }) if asked.insert(variable.clone()) => variable,
                outcome => return outcome.inspect(|_| asking(None)),
            };
            if asked.len() > 1 {
                asking(Some(&variable));
            }
            let answer = ask(&**prompter, server, &variable).await?;
            let saving = self.save(server, [(variable, answer)]);
            saving.await.map_err(ResolveError::Storage)?;
        }
    }

    /// As [`resolve`](Self::resolve), with [`ResolveError::Missing`] in place of a question.
    pub async fn resolve_silently(
        &self,
        server: &ServerId,
        transport: &Transport,
        first_root: Option<&WorkspaceRoot>,
    ) -> Result<Resolved, ResolveError> {
        // A locked keyring should not hold up a server that reads nothing from it.
        let saved = if transport.variables().is_empty() {
            Saved::new()
        } else {
            self.load(server).await.map_err(ResolveError::Storage)?
        };
        let (home, masker) = (self.home(), self.masker(server));
        let expander = Expander {
            origin: server.origin(),
            root: server.root().or(first_root).map(WorkspaceRoot::path),
            home: home.as_deref(),
            saved: &saved,
            environment: &*self.environment,
            masker: &masker,
        };
        let transport = expander.transport(transport)?;
        Ok(Resolved { transport, masker })
    }

    /// Saves values for this server alone, beside those that it has.
    pub async fn save(
        &self,
        server: &ServerId,
        values: impl IntoIterator<Item = (VarName, SecretString)>,
    ) -> Result<(), HostError> {
        let values: Saved = values.into_iter().collect();
        if values.is_empty() {
            return Ok(());
        }
        let add = |saved: &mut Saved| saved.extend(values);
        saved::update(self.store.clone(), server.clone(), add).await
    }

    /// Whether any value is saved for the server.
    pub async fn has_saved(&self, server: &ServerId) -> Result<bool, HostError> {
        let key = SecretKey::variables(server);
        Ok(self.store.get(&key).await?.is_some())
    }

    /// Forgets all of the server's saved values.
    pub async fn clear(&self, server: &ServerId) -> Result<(), HostError> {
        let key = SecretKey::variables(server);
        // What cannot be read can still be cleared.
        let is_there = !matches!(self.has_saved(server).await, Ok(false));
        let _lock = if is_there { Some(self.store.lock(&key).await?) } else { None };
        self.store.delete(&key).await
    }

    /// Forgets the server's saved values, except those of `keep`.
    pub async fn retain(&self, server: &ServerId, keep: &[VarName]) -> Result<(), HostError> {
        if !self.has_saved(server).await? {
            return Ok(());
        }
        let keep: BTreeSet<_> = keep.iter().cloned().collect();
        let prune = move |saved: &mut Saved| saved.retain(|name, _| keep.contains(name));
        saved::update(self.store.clone(), server.clone(), prune).await
    }

    /// Saves the values of `from` for `to` as well, as renaming a server needs.
    pub async fn copy(&self, from: &ServerId, to: &ServerId) -> Result<(), HostError> {
        self.save(to, self.load(from).await?).await
    }

    async fn load(&self, server: &ServerId) -> Result<Saved, HostError> {
        saved::load(&*self.store, server).await
    }

    /// Hides the secrets of every server that has been resolved so far.
    pub fn known_secrets(&self) -> Masker {
        Masker::of_all(self.maskers.lock().unwrap_or_else(PoisonError::into_inner).values())
    }

    fn masker(&self, server: &ServerId) -> Masker {
        let mut maskers = self.maskers.lock().unwrap_or_else(PoisonError::into_inner);
        maskers.entry(server.clone()).or_default().clone()
    }

    /// What `~` stands for.
    #[doc(hidden)]
    pub fn home(&self) -> Option<PathBuf> {
        let name = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        let given = self.environment.var(name).map(PathBuf::from);
        given.filter(|home| home.is_absolute()).or_else(std::env::home_dir)
    }
}

async fn ask(
    prompter: &dyn SecretPrompter,
    server: &ServerId,
    variable: &VarName,
) -> Result<SecretString, ResolveError> {
    let request = SecretRequest::new(server.clone(), variable.clone());
    let answer = prompter.prompt(&request).await;
    let answer = answer.map_err(ResolveError::Prompter)?.unwrap_or_default();
    // A pasted value often brings its line end along.
    match answer.expose_secret().trim_end_matches(['\r', '\n']) {
        "" => Err(ResolveError::Declined { variable: request.variable().clone() }),
        answer => Ok(answer.into()),
    }
}

impl fmt::Debug for Variables {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Variables").finish_non_exhaustive()
    }
}
