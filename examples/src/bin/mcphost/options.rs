//! From the options of the command line to a host's builder.

use std::{fs::File, path::Path};

use anyhow::anyhow;
use mcp_client::{
    EmbeddingEndpoint, Event, McpHost, McpHostBuilder,
    config::{Dialect, DialectFile, SourceId, WorkspaceRoot},
};

use crate::{
    args::{Cli, Usage},
    browser::PrintAndOpen,
    terminal::Terminal,
};

pub fn configure(cli: &Cli, roots: &[WorkspaceRoot], terminal: &Terminal) -> anyhow::Result<McpHostBuilder> {
    let mut builder =
        McpHost::builder(cli.app.clone()).read_only_commands(true).browser(PrintAndOpen(terminal.clone()));
    #[cfg(feature = "sandbox")]
    {
        builder = builder.sandbox(mcp_sandbox::Bubblewrap::default());
    }
    builder = cli.managed.iter().fold(builder, McpHostBuilder::managed_file);
    if let Some(path) = &cli.audit {
        builder = builder.audit_log(open_log(path).map_err(|why| anyhow!("cannot open {}: {why}", path.display()))?);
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
    for path in &cli.source {
        builder = builder.dialect_file(DialectFile::locate(path, Dialect::guess(path).unwrap_or_default(), roots));
    }
    Ok(roots.iter().fold(builder, McpHostBuilder::workspace))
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
