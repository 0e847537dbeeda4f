//! The host that commands run on.

use std::{fs::File, path::Path, sync::Arc};

use anyhow::Context;
use futures::future::join_all;
use mcp_client::{
    EmbeddingEndpoint, Event, McpHost, Server, ServerState, Startup,
    config::{Dialect, DialectFile, SourceId, TaskId, WorkspaceRoot},
};

use crate::{
    args::{Cli, Command, Usage, View},
    browser::PrintAndOpen,
    questions::{self, Questions},
    terminal::Terminal,
};

#[derive(Clone)]
pub struct Session {
    pub host: McpHost,
    pub app: mcp_client::App,
    pub terminal: Terminal,
    pub questions: Arc<Questions>,
    pub task: Option<TaskId>,
    on_demand: bool,
}

impl Session {
    /// Reads the definitions. No server starts until a command needs it.
    pub async fn start(cli: &Cli) -> anyhow::Result<Self> {
        let terminal = Terminal::default();
        let questions = Arc::new(Questions::new(terminal.clone()));
        // On-demand start connects whatever has no remembered list, which only a listing needs.
        let on_demand = cli.on_demand && cli.command.lists_tools();
        let mut builder = McpHost::builder(cli.app.clone())
            .startup(if on_demand { Startup::OnDemand } else { Startup::Manual })
            .watch(matches!(cli.command, Command::Shell))
            .read_only_commands(true)
            .approver(questions.clone())
            .browser(PrintAndOpen(terminal.clone()));
        #[cfg(feature = "sandbox")]
        {
            builder = builder.sandbox(mcp_sandbox::Bubblewrap::default());
        }
        if Terminal::is_attended() {
            builder = builder.secret_prompter(questions.clone()).elicitor(terminal.clone());
        }
        builder = cli.managed.iter().fold(builder, mcp_client::McpHostBuilder::managed_file);
        if let Some(path) = &cli.audit {
            builder = builder.audit_log(open_log(path).with_context(|| format!("cannot open {}", path.display()))?);
            builder = builder.own_file(path);
        }
        if let Some(url) = &cli.embeddings {
            builder = builder.embedding_endpoint(endpoint(url, &cli.embedding_model)?);
            let terminal = terminal.clone();
            builder = builder.on_event(move |event| match event {
                Event::Warning { server, message, .. } if *server.source() == SourceId::local_tools() => {
                    terminal.warn(message);
                }
                _ => {}
            });
        }
        let roots = cli.workspace.iter().map(WorkspaceRoot::open).collect::<Result<Vec<_>, _>>()?;
        for root in &roots {
            builder = builder.workspace(root);
        }
        for path in &cli.source {
            if !path.exists() {
                terminal.warn(format!("there is no file {}", path.display()));
            }
            let dialect = Dialect::guess(path).unwrap_or_default();
            builder = builder.dialect_file(DialectFile::locate(path, dialect, &roots));
        }
        let session =
            Self { host: builder.start().await?, app: cli.app.clone(), terminal, questions, task: None, on_demand };
        Ok(session.with_view(&cli.view))
    }

    /// The same connections, as `--task` and `--mode` see them.
    pub fn with_view(&self, view: &View) -> Self {
        let mut session = self.clone();
        if let Some(task) = &view.task {
            session.host = session.host.task(task.clone());
            session.task = Some(task.clone());
        }
        if let Some(mode) = view.mode {
            session.host = session.host.with_mode(mode);
        }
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

fn endpoint(url: &str, model: &str) -> Result<EmbeddingEndpoint, Usage> {
    let endpoint = EmbeddingEndpoint::new(url, model).map_err(|error| Usage(error.to_string()))?;
    let key = std::env::var("MCPHOST_EMBEDDINGS_KEY").ok().filter(|key| !key.is_empty());
    Ok(key.into_iter().fold(endpoint, EmbeddingEndpoint::with_api_key))
}

/// A new one is the user's alone, since it holds the calls' arguments.
fn open_log(path: &Path) -> std::io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.create(true).append(true).open(path)
}
