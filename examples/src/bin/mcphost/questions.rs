//! The library's questions, put to the person at the terminal.

use std::{
    fmt::Write as _,
    sync::{Mutex, PoisonError},
};

use mcp_client::{
    Answer, ApprovalRequest, Approver, HostError, SecretPrompter, SecretString, Subject, async_trait,
    config::{ServerDefinition, Transport, form},
    policy::Reason,
    secrets::SecretRequest,
};
use serde_json::json;

use crate::{rule_args::Reply, terminal::Terminal, text};

pub struct Questions {
    terminal: Terminal,
    reply: Mutex<Option<Reply>>,
    /// The patterns of the last question about a shell line.
    suggested: Mutex<Option<Vec<String>>>,
}

impl Questions {
    pub fn new(terminal: Terminal) -> Self {
        Self { terminal, reply: Mutex::default(), suggested: Mutex::default() }
    }

    /// Sets whether approval is given, once each time, without asking.
    pub fn say_yes(&self, yes: bool) {
        self.reply(yes.then_some(Reply::Once));
    }

    /// Sets the answer that is given without asking.
    pub fn reply(&self, reply: Option<Reply>) {
        *self.reply.lock().unwrap_or_else(PoisonError::into_inner) = reply;
    }

    /// None if no shell line was asked about since the last look.
    pub fn take_suggested(&self) -> Option<Vec<String>> {
        self.suggested.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

#[async_trait]
impl Approver for Questions {
    async fn approve(&self, request: &ApprovalRequest<'_>) -> Result<Answer, HostError> {
        let (reason, rules) = (request.reason(), request.suggested().to_vec());
        let patterns: Vec<_> = rules.iter().map(ToString::to_string).collect();
        let (what, remedy, always, for_task) = match request.subject() {
            Subject::Tool { server, tool, arguments, .. } => {
                let what = format!(
                    "Call {} of {} with {}?",
                    text::line(tool),
                    text::line(server),
                    text::json(&json!(arguments))
                );
                let command = if *reason == Reason::AutoApproveOff { "auto-approve on" } else { "approve" };
                (what, format!("pass --yes, or run `mcphost {command}`"), Answer::Always, Answer::ForTask)
            }
            Subject::Command { line, .. } => {
                *self.suggested.lock().unwrap_or_else(PoisonError::into_inner) = Some(patterns.clone());
                let saved = if patterns.is_empty() { "this exact line".into() } else { patterns.join(", ") };
                let what = format!("Run {}?\nAn answer that lasts allows {}.", text::line(line), text::line(saved));
                let remedy = "pass --yes to `run`, or use `mcphost permit LINE --answer always`".into();
                (what, remedy, Answer::SaveRules(rules.clone()), Answer::SaveRulesForTask(rules))
            }
            _ => return Ok(Answer::No(String::new())),
        };
        let in_task = request.task().is_some();
        let reply = *self.reply.lock().unwrap_or_else(PoisonError::into_inner);
        match reply {
            Some(Reply::Once) => return Ok(Answer::Once),
            Some(Reply::Always) => return Ok(always),
            Some(Reply::No) => return Ok(Answer::No(String::new())),
            None if Terminal::is_attended() => {}
            None if matches!(
                reason,
                Reason::RuleAsks(_) | Reason::BeyondSandbox(_) | Reason::ApprovalsUnreadable(_)
            ) =>
            {
                return Ok(Answer::No(format!("{reason}; nobody is there to ask")));
            }
            None => return Ok(Answer::No(format!("{reason}; {remedy}"))),
        }
        let choices = format!("[o]nce, {}[a]lways, or [N]o: ", if in_task { "for this [t]ask, " } else { "" });
        let mut prompt = format!("{what}\nYou are asked because {}.\n{choices}", text::line(reason));
        loop {
            let answer = self.terminal.read_line(prompt.clone()).await.map_err(HostError::new)?;
            return Ok(match answer.unwrap_or_default().trim().to_lowercase().as_str() {
                "o" | "once" | "y" | "yes" => Answer::Once,
                "t" | "task" if in_task => for_task,
                "a" | "always" => always,
                "n" | "no" | "" => Answer::No(String::new()),
                _ => {
                    prompt.clone_from(&choices);
                    continue;
                }
            });
        }
    }
}

#[async_trait]
impl SecretPrompter for Questions {
    async fn prompt(&self, request: &SecretRequest) -> Result<Option<SecretString>, HostError> {
        let prompt = format!("{} for {} (saved for this server alone): ", request.variable(), request.server());
        self.terminal.read_secret(text::line(prompt)).await.map_err(HostError::new)
    }
}

/// All that a user must see to trust a server: what it runs or contacts, and what it reads.
pub fn review(server: &ServerDefinition) -> String {
    let mut shown = format!("{}\n", text::line(server.name()));
    let mut row = |label: &str, value: &str| {
        let _ = writeln!(shown, "  {label:<9} {}", text::line(value));
    };
    match server.transport() {
        Transport::Stdio(launch) => {
            row("runs", &form::format_args(&[std::slice::from_ref(launch.command()), launch.args()].concat()));
            launch.cwd().inspect(|cwd| row("in", cwd.as_str()));
            launch.env().iter().for_each(|(name, value)| row("with", &format!("{name}={}", value.as_str())));
            row("sandbox", &launch.sandbox().map_or_else(|| "none of its own".into(), |it| json!(it).to_string()));
        }
        Transport::Remote(remote) => {
            row("contacts", remote.url().as_str());
            remote.headers().iter().for_each(|(name, value)| row("with", &format!("{name}: {}", value.as_str())));
        }
        other => row("uses", &other.kind().to_string()),
    }
    let variables: Vec<_> = server.transport().variables().iter().map(ToString::to_string).collect();
    row("reads", &if variables.is_empty() { "no variables".into() } else { variables.join(", ") });
    shown
}
