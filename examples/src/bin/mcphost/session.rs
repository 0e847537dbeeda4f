//! The host that commands run on.

use std::sync::{Arc, Mutex, PoisonError};

use futures::future::join_all;
use mcp_client::{
    App, McpHost, Mode, Server, ServerState, Startup,
    config::{Diagnostic, Severity, TaskId, WorkspaceRoot},
};

use crate::{
    args::{Cli, Command, View},
    options::configure,
    questions::{self, Questions},
    terminal::Terminal,
};

#[derive(Clone)]
pub struct Session {
    pub host: McpHost,
    pub terminal: Terminal,
    pub questions: Arc<Questions>,
    pub task: Option<TaskId>,
    mode: Option<Mode>,
    on_demand: bool,
    cli: Arc<Cli>,
    hosts: Arc<Mutex<Vec<McpHost>>>,
}

impl Session {
    /// Reads the definitions. No server starts until a command needs it.
    pub async fn start(cli: Arc<Cli>) -> anyhow::Result<Self> {
        let terminal = Terminal::default();
        let questions = Arc::new(Questions::new(terminal.clone()));
        // On-demand start connects whatever has no remembered list, which only a listing needs.
        let on_demand = cli.on_demand && cli.command.lists_tools();
        let roots = cli.workspace.iter().map(WorkspaceRoot::open).collect::<Result<Vec<_>, _>>()?;
        let mut builder = configure(&cli, &roots, &terminal)?
            .startup(if on_demand { Startup::OnDemand } else { Startup::Manual })
            .watch(matches!(cli.command, Command::Shell))
            .approver(questions.clone());
        if Terminal::is_attended() {
            builder = builder.secret_prompter(questions.clone()).elicitor(terminal.clone());
        }
        for path in cli.source.iter().chain(&cli.managed).filter(|path| !path.exists()) {
            terminal.warn(format!("there is no file {}", path.display()));
        }
        let (host, view) = (builder.start().await?, cli.view.clone());
        let hosts = Arc::new(Mutex::new(vec![host.clone()]));
        let session = Self { host, terminal, questions, task: None, mode: None, on_demand, cli, hosts };
        Ok(session.with_view(&view))
    }

    pub fn app(&self) -> &App {
        &self.cli.app
    }

    #[cfg(feature = "gateway")]
    pub fn sources(&self) -> &[std::path::PathBuf] {
        &self.cli.source
    }

    /// A builder with the same files, options and workspaces, which starts its servers unless `--on-demand` is given.
    #[cfg(feature = "gateway")]
    pub fn second_host(&self) -> anyhow::Result<mcp_client::McpHostBuilder> {
        let startup = if self.cli.on_demand { Startup::OnDemand } else { Startup::Eager };
        Ok(configure(&self.cli, &self.host.workspaces(), &self.terminal)?.startup(startup))
    }

    /// It is shut down with the session.
    #[cfg(feature = "gateway")]
    pub fn adopt(&self, host: &McpHost) {
        self.hosts.lock().unwrap_or_else(PoisonError::into_inner).push(host.clone());
    }

    pub async fn shutdown(&self) {
        let hosts = self.hosts.lock().unwrap_or_else(PoisonError::into_inner).clone();
        join_all(hosts.iter().map(McpHost::shutdown)).await;
    }

    #[cfg(feature = "gateway")]
    pub fn is_shell(&self) -> bool {
        matches!(self.cli.command, Command::Shell)
    }

    /// `host`, with this session's task and mode.
    pub fn same_view_of(&self, host: &McpHost) -> McpHost {
        let host = self.task.clone().map_or_else(|| host.clone(), |task| host.task(task));
        self.mode.map_or_else(|| host.clone(), |mode| host.with_mode(mode))
    }

    /// The same connections, as `--task` and `--mode` see them.
    pub fn with_view(&self, view: &View) -> Self {
        let mut session = self.clone();
        (session.task, session.mode) = (view.task.clone().or(session.task), view.mode.or(session.mode));
        session.host = session.same_view_of(&self.host);
        session
    }

    /// The server that a command is about to use. On a terminal, the trust question comes first.
    pub async fn server_to_use(&self, name: &str) -> anyhow::Result<Server> {
        let server = self.host.find(name)?;
        let shown = server.status()?;
        if shown.state() == ServerState::NeedsTrust {
            let review = questions::review(shown.definition());
            if self.terminal.confirm(&format!("This repository defines the server {review}Trust it?")).await? {
                server.trust(&shown).await?;
            }
        }
        Ok(server)
    }

    /// Waits until every server has listed its tools or cannot. With `--on-demand` a remembered list will do.
    pub async fn settle(&self) {
        let _spinner = self.terminal.spinner("Connecting");
        if !self.on_demand {
            let servers: Vec<_> = self.host.servers().iter().map(|status| self.host.server(status.id())).collect();
            // A failure shows in that server's status.
            join_all(servers.iter().map(Server::ready)).await;
        }
        self.host.settled().await;
    }

    /// Says why the choices that are shown may not be those that were saved.
    pub fn warn_of_errors(&self) {
        let is_general = |it: &&Diagnostic| it.severity() == Severity::Error && it.server().is_none();
        self.host.diagnostics().iter().filter(is_general).for_each(|error| self.terminal.warn(error));
    }

    /// Says what a listing lacks, and why.
    pub fn warn_of_absentees(&self) {
        for diagnostic in self.host.diagnostics() {
            self.terminal.warn(diagnostic);
        }
        for server in self.host.servers() {
            if let Some(error) = server.error() {
                self.terminal.warn(format!("{}: {}", server.id(), crate::text::summary(Some(error))));
            }
        }
    }
}
