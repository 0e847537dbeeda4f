//! The host's approver and elicitor.

use std::sync::Arc;

use mcp_client::{
    Answer, ApprovalRequest, Approver, HostError, Subject, async_trait,
    connection::{Elicitation, ElicitationAnswer, Elicitor, Question},
};
use serde_json::{Value, json};

use crate::caller::{Abilities, Caller, Callers};

pub(crate) type ApprovalHint = Box<dyn Fn(&ApprovalRequest<'_>) -> String + Send + Sync>;

pub(crate) struct Relay {
    pub callers: Arc<Callers>,
    pub hint: ApprovalHint,
}

/// The client's result, if it is `able` to be asked and has answered.
async fn ask(caller: Option<Arc<Caller>>, able: fn(Abilities) -> bool, params: Value) -> Option<Value> {
    let caller = caller?;
    let sink = (!caller.is_stateless).then(|| caller.channel().map(|channel| channel.sink)).flatten();
    if !able(caller.abilities()) {
        return None;
    }
    caller.questions.ask(params, sink).await.filter(|result| result["action"].is_string())
}

#[async_trait]
impl Approver for Relay {
    async fn approve(&self, request: &ApprovalRequest<'_>) -> Result<Answer, HostError> {
        let masked = json!(request);
        let (what, scope) = match request.subject() {
            Subject::Tool { server, tool, .. } => {
                let what = format!("Call {} of {} with {}?", tool, server.name(), masked["arguments"]);
                (what, "this tool, with any arguments")
            }
            _ => (format!("Run {}, given as {}?", masked["line"], masked["arguments"]), "this exact line"),
        };
        let reason = masked["message"].as_str().unwrap_or_default();
        let remember = json!({ "type": "boolean", "title": format!("Always allow {scope}"), "default": false });
        let params = json!({
            "message": format!("{}\nYou are asked because {}.", visible(&what), visible(reason)),
            "requestedSchema": { "type": "object", "properties": { "remember": remember } },
        });
        Ok(match ask(self.callers.find(request.call(), None), |it| it.fills_forms, params).await {
            Some(result) if result["action"] != "accept" => Answer::No(String::new()),
            Some(result) if result["content"]["remember"] == true => Answer::Always,
            Some(_) => Answer::Once,
            None => Answer::No(format!("{reason}, and this client cannot be asked; {}", (self.hint)(request))),
        })
    }
}

#[async_trait]
impl Elicitor for Relay {
    async fn elicit(&self, request: &Elicitation) -> Result<ElicitationAnswer, HostError> {
        let caller = self.callers.find(request.call(), Some(request.server()));
        // A client shows only the gateway's name, and no server may pass for another, or for an approval.
        let mut message = format!("{} asks: {}", visible(request.server().name().as_str()), request.message());
        if let Some(problem) = request.problem() {
            message = format!("{message}\nThe last answer was not taken: {problem}");
        }
        let result = match request.question() {
            Question::Form { schema, .. } => {
                ask(caller, |it| it.fills_forms, json!({ "message": message, "requestedSchema": schema })).await
            }
            Question::Url { url, .. } => {
                let mut params = json!({ "mode": "url", "message": message, "url": url });
                if caller.as_ref().is_some_and(|caller| !caller.is_stateless) {
                    params["elicitationId"] = request.id().to_string().into();
                }
                ask(caller, |it| it.opens_urls, params).await
            }
            _ => None,
        };
        let result = result.unwrap_or_default();
        Ok(match result["action"].as_str() {
            Some("accept") => ElicitationAnswer::Accept(result["content"].as_object().cloned().unwrap_or_default()),
            Some("decline") => ElicitationAnswer::Decline,
            _ => ElicitationAnswer::Cancel,
        })
    }
}

/// On one line, and with nothing that is invisible or turns the text around.
fn visible(text: &str) -> String {
    let escaped = |it: char| if it.is_ascii_graphic() { it.to_string() } else { it.escape_debug().to_string() };
    text.chars().map(escaped).collect()
}
