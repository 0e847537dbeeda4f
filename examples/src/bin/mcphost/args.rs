//! The command line.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use clap::{Args, Parser, Subcommand, ValueEnum};
use mcp_client::{
    App, Mode,
    catalog::OFFICIAL_REGISTRY,
    config::{Dialect, ServerName, TaskId, VarName},
};
use serde_json::{Map, Value};

use crate::rule_args::{Permit, Rules};

/// Checks, manages and calls MCP servers.
#[derive(Parser)]
#[command(name = "mcphost", version, after_help = AFTER_HELP)]
pub struct Cli {
    /// The host whose files and variables to use
    #[arg(long, global = true, value_name = "NAME", default_value = "mcphost", value_parser = App::named)]
    #[arg(help_heading = "Host")]
    pub app: App,
    /// The workspace; repeat it for several roots
    #[arg(long, global = true, value_name = "DIR", default_value = ".", help_heading = "Host")]
    pub workspace: Vec<PathBuf>,
    /// Also use the servers in another host's file, such as .mcp.json
    #[arg(long, global = true, value_name = "FILE", help_heading = "Host")]
    pub source: Vec<PathBuf>,
    /// Offer remembered tools, and start a server at its first call
    #[arg(long, global = true, help_heading = "Host")]
    pub on_demand: bool,
    /// Append one JSON line for each decision, and for each call's end
    #[arg(long, global = true, value_name = "FILE", help_heading = "Host")]
    pub audit: Option<PathBuf>,
    /// Search also by meaning, with this OpenAI-style embeddings endpoint; its key is MCPHOST_EMBEDDINGS_KEY
    #[expect(clippy::doc_markdown, reason = "this is shown in a terminal")]
    #[arg(long, global = true, value_name = "URL", help_heading = "Host")]
    pub embeddings: Option<String>,
    /// The model that the embeddings endpoint is to use
    #[arg(long, global = true, value_name = "NAME", default_value = "text-embedding-3-small", help_heading = "Host")]
    pub embedding_model: String,
    /// An administrator's policy, in addition to the system's own file
    #[arg(long, global = true, value_name = "FILE", help_heading = "Host")]
    pub managed: Vec<PathBuf>,
    #[command(flatten)]
    pub view: View,
    #[command(subcommand)]
    pub command: Command,
}

const AFTER_HELP: &str = "SERVER is a name, or ORIGIN:NAME where the name is ambiguous.\n\
    Exit status: 0 done, 1 failed, 2 wrong usage, 3 refused.";

/// One line of `mcphost shell`. End it with Ctrl-D.
#[derive(Parser)]
#[command(name = "mcphost", no_binary_name = true)]
pub struct Line {
    #[command(flatten)]
    pub view: View,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Args, Clone)]
pub struct View {
    /// Use this task's switches, approvals and mode
    #[arg(long, global = true, value_name = "ID", help_heading = "Host")]
    pub task: Option<TaskId>,
    /// read-only, auto or full-access, in place of the saved mode
    #[arg(long, global = true, help_heading = "Host")]
    pub mode: Option<Mode>,
    /// Print one JSON value on one line
    #[arg(long, global = true, help_heading = "Host")]
    pub json: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Validate the settings and descriptors, or one settings file; start nothing
    Check(FileArgs),
    /// Connect, and show every server, or one with its tools and output
    Status { server: Option<String> },
    /// List the tools on offer
    Tools {
        /// Only those that match these keywords, best first
        #[arg(long, value_name = "Q")]
        search: Option<String>,
        /// At most this many
        #[arg(long, value_name = "N")]
        limit: Option<usize>,
        /// As a model provider wants them declared
        #[arg(long)]
        format: Option<Format>,
    },
    /// Call a tool, through the policy
    Call(Call),
    /// Run a shell line in the sandbox, through the policy
    #[cfg(feature = "sandbox")]
    Run(crate::commands::Run),
    /// Run JavaScript that calls tools, each through the policy
    #[cfg(feature = "script")]
    Script {
        /// The body of an async function, in which `await tools.NAME(arguments)` calls a tool
        file: PathBuf,
        /// Answer each call's approval question with "once"
        #[arg(long, short)]
        yes: bool,
    },
    /// Serve all the servers as one MCP server, over stdio unless --http is given
    #[cfg(feature = "gateway")]
    Serve(crate::commands::Serve),
    /// Print all that a settings screen draws, as JSON; start nothing
    Snapshot,
    /// List, open or close the workspaces of a running shell
    #[command(subcommand)]
    Workspace(Workspace),
    /// Judge a shell line by the command policy; never run it
    #[command(name = "command")]
    Judge {
        #[arg(allow_hyphen_values = true)]
        line: String,
    },
    /// Put a shell line through the whole gate; never run it
    Permit(Permit),
    /// List, add or remove rules that allow, ask about or deny commands and tools
    Rules {
        #[command(subcommand)]
        change: Option<Rules>,
    },
    /// Add a server
    Add {
        name: ServerName,
        /// For this workspace alone
        #[arg(long)]
        project: bool,
        #[command(flatten)]
        fields: Fields,
    },
    /// Change a server; what is not given stays as it is
    Edit {
        server: String,
        /// A new name
        #[arg(long)]
        name: Option<ServerName>,
        /// Remove an environment variable or a header
        #[arg(long, value_name = "NAME")]
        unset: Vec<String>,
        #[command(flatten)]
        fields: Fields,
    },
    /// Remove a server with its saved values, tokens and choices
    Remove {
        server: String,
        /// Delete a workspace server's descriptor from the repository
        #[arg(long)]
        delete_file: bool,
    },
    /// Set a server's limit on each request, from 30 to 3600 seconds
    Timeout { server: String, secs: u64 },
    /// Stop a server and start it again
    Restart { server: String },
    /// Print the settings file's path, and create the file if it is missing
    Path,
    /// Switch a server or one tool on
    Enable { server: String, tool: Option<String> },
    /// Switch a server or one tool off
    Disable { server: String, tool: Option<String> },
    /// Auto-approve tools
    Approve(ToolChoice),
    /// Withdraw the approval of tools
    Revoke(ToolChoice),
    /// Set or show whether approvals count at all
    AutoApprove { setting: Option<OnOff> },
    /// Save or show the workspace's mode, or the task's
    Mode {
        /// read-only, auto or full-access
        #[arg(value_name = "MODE")]
        new: Option<Mode>,
    },
    /// Withdraw the workspace's approvals of shell lines, and its allow rules on commands
    RevokeCommands,
    /// Erase a task's switches, approvals, rules and mode
    ForgetTask { id: TaskId },
    /// Let a repository's server run
    Trust(TrustChoice),
    /// Withdraw trust from a repository's server
    Distrust(TrustChoice),
    /// Save or forget a server's variables
    #[command(subcommand)]
    Secret(Secret),
    /// Log in to a remote server in the browser
    Login { server: String },
    /// Forget a remote server's login
    Logout { server: String },
    /// List resources
    Resources { server: Option<String> },
    /// Read a resource
    Read { server: String, uri: String },
    /// List prompts
    Prompts { server: Option<String> },
    /// Fill in a prompt
    Prompt {
        server: String,
        name: String,
        /// A JSON object
        #[arg(value_name = "JSON")]
        arguments: Option<String>,
    },
    /// Bring in another host's servers; with no file, list the files on this machine
    Import {
        #[command(flatten)]
        from: FileArgs,
        /// Trust a repository's file without the question
        #[arg(long, short, requires = "file")]
        yes: bool,
    },
    /// Search the marketplace, and add a server from it
    Catalog {
        /// Any registry that has the MCP Registry API
        #[arg(long, global = true, value_name = "URL", default_value = OFFICIAL_REGISTRY)]
        registry: String,
        #[command(subcommand)]
        command: Catalog,
    },
    /// Read commands from standard input, keeping connections open and watching the files
    Shell,
}

impl Command {
    pub fn ends_well_on_term(&self) -> bool {
        match self {
            #[cfg(feature = "gateway")]
            Self::Serve(_) => true,
            _ => false,
        }
    }

    /// Whether it needs the tools of every server.
    pub fn lists_tools(&self) -> bool {
        match self {
            Self::Status { server: None } | Self::Tools { .. } | Self::Shell => true,
            #[cfg(feature = "script")]
            Self::Script { .. } => true,
            _ => false,
        }
    }
}

#[derive(Args)]
pub struct Call {
    pub server: String,
    pub tool: String,
    /// A JSON object
    #[arg(value_name = "JSON")]
    pub arguments: Option<String>,
    /// A JSON object to send in the request's _meta
    #[arg(long, value_name = "JSON")]
    pub meta: Option<String>,
    /// Answer the approval question with "once"
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Subcommand)]
pub enum Workspace {
    /// List the open workspaces
    List,
    /// Open one more; the running servers stay up
    Open { dir: PathBuf },
    /// Close one, and stop its servers
    Close { dir: PathBuf },
}

#[derive(Args)]
pub struct FileArgs {
    pub file: Option<PathBuf>,
    /// dline, cline, roo, claude-desktop, claude-code, cursor, vscode, windsurf, gemini, codex, zed or
    /// opencode [default: the host that keeps a file of this name, else dline]
    #[arg(long, value_name = "D", requires = "file")]
    pub dialect: Option<Dialect>,
}

impl FileArgs {
    pub fn dialect_of(&self, path: &Path) -> Dialect {
        self.dialect.or_else(|| Dialect::guess(path)).unwrap_or_default()
    }
}

/// Values stay text here, since a parser's error would repeat a secret.
#[derive(Args)]
pub struct Fields {
    /// A remote server's address
    #[arg(long, conflicts_with_all = ["launch", "env", "cwd"])]
    pub url: Option<String>,
    /// Its transport [default: streamableHttp]
    #[arg(long = "type", value_name = "T", ignore_case = true, conflicts_with_all = ["launch", "env", "cwd"])]
    pub protocol: Option<Protocol>,
    /// A request header; the value goes to the secret store
    #[arg(long, value_name = "'N: v'", conflicts_with_all = ["launch", "env", "cwd"])]
    pub header: Vec<String>,
    /// A local server's environment variable; the value goes to the secret store
    #[arg(long, value_name = "K=V")]
    pub env: Vec<String>,
    /// Its working directory
    #[arg(long, value_name = "DIR")]
    pub cwd: Option<String>,
    /// What the server is for
    #[arg(long, value_name = "TEXT")]
    pub description: Option<String>,
    /// A local server's program and arguments
    #[arg(last = true, value_name = "COMMAND")]
    pub launch: Vec<String>,
}

#[derive(Args)]
pub struct ToolChoice {
    pub server: String,
    #[arg(required_unless_present = "all")]
    pub tool: Option<String>,
    /// Every tool that the server has now
    #[arg(long, conflicts_with = "tool")]
    pub all: bool,
}

#[derive(Args)]
#[group(required = true, multiple = false)]
pub struct TrustChoice {
    pub server: Option<String>,
    /// The whole workspace, later additions and edits included
    #[arg(long)]
    pub all: bool,
}

#[derive(Subcommand)]
pub enum Secret {
    /// Save a value: typed masked, or one line of standard input
    Set { server: String, var: VarName },
    /// Forget all of a server's saved values
    Clear { server: String },
}

#[derive(Subcommand)]
pub enum Catalog {
    /// List the servers whose name holds Q
    Search {
        #[arg(value_name = "Q")]
        query: Option<String>,
        /// A later page, as the page before it says
        #[arg(long)]
        cursor: Option<String>,
    },
    /// Show a server's definition, and add it
    Install(Install),
}

#[derive(Args)]
pub struct Install {
    /// Its full name, such as com.example/weather
    #[arg(value_name = "NAME")]
    pub entry: String,
    /// What to call it here
    #[arg(long)]
    pub name: Option<ServerName>,
    /// The value of one of its inputs; a secret goes to the secret store
    #[arg(long, value_name = "K=V")]
    pub input: Vec<String>,
    /// For this workspace alone
    #[arg(long)]
    pub project: bool,
    /// Add it without the question
    #[arg(long, short)]
    pub yes: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Format {
    Openai,
    Anthropic,
    Gemini,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Protocol {
    #[value(name = "streamableHttp", aliases = ["http", "streamable-http", "streamable_http"])]
    StreamableHttp,
    Sse,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
pub enum OnOff {
    On,
    Off,
}

/// A mistake on the command line that its parser does not find.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);

/// Whether words that did not parse ask for JSON.
pub fn mentions_json(words: &[impl AsRef<OsStr>]) -> bool {
    words.iter().map(AsRef::as_ref).take_while(|word| *word != "--").any(|word| word == "--json")
}

/// The `[JSON]` of `call` and `prompt`, or of `--meta`. `what` names it, in the plural.
pub fn json_object(what: &str, text: Option<&str>) -> Result<Map<String, Value>, Usage> {
    let remedy = r#"write it like '{"name": "value"}'"#;
    match serde_json::from_str(text.unwrap_or("{}")) {
        Ok(Value::Object(object)) => Ok(object),
        Ok(_) => Err(Usage(format!("the {what} are not a JSON object; {remedy}"))),
        Err(cause) => Err(Usage(format!("the {what} are not JSON ({cause}); {remedy}"))),
    }
}
