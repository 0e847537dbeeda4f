//! The only place that sends a tool call or runs a local tool, and the only one that sends a call again.

use std::sync::Arc;

use serde_json::Value;

use super::{
    decide::{Permit, decide},
    trace,
    value::{Call, Found, Owner, Way},
};
use crate::{
    Error,
    host::local::Registered,
    protocol::ToolOutput,
    session::Rounds,
    supervisor::KnownTool,
    transport::{RequestError, RequestFailure},
    unwind::{guard, guard_sync},
};

pub(super) struct Answered {
    pub tool: Arc<KnownTool>,
    pub result: Reply,
}

pub(super) enum Reply {
    OfServer(Value),
    OfHost(Box<ToolOutput>),
}

/// A call goes out again if the server has asked for input, or if it certainly did not run. Each
/// time it needs a new permit.
pub(super) async fn send(call: &mut Call<'_, '_>, mut permit: Permit) -> Result<Answered, Error> {
    let (mut rounds, mut misrouted) = (Rounds::of_call(call.report.tag.clone()), None);
    loop {
        let Found { described, way, .. } = permit.into_found();
        let (tool, sent) = (described.tool, call.arguments.clone());
        trace::note_arguments(call);
        let lease = match (call.answer.take(), way) {
            (Some(output), _) => return Ok(Answered { tool, result: Reply::OfHost(output) }),
            (None, Way::Function(local)) => {
                let output = Box::pin(run_local(call, &local)).await?;
                return Ok(Answered { tool, result: Reply::OfHost(Box::new(output)) });
            }
            (None, Way::Connection(lease)) => lease,
        };
        let request = lease.connection().tool_call(&tool.tool, &sent, &call.meta, &call.report.tag);
        let headers = request.mirrored().to_vec();
        // Only a new list that calls for other headers bears out a complaint about them.
        if let Some((_, complaint)) = misrouted.take().filter(|(sent, _)| *sent == headers) {
            return Err(call.failed(complaint));
        }
        let had_run = std::mem::replace(&mut call.report.may_have_run, true);
        let outcome = lease.connection().send(request, &mut rounds, &mut call.deadline).await;
        call.report.may_have_run = had_run || outcome.as_ref().err().is_none_or(RequestFailure::may_have_run);
        lease.report(&outcome);
        drop(lease);
        match outcome {
            Ok(Some(result)) => return Ok(Answered { tool, result: Reply::OfServer(result) }),
            Ok(None) => {}
            Err(RequestFailure::Misrouted(complaint)) if call.budget.take() => {
                if let Owner::Server(server) = &call.owner {
                    server.outdate_tools();
                    Box::pin(server.until_listed(&call.deadline)).await;
                }
                misrouted = Some((headers, complaint));
            }
            Err(failure) if call.budget.allows(&failure) => {
                let server = call.server_id();
                tracing::debug!(%server, cause = %failure.error(), "a call did not run, and goes again");
            }
            Err(failure) => return Err(call.failed(with_warning(failure.into_error()))),
        }
        permit = Box::pin(decide(call, None)).await?;
        // The answers so far were given for the arguments before the user's edit.
        if !Arc::ptr_eq(&sent, &call.arguments) {
            rounds = Rounds::of_call(call.report.tag.clone());
        }
    }
}

/// A model that reads only of an unusable reply would call again.
fn with_warning(mut error: RequestError) -> RequestError {
    if let RequestError::BadReply { cause } = &mut error {
        cause.push_str(". The tool may have run, so check before calling it again");
    }
    error
}

async fn run_local(call: &mut Call<'_, '_>, local: &Registered) -> Result<ToolOutput, Error> {
    let seen = call.for_embedder(&local.known);
    let outer = seen.outer.clone();
    let ended = match guard_sync("local tool", || (local.tool.run)(seen)) {
        Ok(Err(unfit)) => return Err(call.invalid(&unfit)),
        Ok(Ok(work)) => {
            call.report.may_have_run = true;
            let limited = outer.limit(&mut call.deadline, guard("local tool", || work));
            call.view.parts.services.until_shutdown(limited).await?.map_err(|cause| call.failed(cause))?
        }
        Err(panic) => Err(panic),
    };
    call.report.may_have_run = true;
    ended.map_err(|panic| call.failed(RequestError::OutcomeUnknown { cause: panic.to_string() }))
}
