use std::{collections::BTreeMap, path::Path};

use async_trait::async_trait;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::{
    definition::{Diagnostic, Loaded, ServerDefinition},
    files::{self, StateFile},
    format::{
        FileLimits,
        document::{Document, Node},
        entry::{Rules, check_written, read_one, read_servers, too_many_servers, written_fields},
    },
    identity::{ServerName, WorkspaceRoot},
    store::{DefinitionEdit, Places, ServerSource, ServerStore, StoreError, load::load_blocking},
};

const VERSION: u32 = 1;
/// A release without a sandbox must not take its servers for unconfined ones.
const WITH_SANDBOX: u32 = 2;

/// The servers that the user added to one workspace. They are kept with its local state, outside
/// the repository.
#[derive(Debug, Clone)]
pub struct ProjectServers {
    file: StateFile<Content>,
    limits: FileLimits,
}

/// The entries are those of the settings file.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
struct Content {
    #[serde(rename = "mcpServers", default)]
    servers: BTreeMap<String, Value>,
    /// What a later release has added.
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

impl Content {
    fn version(&self) -> u32 {
        if self.servers.values().any(|entry| entry.get("sandbox").is_some()) { WITH_SANDBOX } else { VERSION }
    }
}

impl ProjectServers {
    /// The servers of the workspace at `root`.
    pub fn new(places: &Places, root: &WorkspaceRoot) -> Self {
        let path = places.workspace_state_dir(root).join("mcp_project_servers.json");
        Self { file: StateFile::new(path, VERSION).with_version_of(Content::version), limits: FileLimits::default() }
    }

    /// Replaces the default limits.
    #[must_use]
    pub fn with_limits(mut self, limits: FileLimits) -> Self {
        self.limits = limits;
        self
    }

    /// Where the file is, or will be.
    pub fn path(&self) -> &Path {
        self.file.path()
    }

    /// [`load`](ServerSource::load), blocking.
    pub fn read(&self) -> Loaded {
        self.try_read().unwrap_or_else(Loaded::unreadable)
    }

    fn try_read(&self) -> Result<Loaded, Diagnostic> {
        let servers = self.file.read()?.servers.into_iter();
        let servers = Node::map(0, servers.map(|(name, it)| (0, name, Node::from_json(&it))));
        let root = Node::map(0, [(0, "mcpServers".to_owned(), servers)]);
        let document = Document::new(self.path(), "");
        read_servers(&document, &root, Rules::default(), None, &self.limits)
    }

    fn insert(
        &self,
        content: &mut Content,
        server: &ServerDefinition,
        mut unknown: Map<String, Value>,
    ) -> Result<(), StoreError> {
        let server = check_written(self.path(), server).map_err(StoreError::Invalid)?;
        if content.servers.contains_key(server.name.as_str()) {
            return Err(StoreError::Exists(server.name));
        }
        if content.servers.len() >= self.limits.servers_per_file() {
            return Err(StoreError::Invalid(too_many_servers(&self.limits)));
        }
        for (field, value) in written_fields(&server) {
            match (value, unknown.get_mut(field.key())) {
                (Some(Value::Object(fields)), Some(Value::Object(others))) => others.extend(fields),
                (Some(value), _) => drop(unknown.insert(field.key().to_owned(), value)),
                (None, _) => drop(unknown.remove(field.key())),
            }
        }
        content.servers.insert(server.name.to_string(), unknown.into());
        Ok(())
    }

    async fn update<T: Send + 'static>(
        &self,
        change: impl FnOnce(&Self, &mut Content) -> Result<T, StoreError> + Send + 'static,
    ) -> Result<T, StoreError> {
        let this = self.clone();
        files::blocking(move || this.file.update(|content| change(&this, content))).await?
    }
}

/// An entry whose objects, such as `oauth`, hold only what a later release has added to them.
fn without_known(entry: Value, server: &ServerDefinition) -> Map<String, Value> {
    let Value::Object(mut entry) = entry else { return Map::new() };
    for (field, value) in written_fields(server) {
        if let (Some(Value::Object(known)), Some(Value::Object(stored))) = (value, entry.get_mut(field.key())) {
            stored.retain(|key, _| field.key() == "oauth" && !known.contains_key(key));
        }
    }
    entry
}

fn take(content: &mut Content, name: ServerName) -> Result<Value, StoreError> {
    let entry = content.servers.remove(name.as_str());
    entry.ok_or(StoreError::NotFound(name))
}

#[async_trait]
impl ServerSource for ProjectServers {
    async fn load(&self) -> Loaded {
        let this = self.clone();
        load_blocking(move || this.read()).await
    }

    #[cfg(feature = "watch")]
    async fn watch(
        &self,
        signal: crate::watch::signal::ChangeSignal,
    ) -> Result<crate::watch::signal::Subscription, crate::host_error::HostError> {
        let target = crate::watch::Target::file(self.path());
        files::blocking(move || crate::watch::watch([target], signal)).await?
    }
}

#[async_trait]
impl ServerStore for ProjectServers {
    async fn add(&self, definition: ServerDefinition) -> Result<(), StoreError> {
        self.update(move |this, content| this.insert(content, &definition, Map::new())).await
    }

    async fn add_all(&self, definitions: Vec<ServerDefinition>) -> Vec<Result<(), StoreError>> {
        let count = definitions.len();
        let added = self.update(move |this, content| {
            Ok(definitions.iter().map(|definition| this.insert(content, definition, Map::new())).collect())
        });
        added.await.unwrap_or_else(|error| vec![Err(error); count])
    }

    async fn edit(&self, name: &ServerName, change: DefinitionEdit) -> Result<(), StoreError> {
        let name = name.clone();
        self.update(move |this, content| {
            let entry = take(content, name.clone())?;
            let document = Document::new(this.path(), "");
            let old = read_one(&document, name.as_str(), &Node::from_json(&entry));
            let old = old.map_err(StoreError::Invalid)?;
            let unknown = without_known(entry, &old);
            this.insert(content, &change(old), unknown)
        })
        .await
    }

    async fn remove(&self, name: &ServerName) -> Result<(), StoreError> {
        let name = name.clone();
        self.update(move |_, content| take(content, name).map(drop)).await
    }
}
