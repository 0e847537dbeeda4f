//! From a builder to a running host: the defaults, and how the parts are joined.

use std::{num::NonZero, sync::Arc};

use mcp_config::{MemoryServers, Places, ServerStore, SettingsFile, SourceId, WorkspaceRoot, files::blocking};
use mcp_policy::{FileChoices, Gate, MemoryChoices};
use mcp_secrets::{FileSecrets, MemorySecrets, Variables};
use tokio::sync::{Semaphore, watch};
use tokio_util::{sync::CancellationToken, task::TaskTracker};

use super::{
    McpHost, McpHostBuilder, Scope,
    definitions::Definitions,
    kept_results::KeptResults,
    local::LocalTools,
    parts::Parts,
    questions::Withdrawable,
    reconciler::Reconciler,
    registry::Registry,
    search::Meanings,
    sources::{Backing, Source, Sources},
    tool_table::ToolTable,
    trust::TrustQuestions,
    workspaces::{WorkspaceSources, Workspaces},
};
use crate::{
    Error,
    cache::{FileCache, MemoryCache},
    event::EventBus,
    runtime::HostRuntime,
    session::Connector,
    supervisor::{OwnPaths, Services},
    transport::stdio::Launching,
};

impl McpHostBuilder {
    /// Reads the definitions and returns. Servers connect in the background, on the current Tokio
    /// runtime; a broken definition or server shows in the host's snapshots, not here.
    pub async fn start(mut self) -> Result<McpHost, Error> {
        let outside = |_| Error::Unsupported("a host starts inside a Tokio runtime; spawn `start` on one");
        let runtime = self.shared.runtime().map_err(outside)?;
        let local = Arc::new(LocalTools::new(&self.app)?);
        self.tools.drain(..).try_for_each(|tool| local.add(tool))?;
        let (roots, places) = self.locate().await?;
        let settings_file = places.as_ref().filter(|_| self.global_store.is_none());
        let settings_file =
            settings_file.map(|places| SettingsFile::new(places.settings_file()).with_limits(self.file_limits));
        let mut managed = std::mem::take(&mut self.managed);
        if places.is_some() {
            managed.add_file(Places::managed_file(&self.app), false);
            self.own_files.push(Places::managed_file(&self.app));
        }
        let services = Arc::new(self.take_services(runtime, &roots, places.as_ref()));
        let gate = Arc::new(self.take_gate(&services, places.as_ref()));
        let new_sources =
            WorkspaceSources { project_stores: self.project_stores.take(), places, limits: self.file_limits };
        let sources = self.take_sources(&roots, &new_sources, settings_file.clone())?;
        let sources = Arc::new(Sources::new(services.clone(), sources));

        let registry = Arc::new(Registry::new(services.clone(), gate.clone()));
        let reconciler =
            Arc::new(Reconciler::new(services.clone(), gate.clone(), registry.clone(), sources.clone(), managed));
        let shared = || (services.clone(), gate.clone(), registry.clone(), reconciler.clone());
        let definitions = {
            let (services, gate, registry, reconciler) = shared();
            Arc::new(Definitions::new(services, gate, registry, reconciler, sources.clone()))
        };
        let workspaces = {
            let ((services, gate, registry, reconciler), definitions) = (shared(), definitions.clone());
            let turn = tokio::sync::Mutex::default();
            Arc::new(Workspaces { services, gate, registry, reconciler, definitions, sources, new_sources, turn })
        };
        let trust = self.trust_prompter.map(|prompter| {
            let (services, gate, registry, reconciler) = shared();
            TrustQuestions::start(services, gate, registry, reconciler, prompter)
        });
        let meanings = Meanings::new(self.search, &services)?;
        let model = meanings.as_ref().map(|meanings| meanings.model.clone());
        let parts = Arc::new(Parts {
            reconciler,
            tool_table: ToolTable::new(services.clone(), gate.clone(), registry.clone(), local.clone(), model),
            definitions,
            local,
            calls: self.calls,
            meanings,
            results: KeptResults::default(),
            workspaces,
            first_roots: roots,
            trust,
            services,
            gate,
            registry,
            settings_file,
            #[cfg(feature = "import")]
            file_limits: self.file_limits,
            #[cfg(feature = "import")]
            imports_only_from_workspaces: self.is_for_service,
            #[cfg(feature = "commands")]
            commands: self.commands.map_or_else(|| mcp_policy::command::CommandPolicy::from_env(&self.app), Ok),
        });
        // Watching first, so that no change falls between the reading and the watch.
        if self.watch {
            parts.reconciler.watch().await;
        }
        parts.reconciler.reconcile().await;
        parts.definitions.recover().await;
        Ok(McpHost::new(parts))
    }

    fn take_services(&mut self, runtime: HostRuntime, roots: &[WorkspaceRoot], places: Option<&Places>) -> Services {
        let secrets = self.secret_store.take().unwrap_or_else(|| match places {
            Some(places) => Arc::new(FileSecrets::new(places)),
            None => Arc::new(MemorySecrets::default()),
        });
        let cache = self.cache_store.take().unwrap_or_else(|| match places {
            Some(places) => Arc::new(FileCache::new(places)),
            None => Arc::new(MemoryCache::default()),
        });
        let events = Arc::new(EventBus::new(std::mem::take(&mut self.listeners)));
        let elicitor = self.elicitor.take().map(|asker| Arc::new(Withdrawable { events: events.clone(), asker }) as _);
        let (options, environment) = (std::mem::take(&mut self.connection_options), self.environment.clone());
        #[cfg(feature = "http")]
        let client_settings = crate::transport::http::ClientSettings::new(&self.app, &options, &*environment);
        let connector = Connector::new(
            self.app.clone(),
            options,
            environment,
            Launching { groups: self.shared.groups(), ..std::mem::take(&mut self.launching) },
            elicitor,
            #[cfg(feature = "http")]
            self.shared.clients(&client_settings, true),
        );
        #[cfg(feature = "testing")]
        let connector = connector.with_in_process(std::mem::take(&mut self.in_process));
        let cores = std::thread::available_parallelism().map_or(1, NonZero::get);
        let shutdown = CancellationToken::new();
        Services {
            variables: Variables::new(secrets.clone(), self.environment.clone(), self.prompter.take()),
            #[cfg(feature = "oauth")]
            oauth: crate::oauth::OAuth::new(
                self.app.clone(),
                secrets.clone(),
                self.browser.take().unwrap_or_else(|| Arc::new(crate::oauth::LoopbackBrowser::default())),
                connector.http_clients().clone(),
                shutdown.clone(),
            ),
            secrets,
            connector: Arc::new(connector),
            cache,
            events,
            roots: watch::Sender::new(roots.into()),
            managed: watch::Sender::default(),
            #[cfg(feature = "http")]
            own_clients: self.shared.clients(&client_settings, false),
            shared: self.shared.clone(),
            own_paths: self.own_paths(places),
            startup: self.startup,
            idle_timeout: self.idle_timeout,
            start_turns: Semaphore::new(cores.max(2)),
            runtime,
            tasks: TaskTracker::new(),
            shutdown,
        }
    }

    fn own_paths(&self, places: Option<&Places>) -> OwnPaths {
        let folders = places.iter().flat_map(|it| {
            [Some(it.data().to_owned()), Some(it.cache_dir()), it.settings_file().parent().map(Into::into)]
        });
        let absolute = |path: &std::path::Path| std::path::absolute(path).ok();
        OwnPaths {
            folders: folders.flatten().filter_map(|path| absolute(&path)).collect(),
            files: self.own_files.iter().filter_map(|path| absolute(path)).collect(),
            sources: self.source_files.iter().filter_map(|path| absolute(path)).collect(),
            sandbox_caches: places.and_then(|it| absolute(&it.cache_dir().join("sandboxes"))),
        }
    }

    fn take_gate(&mut self, services: &Services, places: Option<&Places>) -> Gate {
        let choices = self.choice_store.take().unwrap_or_else(|| match places {
            Some(places) => Arc::new(FileChoices::new(places)),
            None => Arc::new(MemoryChoices::default()),
        });
        let gate = Gate::new(Withdrawable { events: services.events.clone(), asker: self.approver.clone() });
        let gate = gate.with_store(choices).with_belief_in_read_only_marks(self.believe_marks);
        let gate = gate.with_own_files(&services.own_paths.folders).with_own_files(&services.own_paths.files);
        let gate = gate.with_source_files(&services.own_paths.sources);
        #[cfg(feature = "commands")]
        let gate = gate.with_read_only_commands(self.lists_read_only);
        services.roots().iter().cloned().fold(gate, Gate::with_workspace)
    }

    /// The distinct roots, and the places unless the host is in memory.
    async fn locate(&mut self) -> Result<(Vec<WorkspaceRoot>, Option<Places>), Error> {
        let (app, folders) = (self.app.clone(), std::mem::take(&mut self.workspaces));
        let (given, in_memory) = (self.places.take(), self.in_memory);
        blocking(move || {
            let mut roots = Vec::new();
            for folder in folders {
                let root = WorkspaceRoot::open(folder)?;
                if !roots.contains(&root) {
                    roots.push(root);
                }
            }
            let places = (!in_memory).then(|| given.map_or_else(|| Places::for_app(&app), Ok));
            Ok((roots, places.transpose()?))
        })
        .await?
    }

    fn take_sources(
        &mut self,
        roots: &[WorkspaceRoot],
        new_sources: &WorkspaceSources,
        settings_file: Option<SettingsFile>,
    ) -> Result<Vec<Source>, Error> {
        let global: Arc<dyn ServerStore> = self.global_store.take().unwrap_or_else(|| match settings_file {
            Some(file) => Arc::new(file),
            None => Arc::new(MemoryServers::default()),
        });
        let built_in: MemoryServers = self.built_in.drain(..).collect();
        let source = |id, scope, backing| Source { id, scope, backing };
        let mut sources = vec![
            source(SourceId::settings(), Scope::Global, Backing::Store(global)),
            source(SourceId::built_in(), Scope::Global, Backing::ReadOnly(Arc::new(built_in))),
        ];
        for root in roots {
            sources.extend(new_sources.of(root)?);
        }
        for added in self.sources.drain(..) {
            if let Some(root) = added.scope.root().filter(|root| !roots.contains(root)) {
                return Err(Error::UnknownWorkspace(root.clone()));
            }
            if added.id == SourceId::local_tools() {
                return Err(Error::Unsupported("the source id `local-tools` is the host's own; choose another"));
            }
            sources.retain(|source| source.id != added.id || source.scope != added.scope);
            sources.push(added);
        }
        Ok(sources)
    }
}
