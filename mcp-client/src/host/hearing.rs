//! One tool call or shell line before the gate: the decision, the question, and the record of both.

use std::{
    ops::Deref,
    panic::AssertUnwindSafe,
    sync::{Arc, OnceLock},
    time::SystemTime,
};

use mcp_config::{HostError, ServerId, ToolName};
use mcp_policy::{Action, CallId, Decision, Outcome, Reason, Ruling};
use mcp_secrets::Masker;
use serde_json::{Map, Value};

use super::view::View;
use crate::{
    Error, Event,
    event::{CalledTool, DecisionRecord},
    session::CallTag,
};

type Arguments = Arc<Map<String, Value>>;

pub(super) struct Hearing<'a> {
    pub view: View<'a>,
    pub tag: &'a CallTag,
    pub parent: Option<&'a CallId>,
    pub tool: Option<(&'a ServerId, &'a ToolName, &'a Arguments)>,
    pub line: Option<&'a str>,
}

/// How an action was let through.
pub(super) enum Leave {
    ByRules,
    ByUser,
    /// Not yet: the user wants these arguments.
    Edited(Map<String, Value>),
}

impl Hearing<'_> {
    /// Tells the host's listeners of a decision. What an audit log has missed must not run.
    pub fn record(&self, decision: &Decision) -> Result<(), Error> {
        let services = &self.view.parts.services;
        let heard = services.events.try_emit(|| {
            let masker = services.variables.known_secrets();
            Event::Decided(Arc::new(DecisionRecord {
                decision: masked(decision.reason(), &masker).into(),
                call: self.tag.id.clone(),
                parent: self.parent.cloned(),
                task: self.view.caller.task().cloned(),
                time: SystemTime::now(),
                tool: self.tool.map(|(server, name, arguments)| CalledTool {
                    server: server.clone(),
                    name: name.clone(),
                    arguments: arguments.clone(),
                }),
                line: self.line.map(|line| masker.mask(line).into_owned()),
                masker,
            }))
        });
        heard.map_err(|cause| HostError::new(format!("the decision was not recorded, since {cause}")).into())
    }

    pub fn refuse(&self, reason: Reason) -> Error {
        let refusal = self.refusal(&reason);
        let _ = self.record(&reason.into());
        refusal
    }

    fn refusal(&self, reason: &Reason) -> Error {
        Error::Refused(masked(reason, &self.view.parts.services.variables.known_secrets()))
    }

    /// A question is withdrawn as soon as the rules refuse the action, or `obstacle` finds something.
    pub async fn judge(&self, action: Action<'_>, obstacle: impl Fn() -> Option<Error>) -> Result<Leave, Error> {
        let (services, gate) = (&self.view.parts.services, &self.view.parts.gate);
        let variables = AssertUnwindSafe(&services.variables);
        let mask = move |json| AssertUnwindSafe::deref(&variables).known_secrets().mask_json(json);
        let action = action.with_call(&self.tag.id).masked_by(&mask);
        let unrecorded = OnceLock::new();
        let record = |decision: &Decision| {
            if let Err(error) = self.record(decision) {
                unrecorded.get_or_init(|| error);
            }
        };
        let moot = async {
            let _paused = self.tag.pause_outer_calls();
            let look = || {
                let now = action.decision(&gate.rules());
                (now.outcome() == Outcome::Refuse).then(|| Error::Refused(now.reason().clone())).or_else(&obstacle)
            };
            Box::pin(services.until_shutdown(services.events.until(look))).await.unwrap_or_else(|error| error)
        };
        let ruling = tokio::select! {
            biased;
            ruling = gate.check(&action, record) => Ok(ruling),
            why = moot => Err(why),
        };
        let leave = match ruling {
            Err(Error::Refused(reason)) => return Err(self.refuse(reason)),
            Err(other) => return Err(other),
            Ok(Ruling::Edited(arguments)) => Leave::Edited(arguments),
            Ok(Ruling::Decided(decision)) => match decision.reason() {
                reason if !decision.is_allowed() => return Err(self.refusal(reason)),
                Reason::UserApproved | Reason::UserEdited | Reason::ApprovalNotSaved(_) => Leave::ByUser,
                _ => Leave::ByRules,
            },
        };
        unrecorded.into_inner().map_or(Ok(leave), Err)
    }
}

/// These words may quote the line or the arguments.
fn masked(reason: &Reason, masker: &Masker) -> Reason {
    let mut reason = reason.clone();
    if let Reason::CommandPolicy(words)
    | Reason::BeyondSandbox(words)
    | Reason::HookAsks(words)
    | Reason::HookRefused(words)
    | Reason::HookFailed(words)
    | Reason::UserRefused(words)
    | Reason::ApproverFailed(words) = &mut reason
    {
        *words = masker.mask(words).into_owned();
    }
    reason
}
