use std::{collections::BTreeSet, fmt, path::Path, sync::Arc};

use futures_util::{FutureExt, future::join_all};
use mcp_config::{App, Diagnostic, ServerId, Severity, StoreError, TaskId, WorkspaceRoot};
use mcp_policy::{Caller, ManagedPolicy, Mode};
use serde_json::Value;

use super::{
    CallOptions, LocalTool, McpHostBuilder, Narrowing, Server, ServerStatus, Settings,
    call::{self, Target},
    narrowing::Narrowed,
    parts::Parts,
    view::View,
};
use crate::{
    Error, Events,
    model::{ModelName, Tools, nearest_names},
    protocol::ToolOutput,
    session::OuterCall,
    supervisor::ManagedServer,
};

/// An agent's tools, its own and its MCP servers', and the one way to call them.
///
/// Clones and [task views](Self::task) share the same connections. Servers stop at
/// [`shutdown`](Self::shutdown), or when the last handle is dropped. Any executor can await a handle's
/// futures, for as long as the Tokio runtime that started the host runs.
#[derive(Clone)]
pub struct McpHost {
    pub(super) parts: Arc<Parts>,
    pub(super) caller: Caller,
    pub(super) narrowed: Option<Arc<Narrowed>>,
    /// The call whose tool or hook was given this handle.
    pub(super) outer: Option<Arc<OuterCall>>,
    _open_task: Option<Arc<OpenTask>>,
}

/// While it lives, the servers that only this task has switched on may run.
struct OpenTask {
    parts: Arc<Parts>,
    task: TaskId,
}

impl McpHost {
    /// Begins a host for `app`, whose name decides where its files are.
    pub fn builder(app: App) -> McpHostBuilder {
        McpHostBuilder::new(app)
    }

    pub(super) fn new(parts: Arc<Parts>) -> Self {
        Self { parts, caller: Caller::default(), narrowed: None, outer: None, _open_task: None }
    }

    pub(super) fn view(&self) -> View<'_> {
        View { host: self, parts: &self.parts, caller: &self.caller }
    }

    pub(super) fn inside(&self, call: Arc<OuterCall>) -> Self {
        Self { outer: Some(call), ..self.clone() }
    }

    /// A view with the switches, approvals and mode of one task. They are saved until
    /// [`Settings::forget_task`].
    #[must_use]
    pub fn task(&self, task: TaskId) -> Self {
        self.parts.registry.converge(|wanted| *wanted.tasks.entry(task.clone()).or_default() += 1);
        Self {
            parts: self.parts.clone(),
            caller: self.caller.clone().with_task(task.clone()),
            narrowed: self.narrowed.as_ref().map(|narrowed| narrowed.child(None)),
            outer: self.outer.clone(),
            _open_task: Some(Arc::new(OpenTask { parts: self.parts.clone(), task })),
        }
    }

    /// A view in `mode`, whatever the saved mode is. Nothing is saved.
    #[must_use]
    pub fn with_mode(&self, mode: Mode) -> Self {
        Self { caller: self.caller.clone().with_mode(mode), ..self.clone() }
    }

    /// A view for a sub-agent. Neither it nor any view that is made from it can call what this one cannot, or what
    /// `narrowing` takes away: [`task`](Self::task) and [`with_mode`](Self::with_mode) can then only make it
    /// stricter. Its [`settings`](Self::settings) still change the user's choices, so give a model no tool for them.
    #[must_use]
    pub fn narrow(&self, narrowing: Narrowing) -> Self {
        let caller = self.caller.clone().narrowed(narrowing.max_mode);
        let narrowed = self.narrowed.clone().unwrap_or_default().child(Some(narrowing));
        Self { caller, narrowed: Some(narrowed), ..self.clone() }
    }

    /// Waits until no server is connecting, or waiting for the answer of the secret or trust prompter. A tool
    /// list that has outlived the time that its server gave it is fetched again first.
    pub async fn settled(&self) {
        self.parts.services.runtime.enter(self.settle()).await;
    }

    async fn settle(&self) {
        if let Some(trust) = &self.parts.trust {
            trust.settled().await;
        }
        let servers = self.parts.registry.servers();
        let expired = servers.values().filter(|server| server.expire_tools(false));
        join_all(expired.map(async |server| server.until_listed(&server.deadline(None)).await)).await;
        while let Some(managed) = self.parts.registry.servers().values().find(|managed| !managed.is_settled()) {
            managed.settled().await;
        }
    }

    /// The tools on offer to this view, in a stable order. It is cheap until something changes.
    pub fn tools(&self) -> Tools {
        for server in self.parts.registry.servers().values() {
            server.expire_tools(false);
        }
        self.view().tools()
    }

    /// At most three names in [`tools`](Self::tools) that a model may have meant by `name`, nearest first.
    pub fn nearest_tools(&self, name: &str) -> Vec<ModelName> {
        let tools = self.tools();
        let nearest = nearest_names(name, tools.iter().map(|tool| tool.name().as_str()));
        nearest.into_iter().filter_map(|name| Some(tools.get(name)?.name().clone())).collect()
    }

    /// Adds a local tool for all views, or replaces the one of that name.
    pub fn add_tool(&self, tool: LocalTool) -> Result<(), Error> {
        self.parts.local.add(tool).inspect(|()| self.parts.services.events.tools_changed())
    }

    /// Removes a local tool, and returns whether there was one. Calls that are running go on.
    pub fn remove_tool(&self, name: &str) -> bool {
        self.parts.local.remove(name).inspect(|_| self.parts.services.events.tools_changed()).is_some()
    }

    /// The local tools, as one global server with the app's name. It has a status, switches and approvals, and
    /// takes calls. It is not among [`servers`](Self::servers), and its other methods fail.
    pub fn local_tools(&self) -> Server {
        self.server(self.parts.local.id())
    }

    /// Calls a tool by the name that [`tools`](Self::tools) gives it, if the rules or the user allow.
    /// It also answers the [search pair](crate::model::Tools::search_declarations).
    ///
    /// `arguments` is an object, or its JSON text. A tool's own failure is an `Ok` whose
    /// [`is_error`](ToolOutput::is_error) is true. Dropping the future cancels the call.
    pub async fn call(&self, name: &str, arguments: Value) -> Result<ToolOutput, Error> {
        self.call_with(name, arguments, &CallOptions::default()).await
    }

    /// As [`call`](Self::call), with an id, a timeout or other options of its own.
    pub async fn call_with(&self, name: &str, arguments: Value, options: &CallOptions) -> Result<ToolOutput, Error> {
        call::run(self.view(), Target::Offered(name), arguments, options).await
    }

    /// As [`call_with`](Self::call_with), but a refusal or any other error is a failed result, in words that a
    /// model can act on. For an unknown tool they give the [nearest names](Self::nearest_tools).
    pub async fn call_for_model(&self, name: &str, arguments: Value, options: &CallOptions) -> ToolOutput {
        self.call_with(name, arguments, options).await.unwrap_or_else(|error| {
            let nearest = if let Error::UnknownTool(name) = &error { self.nearest_tools(name) } else { Vec::new() };
            let names: Vec<_> = nearest.iter().map(ModelName::as_str).collect();
            let hint = if names.is_empty() { String::new() } else { format!("; did you mean {}?", names.join(" or ")) };
            ToolOutput::failure(format!("{error}{hint}"))
        })
    }

    /// Decides whether a shell line may run: the command policy first, then the mode and the
    /// approver, as for a tool. Running it is the host's job.
    #[cfg(feature = "commands")]
    pub async fn approve_command(&self, line: &str) -> Result<(), Error> {
        self.parts.services.enter(super::command::approve(self.view(), line)).await
    }

    /// Every defined server as it is now: global, then project, then workspace, each by name.
    pub fn servers(&self) -> Vec<ServerStatus> {
        self.parts.registry.servers().values().map(|managed| self.status(managed)).collect()
    }

    /// What is wrong in the settings file, the descriptors and the other sources.
    pub fn diagnostics(&self) -> Vec<Diagnostic> {
        self.parts.reconciler.diagnostics()
    }

    /// What happens from now on. Subscribe first, then read the snapshots, and nothing is missed.
    pub fn events(&self) -> Events {
        self.parts.services.events.subscribe(self.parts.services.shutdown.clone())
    }

    /// The handle of one server. Its methods fail if there is no such server.
    pub fn server(&self, id: &ServerId) -> Server {
        Server::new(self.clone(), id.clone())
    }

    /// The server that a user means by `NAME`, `ORIGIN:NAME` or `ORIGIN:SOURCE:NAME`, or that JSON
    /// means by a `server_key`. If an entry of that name does not load, the error says why.
    pub fn find(&self, name: &str) -> Result<Server, Error> {
        if name == self.parts.local.id().storage_key() {
            return Ok(self.local_tools());
        }
        if let Some(id) = find_among(&self.parts.registry.servers().keys(), name)? {
            return Ok(self.server(id));
        }
        let is_why = |it: &Diagnostic| it.severity() == Severity::Error && it.server() == Some(name);
        let broken = self.diagnostics().into_iter().find(is_why);
        let why = broken.map(|why| StoreError::Invalid(why).into()).or_else(|| self.parts.outage());
        Err(why.unwrap_or_else(|| Error::UnknownServer(name.to_owned())))
    }

    /// As [`find`](Self::find), but an entry that does not load is found too, so that it can be
    /// [removed](Server::remove).
    pub fn find_entry(&self, name: &str) -> Result<Server, Error> {
        let broken: BTreeSet<_> = self.parts.reconciler.broken_entries().into_iter().collect();
        self.find(name).or_else(|error| match error {
            Error::AmbiguousServer(_) => Err(error),
            _ => find_among(&broken.iter(), name)?.map(|id| self.server(id)).ok_or(error),
        })
    }

    /// The operations that are not about one existing server.
    pub fn settings(&self) -> Settings {
        Settings::new(self.clone())
    }

    /// The workspaces that the host started with. [`workspaces`](Self::workspaces) has those that are open now.
    pub fn roots(&self) -> &[WorkspaceRoot] {
        &self.parts.first_roots
    }

    /// The open workspaces, in the order that they were opened.
    pub fn workspaces(&self) -> Vec<WorkspaceRoot> {
        self.parts.services.roots().to_vec()
    }

    /// Opens a workspace, unless it is open: its descriptors, project servers and choices. The other servers
    /// keep running, and hear of the new root. It frees nothing for a global server, a shell line or a task.
    pub async fn open_workspace(&self, folder: impl AsRef<Path>) -> Result<WorkspaceRoot, Error> {
        self.parts.services.whole(self.parts.workspaces.clone().open(folder.as_ref().to_owned())).await
    }

    /// Closes a workspace, and stops its servers. What its choices forbade to global servers, shell lines and
    /// tasks stays forbidden on this host, until the user chooses otherwise.
    pub async fn close_workspace(&self, root: &WorkspaceRoot) -> Result<(), Error> {
        self.parts.services.whole(self.parts.workspaces.clone().close(root.clone())).await
    }

    /// Replaces the policy that the host was [given as a value](McpHostBuilder::managed_policy), and returns once
    /// that is in force. Those in files stay.
    pub async fn set_managed_policy(&self, policy: ManagedPolicy) {
        *crate::sync::lock(&self.parts.reconciler.managed.of_host) = policy;
        self.reload().await;
    }

    /// Reads all sources and choices again, for those that give no notice of a change.
    pub async fn reload(&self) {
        let reconciler = self.parts.reconciler.clone();
        let _ = self.parts.services.whole(async move { reconciler.reconcile().map(Ok).await }).await;
    }

    /// Stops every server, side by side, and waits until their processes are gone. It ends the
    /// host for all its clones and views.
    pub async fn shutdown(&self) {
        let services = &self.parts.services;
        services.shutdown.cancel();
        self.parts.registry.servers().values().for_each(ManagedServer::resume);
        self.parts.reconciler.stop_watching();
        services.tasks.close();
        let stopping = async {
            services.tasks.wait().await;
            services.connector.finish().await;
            #[cfg(feature = "oauth")]
            services.oauth.finish().await;
        };
        services.runtime.enter(stopping).await;
    }
}

fn find_among<'a>(
    ids: &(impl Iterator<Item = &'a ServerId> + Clone),
    name: &str,
) -> Result<Option<&'a ServerId>, Error> {
    let spellings: [fn(&ServerId) -> String; 4] = [
        |id| id.storage_key().to_owned(),
        |id| format!("{}:{}:{}", id.origin(), id.source(), id.name()),
        ServerId::to_string,
        |id| id.name().to_string(),
    ];
    // The most exact spelling first, so that a repository cannot name a server `global:docs` to stand
    // in for the user's.
    for spell in spellings {
        match ids.clone().filter(|id| spell(id) == name).collect::<Vec<_>>()[..] {
            [] => {}
            [id] => return Ok(Some(id)),
            ref several => return Err(Error::AmbiguousServer(several.iter().copied().cloned().collect())),
        }
    }
    Ok(None)
}

impl Drop for OpenTask {
    fn drop(&mut self) {
        self.parts.registry.converge(|wanted| match wanted.tasks.get_mut(&self.task) {
            Some(views) if *views > 1 => *views -= 1,
            _ => drop(wanted.tasks.remove(&self.task)),
        });
        self.parts.tool_table.drop_offer(&self.task);
    }
}

impl fmt::Debug for McpHost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("McpHost")
            .field("roots", &self.workspaces())
            .field("caller", &self.caller)
            .field("servers", &self.parts.registry.servers().len())
            .finish_non_exhaustive()
    }
}
