//! `rules`.

use mcp_client::policy::{Condition, Effect, PermissionRule, RuleError, RuleScope, SavedRule};
use serde_json::{Value, json};

use crate::{
    args::Usage,
    report::Report,
    rule_args::{NewRule, Rules, Verb},
    session::Session,
    text::{self, cell},
};

pub async fn run(session: &Session, change: Option<&Rules>) -> anyhow::Result<Report> {
    let settings = session.host.settings();
    let (verb, saved) = match change {
        None => {
            session.warn_of_errors();
            return Ok(list(&settings.rules()));
        }
        Some(Rules::Add(new)) => ("Saved", add(session, new).await?),
        Some(Rules::Remove { id }) => ("Removed", settings.remove_rule(&id.as_str().into()).await?),
    };
    let message = format!("{verb} rule {}: {} {}", saved.id(), saved.rule().effect(), saved.rule());
    Ok(Report::new(json!({ "ok": true, "message": message, "id": saved.id(), "rule": saved }), text::line(message)))
}

fn list(rules: &[SavedRule]) -> Report {
    let row = |saved: &SavedRule| {
        let scope = match saved.scope() {
            RuleScope::Task(task) => format!("task {task}"),
            other => other.to_string(),
        };
        [cell(saved.id()), cell(saved.rule().effect()), cell(scope), cell(saved.rule())]
    };
    let table = text::table(["ID", "EFFECT", "SCOPE", "RULE"], rules.iter().map(row));
    Report::new(json!({ "rules": rules }), if rules.is_empty() { "No rules are saved".into() } else { table })
}

async fn add(session: &Session, new: &NewRule) -> anyhow::Result<SavedRule> {
    let effect = match new.effect {
        Verb::Allow => Effect::Allow,
        Verb::Ask => Effect::Ask,
        Verb::Deny => Effect::Deny,
    };
    let (rule, root) = if let [server, tool] = new.tool.as_slice() {
        let when = conditions(new)?;
        let server =
            if effect == Effect::Allow { session.server_to_use(server).await? } else { session.host.find(server)? };
        (server.rule(effect, tool, when).await?, server.id().root().cloned())
    } else {
        let pattern = new.command.as_deref().unwrap_or_default();
        (PermissionRule::command(effect, pattern).map_err(|why| Usage(why.to_string()))?, None)
    };
    let scope = match (&session.task, root.or_else(|| session.host.workspaces().first().cloned())) {
        (Some(task), _) if !new.user => RuleScope::Task(task.clone()),
        (_, Some(root)) if !new.user => RuleScope::Workspace(root),
        _ => RuleScope::User,
    };
    Ok(session.host.settings().add_rule(rule, scope).await?)
}

fn conditions(new: &NewRule) -> Result<Vec<Condition>, Usage> {
    type Make = fn(&str, &str) -> Result<Condition, RuleError>;
    let equals: Make =
        |at, value| Condition::equals(at, serde_json::from_str(value).unwrap_or_else(|_| Value::from(value)));
    let kinds = [
        (&new.equals, equals),
        (&new.glob, Condition::glob),
        (&new.host, Condition::host),
        (&new.under, Condition::under),
    ];
    let given = kinds.into_iter().flat_map(|(texts, make)| texts.iter().map(move |text| (text, make)));
    let condition = |(text, make): (&String, Make)| {
        let (pointer, value) = text.split_once('=').ok_or_else(|| Usage("write a condition like /path=src".into()))?;
        make(pointer, value).map_err(|why| Usage(why.to_string()))
    };
    given.map(condition).collect()
}
