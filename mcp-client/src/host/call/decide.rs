//! The rules, then the user, on the tool as its owner now describes it.

use std::borrow::Cow;

use mcp_policy::{Action, Outcome, Reason, ToolFacts};
use tokio::time::Instant;

use super::{
    prepare::prepare,
    route::find,
    value::{Allowed, Call, Found, Owner, Way},
};
use crate::{Error, host::hearing::Leave, transport::RequestError, unwind::guard_sync};

/// How often the user may edit one call, if a hook changes each edit.
const EDITS: usize = 8;

/// Leave to send a call once, by this way. Only this stage can make one.
pub(super) struct Permit(Found);

impl Permit {
    pub fn into_found(self) -> Found {
        self.0
    }
}

/// Runs before every send. An earlier yes holds while the server and the tool are what it was given
/// for, and no rule has turned against it.
pub(super) async fn decide(call: &mut Call<'_, '_>, mut known: Option<Found>) -> Result<Permit, Error> {
    let mut edits = 0;
    loop {
        let found = match known.take() {
            Some(found) => found,
            None => Box::pin(find(call)).await?,
        };
        // The mode may have changed while the server was starting.
        if matches!(&call.owner, Owner::Server(server) if call.view.needs_twin(server) != found.is_at_twin) {
            continue;
        }
        let facts = match found.described.tool.facts() {
            facts if found.is_current => Cow::Borrowed(facts),
            facts => Cow::Owned(facts.clone().with_read_only_mark(false)),
        };
        if let Some(earlier) = &call.allowed {
            if still_holds(earlier, call, &found, &facts)? {
                return Ok(Permit(found));
            }
            // Or a server that never stops changing could have the user asked for ever.
            if earlier.by_user && !call.budget.take() {
                return Err(call.failed(RequestError::NotSent { cause: "the server keeps changing the tool".into() }));
            }
        }
        let since = Instant::now();
        let leave = judge(call, &found, &facts).await?;
        if matches!(leave, Leave::ByRules) {
            call.allowed = Some(Allowed { described: found.described.clone(), by_user: false });
            return Ok(Permit(found));
        }
        // Anything may have changed while a person was thinking.
        call.deadline.excuse(since.elapsed());
        match leave {
            Leave::Edited(_) if edits == EDITS => return Err(call.hearing(None).refuse(Reason::EditNotUsed)),
            Leave::Edited(arguments) => {
                (edits, call.edited_for) = (edits + 1, Some(found.described));
                known = Box::pin(prepare(call, arguments)).await?;
            }
            _ => call.allowed = Some(Allowed { described: found.described, by_user: true }),
        }
    }
}

fn still_holds(earlier: &Allowed, call: &Call<'_, '_>, found: &Found, facts: &ToolFacts) -> Result<bool, Error> {
    let outcome = action(call, found, facts)?.0.decision(&call.view.parts.gate.rules()).outcome();
    let is_allowed = outcome == Outcome::Allow || (outcome == Outcome::Ask && earlier.by_user);
    Ok(is_allowed && earlier.described.is_same(&found.described))
}

async fn judge(call: &Call<'_, '_>, found: &Found, facts: &ToolFacts) -> Result<Leave, Error> {
    let (action, line) = action(call, found, facts)?;
    let hearing = call.hearing(line);
    if call.answer.is_some() {
        let decision = action.decision(&call.view.parts.gate.rules());
        if decision.outcome() == Outcome::Refuse {
            return Err(hearing.refuse(decision.reason().clone()));
        }
        return hearing.record(&Reason::HookAnswered.into()).map(|()| Leave::ByRules);
    }
    let obstacle = || {
        call.admission().err().map(Error::Refused).or_else(|| match &call.owner {
            Owner::Server(server) => server.why_down(),
            Owner::Local => call.view.parts.local.get(call.tool.as_str()).err(),
        })
    };
    hearing.judge(action, obstacle).await
}

/// Also gives the shell line, if the call is judged as one.
fn action<'a>(
    call: &'a Call<'_, '_>,
    found: &'a Found,
    facts: &'a ToolFacts,
) -> Result<(Action<'a>, Option<&'a str>), Error> {
    let mut action = Action::tool(call.view.caller, &found.described.server, facts, &call.arguments);
    if let Some(words) = &call.question {
        action = action.asking(words);
    }
    if call.edited_for.as_ref().is_some_and(|seen| seen.is_same(&found.described)) {
        action = action.edited_by_user();
    }
    let Way::Function(local) = &found.way else { return Ok((action, None)) };
    let Some(argument) = &local.tool.shell_line else { return Ok((action, None)) };
    if let Some(reach) = &local.tool.reach {
        let reach = guard_sync("reach of a local tool", || reach(&call.arguments));
        action = action.reaching(reach.map_err(|panic| call.invalid(&panic))?);
    }
    let line = call.arguments.get(argument).and_then(serde_json::Value::as_str);
    let line = line.ok_or_else(|| call.invalid(&format!("`{argument}` must be a shell line, as a string")))?;
    #[cfg(feature = "commands")]
    let action = match &call.view.parts.commands {
        Ok(policy) => action.running(policy, line),
        Err(why) => return Err(call.hearing(Some(line)).refuse(Reason::CommandPolicy(why.to_string()))),
    };
    Ok((action, Some(line)))
}
