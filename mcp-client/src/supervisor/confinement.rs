//! Which sandbox a server or a shell line gets.

use std::{path::PathBuf, sync::Arc};

use mcp_config::{SandboxSettings, ServerId, Transport};
use mcp_policy::{ManagedPolicy, ServerFacts, credential_places};
use mcp_secrets::Masker;

use super::Services;
use crate::{Event, transport::Confinement};

/// What the host keeps on disk.
#[derive(Default)]
pub(crate) struct OwnPaths {
    pub folders: Vec<PathBuf>,
    pub files: Vec<PathBuf>,
    /// Other hosts' files, which it takes servers from.
    pub sources: Vec<PathBuf>,
    pub sandbox_caches: Option<PathBuf>,
}

/// None for a server that is not confined.
pub(super) fn layers<'a>(
    server: &'a ServerFacts,
    policy: &'a ManagedPolicy,
) -> impl Iterator<Item = &'a SandboxSettings> {
    let launch = if let Transport::Stdio(launch) = server.definition().transport() { Some(launch) } else { None };
    let required = || policy.required_sandboxes(server.id().origin());
    launch.into_iter().flat_map(move |launch| launch.sandbox().into_iter().chain(required()))
}

impl Services {
    /// `print` gets each line that the sandbox has for the user.
    pub fn confinement(
        &self,
        server: &ServerId,
        layers: Vec<SandboxSettings>,
        is_read_only: bool,
        masker: Masker,
        print: impl Fn(&str) + Send + Sync + 'static,
    ) -> Confinement {
        let roots = server.root().map_or_else(|| self.roots(), |root| [root.clone()].into());
        let home = self.variables.home();
        let homes = home.iter().cloned().chain(std::env::home_dir().filter(|own| Some(own) != home.as_ref()));
        // What runs in Read-only mode must not leave code for what runs in another.
        let cache = format!("{}{}", server.storage_key(), if is_read_only { "-read-only" } else { "" });
        let (events, server) = (self.events.clone(), server.clone());
        Confinement {
            layers,
            is_read_only,
            workspaces: roots.iter().map(|root| root.path().to_owned()).collect(),
            granted_workspaces: 1,
            credentials: homes.flat_map(|home| credential_places(&home).collect::<Vec<_>>()).collect(),
            home,
            own_folders: self.own_paths.folders.clone(),
            own_files: self.own_paths.files.clone(),
            source_files: self.own_paths.sources.clone(),
            cache: self.own_paths.sandbox_caches.as_ref().map(|caches| caches.join(cache)),
            listener: Arc::new(move |destination, message| {
                let message = masker.mask(message).into_owned();
                print(&format!("sandbox: {message}"));
                if let Some(destination) = destination.map(|it| masker.mask(it).into_owned()) {
                    events.emit(|| Event::ConnectionBlocked { server: server.clone(), destination, message });
                }
            }),
        }
    }
}
