//! Typed values out of nodes, with a diagnostic for each that is not what its field needs.

use std::{collections::HashMap, time::Duration};

use super::{field::near_match, opencode::Timeouts};
use crate::{
    definition::{Diagnostic, Severity, Template},
    format::{
        Dialect,
        document::{Document, Member, Node, Value},
    },
};

/// Far beyond any use, and small enough to add to any instant.
const LONGEST_TIMEOUT: Duration = Duration::from_hours(24 * 365);

/// How a file is read.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Rules {
    pub dialect: Dialect,
    pub in_repository: bool,
    pub importing: bool,
}

/// A value with the name of its field, such as `env.PATH`.
#[derive(Clone)]
pub(super) struct Slot<'a> {
    pub label: String,
    pub key: &'a str,
    pub at: usize,
    pub node: &'a Node,
}

impl<'a> Slot<'a> {
    /// The unnamed top of an entry or a file.
    pub fn top(at: usize, node: &'a Node) -> Self {
        Self { label: String::new(), key: "", at, node }
    }

    pub fn member(&self, member: &'a Member) -> Self {
        // A slip such as `TOKEN=abc` or `Token: abc` puts a value into the key.
        let name = member.key.trim_start().split(['=', ':', ' ']).next();
        let name: String = name.unwrap_or_default().chars().take(64).collect();
        let dot = if self.label.is_empty() { "" } else { "." };
        Self { label: format!("{}{dot}{name}", self.label), key: &member.key, at: member.at, node: &member.value }
    }

    pub fn item(&self, index: usize, node: &'a Node) -> Self {
        Self { label: format!("{}[{index}]", self.label), key: self.key, at: node.at(), node }
    }
}

pub(super) struct Reader<'a> {
    pub document: &'a Document<'a>,
    pub rules: Rules,
    pub server: Option<String>,
    pub diagnostics: Vec<Diagnostic>,
    /// The file's own defaults.
    pub timeouts: Timeouts,
    pub shared_sandbox: Option<&'a Node>,
}

impl<'a> Reader<'a> {
    pub fn new(document: &'a Document<'a>, rules: Rules) -> Self {
        Self {
            document,
            rules,
            server: None,
            diagnostics: Vec::new(),
            timeouts: Timeouts::default(),
            shared_sandbox: None,
        }
    }

    fn report(&mut self, slot: &Slot<'_>, mut diagnostic: Diagnostic) {
        if let Some(server) = &self.server {
            diagnostic = diagnostic.with_server(server);
        }
        if !slot.label.is_empty() {
            diagnostic = diagnostic.with_field(&slot.label);
        }
        self.diagnostics.push(self.document.locate(slot.at, diagnostic));
    }

    pub fn error(&mut self, slot: &Slot<'_>, cause: impl Into<String>, remedy: impl Into<String>) {
        self.report(slot, Diagnostic::error(cause).with_remedy(remedy));
    }

    pub fn warn(&mut self, slot: &Slot<'_>, cause: impl Into<String>, remedy: impl Into<String>) {
        self.report(slot, Diagnostic::warning(cause).with_remedy(remedy));
    }

    /// Whether an error was reported after the first `count` diagnostics.
    pub fn failed_since(&self, count: usize) -> bool {
        let mut new = self.diagnostics.iter().skip(count);
        new.any(|diagnostic| diagnostic.severity() == Severity::Error)
    }

    pub fn mismatch<T>(&mut self, slot: &Slot<'_>, wanted: &str, example: &str) -> Option<T> {
        let cause = format!("this must be {wanted}, and is {}", slot.node.kind());
        self.error(slot, cause, format!("write it like {example}"));
        None
    }

    pub fn unknown<'k>(&mut self, slot: &Slot<'_>, known: impl Iterator<Item = &'k str>) {
        if self.rules.dialect != Dialect::Dline && slot.node.is_empty() {
            return;
        }
        let near = near_match(slot.key, known).filter(|near| *near != slot.key);
        let (cause, remedy) = match self.rules.dialect {
            Dialect::Dline => ("this field is unknown and is ignored", "remove it"),
            _ => ("this field cannot be carried over", "check that the server works without it"),
        };
        let remedy = near.map_or(remedy.into(), |near| format!("did you mean {near:?}?"));
        self.warn(slot, cause, remedy);
    }

    /// The members that count: of two with one key, the later.
    pub fn members<'n>(&mut self, slot: &Slot<'n>) -> Option<Vec<Slot<'n>>> {
        let Some(members) = slot.node.as_map() else {
            return self.mismatch(slot, "a map", r#"{"NAME": "value"}"#);
        };
        let places = members.iter().enumerate();
        let last: HashMap<_, _> = places.map(|(index, it)| (&it.key, index)).collect();
        let mut slots = Vec::with_capacity(last.len());
        for (index, member) in members.iter().enumerate() {
            let inner = slot.member(member);
            if last[&member.key] == index {
                slots.push(inner);
            } else {
                self.duplicate(&inner);
            }
        }
        Some(slots)
    }

    pub fn duplicate(&mut self, earlier: &Slot<'_>) {
        let cause = "this is a duplicate key, and only the last one counts";
        self.warn(earlier, cause, "remove or rename one of them");
    }

    pub fn text<'n>(&mut self, slot: &Slot<'n>) -> Option<&'n str> {
        match slot.node.as_text() {
            Some(text) if text.contains('\0') => {
                self.error(slot, "this holds a NUL character", "remove it");
                None
            }
            Some(text) => Some(text),
            None => self.mismatch(slot, "text", "\"text\", in quotes"),
        }
    }

    pub fn template(&mut self, slot: &Slot<'_>) -> Option<Template> {
        let text = self.text(slot)?;
        Some(self.references(slot, text))
    }

    /// A command, URL or header value, in which outer white space is a slip.
    pub fn trimmed(&mut self, slot: &Slot<'_>) -> Option<Template> {
        let text = self.text(slot)?;
        Some(self.references(slot, text.trim()))
    }

    fn references(&mut self, slot: &Slot<'_>, text: &str) -> Template {
        let (template, doubts) = self.rules.dialect.template(text);
        for remedy in doubts.into_iter().take(8) {
            self.warn(slot, "what looks like a reference here stays text", remedy);
        }
        template
    }

    pub fn flag(&mut self, slot: &Slot<'_>) -> Option<bool> {
        let text = slot.node.as_text().unwrap_or_default();
        match text.trim().to_ascii_lowercase().as_str() {
            "true" | "yes" | "on" | "1" => Some(true),
            "false" | "no" | "off" | "0" => Some(false),
            _ => {
                self.error(slot, "this must be true or false", "write one of the two");
                None
            }
        }
    }

    /// A list of names, or a single one.
    pub fn names(&mut self, slot: &Slot<'_>) -> Option<Vec<String>> {
        match &slot.node.value {
            Value::List(items) => {
                let items = items.iter().enumerate();
                let names = items.filter_map(|(index, item)| self.text(&slot.item(index, item)));
                Some(names.map(str::to_owned).collect())
            }
            Value::Scalar(name) if name.is_empty() => Some(Vec::new()),
            Value::Scalar(name) if !name.contains([',', ' ']) && name.parse::<bool>().is_err() => {
                Some(vec![name.clone()])
            }
            _ => self.mismatch(slot, "a list of names", r#"["one", "two"]"#),
        }
    }

    pub fn duration(&mut self, slot: &Slot<'_>, in_milliseconds: bool) -> Option<Duration> {
        let (unit, per_second) = if in_milliseconds { ("milliseconds", 1000.0) } else { ("seconds", 1.0) };
        let text = slot.node.as_text().unwrap_or_default().trim();
        let number = text.replace('_', "").parse::<f64>().ok();
        let Some(seconds) = number.filter(|it| it.is_finite()).map(|it| it / per_second) else {
            let remedy = format!("write {} for a minute, with no unit", 60.0 * per_second);
            self.error(slot, format!("this must be a number of {unit}"), remedy);
            return None;
        };
        if seconds < 1.0 {
            let cause = format!("this counts {unit}, and is below the minimum of 1 second");
            if self.rules.dialect == Dialect::Dline {
                self.error(slot, cause, "raise it, or leave it out");
            } else {
                self.warn(slot, cause, "the default applies until it is raised");
            }
            return None;
        }
        if !in_milliseconds && seconds >= 10_000.0 && seconds % 1000.0 == 0.0 && seconds % 3600.0 != 0.0 {
            let cause = "this counts seconds, and looks like milliseconds";
            self.warn(slot, cause, "divide it by 1000 if those were meant");
        }
        Some(Duration::from_secs_f64(seconds.min(LONGEST_TIMEOUT.as_secs_f64())))
    }
}
