use std::{
    collections::HashMap,
    fmt,
    io::Write,
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use mcp_config::{
    App, Origin, Places, SandboxSettings, ServerDefinition, ServerSource, ServerStore, SourceId, WorkspaceRoot,
};
use mcp_policy::{Approver, ChoiceStore, ManagedPolicy, RefuseAll};
use mcp_secrets::{Environment, ProcessEnvironment, SecretPrompter, SecretStore};

use super::{
    Hook, LocalTool, Scope, TrustPrompter,
    call::CallSettings,
    guarded::Guarded,
    managed::ManagedSources,
    search::SearchSettings,
    sources::{Backing, Source},
    workspaces::ProjectStores,
};
use crate::{
    Event, Shared, Startup,
    cache::CacheStore,
    event::Listener,
    session::Elicitor,
    transport::{ConnectionOptions, Launcher, Sandbox, stdio::Launching},
    unwind::guard_sync,
};

/// Configures an [`McpHost`](crate::McpHost). With no settings at all, the host reads the app's
/// settings file, asks nobody anything, and refuses what would need approval.
///
/// A panic in a store, a source, or whatever asks, launches or opens for the host counts as an error
/// of that one call.
#[must_use]
#[allow(clippy::struct_excessive_bools, reason = "they are unrelated options")]
pub struct McpHostBuilder {
    pub(super) app: App,
    pub(super) workspaces: Vec<PathBuf>,
    pub(super) places: Option<Places>,
    pub(super) in_memory: bool,
    pub(super) is_for_service: bool,
    pub(super) file_limits: mcp_config::FileLimits,
    pub(super) built_in: Vec<ServerDefinition>,
    pub(super) sources: Vec<Source>,
    pub(super) global_store: Option<Arc<dyn ServerStore>>,
    pub(super) project_stores: Option<ProjectStores>,
    pub(super) secret_store: Option<Arc<dyn SecretStore>>,
    pub(super) choice_store: Option<Arc<dyn ChoiceStore>>,
    pub(super) cache_store: Option<Arc<dyn CacheStore>>,
    pub(super) environment: Arc<dyn Environment>,
    pub(super) prompter: Option<Arc<dyn SecretPrompter>>,
    pub(super) approver: Arc<dyn Approver>,
    pub(super) believe_marks: bool,
    #[cfg(feature = "commands")]
    pub(super) lists_read_only: bool,
    pub(super) own_files: Vec<PathBuf>,
    pub(super) source_files: Vec<PathBuf>,
    #[cfg(feature = "commands")]
    pub(super) commands: Option<mcp_policy::command::CommandPolicy>,
    pub(super) elicitor: Option<Arc<dyn Elicitor>>,
    pub(super) launching: Launching,
    #[cfg(feature = "oauth")]
    pub(super) browser: Option<Arc<dyn crate::oauth::Browser>>,
    pub(super) connection_options: ConnectionOptions,
    pub(super) shared: Shared,
    pub(super) startup: Startup,
    pub(super) idle_timeout: Duration,
    pub(super) watch: bool,
    pub(super) listeners: Vec<Listener>,
    pub(super) tools: Vec<LocalTool>,
    pub(super) managed: ManagedSources,
    pub(super) calls: CallSettings,
    pub(super) search: SearchSettings,
    pub(super) trust_prompter: Option<Arc<dyn TrustPrompter>>,
    #[cfg(feature = "testing")]
    pub(crate) in_process: Vec<Arc<dyn crate::transport::InProcess>>,
}

impl McpHostBuilder {
    pub(super) fn new(app: App) -> Self {
        Self {
            app,
            workspaces: Vec::new(),
            places: None,
            in_memory: false,
            is_for_service: false,
            file_limits: mcp_config::FileLimits::default(),
            built_in: Vec::new(),
            sources: Vec::new(),
            global_store: None,
            project_stores: None,
            secret_store: None,
            choice_store: None,
            cache_store: None,
            environment: Arc::new(ProcessEnvironment),
            prompter: None,
            approver: Arc::new(RefuseAll),
            believe_marks: true,
            #[cfg(feature = "commands")]
            lists_read_only: false,
            own_files: Vec::new(),
            source_files: Vec::new(),
            #[cfg(feature = "commands")]
            commands: None,
            elicitor: None,
            launching: Launching::default(),
            #[cfg(feature = "oauth")]
            browser: None,
            connection_options: ConnectionOptions::default(),
            shared: Shared::default(),
            startup: Startup::default(),
            idle_timeout: Duration::from_mins(10),
            watch: true,
            listeners: Vec::new(),
            tools: Vec::new(),
            managed: ManagedSources::default(),
            calls: CallSettings::default(),
            search: SearchSettings::default(),
            trust_prompter: None,
            #[cfg(feature = "testing")]
            in_process: Vec::new(),
        }
    }

    /// Opens a workspace: its descriptors, project servers and choices. Call it once for each root.
    /// The first is `${workspaceFolder}` for global servers, and keeps the mode.
    pub fn workspace(mut self, folder: impl AsRef<Path>) -> Self {
        self.workspaces.push(folder.as_ref().to_owned());
        self
    }

    /// Keeps files here, in place of where the app's name and variables say.
    pub fn places(mut self, places: Places) -> Self {
        self.places = Some(places);
        self
    }

    /// Makes memory the default of every store, so that the host writes no file and reads only the
    /// descriptors of the workspaces that it opens.
    pub fn in_memory(mut self) -> Self {
        self.in_memory = true;
        self
    }

    /// Changes the limits on the settings file, descriptors and imported files.
    pub fn file_limits(mut self, limits: mcp_config::FileLimits) -> Self {
        self.file_limits = limits;
        self
    }

    /// Adds global servers that the host defines in code. Users can switch them, but not edit them.
    pub fn servers(mut self, servers: impl IntoIterator<Item = ServerDefinition>) -> Self {
        self.built_in.extend(servers);
        self
    }

    /// Adds a tool that the host runs itself. If it is not valid, [`start`](Self::start) fails.
    pub fn tool(mut self, tool: LocalTool) -> Self {
        self.tools.push(tool);
        self
    }

    /// Adds a hook, after those added so far.
    pub fn hook(mut self, hook: impl Hook + 'static) -> Self {
        self.calls.hooks.push(Box::new(hook));
        self
    }

    /// Sets whether arguments that fail a server's schema, also after repairs, are refused with the place and
    /// the expected type. By default they are sent, since many schemas are stricter than their tools.
    pub fn refuse_invalid_arguments(mut self, refuse: bool) -> Self {
        self.calls.refuses_invalid_arguments = refuse;
        self
    }

    /// Sets whether the secrets of every server that has been started are masked in tools' results. By default
    /// they are not, since a model that edits a file would write the mask back.
    pub fn mask_results(mut self, mask: bool) -> Self {
        self.calls.masks_results = mask;
        self
    }

    /// Sends `traceparent`, `tracestate` and `baggage` in each call's `_meta`. `inject` runs inside the call's
    /// span, and writes them as an OpenTelemetry propagator does.
    pub fn trace_context(mut self, inject: impl Fn(&mut HashMap<String, String>) + Send + Sync + 'static) -> Self {
        self.calls.trace_context = Some(Box::new(inject));
        self
    }

    /// Sets whether a call's span has its arguments, with known secrets masked. By default it does not.
    pub fn trace_arguments(mut self, trace: bool) -> Self {
        self.calls.traces_arguments = trace;
        self
    }

    /// Adds a source, such as another host's file. `scope` alone decides how far it is believed, so
    /// give a file in a repository [`Scope::Workspace`]. It replaces an earlier or a default source
    /// of the same id and scope.
    pub fn source(mut self, id: SourceId, scope: Scope, source: impl ServerSource + 'static) -> Self {
        self.sources.push(Source { id, scope, backing: Backing::ReadOnly(Arc::new(Guarded(source))) });
        self
    }

    /// Keeps global servers here, in place of the settings file.
    pub fn global_store(mut self, store: impl ServerStore + 'static) -> Self {
        self.global_store = Some(Arc::new(Guarded(store)));
        self
    }

    /// Keeps each workspace's project servers in the store that `open` gives for it. If `open`
    /// panics, [`start`](Self::start) fails.
    pub fn project_stores<S: ServerStore + 'static>(
        mut self,
        open: impl Fn(&WorkspaceRoot) -> S + Send + Sync + 'static,
    ) -> Self {
        self.project_stores =
            Some(Box::new(move |root| Ok(Arc::new(Guarded(guard_sync("project_stores function", || open(root))?)))));
        self
    }

    /// Keeps saved variables and tokens here, in place of owner-only files.
    pub fn secret_store(mut self, store: impl SecretStore + 'static) -> Self {
        self.secret_store = Some(Arc::new(Guarded(store)));
        self
    }

    /// Keeps switches, approvals and trust here, in place of files.
    pub fn choice_store(mut self, store: impl ChoiceStore + 'static) -> Self {
        self.choice_store = Some(Arc::new(Guarded(store)));
        self
    }

    /// Keeps remembered tool lists, embeddings and catalog pages here, in place of files.
    pub fn cache_store(mut self, store: impl CacheStore + 'static) -> Self {
        self.cache_store = Some(Arc::new(Guarded(store)));
        self
    }

    /// Takes `${env:VAR}`, and the base environment of children, from here in place of the process.
    pub fn environment(mut self, environment: impl Environment + 'static) -> Self {
        self.environment = Arc::new(environment);
        self
    }

    /// Asks for the values of variables that are neither saved nor in the environment.
    pub fn secret_prompter(mut self, prompter: impl SecretPrompter + 'static) -> Self {
        self.prompter = Some(Arc::new(Guarded(prompter)));
        self
    }

    /// Asks about the calls and shell lines that the rules leave open.
    pub fn approver(mut self, approver: impl Approver + 'static) -> Self {
        self.approver = Arc::new(Guarded(approver));
        self
    }

    /// Asks whether a repository's server may run. Without one, such a server waits for
    /// [`Server::trust`](crate::Server::trust).
    pub fn trust_prompter(mut self, prompter: impl TrustPrompter + 'static) -> Self {
        self.trust_prompter = Some(Arc::new(prompter));
        self
    }

    /// Obeys the administrator's policy in this file, beside [the system's](Places::managed_file), which only a
    /// host [in memory](Self::in_memory) does not read. If it exists and cannot be read, everything is blocked.
    pub fn managed_file(mut self, path: impl AsRef<Path>) -> Self {
        self.managed.add_file(std::path::absolute(&path).unwrap_or_else(|_| path.as_ref().to_owned()), true);
        self.own_file(path.as_ref())
    }

    /// Obeys this policy, beside any in a file. [`McpHost::set_managed_policy`](crate::McpHost::set_managed_policy)
    /// replaces it.
    pub fn managed_policy(self, policy: ManagedPolicy) -> Self {
        {
            let mut given = crate::sync::lock(&self.managed.of_host);
            *given = given.clone().and(policy);
        }
        self
    }

    /// Sets whether a server's read-only mark is believed. By default it is.
    pub fn believe_read_only_marks(mut self, believe: bool) -> Self {
        self.believe_marks = believe;
        self
    }

    /// Sets whether the built-in list of read-only commands runs unasked, in Read-only mode too. By default it does
    /// not.
    #[cfg(feature = "commands")]
    pub fn read_only_commands(mut self, on: bool) -> Self {
        self.lists_read_only = on;
        self
    }

    /// Names a file or folder of the host's own, such as its audit log, which no allow rule lets a shell line read or
    /// write, and which the sandbox hides. Those that the library keeps count already.
    pub fn own_file(mut self, path: impl Into<PathBuf>) -> Self {
        self.own_files.push(path.into());
        self
    }

    /// Judges shell lines by this policy, in place of the one in `<APP>_COMMAND_PERMISSIONS`.
    #[cfg(feature = "commands")]
    pub fn command_policy(mut self, policy: mcp_policy::command::CommandPolicy) -> Self {
        self.commands = Some(policy);
        self
    }

    /// Answers servers' questions. Without one, servers are told that they cannot ask.
    pub fn elicitor(mut self, elicitor: impl Elicitor + 'static) -> Self {
        self.elicitor = Some(Arc::new(Guarded(elicitor)));
        self
    }

    /// Has the last word on each child's command, to wrap it or to refuse it.
    pub fn launcher(mut self, launcher: impl Launcher + 'static) -> Self {
        self.launching.launcher = Some(Arc::new(Guarded(launcher)));
        self
    }

    /// Confines the local servers that ask for it, or must have it. Without one, they do not start.
    pub fn sandbox(mut self, sandbox: impl Sandbox + 'static) -> Self {
        self.launching.sandbox = Some(Arc::new(Guarded(sandbox)));
        self
    }

    /// Confines every local server so. A server's own `sandbox` can only take away from it.
    pub fn require_sandbox(mut self, settings: SandboxSettings) -> Self {
        self.managed.fixed = self.managed.fixed.requiring_sandbox(None, settings);
        self
    }

    /// As [`require_sandbox`](Self::require_sandbox), for the servers that a repository defines.
    pub fn require_repository_sandbox(mut self, settings: SandboxSettings) -> Self {
        self.managed.fixed = self.managed.fixed.requiring_sandbox(Some(Origin::Workspace), settings);
        self
    }

    /// Shows authorization pages, in place of the system's browser with a loopback callback.
    #[cfg(feature = "oauth")]
    pub fn browser(mut self, browser: impl crate::oauth::Browser + 'static) -> Self {
        self.browser = Some(Arc::new(Guarded(browser)));
        self
    }

    /// Changes the limits, the children's environment, and the network settings.
    pub fn connection_options(mut self, options: ConnectionOptions) -> Self {
        self.connection_options = options;
        self
    }

    /// Changes the connection options that have been set so far.
    pub fn map_connection_options(mut self, change: impl FnOnce(ConnectionOptions) -> ConnectionOptions) -> Self {
        self.connection_options = change(self.connection_options);
        self
    }

    /// Sets when servers start. By default, at once.
    pub fn startup(mut self, startup: Startup) -> Self {
        self.startup = startup;
        self
    }

    /// Sets how long an unused server stays up under [`Startup::OnDemand`]: ten minutes by default.
    pub fn idle_timeout(mut self, timeout: Duration) -> Self {
        self.idle_timeout = timeout;
        self
    }

    /// Sets whether sources and choices are watched for changes. By default they are.
    pub fn watch(mut self, watch: bool) -> Self {
        self.watch = watch;
        self
    }

    /// Calls `listener` with every event, from the first, before the host goes on: a decision
    /// reaches it before the call is sent. It must return at once.
    pub fn on_event(mut self, listener: impl Fn(&Event) + Send + Sync + 'static) -> Self {
        self.listeners.push(Box::new(move |event| {
            listener(event);
            Ok(())
        }));
        self
    }

    /// Writes each [`Event::Decided`] and [`Event::Finished`] to `log`, as one line of JSON in one write. A call
    /// whose decision cannot be written does not run. If `log` is a file, name it with [`own_file`](Self::own_file)
    /// too, or a shell line could read and change it.
    pub fn audit_log(mut self, log: impl Write + Send + 'static) -> Self {
        self.listeners.push(crate::event::audit_log(log));
        self
    }
}

impl fmt::Debug for McpHostBuilder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpHostBuilder")
            .field("app", &self.app)
            .field("workspaces", &self.workspaces)
            .field("startup", &self.startup)
            .finish_non_exhaustive()
    }
}
