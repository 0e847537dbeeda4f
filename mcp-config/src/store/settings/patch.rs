//! The least change that makes an entry say something else.
//!
//! It takes two passes with a parse between them, one that replaces and adds and one that
//! removes, so that the two never contend for a comma.

use std::collections::{HashMap, HashSet};

use serde_json::{Map, Value, json};

use super::{splice::Splices, style::New};
use crate::{
    definition::ServerDefinition,
    format::{
        Dialect,
        document::{Member, Node},
        entry::{Field, OAUTH_KEYS, written_fields},
    },
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Pass {
    Grow,
    Shrink,
}

pub(super) struct Patch<'a, 't> {
    pub splices: &'a mut Splices<'t>,
    pub pass: Pass,
}

/// The fields that differ, each with its new value or with `None` for the default.
pub(super) fn changed_fields(old: &ServerDefinition, new: &ServerDefinition) -> Vec<(Field, Option<Value>)> {
    // The other transport's fields were ignored so far, and must not come to life.
    let switches = std::mem::discriminant(&old.transport) != std::mem::discriminant(&new.transport);
    let pairs = written_fields(old).into_iter().zip(written_fields(new));
    pairs.filter(|(old, new)| old != new || (switches && new.0.is_for_transport())).map(|(_, new)| new).collect()
}

/// The written field that a member stands for.
fn meaning(member: &Member) -> Option<Field> {
    match Field::of(&member.key, Dialect::Dline)? {
        Field::Transport if member.value.as_map().is_none() => Some(Field::Type),
        Field::Enabled => Some(Field::Disabled),
        Field::SandboxSwitch => Some(Field::Sandbox),
        field => Some(field),
    }
}

/// A member that is there already says the default outright, and keeps its place and comments.
fn spelled_default(field: Field, is_stdio: bool) -> Option<Value> {
    match field {
        Field::Type if is_stdio => Some(json!("stdio")),
        Field::Timeout => Some(json!(ServerDefinition::DEFAULT_TIMEOUT.as_secs())),
        Field::Roots => Some(json!(true)),
        Field::Disabled => Some(json!(false)),
        _ => None,
    }
}

fn is_same(node: &Node, value: &Value) -> bool {
    match value {
        Value::String(text) => node.as_text() == Some(text),
        value => node.as_text() == Some(&value.to_string()),
    }
}

impl Patch<'_, '_> {
    pub fn entry(&mut self, entry: &Node, changes: &[(Field, Option<Value>)], is_stdio: bool) {
        let nested = entry.get("transport").filter(|it| it.as_map().is_some());
        let maps: Vec<_> = [entry].into_iter().chain(nested).collect();
        let mut added = vec![Vec::new(); maps.len()];
        let mut doomed = HashSet::new();
        for (field, value) in changes {
            let homes = if field.is_for_transport() { &maps[..] } else { &maps[..1] };
            let members = homes.iter().flat_map(|map| map.as_map().unwrap_or_default());
            let mut members: Vec<_> = members.filter(|it| meaning(it) == Some(*field)).collect();
            members.sort_by_key(|member| member.at);
            let spelled = value.clone().or(spelled_default(*field, is_stdio));
            if let Some(spelled) = spelled
                && let Some(member) = members.pop()
            {
                self.field(*field, member, &spelled);
            } else if let Some(value) = value {
                let member = (Some(field.key().to_owned()), New::Value(value.clone()));
                added[homes.len() - 1].push(member);
            }
            doomed.extend(members.iter().map(|member| member.at));
        }
        for (map, added) in maps.into_iter().zip(added) {
            let members = map.as_map().unwrap_or_default();
            self.resize(map, &added, |index| doomed.contains(&members[index].at));
        }
    }

    fn field(&mut self, field: Field, member: &Member, value: &Value) {
        let node = &member.value;
        match value {
            Value::Bool(disabled) if member.key == "enabled" => self.value(node, &json!(!disabled)),
            Value::Object(wanted) if node.as_map().is_some() => {
                self.map(node, wanted, &|key| field != Field::OAuth || OAUTH_KEYS.contains(&key));
            }
            Value::Array(wanted) if field != Field::Args && node.as_list().is_some() => {
                self.set(node, wanted);
            }
            value => self.value(node, value),
        }
    }

    fn value(&mut self, node: &Node, value: &Value) {
        match (node.as_list(), value) {
            (Some(items), Value::Array(wanted)) => self.list(node, items, wanted),
            (_, Value::Object(wanted)) if node.as_map().is_some() => self.map(node, wanted, &|_| true),
            _ if self.pass == Pass::Shrink || is_same(node, value) => {}
            _ => self.splices.replace(node, &New::Value(value.clone())),
        }
    }

    fn map(&mut self, node: &Node, wanted: &Map<String, Value>, is_ours: &dyn Fn(&str) -> bool) {
        let members = node.as_map().unwrap_or_default();
        let last: HashMap<_, _> = members.iter().map(|it| (&it.key, &it.value)).collect();
        let mut added = Vec::new();
        for (key, value) in wanted {
            match last.get(key) {
                Some(node) => self.value(node, value),
                None => added.push((Some(key.clone()), New::Value(value.clone()))),
            }
        }
        self.resize(node, &added, |index| {
            let key = &members[index].key;
            is_ours(key) && !wanted.contains_key(key) && !last[key].is_null()
        });
    }

    /// A list whose order means nothing.
    fn set(&mut self, node: &Node, wanted: &[Value]) {
        let items = node.as_list().unwrap_or_default();
        let present: HashSet<_> = items.iter().map(Node::as_text).collect();
        let names: HashSet<_> = wanted.iter().map(Value::as_str).collect();
        let missing = wanted.iter().filter(|it| !present.contains(&it.as_str()));
        let added: Vec<_> = missing.map(|it| (None, New::Value(it.clone()))).collect();
        self.resize(node, &added, |index| !names.contains(&items[index].as_text()));
    }

    /// Keeps the common start and end, and rewrites what is between.
    fn list(&mut self, node: &Node, items: &[Node], wanted: &[Value]) {
        let same = |(node, value): &(&Node, &Value)| is_same(node, value);
        let start = items.iter().zip(wanted).take_while(same).count();
        let backwards = items[start..].iter().rev().zip(wanted[start..].iter().rev());
        let end = backwards.take_while(same).count();
        let (old_end, new_end) = (items.len() - end, wanted.len() - end);
        let paired = old_end.min(new_end);
        for (node, value) in items[start..paired].iter().zip(&wanted[start..]) {
            self.value(node, value);
        }
        let added = &wanted[paired..new_end];
        match items.get(old_end) {
            Some(next) if self.pass == Pass::Grow => self.splices.insert_before(next, added),
            _ => {
                let added: Vec<_> = added.iter().map(|it| (None, New::Value(it.clone()))).collect();
                self.resize(node, &added, |index| (paired..old_end).contains(&index));
            }
        }
    }

    fn resize(&mut self, node: &Node, added: &[(Option<String>, New)], doomed: impl Fn(usize) -> bool) {
        match self.pass {
            Pass::Grow => self.splices.append(node, added),
            Pass::Shrink => self.splices.remove(node, doomed),
        }
    }
}
