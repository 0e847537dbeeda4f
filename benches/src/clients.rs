//! The clients, behind one method.

use std::{
    env, fs,
    io::{BufRead, BufReader, Write},
    process::{self, ChildStdin, ChildStdout, Stdio},
    sync::{
        Arc, Mutex,
        atomic::{AtomicUsize, Ordering},
    },
};

use mcp_client::{App, Event, LocalTool, McpHost, McpHostBuilder, ServerState, config::Places};
use rmcp::{
    RoleClient, ServiceExt,
    model::CallToolRequestParams,
    service::RunningService,
    transport::{StreamableHttpClientTransport, streamable_http_client::StreamableHttpClientTransportConfig},
};
use serde_json::{Map, Value, json};
use tempfile::TempDir;
use tokio::process::{Child, Command};

use crate::{Result, echo};

#[derive(Clone)]
pub enum Server<'a> {
    Stdio {
        tools: usize,
    },
    Http {
        url: &'a str,
    },
    /// The same, for which rmcp is given a client that keeps its connections.
    PooledHttp {
        url: &'a str,
    },
    /// This program again, with these arguments, and its own name for `echo`.
    Program {
        arguments: &'a [&'a str],
        tool: &'static str,
    },
    /// No server: a local tool of the host's.
    Local,
}

impl Server<'_> {
    /// Its own name for `echo`.
    fn tool(&self) -> &'static str {
        if let Self::Program { tool, .. } = self { tool } else { "echo" }
    }
}

pub trait Client: Send + Sync + Sized + 'static {
    fn connect(servers: &[Server<'_>]) -> impl Future<Output = Result<Self>>;

    /// Calls `echo` on the first server, and fails unless `text` comes back.
    fn echo(&self, text: &str) -> impl Future<Output = Result<()>> + Send;

    fn close(self) -> impl Future<Output = Result<()>>;
}

/// As an agent has it: a watched settings file, stores on disk, the approval rules, a timeout on
/// each call, and a task that reads the events.
pub struct Ours {
    pub host: McpHost,
    tool: String,
    decisions: Arc<AtomicUsize>,
    _folder: TempDir,
}

impl Ours {
    /// With the folder that has its files.
    pub fn builder(servers: &[Server<'_>]) -> Result<(McpHostBuilder, TempDir)> {
        let program = env::current_exe()?;
        let entries = servers.iter().enumerate().filter_map(|(number, server)| {
            let mut entry = match server {
                Server::Stdio { tools } => json!({ "command": program, "args": echo::arguments(*tools) }),
                Server::Http { url } | Server::PooledHttp { url } => json!({ "type": "streamableHttp", "url": url }),
                Server::Program { arguments, .. } => json!({ "command": program, "args": arguments }),
                Server::Local => return None,
            };
            entry["autoApprove"] = json!([server.tool()]);
            Some((format!("server{number}"), entry))
        });
        let folder = tempfile::tempdir()?;
        let places = Places::under(folder.path());
        fs::create_dir_all(places.documents().join("settings"))?;
        fs::write(places.settings_file(), json!({ "mcpServers": entries.collect::<Map<_, _>>() }).to_string())?;
        Ok((McpHost::builder(App::named("compare")?).places(places), folder))
    }

    /// `more` has the last word on the builder.
    pub async fn start(servers: &[Server<'_>], more: impl FnOnce(McpHostBuilder) -> McpHostBuilder) -> Result<Self> {
        let (builder, folder) = Self::builder(servers)?;
        let host = more(builder).start().await?;
        host.settled().await;
        if let Some(server) = host.servers().iter().find(|server| server.state() != ServerState::Ready) {
            return Err(format!("not ready: {server:?}").into());
        }
        let is_local = matches!(servers, [Server::Local]);
        if is_local {
            let schema = json!({ "type": "object", "properties": { "text": { "type": "string" } } });
            let echo = async |given: Value, _| Ok(given["text"].as_str().unwrap_or_default().to_owned());
            host.add_tool(LocalTool::new("echo", "Gives the text back.", schema, echo))?;
            host.local_tools().approve("echo").await?;
        }
        let (mut events, decisions) = (host.events(), Arc::new(AtomicUsize::new(0)));
        let counted = decisions.clone();
        tokio::spawn(async move {
            while let Some(event) = events.next().await {
                counted.fetch_add(usize::from(matches!(event, Event::Decided(_))), Ordering::Relaxed);
            }
        });
        let tool = servers.first().filter(|_| !is_local).map_or("echo".into(), |it| format!("server0__{}", it.tool()));
        Ok(Self { host, tool, decisions, _folder: folder })
    }
}

impl Client for Ours {
    async fn connect(servers: &[Server<'_>]) -> Result<Self> {
        Self::start(servers, |builder| builder).await
    }

    async fn echo(&self, text: &str) -> Result<()> {
        let output = self.host.call(&self.tool, Value::Object(arguments(text))).await?;
        if self.tool == "echo" {
            // A local call never waits, so the reader of the events would get no turn.
            tokio::task::yield_now().await;
        }
        check(output.content().first().and_then(|block| block.text()), text)
    }

    async fn close(self) -> Result<()> {
        self.host.shutdown().await;
        if self.decisions.load(Ordering::Relaxed) == 0 { Err("no decision was reported".into()) } else { Ok(()) }
    }
}

/// rmcp with its own transports, and with no timeout or policy. It keeps each server's tools.
pub struct BareRmcp {
    services: Vec<(RunningService<RoleClient, ()>, Vec<rmcp::model::Tool>)>,
    children: Vec<Child>,
    tool: &'static str,
}

impl Client for BareRmcp {
    async fn connect(servers: &[Server<'_>]) -> Result<Self> {
        let (mut services, mut children) = (Vec::new(), Vec::new());
        let mut pipes = |mut child: Child| {
            let pipes = child.stdout.take().zip(child.stdin.take());
            children.push(child);
            pipes.ok_or("the child has no pipes")
        };
        for server in servers {
            let service = match server {
                Server::Stdio { tools } => ().serve(pipes(spawn_self(echo::arguments(*tools))?)?).await?,
                Server::Program { arguments, .. } => ().serve(pipes(spawn_self(*arguments)?)?).await?,
                Server::Http { url } => ().serve(StreamableHttpClientTransport::from_uri(*url)).await?,
                Server::PooledHttp { url } => {
                    let config = StreamableHttpClientTransportConfig::with_uri(*url);
                    ().serve(StreamableHttpClientTransport::with_client(reqwest::Client::new(), config)).await?
                }
                Server::Local => return Err("rmcp has no local tools".into()),
            };
            let tools = service.list_all_tools().await?;
            services.push((service, tools));
        }
        Ok(Self { services, children, tool: servers.first().map_or("", Server::tool) })
    }

    async fn echo(&self, text: &str) -> Result<()> {
        let (service, _) = self.services.first().ok_or("there is no server")?;
        let output = service.call_tool(CallToolRequestParams::new(self.tool).with_arguments(arguments(text))).await?;
        check(output.content.first().and_then(|block| block.as_text()).map(|block| block.text.as_str()), text)
    }

    async fn close(self) -> Result<()> {
        for (service, _) in self.services {
            service.cancel().await?;
        }
        for mut child in self.children {
            child.wait().await?;
        }
        Ok(())
    }
}

/// The floor: a line is written and one is read, blocking, and no JSON is made or parsed.
pub struct RawPipe {
    pipes: Mutex<(ChildStdin, BufReader<ChildStdout>)>,
    child: process::Child,
}

impl Client for RawPipe {
    async fn connect(servers: &[Server<'_>]) -> Result<Self> {
        let [Server::Stdio { tools }] = servers else { return Err("a raw pipe has one local server".into()) };
        let mut command = process::Command::new(env::current_exe()?);
        let mut child = command.args(echo::arguments(*tools)).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        let pipes = child.stdin.take().zip(child.stdout.take().map(BufReader::new));
        Ok(Self { pipes: pipes.ok_or("the child has no pipes")?.into(), child })
    }

    async fn echo(&self, text: &str) -> Result<()> {
        let (input, output) = &mut *self.pipes.lock().map_err(|_| "a caller has panicked")?;
        let mut line = format!(r#"{{"id":1,"method":"tools/call","params":{{"arguments":{{"text":"{text}"}}}}}}"#);
        line.push('\n');
        input.write_all(line.as_bytes())?;
        line.clear();
        output.read_line(&mut line)?;
        check(line.rsplit('"').nth(1), text)
    }

    async fn close(mut self) -> Result<()> {
        drop(self.pipes);
        Ok(self.child.wait().map(drop)?)
    }
}

pub fn spawn_self(arguments: impl IntoIterator<Item: AsRef<std::ffi::OsStr>>) -> Result<Child> {
    let mut command = Command::new(env::current_exe()?);
    Ok(command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).kill_on_drop(true).spawn()?)
}

fn arguments(text: &str) -> Map<String, Value> {
    Map::from_iter([("text".to_owned(), text.into())])
}

fn check(echoed: Option<&str>, sent: &str) -> Result<()> {
    if echoed == Some(sent) { Ok(()) } else { Err("the echo differs from what was sent".into()) }
}

/// This program as an HTTP server, and its URL.
pub async fn http_server() -> Result<(Child, String)> {
    let mut server = spawn_self([echo::HTTP])?;
    let output = tokio::io::BufReader::new(server.stdout.take().ok_or("the server has no output")?);
    let url = tokio::io::AsyncBufReadExt::lines(output).next_line().await?;
    Ok((server, url.ok_or("the server gave no address")?))
}
