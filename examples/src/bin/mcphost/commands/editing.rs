//! `add`, `edit`, `remove`, `timeout` and `path`.

use std::{path::Path, time::Duration};

use anyhow::bail;
use mcp_client::{
    McpHost, Scope, Server,
    config::{
        HttpProtocol, Launch, Literals, Origin, Remote, ServerDefinition, ServerName, SourceId, Template, Transport,
        form,
    },
};
use serde_json::json;

use crate::{
    args::{Fields, Protocol, Usage},
    report::Report,
    session::Session,
    text,
};

pub async fn add(session: &Session, name: &ServerName, project: bool, fields: &Fields) -> anyhow::Result<Report> {
    let definition = described(ServerDefinition::new(name.clone(), transport(None, fields, &[])?), fields);
    let host = &session.host;
    let server = host.settings().add(definition, &scope(host, project)).await?;
    for doubt in host.diagnostics().iter().filter(|it| it.server() == Some(name.as_str())) {
        session.terminal.warn(doubt);
    }
    warn_of_plain_credentials(session, &server);
    Ok(Report::done(format!("Added {}", server.id())))
}

/// Only variables and headers go to the secret store by themselves.
fn warn_of_plain_credentials(session: &Session, server: &Server) {
    let found = server.status().map(|status| status.definition().clone().extract_literals(Literals::Credentials));
    for (name, _) in found.unwrap_or_default() {
        let remedy = format!("write ${{secret:{name}}} in its place, and run `mcphost secret set`");
        session.terminal.warn(format!("what looks like a credential is saved in plain text; {remedy}"));
    }
}

pub async fn edit(
    session: &Session,
    server: &str,
    name: Option<&ServerName>,
    unset: &[String],
    fields: &Fields,
) -> anyhow::Result<Report> {
    let mut mistake = None;
    let change = |old: ServerDefinition| match transport(Some(old.transport()), fields, unset) {
        Ok(transport) => {
            let name = name.unwrap_or(old.name()).clone();
            described(old.with_name(name).with_transport(transport), fields)
        }
        Err(usage) => {
            mistake = Some(usage);
            old
        }
    };
    let edited = session.host.find(server)?.edit(change).await?;
    warn_of_plain_credentials(session, &edited);
    mistake.map_or_else(|| Ok(Report::done(format!("Saved {}", edited.id()))), |usage| Err(usage.into()))
}

pub async fn remove(host: &McpHost, name: &str, delete_file: bool) -> anyhow::Result<Report> {
    let server = host.find_entry(name)?;
    let id = server.id();
    if delete_file {
        server.delete_descriptor().await?;
    } else if id.origin() == Origin::Workspace && *id.source() == SourceId::descriptors() {
        bail!("{id} is a file in the repository; run `mcphost disable`, or pass --delete-file to delete that file");
    } else {
        server.remove().await?;
    }
    Ok(Report::done(format!("Removed {id}")))
}

pub async fn timeout(host: &McpHost, name: &str, secs: u64) -> anyhow::Result<Report> {
    let server = host.find(name)?;
    server.set_timeout(Duration::from_secs(secs)).await?;
    Ok(Report::done(format!("Requests to {} time out after {secs} s", server.id())))
}

pub async fn path(host: &McpHost) -> anyhow::Result<Report> {
    let path = host.settings().file().await?;
    Ok(Report::new(json!({ "path": path.to_string_lossy() }), text::line(path.display())))
}

pub fn scope(host: &McpHost, project: bool) -> Scope {
    host.workspaces().first().filter(|_| project).cloned().map_or(Scope::Global, Scope::Project)
}

/// The server will not start in this folder, so a relative path to its program is made absolute.
fn program(typed: &str, fields: &Fields) -> Template {
    let path = Path::new(typed);
    let is_here =
        fields.cwd.is_none() && path.is_relative() && typed.contains(std::path::is_separator) && path.is_file();
    std::path::absolute(path).ok().filter(|_| is_here).map_or_else(|| typed.into(), |path| path.as_path().into())
}

fn described(server: ServerDefinition, fields: &Fields) -> ServerDefinition {
    fields.description.iter().fold(server, ServerDefinition::with_description)
}

/// `old` with the fields that are given. A change between local and remote starts afresh.
fn transport(old: Option<&Transport>, fields: &Fields, unset: &[String]) -> Result<Transport, Usage> {
    let base = match (old.cloned(), fields.launch.split_first(), fields.url.as_deref()) {
        (Some(Transport::Stdio(launch)), Some((typed, args)), _) => {
            launch.with_command(program(typed, fields)).with_args(args.to_vec()).into()
        }
        (_, Some((typed, args)), _) => Launch::new(program(typed, fields)).with_args(args.to_vec()).into(),
        (Some(Transport::Remote(remote)), _, Some(url)) => remote.with_url(url).into(),
        (_, _, Some(url)) => Remote::new(url).into(),
        (Some(old), ..) => old,
        (None, ..) => return Err(Usage("give --url URL, or -- and then the command".into())),
    };
    match base {
        Transport::Stdio(launch) if fields.header.is_empty() && fields.protocol.is_none() => {
            local(launch, fields, unset)
        }
        Transport::Remote(remote) if fields.env.is_empty() && fields.cwd.is_none() => {
            self::remote(remote, fields, unset)
        }
        _ => Err(Usage("--env and --cwd are for a local server, and --header and --type for a remote one".into())),
    }
}

fn local(mut launch: Launch, fields: &Fields, unset: &[String]) -> Result<Transport, Usage> {
    for name in unset {
        if !launch.env().contains_key(name) {
            return Err(Usage(format!("the server has no variable {name:?}")));
        }
        launch = launch.without_env(name);
    }
    for pair in &fields.env {
        let pair = pair.split_once('=').filter(|(name, _)| !name.is_empty() && !name.contains(char::is_whitespace));
        let (name, value) = pair.ok_or_else(|| Usage("--env takes KEY=VALUE".into()))?;
        launch = launch.with_env(name, value);
    }
    Ok(fields.cwd.iter().cloned().fold(launch, Launch::with_cwd).into())
}

fn remote(mut remote: Remote, fields: &Fields, unset: &[String]) -> Result<Transport, Usage> {
    for name in unset {
        if !remote.headers().keys().any(|known| known.eq_ignore_ascii_case(name)) {
            return Err(Usage(format!("the server has no header {name:?}")));
        }
        remote = remote.without_header(name);
    }
    for header in &fields.header {
        let Ok([(name, value)]) = <[_; 1]>::try_from(form::parse_headers(header).unwrap_or_default()) else {
            return Err(Usage("--header takes 'Name: value'".into()));
        };
        remote = remote.with_header(name, value);
    }
    Ok(match fields.protocol {
        Some(Protocol::Sse) => remote.with_protocol(HttpProtocol::Sse),
        Some(Protocol::StreamableHttp) => remote.with_protocol(HttpProtocol::StreamableHttp),
        None => remote,
    }
    .into())
}
