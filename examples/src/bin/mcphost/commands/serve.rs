//! `serve`.

use std::net::{Ipv4Addr, SocketAddr};

use mcp_client::{ApprovalRequest, Subject, policy::Reason, secrets::ExposeSecret};
use mcp_gateway::{Gateway, HttpServer, SingleUser};

use crate::{report::Report, session::Session};

const TOKEN: &str = "MCPHOST_GATEWAY_TOKEN";

#[derive(clap::Args)]
pub struct Serve {
    /// Serve Streamable HTTP on this port of loopback, or on IP:PORT; the bearer token is MCPHOST_GATEWAY_TOKEN, or a
    /// new one
    #[expect(clippy::doc_markdown, reason = "this is shown in a terminal")]
    #[arg(long, value_name = "ADDR", value_parser = address)]
    http: Option<SocketAddr>,
    /// Take HTTP requests for this host name too
    #[arg(long, value_name = "NAME", requires = "http")]
    allow_host: Vec<String>,
    /// Take HTTP requests from this origin too
    #[arg(long, value_name = "URL", requires = "http")]
    allow_origin: Vec<String>,
    /// Offer just the pair that searches and calls tools
    #[arg(long)]
    search_only: bool,
}

fn address(text: &str) -> Result<SocketAddr, &'static str> {
    let port = text.strip_prefix("localhost:").or(text.strip_prefix(':')).unwrap_or(text).parse();
    port.map(|port| (Ipv4Addr::LOCALHOST, port).into()).or_else(|_| text.parse().or(Err("write PORT or IP:PORT")))
}

/// The gateway has a host of its own, whose questions go to its clients and not to the terminal.
pub async fn run(session: &Session, what: &Serve) -> anyhow::Result<Report> {
    let options = same_options(session);
    let gateway = Gateway::builder(session.app()).search_only(what.search_only);
    let gateway = gateway.approval_hint(move |request| how_to_approve(&options, request));
    let gateway = gateway.start(session.second_host()?).await?;
    session.adopt(gateway.host());
    let gateway = gateway.with_view(|host| session.same_view_of(host));
    tokio::select! {
        served = serve(session, &gateway, what) => served?,
        () = warn_of_trouble(session, &gateway) => {}
        // That is how clients end a server.
        () = crate::terminated() => {}
    }
    gateway.host().shutdown().await;
    Ok(Report::silent())
}

async fn serve(session: &Session, gateway: &Gateway, what: &Serve) -> anyhow::Result<()> {
    let Some(address) = what.http else {
        // A shell has read ahead, into the buffer that only Tokio's `stdin` shares.
        return Ok(if session.is_shell() {
            gateway.serve(tokio::io::stdin(), tokio::io::stdout()).await
        } else {
            gateway.serve_stdio().await
        }?);
    };
    let user = if let Some(token) = std::env::var(TOKEN).ok().filter(|token| !token.is_empty()) {
        SingleUser::with_token(gateway.clone(), &token)?
    } else {
        let user = SingleUser::new(gateway.clone())?;
        session.terminal.note(format!("{TOKEN} is not set, so the bearer token is {}", user.token().expose_secret()));
        user
    };
    let server = what.allow_host.iter().fold(HttpServer::builder(user), mcp_gateway::HttpServerBuilder::allow_host);
    let server = what.allow_origin.iter().fold(server, mcp_gateway::HttpServerBuilder::allow_origin);
    let server = server.address(address).bind().await?;
    if !address.ip().is_loopback() {
        session.terminal.warn("other machines can connect, and the token travels in the clear unless a proxy adds TLS");
    }
    session.terminal.note(format!("Serving {}", server.url()));
    server.serve().await;
    Ok(())
}

/// A client's log of standard error is where a user learns why a server's tools are missing. It looks now and then,
/// since a reader of the events would wake for every call.
async fn warn_of_trouble(session: &Session, gateway: &Gateway) {
    let (host, mut told) = (gateway.host(), std::collections::HashSet::new());
    host.settled().await;
    loop {
        let servers = host.servers();
        let troubles = servers.iter().filter_map(|it| Some(format!("{}: {}", it.id(), it.error()?)));
        let now: std::collections::HashSet<_> =
            host.diagnostics().iter().map(ToString::to_string).chain(troubles).collect();
        now.difference(&told).for_each(|trouble| session.terminal.warn(trouble));
        told = now;
        tokio::time::sleep(std::time::Duration::from_secs(2)).await;
    }
}

/// The options that reach this host's servers and choices from any folder.
fn same_options(session: &Session) -> Vec<String> {
    let app = Some(session.app().name()).filter(|name| *name != "mcphost").map(|name| ("--app", name.to_owned()));
    let roots = session.host.workspaces().into_iter().map(|root| ("--workspace", root.to_string()));
    let sources = session.sources().iter().filter_map(|path| std::path::absolute(path).ok());
    let sources = sources.map(|path| ("--source", path.display().to_string()));
    let task = session.task.iter().map(|task| ("--task", task.to_string()));
    let options = app.into_iter().chain(roots).chain(sources).chain(task);
    options.flat_map(|(option, value)| [option.to_owned(), value]).collect()
}

fn how_to_approve(options: &[String], request: &ApprovalRequest<'_>) -> String {
    let words = match (request.reason(), request.subject()) {
        (Reason::AutoApproveOff, _) => vec!["auto-approve", "on"],
        (Reason::ApprovalsUnreadable(_), _) => return "`mcphost check` says more".into(),
        (Reason::RuleAsks(_), _) => return "the user must remove that rule, with `mcphost rules remove`".into(),
        (_, Subject::Tool { server, tool, .. }) => vec!["approve", server.name().as_str(), tool.as_str()],
        _ => vec!["rules", "add", "allow"],
    };
    let line = shlex::try_join(options.iter().map(String::as_str).chain(words));
    format!("the user can allow it with `mcphost {}`", line.unwrap_or_else(|_| "approve".into()))
}
