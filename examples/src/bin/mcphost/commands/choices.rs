//! Switches, approvals, the mode and trust.

use mcp_client::{McpHost, Mode, config::TaskId};
use serde_json::json;

use crate::{
    args::{OnOff, ToolChoice, TrustChoice},
    questions,
    report::Report,
    session::Session,
};

fn word(on: bool) -> &'static str {
    if on { "on" } else { "off" }
}

pub async fn switch(host: &McpHost, name: &str, tool: Option<&str>, on: bool) -> anyhow::Result<Report> {
    let server = host.find(name)?;
    match tool {
        Some(tool) => server.set_tool_enabled(tool, on).await?,
        None => server.set_enabled(on).await?,
    }
    let tool = tool.map(|tool| format!("{tool} of ")).unwrap_or_default();
    Ok(Report::done(format!("{tool}{} is {}", server.id(), word(on))))
}

pub async fn approve(session: &Session, choice: &ToolChoice) -> anyhow::Result<Report> {
    let server = session.server_to_use(&choice.server).await?;
    let _spinner = session.terminal.spinner("Connecting");
    match &choice.tool {
        Some(tool) => server.approve(tool).await?,
        None => server.approve_all().await?,
    }
    if !session.host.settings().is_auto_approve_on() {
        session.terminal.warn("approvals do not count until `mcphost auto-approve on`");
    }
    Ok(Report::done(format!("Approved {} of {}", choice.tool.as_deref().unwrap_or("all tools"), server.id())))
}

pub async fn revoke(host: &McpHost, choice: &ToolChoice) -> anyhow::Result<Report> {
    let server = host.find(&choice.server)?;
    match &choice.tool {
        Some(tool) => server.revoke(tool).await?,
        None => server.revoke_all().await?,
    }
    Ok(Report::done(format!("Revoked {} of {}", choice.tool.as_deref().unwrap_or("all tools"), server.id())))
}

pub async fn revoke_commands(host: &McpHost) -> anyhow::Result<Report> {
    host.settings().revoke_commands().await?;
    Ok(Report::done("Revoked this workspace's approved shell lines, and its allow rules on commands"))
}

pub async fn auto_approve(session: &Session, setting: Option<OnOff>) -> anyhow::Result<Report> {
    let host = &session.host;
    session.warn_of_errors();
    if let Some(setting) = setting {
        host.settings().set_auto_approve(setting == OnOff::On).await?;
    }
    let on = host.settings().is_auto_approve_on();
    Ok(Report::new(json!({ "auto_approve": on }), format!("Auto-approval is {}", word(on))))
}

pub async fn mode(session: &Session, new: Option<Mode>) -> anyhow::Result<Report> {
    let settings = session.host.settings();
    session.warn_of_errors();
    if let Some(mode) = new {
        settings.set_mode(mode).await?;
    }
    let (mode, in_force) = (new.unwrap_or_else(|| settings.mode()), settings.mode());
    if mode != in_force {
        session.terminal.warn(format!("{in_force} is in force, by --mode, a managed policy or another workspace"));
    }
    Ok(Report::new(json!({ "mode": mode }), format!("The mode is {mode}")))
}

pub async fn forget_task(host: &McpHost, task: &TaskId) -> anyhow::Result<Report> {
    host.settings().forget_task(task).await?;
    Ok(Report::done(format!("Forgot the task {task}")))
}

pub async fn trust(host: &McpHost, choice: &TrustChoice, trusted: bool) -> anyhow::Result<Report> {
    let Some(name) = &choice.server else {
        for root in &host.workspaces() {
            host.settings().set_workspace_trusted(root, trusted).await?;
        }
        return Ok(Report::done(if trusted {
            "Trusted all of this workspace's servers, distrusted ones, later additions and edits included"
        } else {
            "None of this workspace's servers is trusted"
        }));
    };
    let server = host.find(name)?;
    if !trusted {
        server.distrust().await?;
        return Ok(Report::done(format!("{} is not trusted", server.id())));
    }
    let shown = server.status()?;
    server.trust(&shown).await?;
    let text = format!("Trusted {}", questions::review(shown.definition()));
    Ok(Report::new(json!({ "ok": true, "message": text }), text))
}
