//! One rule, and its JSON.

use std::{collections::BTreeMap, fmt, sync::Arc};

use mcp_config::{Fingerprint, ServerId};
use serde::{Deserialize, Deserializer, Serialize, de::Error as _};
use serde_json::Value;

use super::Condition;
use crate::{ServerFacts, ToolFacts, wildcard};

const MAX_PATTERN_BYTES: usize = 4096;

/// What a rule does. Deny beats ask, and ask beats allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Effect {
    /// It spares a question.
    Allow,
    /// It forces a question, in Full access too.
    Ask,
    /// It refuses, in every mode.
    Deny,
}

/// A rule on shell commands, or on a tool and its arguments. Clones are cheap.
///
/// ```
/// use mcp_policy::{Effect, PermissionRule};
///
/// let rules: Vec<PermissionRule> = serde_json::from_str(
///     r#"[{"effect": "deny", "command": "git push *"},
///         {"effect": "ask", "server": "files", "tool": "write_*", "when": [{"pointer": "/path", "under": "/etc"}]}]"#,
/// )?;
/// assert_eq!(rules[0], PermissionRule::command(Effect::Deny, "git push *")?);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone)]
pub struct PermissionRule(Arc<Compiled>);

struct Compiled {
    document: Document,
    #[cfg(feature = "commands")]
    matcher: Option<crate::command::RulePattern>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
struct Document {
    effect: Effect,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    command: Option<String>,
    /// A pattern of names; with a key, only for showing.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server_key: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tool: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    when: Vec<Condition>,
    /// The repository's definition that an allow rule was given for.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    server_pin: Option<Fingerprint>,
    /// The tool as it read when an allow rule was given.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tool_pin: Option<Fingerprint>,
    #[serde(flatten)]
    unknown: BTreeMap<String, Value>,
}

/// A rule that cannot be used.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum RuleError {
    /// It is about nothing, or about both commands and tools.
    #[error("a rule needs either `command`, or `tool` with an optional `server` and `when`")]
    Subject,
    /// A pattern or a folder is empty or too long.
    #[error("a rule's pattern or folder is empty, or past the limit of {MAX_PATTERN_BYTES} bytes")]
    Pattern,
    /// A pattern of commands has this operator, and so would match none.
    #[error("a pattern is about one command, so it cannot hold `{0}`; write a rule for each command")]
    Operator(&'static str),
    /// This text is no JSON Pointer.
    #[error("{0:?} is not a JSON Pointer to an argument; write it like /path")]
    Pointer(String),
    /// This text is no host name.
    #[error("{0:?} is not a host; write it like example.com or *.example.com")]
    Host(String),
    /// A condition has no test, or several.
    #[error("a condition needs exactly one of `equals`, `glob`, `host` and `under`")]
    Test,
    /// It has this key, which may be a misspelling.
    #[error("a rule has the unknown key {0:?}; correct or remove it")]
    UnknownKey(String),
}

pub(super) fn check_pattern(pattern: &str) -> Result<(), RuleError> {
    if pattern.trim().is_empty() || pattern.len() > MAX_PATTERN_BYTES { Err(RuleError::Pattern) } else { Ok(()) }
}

/// Only for new rules, so that no stored one stops its file from opening.
fn check_one_command(pattern: &str) -> Result<(), RuleError> {
    let blank_quoted = |quote: &mut Option<char>, letter: char| {
        match *quote {
            Some(open) => *quote = (letter != open).then_some(open),
            None => *quote = matches!(letter, '\'' | '"').then_some(letter),
        }
        Some(if quote.is_some() { '_' } else { letter })
    };
    let bare: String = pattern.chars().scan(None, blank_quoted).collect();
    // Within a word one may be an argument's text, and at the end `;` may close `find -exec`.
    let operator = bare.split_whitespace().rev().skip(1).find_map(|word| match word {
        _ if word.ends_with(';') && !word.ends_with("\\;") => Some(";"),
        _ => ["&&", "||", "|", "&"].into_iter().find(|operator| word == *operator),
    });
    operator.map_or(Ok(()), |operator| Err(RuleError::Operator(operator)))
}

impl Document {
    fn new(effect: Effect) -> Self {
        Self {
            effect,
            command: None,
            server: None,
            server_key: None,
            tool: None,
            when: Vec::new(),
            server_pin: None,
            tool_pin: None,
            unknown: BTreeMap::new(),
        }
    }

    fn checked(self) -> Result<PermissionRule, RuleError> {
        let is_on_tools = self.server.is_some() || self.server_key.is_some() || !self.when.is_empty();
        match (&self.command, &self.tool) {
            (Some(pattern), None) if !is_on_tools => check_pattern(pattern)?,
            (None, Some(pattern)) => check_pattern(pattern)?,
            _ => return Err(RuleError::Subject),
        }
        self.server.as_deref().map_or(Ok(()), check_pattern)?;
        Ok(self.compiled())
    }

    fn compiled(self) -> PermissionRule {
        PermissionRule(Arc::new(Compiled {
            #[cfg(feature = "commands")]
            matcher: self.command.as_deref().map(crate::command::RulePattern::new),
            document: self,
        }))
    }
}

impl PermissionRule {
    /// A rule on each simple command that matches `pattern`, such as `cargo test *`.
    pub fn command(effect: Effect, pattern: &str) -> Result<Self, RuleError> {
        check_one_command(pattern)?;
        Document { command: Some(pattern.trim().to_owned()), ..Document::new(effect) }.checked()
    }

    /// A rule on the calls of a server's tool whose arguments meet all of `when`. `tool` may have `*` and `?`.
    pub fn tool(
        effect: Effect,
        server: &ServerId,
        tool: &str,
        when: impl IntoIterator<Item = Condition>,
    ) -> Result<Self, RuleError> {
        let document = Document { tool: Some(tool.to_owned()), when: Vec::from_iter(when), ..Document::new(effect) };
        Ok(document.checked()?.moved_to(server))
    }

    /// Has an allow rule hold only while a repository's definition of its server, and the tool if one is given,
    /// read as they now do. A repository's server is allowed by no other rule.
    #[must_use]
    pub fn pinned_to(self, server: &ServerFacts, tool: Option<&ToolFacts>) -> Self {
        if self.effect() != Effect::Allow || self.tool_pattern().is_none() {
            return self;
        }
        Document { server_pin: server.pin(), tool_pin: tool.map(ToolFacts::fingerprint), ..self.0.document.clone() }
            .compiled()
    }

    /// What it does.
    pub fn effect(&self) -> Effect {
        self.0.document.effect
    }

    /// The pattern of a rule on shell commands.
    pub fn command_pattern(&self) -> Option<&str> {
        self.0.document.command.as_deref()
    }

    /// The name or pattern of a rule on tools.
    pub fn tool_pattern(&self) -> Option<&str> {
        self.0.document.tool.as_deref()
    }

    /// The [storage key](ServerId::storage_key) of the one server that it is about.
    pub fn server_key(&self) -> Option<&str> {
        self.0.document.server_key.as_deref()
    }

    /// What a tool's arguments must all meet.
    pub fn conditions(&self) -> &[Condition] {
        &self.0.document.when
    }

    #[cfg(feature = "commands")]
    pub(crate) fn matcher(&self) -> Option<&crate::command::RulePattern> {
        self.0.matcher.as_ref()
    }

    pub(crate) fn is_about(&self, server: &ServerId) -> bool {
        self.server_key() == Some(server.storage_key())
    }

    /// Whether it has this server's key or its very name, and so was not written for others too.
    pub(super) fn singles_out(&self, server: &ServerId) -> bool {
        match (self.server_key(), &self.0.document.server) {
            (None, Some(name)) => name.to_lowercase() == server.name().as_str().to_lowercase(),
            _ => self.is_about(server),
        }
    }

    pub(crate) fn server_pin(&self) -> Option<Fingerprint> {
        self.0.document.server_pin
    }

    pub(crate) fn moved_to(&self, server: &ServerId) -> Self {
        let (server, server_key) = (Some(server.name().to_string()), Some(server.storage_key().to_owned()));
        Document { server, server_key, ..self.0.document.clone() }.compiled()
    }

    /// Whether it is about this tool, whatever the arguments.
    pub(crate) fn names(&self, server: &ServerFacts, tool: &ToolFacts) -> bool {
        let Document { effect, server: name, server_key, tool: pattern, server_pin, tool_pin, .. } = &self.0.document;
        let (is_wide, server_name) = (*effect != Effect::Allow, server.id().name().as_str());
        let is_server = || match (server_key, name) {
            (Some(key), _) => key == server.id().storage_key(),
            (None, Some(name)) if is_wide => wildcard::matches(&name.to_lowercase(), &server_name.to_lowercase()),
            (None, name) => name.as_ref().is_none_or(|name| wildcard::matches(name, server_name)),
        };
        // People also write `SERVER__TOOL`, which Claude Code prefixes with `mcp__`.
        let is_full_name = |pattern: &str| {
            let pattern = pattern.strip_prefix("mcp__").unwrap_or(pattern);
            pattern.contains("__")
                && wildcard::matches(&pattern.to_lowercase(), &format!("{server_name}__{}", tool.name()).to_lowercase())
        };
        let is_tool = |pattern| wildcard::matches(pattern, tool.name().as_str()) || (is_wide && is_full_name(pattern));
        let is_unchanged = || *server_pin == server.pin() && tool_pin.is_none_or(|pin| pin == tool.fingerprint());
        pattern.as_deref().is_some_and(is_tool) && is_server() && (is_wide || is_unchanged())
    }
}

impl PartialEq for PermissionRule {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0) || self.0.document == other.0.document
    }
}

impl Eq for PermissionRule {}

impl fmt::Debug for PermissionRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.document.fmt(f)
    }
}

/// What it is about, without its effect.
impl fmt::Display for PermissionRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Document { command, server, tool, when, .. } = &self.0.document;
        f.write_str(command.as_deref().or(tool.as_deref()).unwrap_or_default())?;
        server.iter().try_for_each(|server| write!(f, " of {server}"))?;
        when.iter().enumerate().try_for_each(|(at, it)| write!(f, " {} {it}", if at == 0 { "when" } else { "and" }))
    }
}

impl fmt::Display for Effect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        })
    }
}

impl Serialize for PermissionRule {
    fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.0.document.serialize(to)
    }
}

/// An unknown key is an error, since a misspelt one would change what the rule covers.
impl<'de> Deserialize<'de> for PermissionRule {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let document = Document::deserialize(from)?;
        document.command.as_deref().map_or(Ok(()), check_one_command).map_err(D::Error::custom)?;
        let unknown =
            document.unknown.keys().chain(document.when.iter().flat_map(Condition::unknown_keys)).next().cloned();
        unknown.map_or_else(|| document.checked(), |key| Err(RuleError::UnknownKey(key))).map_err(D::Error::custom)
    }
}

/// Rules from a store, which keep what a later release has added.
pub fn deserialize_stored<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<PermissionRule>, D::Error> {
    Vec::<Document>::deserialize(from)?.into_iter().map(|it| it.checked().map_err(D::Error::custom)).collect()
}
