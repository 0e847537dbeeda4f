use mcp_client::{
    Error, McpHost,
    config::{Diagnostic, Severity},
};

use super::{
    catalog, check, choices, credentials, editing, import, permit, resources, rules, status, tools, workspace,
};
use crate::{
    args::{Catalog, Command, Secret, Usage},
    report::Report,
    session::Session,
};

/// Runs any command but `shell`.
pub async fn run(session: &Session, command: &Command) -> anyhow::Result<Report> {
    dispatch(session, command).await.map_err(|error| explain(&session.host, error))
}

/// A server that seems not to exist may be one whose entry or file did not load.
fn explain(host: &McpHost, error: anyhow::Error) -> anyhow::Error {
    let Some(Error::UnknownServer(name)) = error.downcast_ref() else { return error };
    let may_hide =
        |it: &Diagnostic| it.severity() == Severity::Error && it.server().is_none_or(|it| name.ends_with(it));
    match host.diagnostics().into_iter().find(may_hide) {
        Some(cause) => anyhow::anyhow!("{error}, perhaps because of {cause}"),
        None => error,
    }
}

async fn dispatch(session: &Session, command: &Command) -> anyhow::Result<Report> {
    let host = &session.host;
    match command {
        Command::Check(what) => Ok(check::check(host, what).await),
        Command::Status { server: None } => Ok(status::all(session).await),
        Command::Status { server: Some(server) } => status::one(session, server).await,
        Command::Restart { server } => status::restart(session, server).await,
        Command::Tools { search, limit, format } => tools::list(session, search.as_deref(), *limit, *format).await,
        Command::Call(call) => tools::call(session, call).await,
        #[cfg(feature = "sandbox")]
        Command::Run(what) => super::run::run(session, what).await,
        #[cfg(feature = "script")]
        Command::Script { file, yes } => super::script::run(session, file, *yes).await,
        #[cfg(feature = "gateway")]
        Command::Serve(what) => super::serve::run(session, what).await,
        Command::Snapshot => status::snapshot(host).await,
        Command::Workspace(change) => workspace::change(host, change).await,
        Command::Judge { line } => tools::judge(session.app(), line),
        Command::Permit(what) => permit::permit(session, what).await,
        Command::Rules { change } => rules::run(session, change.as_ref()).await,
        Command::Add { name, project, fields } => editing::add(session, name, *project, fields).await,
        Command::Edit { server, name, unset, fields } => {
            editing::edit(session, server, name.as_ref(), unset, fields).await
        }
        Command::Remove { server, delete_file } => editing::remove(host, server, *delete_file).await,
        Command::Timeout { server, secs } => editing::timeout(host, server, *secs).await,
        Command::Path => editing::path(host).await,
        Command::Enable { server, tool } => choices::switch(host, server, tool.as_deref(), true).await,
        Command::Disable { server, tool } => choices::switch(host, server, tool.as_deref(), false).await,
        Command::Approve(choice) => choices::approve(session, choice).await,
        Command::Revoke(choice) => choices::revoke(host, choice).await,
        Command::RevokeCommands => choices::revoke_commands(host).await,
        Command::AutoApprove { setting } => choices::auto_approve(session, *setting).await,
        Command::Mode { new } => choices::mode(session, *new).await,
        Command::ForgetTask { id } => choices::forget_task(host, id).await,
        Command::Trust(choice) => choices::trust(host, choice, true).await,
        Command::Distrust(choice) => choices::trust(host, choice, false).await,
        Command::Secret(Secret::Set { server, var }) => credentials::set(session, server, var).await,
        Command::Secret(Secret::Clear { server }) => credentials::clear(host, server).await,
        Command::Login { server } => credentials::login(session, server).await,
        Command::Logout { server } => credentials::logout(host, server).await,
        Command::Resources { server } => resources::resources(session, server.as_deref()).await,
        Command::Read { server, uri } => resources::read(session, server, uri).await,
        Command::Prompts { server } => resources::prompts(session, server.as_deref()).await,
        Command::Prompt { server, name, arguments } => {
            resources::prompt(session, server, name, arguments.as_deref()).await
        }
        Command::Import { from, yes } => import::import(session, from, *yes).await,
        Command::Catalog { registry, command: Catalog::Search { query, cursor } } => {
            catalog::search(session, registry, query.as_deref().unwrap_or_default(), cursor.as_deref()).await
        }
        Command::Catalog { registry, command: Catalog::Install(what) } => {
            catalog::install(session, registry, what).await
        }
        Command::Shell => Err(Usage("this is already a shell".into()).into()),
    }
}
