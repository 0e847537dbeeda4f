//! An entry's `sandbox`. Whatever in it is not understood is an error, since a slip would deny less than was meant.

use std::{collections::BTreeSet, str::FromStr};

use super::{
    Field,
    field::near_match,
    reader::{Reader, Slot},
    server::Fields,
};
use crate::{
    definition::{InvalidSandboxEntry, SandboxSettings},
    format::{Dialect, document::Node},
};

const KEYS: [(&str, &[&str]); 2] =
    [("filesystem", &["allowWrite", "denyRead", "denyWrite"]), ("network", &["allowedDomains", "deniedDomains"])];

impl Reader<'_> {
    pub fn sandbox(&mut self, fields: &Fields<'_>) -> Option<SandboxSettings> {
        let (block, switch) = (fields.get(Field::Sandbox), fields.get(Field::SandboxSwitch));
        let (mut settings, mut is_on) = (SandboxSettings::default(), false);
        for slot in block.into_iter().chain(switch) {
            is_on |= self.add_sandbox(slot, &mut settings);
        }
        // VS Code has one block for the whole file, and a switch in each server.
        if self.rules.dialect == Dialect::VsCode {
            is_on = switch.map_or(is_on, |it| self.add_sandbox(it, &mut settings));
            if let Some(shared) = self.shared_sandbox.filter(|it| is_on && !it.is_null()) {
                let slot = Slot { label: "sandbox".into(), ..Slot::top(shared.at(), shared) };
                self.add_sandbox(&slot, &mut settings);
            }
        }
        is_on.then_some(settings)
    }

    /// Returns whether this unknown field was meant to ask for one. To ignore it would leave the server unconfined.
    pub fn refuse_slip_for_sandbox(&mut self, slot: &Slot<'_>) -> bool {
        let is_on = |text: &str| ["true", "yes", "on", "1"].contains(&text.trim().to_ascii_lowercase().as_str());
        let asks = slot.node.as_map().is_some() || slot.node.as_text().is_some_and(is_on);
        let is_slip = asks && near_match(slot.key, ["sandbox", "sandboxEnabled"].into_iter()).is_some();
        if is_slip {
            self.error(
                slot,
                "this looks like a request for a sandbox, and is none",
                r#"write "sandbox" in the entry itself"#,
            );
        }
        is_slip
    }

    /// Returns whether it asks for a sandbox.
    fn add_sandbox(&mut self, slot: &Slot<'_>, settings: &mut SandboxSettings) -> bool {
        if slot.node.as_text().is_some() {
            return self.flag(slot).unwrap_or(true);
        }
        if slot.node.as_map().is_none() {
            self.mismatch::<()>(slot, "true or a map", r#"{"filesystem": {"allowWrite": ["${workspaceFolder}"]}}"#);
            return true;
        }
        for part in self.sandbox_members(slot) {
            if KEYS.iter().all(|(key, _)| *key != part.key) {
                self.unknown_in_sandbox(&part);
                continue;
            }
            for list in self.sandbox_members(&part) {
                match (part.key, list.key) {
                    ("filesystem", "allowWrite") => self.add_entries(&list, &mut settings.filesystem.allow_write),
                    ("filesystem", "denyRead") => self.add_entries(&list, &mut settings.filesystem.deny_read),
                    ("filesystem", "denyWrite") => self.add_entries(&list, &mut settings.filesystem.deny_write),
                    ("network", "allowedDomains") => self.add_entries(&list, &mut settings.network.allowed_domains),
                    ("network", "deniedDomains") => self.add_entries(&list, &mut settings.network.denied_domains),
                    // Without it, less is allowed.
                    (_, key) if self.rules.dialect != Dialect::Dline && key.starts_with("allow") => {
                        self.unknown(&list, KEYS.iter().flat_map(|(_, keys)| keys.iter().copied()));
                    }
                    _ => self.unknown_in_sandbox(&list),
                }
            }
        }
        true
    }

    fn sandbox_members<'n>(&mut self, slot: &Slot<'n>) -> Vec<Slot<'n>> {
        let mut members = self.members(slot).unwrap_or_default();
        members.retain(|member| !member.node.is_null());
        members
    }

    fn unknown_in_sandbox(&mut self, slot: &Slot<'_>) {
        let known = KEYS.iter().flat_map(|(part, keys)| keys.iter().copied().chain([*part]));
        let near = near_match(slot.key, known);
        let remedy = match (near, KEYS.iter().find(|(_, keys)| keys.contains(&slot.key))) {
            (_, Some((part, _))) => format!("move it into {part:?}"),
            (Some(near), _) => format!("did you mean {near:?}?"),
            _ => "remove it".into(),
        };
        self.error(slot, "a sandbox has no such field here", remedy);
    }

    fn add_entries<T: FromStr<Err = InvalidSandboxEntry> + Ord>(&mut self, list: &Slot<'_>, to: &mut BTreeSet<T>) {
        let items: &[Node] = list.node.as_list().unwrap_or_else(|| {
            self.mismatch::<()>(list, "a list", r#"["one", "two"]"#);
            &[]
        });
        for (index, item) in items.iter().enumerate() {
            let slot = list.item(index, item);
            match self.text(&slot).map(str::parse) {
                Some(Ok(entry)) => drop(to.insert(entry)),
                Some(Err(why)) => self.error(&slot, format!("{why}"), "correct it"),
                None => {}
            }
        }
    }
}
