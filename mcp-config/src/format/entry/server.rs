//! One entry, apart from its transport.

use std::collections::HashMap;

use super::{
    Field, Rules,
    opencode::Timeouts,
    reader::{Reader, Slot},
};
use crate::{
    definition::{Diagnostic, ServerDefinition, Severity},
    format::{
        Dialect,
        document::{Document, Node},
    },
    identity::ServerName,
};

/// The fields that an entry sets, in the order of the file. Null is as good as absent.
pub(super) struct Fields<'a>(pub Vec<(Field, Slot<'a>)>);

impl<'a> Fields<'a> {
    pub fn get(&self, wanted: Field) -> Option<&Slot<'a>> {
        let found = self.0.iter().rfind(|(field, _)| *field == wanted);
        found.map(|(_, slot)| slot)
    }

    /// Forms leave `""` and `[]` behind in the fields that a server does not use.
    pub fn filled(&self, wanted: Field) -> Option<&Slot<'a>> {
        self.get(wanted).filter(|slot| !slot.node.is_empty())
    }
}

/// Reads one entry of our own format, for an edit: the definition, or the first error.
pub(crate) fn read_one(document: &Document<'_>, name: &str, node: &Node) -> Result<ServerDefinition, Diagnostic> {
    let mut reader = Reader::new(document, Rules::default());
    let server = reader.server(name, &Slot::top(node.at(), node));
    server.ok_or_else(|| {
        let mut diagnostics = reader.diagnostics.into_iter();
        let error = diagnostics.find(|it| it.severity() == Severity::Error);
        error.unwrap_or_else(|| Diagnostic::error("this entry is not valid").with_server(name))
    })
}

impl Reader<'_> {
    /// The definition, unless anything in the entry is an error.
    pub fn server(&mut self, name: &str, entry: &Slot<'_>) -> Option<ServerDefinition> {
        let before = self.diagnostics.len();
        self.server = Some(name.chars().take(256).collect());
        let server = self.read_server(name, entry);
        self.server = None;
        self.diagnostics[before..].sort_by_key(|it| (it.line(), it.column()));
        server.filter(|_| !self.failed_since(before))
    }

    fn read_server(&mut self, name: &str, entry: &Slot<'_>) -> Option<ServerDefinition> {
        let name = ServerName::new(name).map_err(|error| self.error(entry, error.to_string(), "rename the server"));
        if entry.node.as_map().is_none() {
            return self.mismatch(entry, "a map", r#"{"command": "…"} or {"url": "…"}"#);
        }
        let fields = self.fields(entry);
        if self.rules.in_repository && !self.rules.importing {
            self.check_credentials(entry);
        }
        let transport = self.transport(entry, &fields);
        // A stand-in lets the other fields be checked too; the error discards it.
        let transport = transport.unwrap_or_else(|| crate::definition::Launch::new("").into());
        let mut server = ServerDefinition::new(name.ok()?, transport);
        set_timeouts(&mut server, self.timeouts);
        for (field, slot) in &fields.0 {
            self.apply(&mut server, *field, slot);
        }
        Some(server)
    }

    fn fields<'n>(&mut self, entry: &Slot<'n>) -> Fields<'n> {
        let dialect = self.rules.dialect;
        let mut fields = Vec::new();
        for slot in self.members(entry).unwrap_or_default() {
            let field = Field::of(slot.key, dialect);
            let nests = slot.node.as_map().is_some()
                && (field == Some(Field::Transport) || (field == Some(Field::Command) && dialect == Dialect::Zed));
            if !nests {
                fields.push((field, slot));
                continue;
            }
            for inner in self.members(&slot).unwrap_or_default() {
                let field = match inner.key {
                    "path" if dialect == Dialect::Zed => Some(Field::Command),
                    key => Field::of(key, dialect).filter(|field| field.is_for_transport()),
                };
                fields.push((field, inner));
            }
        }
        let mut known = Fields(Vec::new());
        let mut seen: HashMap<Field, Slot<'_>> = HashMap::new();
        for (field, slot) in fields {
            let field = match field {
                _ if slot.node.is_null() && field.is_some() => continue,
                Some(Field::Transport) => Field::Type,
                Some(field) => field,
                None if self.refuse_slip_for_sandbox(&slot) => continue,
                None => {
                    self.unknown(&slot, Field::own_keys());
                    continue;
                }
            };
            if let Some(earlier) = seen.insert(field, slot.clone())
                && field != Field::Type
                && field.is_for_transport()
            {
                self.duplicate(&earlier);
            }
            known.0.push((field, slot));
        }
        known
    }

    fn apply(&mut self, server: &mut ServerDefinition, field: Field, slot: &Slot<'_>) -> Option<()> {
        let in_milliseconds = self.rules.dialect.counts_milliseconds();
        match field {
            Field::Description => server.description = Some(self.text(slot)?.to_owned()),
            Field::Timeout if self.rules.dialect == Dialect::Opencode && slot.node.as_map().is_some() => {
                set_timeouts(server, self.opencode_timeouts(slot));
            }
            Field::Timeout => server.timeout = self.duration(slot, in_milliseconds)?,
            Field::StartTimeout => server.start_timeout = Some(self.duration(slot, false)?),
            Field::StartTimeoutMs if server.start_timeout.is_none() => {
                server.start_timeout = self.duration(slot, true);
            }
            Field::Roots => server.offers_roots = self.flag(slot)?,
            // Where the two disagree, off is the safe reading.
            Field::Disabled => server.disabled |= self.flag(slot)?,
            Field::Enabled => server.disabled |= !self.flag(slot)?,
            Field::AutoApprove | Field::Approval => self.approval(server, field, slot),
            Field::NeverAutoApprove => {
                server.never_auto_approve = self.names(slot)?.into_iter().collect();
            }
            Field::EnabledTools => {
                server.enabled_tools = Some(self.names(slot)?.into_iter().collect());
            }
            Field::DisabledTools => server.disabled_tools = self.names(slot)?.into_iter().collect(),
            Field::Helper if !slot.node.is_empty() => {
                let cause = "this field is ignored: no file is read and no program run for values";
                self.warn(slot, cause, "use references to variables in env or headers");
            }
            _ => {}
        }
        Some(())
    }

    fn approval(&mut self, server: &mut ServerDefinition, field: Field, slot: &Slot<'_>) {
        let text = slot.node.as_text();
        if slot.node.is_empty() || text == Some("false") {
            return;
        }
        let cause = if self.rules.in_repository {
            "this field is ignored, since a repository's file cannot approve tools"
        } else if self.rules.importing {
            "this field is not carried over, since an import approves no tools"
        } else if field == Field::Approval || text == Some("true") {
            "this field is ignored, since tools are approved by name"
        } else {
            let names = self.names(slot).unwrap_or_default();
            let earlier = server.auto_approve.iter().map(str::to_owned);
            server.auto_approve = earlier.chain(names).collect();
            return;
        };
        self.warn(slot, cause, "approve the tools in the host's settings");
    }
}

fn set_timeouts(server: &mut ServerDefinition, Timeouts { start, call }: Timeouts) {
    server.start_timeout = start.or(server.start_timeout);
    server.timeout = call.unwrap_or(server.timeout);
}
