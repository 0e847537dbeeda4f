//! From a name to a tool, as its owner now describes it.

use mcp_config::{Fingerprint, ServerId};
use mcp_policy::{Outcome, Reason, ToolFacts};

use super::{
    CallOptions,
    report::Report,
    value::{Call, Described, Found, Owner, Way},
};
use crate::{
    Error,
    host::view::View,
    supervisor::{KnownTool, Lease},
};

#[derive(Clone, Copy)]
pub(in crate::host) enum Target<'a> {
    /// The name that a model sees.
    Offered(&'a str),
    /// A server, and its own name for the tool.
    Own(&'a ServerId, &'a str),
}

pub(super) async fn route<'a, 'r>(
    view: View<'a>,
    report: &'r mut Report<'a>,
    target: Target<'_>,
    options: &CallOptions,
) -> Result<Call<'a, 'r>, Error> {
    let call = match target {
        Target::Own(server, tool) => Call::new(view, report, owner(view, server)?, tool, options),
        Target::Offered(name) => match view.parts.tool_table.routes().get(name) {
            Some(route) => Call::new(view, report, owner(view, route.server())?, route.tool().name(), options),
            None => Box::pin(ask_likely_owner(view, report, name, options)).await?,
        },
    };
    call.report.tool = Some((call.server_id().clone(), call.tool.clone()));
    Ok(call)
}

fn owner(view: View<'_>, server: &ServerId) -> Result<Owner, Error> {
    if server == view.parts.local.id() {
        Ok(Owner::Local)
    } else {
        view.parts.registry.server(server).map(Owner::Server)
    }
}

/// A name that is not in the table may belong to a server that has not listed the tool yet. Fails
/// with that server's problem if it cannot.
async fn ask_likely_owner<'a, 'r>(
    view: View<'a>,
    report: &'r mut Report<'a>,
    name: &str,
    options: &CallOptions,
) -> Result<Call<'a, 'r>, Error> {
    let unknown = || Error::UnknownTool(name.to_owned());
    let (likely, tool) = name.split_once("__").ok_or_else(unknown)?;
    let servers = view.parts.registry.servers();
    let server = servers.values().find(|server| server.id.name() == likely);
    let server = server.ok_or_else(|| view.parts.outage().unwrap_or_else(unknown))?;
    let mut call = Call::new(view, report, Owner::Server(server.clone()), tool, options);
    // A forbidden server is not started. The call goes on, to be refused where all others are.
    if admit(&mut call).await.is_err() {
        return Ok(call);
    }
    if let Err(error) = server.lease(&mut call.deadline).await {
        return if call.admission().is_err() { Ok(call) } else { Err(error) };
    }
    server.expire_tools(true);
    server.until_listed(&call.deadline).await;
    let routes = view.parts.tool_table.routes();
    let route = routes.get(name).ok_or_else(unknown)?;
    (call.owner, call.tool) = (owner(view, route.server())?, route.tool().name().into());
    Ok(call)
}

/// Puts the trust question first, if the host has a way to.
async fn admit(call: &mut Call<'_, '_>) -> Result<(), Reason> {
    match (call.admission(), &call.owner, &call.view.parts.trust) {
        (Err(Reason::NotTrusted), Owner::Server(server), Some(trust)) => {
            let paused = call.report.tag.pause_outer_calls();
            Box::pin(call.deadline.stand_still(trust.ask(server))).await;
            drop(paused);
            call.admission()
        }
        (verdict, ..) => verdict,
    }
}

/// What needs no live tool list is refused without starting the server.
pub(super) async fn find(call: &mut Call<'_, '_>) -> Result<Found, Error> {
    let (parts, mut caught_up) = (call.view.parts, None);
    loop {
        admit(call).await.map_err(|reason| call.hearing(None).refuse(reason))?;
        let Owner::Server(server) = &call.owner else {
            let local = parts.local.get(call.tool.as_str())?;
            let described = Described { server: parts.local.facts.clone(), tool: local.known.clone() };
            let found = Found { described, is_current: true, is_at_twin: false, way: Way::Function(local) };
            return if parts.services.shutdown.is_cancelled() { Err(Error::ShutDown) } else { Ok(found) };
        };
        let twin = call.view.needs_twin(server).then(|| server.read_only_twin());
        let server = twin.as_ref().unwrap_or(server);
        let lease = server.lease(&mut call.deadline).await;
        let lease =
            lease.map_err(|error| call.admission().err().map_or(error, |why| call.hearing(None).refuse(why)))?;
        let tool = lease.tools.get(call.tool.as_str()).cloned();
        let is_outdated = lease.is_list_outdated(tool.is_none());
        if is_outdated && caught_up.is_none() {
            server.expire_tools(tool.is_none());
            if tool.as_ref().is_none_or(|tool| depends_on_list(call.view, &lease, tool)) {
                caught_up = Some(Box::pin(server.until_listed(&call.deadline)).await);
                continue;
            }
        }
        let tool = tool.ok_or_else(|| Error::UnknownTool(call.tool.to_string()))?;
        let is_current = !lease.is_list_left_over() && (!is_outdated || caught_up == Some(true));
        let described = Described { server: lease.facts.clone(), tool };
        return Ok(Found { described, is_current, is_at_twin: twin.is_some(), way: Way::Connection(lease) });
    }
}

/// Whether a newer description of the tool could change the decision.
fn depends_on_list(view: View<'_>, lease: &Lease, tool: &KnownTool) -> bool {
    let rules = view.parts.gate.rules();
    let outcome = |facts| rules.decide_without_rules(view.caller, &lease.facts, facts).outcome();
    let changed = ToolFacts::new(tool.facts().name().clone(), Fingerprint::of_parts([""]));
    let now = outcome(tool.facts());
    now == Outcome::Refuse || now != outcome(&changed) || rules.has_allow_rule(view.caller, &lease.facts, tool.facts())
}
