//! What a command prints, and its exit status.

use std::{
    fmt::Display,
    io::{self, Write as _},
    process::ExitCode,
};

use console::style;
use mcp_client::{
    Error, ServerState,
    config::{Diagnostic, Severity},
};
use serde_json::{Value, json};

use crate::{args::Usage, text};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    Done = 0,
    Failed = 1,
    Usage = 2,
    Refused = 3,
    Interrupted = 130,
    Terminated = 143,
}

/// One command's result in both forms. Its text is already escaped.
pub struct Report {
    json: Option<String>,
    text: String,
    complaint: Option<String>,
    status: Status,
}

impl Report {
    /// `json` is written out as it is, since a copy of a large result would take many times its length.
    pub fn new(json: impl serde::Serialize, text: impl Into<String>) -> Self {
        Self { json: Some(text::json(&json)), text: text.into(), complaint: None, status: Status::Done }
    }

    /// For a command that only changes something.
    pub fn done(message: impl Display) -> Self {
        Self::new(json!({ "ok": true, "message": message.to_string() }), text::line(message))
    }

    /// For a command that has printed all that it has to say.
    pub fn silent() -> Self {
        Self { json: None, ..Self::new(Value::Null, "") }
    }

    pub fn failure(message: &str, status: Status) -> Self {
        // Later lines may be a server's output, and must not pass for ours.
        let complaint = Some(text::block(message).replace('\n', "\n  "));
        Self { complaint, status, ..Self::new(json!({ "error": message }), "") }
    }

    /// A command line that did not parse, or that asks for help.
    pub fn usage(error: &clap::Error) -> Self {
        let message = error.to_string();
        if error.use_stderr() {
            Self::failure(message.trim_start_matches("error: ").trim_end(), Status::Usage)
        } else {
            Self::new(json!({ "help": message }), message)
        }
    }

    pub fn with_status(self, status: Status) -> Self {
        Self { status, ..self }
    }

    /// Prints and flushes. A reader that has gone away, as `head` does, is no failure.
    pub fn print(self, json: bool) -> Status {
        if let Some(complaint) = self.complaint.filter(|_| !json) {
            let _ = writeln!(io::stderr(), "{}: {complaint}", style("error").for_stderr().red().bold());
        }
        let text = if json { self.json.unwrap_or_default() } else { self.text };
        if text.is_empty() {
            return self.status;
        }
        let mut out = io::stdout().lock();
        match writeln!(out, "{}", text.strip_suffix('\n').unwrap_or(&text)).and_then(|()| out.flush()) {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => Status::Failed,
            _ => self.status,
        }
    }
}

impl From<anyhow::Error> for Report {
    fn from(error: anyhow::Error) -> Self {
        let status = match error.downcast_ref() {
            Some(Error::Refused(_) | Error::Unavailable { state: ServerState::NeedsTrust, .. }) => Status::Refused,
            _ if error.is::<Usage>() => Status::Usage,
            _ => Status::Failed,
        };
        Self::failure(&error.to_string(), status)
    }
}

impl From<Status> for ExitCode {
    fn from(status: Status) -> Self {
        Self::from(status as u8)
    }
}

/// Diagnostics in both forms, and whether one of them is an error.
pub fn diagnostics(all: &[Diagnostic]) -> (Vec<Value>, String, Status) {
    let as_json = |it: &Diagnostic| {
        let path = it.path().map(|path| path.to_string_lossy());
        json!({ "severity": it.severity(), "path": path, "line": it.line(), "column": it.column(), "message": it.message() })
    };
    let as_text = |it: &Diagnostic| {
        let severity = style(it.severity()).bold();
        let severity = if it.severity() == Severity::Error { severity.red() } else { severity.yellow() };
        format!("{severity}: {}\n", text::line(it))
    };
    let failed = all.iter().any(|it| it.severity() == Severity::Error);
    let status = if failed { Status::Failed } else { Status::Done };
    (all.iter().map(as_json).collect(), all.iter().map(as_text).collect(), status)
}
