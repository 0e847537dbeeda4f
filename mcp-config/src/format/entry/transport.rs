//! How an entry's server is launched or reached.

use std::collections::{BTreeMap, HashMap};

use super::{
    Field,
    reader::{Reader, Slot},
    server::Fields,
};
use crate::{
    definition::{HttpProtocol, Launch, Part, Remote, Template, Transport},
    format::{Dialect, document::Value},
    identity::VarName,
};

#[derive(Clone, Copy, PartialEq, Eq)]
enum DeclaredTransport {
    Stdio,
    /// With its protocol, if the entry says which.
    Remote(Option<HttpProtocol>),
}

pub(crate) fn is_header_name(name: &str) -> bool {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    !name.is_empty() && name.chars().all(allowed)
}

pub(crate) fn is_header_value(value: &str) -> bool {
    !value.contains(|c: char| c.is_ascii_control() && c != '\t')
}

impl Reader<'_> {
    /// `None` comes with an error.
    pub fn transport(&mut self, entry: &Slot<'_>, fields: &Fields<'_>) -> Option<Transport> {
        let command = fields.filled(Field::Command);
        let http_url = fields.filled(Field::HttpUrl);
        let url = http_url.or(fields.filled(Field::Url));
        let kind = match (self.declared_kind(fields)?, command, url) {
            (Some(kind), ..) => kind,
            (None, Some(_), None) => DeclaredTransport::Stdio,
            (None, None, Some(_)) => DeclaredTransport::Remote(None),
            (None, Some(_), Some(url)) => {
                let cause = "this server has both a command and a url";
                self.error(url, cause, "remove one, or set type to say which counts");
                return None;
            }
            (None, None, None) => {
                let remedy = match self.rules.dialect {
                    Dialect::Zed => "a server that an extension provides cannot be carried over",
                    _ => "give it one of the two",
                };
                self.error(entry, "this server has no command and no url", remedy);
                return None;
            }
        };
        for (field, slot) in fields.0.iter().filter(|(_, slot)| !slot.node.is_empty()) {
            let cause = match kind {
                DeclaredTransport::Stdio if field.is_for_remote() => "a stdio server ignores this field",
                DeclaredTransport::Remote(_) if field.is_for_stdio() => "a remote server ignores this field",
                _ if *field == Field::Url && http_url.is_some() => "httpUrl takes its place",
                _ => continue,
            };
            self.warn(slot, cause, "remove it");
        }
        match (kind, command, url) {
            (DeclaredTransport::Stdio, Some(command), _) => self.launch(command, fields).map(Into::into),
            (DeclaredTransport::Remote(protocol), _, Some(url)) => {
                let protocol = http_url.map(|_| HttpProtocol::StreamableHttp).or(protocol);
                self.remote(url, protocol, fields).map(Into::into)
            }
            _ => {
                let needed = if kind == DeclaredTransport::Stdio { "command" } else { "url" };
                let cause = format!("a server of this type needs a {needed}");
                let slot = fields.get(Field::Type).unwrap_or(entry);
                self.error(slot, cause, "add one, or correct the type");
                None
            }
        }
    }

    #[expect(clippy::option_option, reason = "an error, no type, or a type")]
    fn declared_kind(&mut self, fields: &Fields<'_>) -> Option<Option<DeclaredTransport>> {
        let mut declared = None;
        for (field, slot) in &fields.0 {
            if *field != Field::Type || slot.node.is_empty() {
                continue;
            }
            let name = self.text(slot)?.replace(['-', '_', ' '], "");
            let kind = match name.to_ascii_lowercase().as_str() {
                "stdio" | "local" => DeclaredTransport::Stdio,
                "sse" => DeclaredTransport::Remote(Some(HttpProtocol::Sse)),
                "http" | "streamablehttp" => DeclaredTransport::Remote(Some(HttpProtocol::StreamableHttp)),
                "remote" => DeclaredTransport::Remote(None),
                _ => {
                    let remedy = "use stdio, streamableHttp or sse";
                    self.error(slot, "this is not a supported type of transport", remedy);
                    return None;
                }
            };
            if declared.replace(kind).is_some_and(|other| other != kind) {
                self.error(slot, "another field gives a different type", "keep only type");
                return None;
            }
        }
        Some(declared)
    }

    fn launch(&mut self, command: &Slot<'_>, fields: &Fields<'_>) -> Option<Launch> {
        let mut args = Vec::new();
        let program = match command.node.as_list() {
            Some(_) if self.rules.dialect != Dialect::Dline => {
                args = self.arguments(command);
                (!args.is_empty()).then(|| args.remove(0))
            }
            Some(_) => {
                let remedy = "give the program alone, and the rest in args";
                self.error(command, "this must be text, and is a list", remedy);
                None
            }
            None => self.trimmed(command),
        };
        if let Some(slot) = fields.filled(Field::Args) {
            args.extend(self.arguments(slot));
        }
        let mut env = BTreeMap::new();
        if let Some(slot) = fields.filled(Field::EnvNames) {
            for (index, item) in slot.node.as_list().unwrap_or_default().iter().enumerate() {
                let item = slot.item(index, item.get("name").unwrap_or(item));
                if let Some(name) = self.variable(&item) {
                    let value = Template::from_iter([Part::OptionalEnv(name.clone())]);
                    env.insert(name.to_string(), value);
                }
            }
        }
        for slot in self.pairs(fields.filled(Field::Env)) {
            if slot.key.is_empty() || slot.key.contains(['=', '\0']) {
                let cause = "this is not a valid name for a variable";
                self.error(&slot, cause, r#"write "NAME": "value""#);
            } else if let Some(value) = self.template(&slot) {
                self.check_substitution(&slot, &value);
                env.insert(slot.key.to_owned(), value);
            }
        }
        let cwd = fields.filled(Field::Cwd).and_then(|slot| self.trimmed(slot));
        let sandbox = self.sandbox(fields).map(Box::new);
        let program = program?;
        if let Some((first, _)) = program.as_str().split_once(' ')
            && !first.contains(['/', '\\', '$'])
        {
            let cause = "this looks like a whole command line, and no shell will split it";
            self.warn(command, cause, "give the program alone, and the rest in args");
        }
        let launch = Launch { command: program, args, env, cwd, sandbox };
        self.check_launch(&launch, fields.filled(Field::Args).unwrap_or(command));
        Some(launch)
    }

    fn arguments(&mut self, slot: &Slot<'_>) -> Vec<Template> {
        let Value::List(items) = &slot.node.value else {
            self.mismatch::<()>(slot, "a list", r#"["--port", "8080"]"#);
            return Vec::new();
        };
        let items = items.iter().enumerate();
        items.filter_map(|(index, item)| self.template(&slot.item(index, item))).collect()
    }

    /// The members of `env` or `headers`, where null leaves a name unset.
    fn pairs<'n>(&mut self, slot: Option<&Slot<'n>>) -> Vec<Slot<'n>> {
        let mut pairs = slot.and_then(|it| self.members(it)).unwrap_or_default();
        pairs.retain(|slot| !slot.node.is_null());
        pairs
    }

    fn variable(&mut self, slot: &Slot<'_>) -> Option<VarName> {
        let name = VarName::new(self.text(slot)?).ok();
        if name.is_none() {
            let remedy = "give the name alone, not its value";
            self.error(slot, "this must name an environment variable", remedy);
        }
        name
    }

    fn remote(&mut self, url: &Slot<'_>, protocol: Option<HttpProtocol>, fields: &Fields<'_>) -> Option<Remote> {
        let dialect = self.rules.dialect;
        let fallback = fields.get(Field::SseFallback).and_then(|it| self.flag(it));
        // VS Code's `http` falls back to SSE as well.
        let falls_back = fallback.unwrap_or(dialect == Dialect::VsCode);
        let protocol = match protocol {
            Some(HttpProtocol::StreamableHttp) if falls_back => HttpProtocol::StreamableHttpFirst,
            Some(protocol) => protocol,
            None if dialect.prefers_sse() => HttpProtocol::SseFirst,
            None => HttpProtocol::StreamableHttpFirst,
        };
        let headers = self.headers(fields);
        let oauth = self.oauth(fields).map(Box::new);
        Some(Remote { protocol, url: self.url(url)?, headers, oauth })
    }

    fn url(&mut self, slot: &Slot<'_>) -> Option<Template> {
        let url = self.trimmed(slot)?;
        self.check_substitution(slot, &url);
        let Some(Part::Text(start)) = url.parts().first() else {
            return Some(url);
        };
        let start = start.to_ascii_lowercase();
        let is_whole = url.as_literal().is_some();
        let has_scheme =
            ["http://", "https://"].iter().any(|it| start.starts_with(it) || (!is_whole && it.starts_with(&start)));
        if !has_scheme {
            let remedy = "start it with https:// or http://";
            self.error(slot, "this is not an HTTP address", remedy);
        } else if is_whole && let Err(cause) = url::Url::parse(&start) {
            let remedy = "write it like https://example.com/mcp";
            self.error(slot, format!("this is not a valid URL: {cause}"), remedy);
        }
        Some(url)
    }

    fn headers(&mut self, fields: &Fields<'_>) -> BTreeMap<String, Template> {
        let mut given = Vec::new();
        for slot in self.pairs(fields.filled(Field::Headers)) {
            given.extend(self.trimmed(&slot).map(|value| (slot.key, slot, value)));
        }
        for slot in self.pairs(fields.filled(Field::HeaderNames)) {
            let value = self.variable(&slot).map(|name| [Part::OptionalEnv(name)]);
            given.extend(value.map(|value| (slot.key, slot, Template::from_iter(value))));
        }
        for field in [Field::BearerToken, Field::BearerTokenName] {
            let Some(slot) = fields.filled(field) else {
                continue;
            };
            let token = match field {
                Field::BearerToken => self.text(slot).map(|it| Part::Text(it.to_owned())),
                _ => self.variable(slot).map(Part::Env),
            };
            let value = [Part::Text("Bearer ".into())].into_iter().chain(token);
            given.push(("Authorization", slot.clone(), value.collect()));
        }
        let mut headers = HashMap::new();
        for (name, slot, value) in given {
            self.check_substitution(&slot, &value);
            if !is_header_name(name) {
                let remedy = r#"write "Name": "value", with no space or colon in the name"#;
                self.error(&slot, "this is not a valid name for a header", remedy);
            } else if !is_header_value(value.as_str()) {
                let cause = "a header cannot hold a line break or control character";
                self.error(&slot, cause, "put the value on one line");
            } else if let Some((_, earlier, _)) = headers.insert(name.to_ascii_lowercase(), (name, slot, value)) {
                self.duplicate(&earlier);
            }
        }
        let headers = headers.into_values();
        headers.map(|(name, _, value)| (name.to_owned(), value)).collect()
    }
}
