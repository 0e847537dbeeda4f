//! Deny and ask rules that stop nothing, because a name in them is misspelt or the server has changed it.

use serde_json::Value;

use super::{Effect, PermissionRule};
use crate::{Caller, Rules, ServerFacts, ToolFacts};

/// With one of these, a schema may declare arguments elsewhere than in its own `properties`.
const INDIRECT: [&str; 7] = ["$ref", "allOf", "anyOf", "oneOf", "if", "dependentSchemas", "patternProperties"];

impl Rules {
    /// A warning for each such rule on this server. `tools` are all that it has, each with its input schema.
    #[doc(hidden)]
    pub fn misses<'a>(
        &self,
        caller: &Caller,
        server: &ServerFacts,
        tools: &(impl Iterator<Item = (&'a ToolFacts, &'a Value)> + Clone),
    ) -> Vec<String> {
        let rules = self.binding(caller).map(|judged| judged.rule);
        let own = rules.filter(|rule| rule.effect() != Effect::Allow && rule.singles_out(server.id()));
        let named = |rule: &PermissionRule| {
            tools.clone().filter(|(tool, _)| rule.names(server, tool)).map(|(_, schema)| schema).collect::<Vec<_>>()
        };
        own.filter_map(|rule| miss(rule, &named(rule))).collect()
    }
}

/// `schemas` are those of the tools that the rule names. A rule's values may be private, so none is quoted.
fn miss(rule: &PermissionRule, schemas: &[&Value]) -> Option<String> {
    let (effect, tool) = (rule.effect(), rule.tool_pattern()?);
    let cause = if schemas.is_empty() {
        // A pattern may be meant for tools that are yet to come.
        (!tool.contains(['*', '?'])).then_some("the server has no such tool")?.to_owned()
    } else {
        let mut arguments = rule.conditions().iter().filter_map(|condition| condition.names().next());
        let unknown = arguments.find(|name| !schemas.iter().any(|schema| may_declare(schema, name)))?;
        format!("the server declares no argument {unknown:?} there")
    };
    Some(format!("the {effect} rule on {tool:?} may stop nothing, since {cause}; check its spelling"))
}

fn may_declare(schema: &Value, argument: &str) -> bool {
    schema["properties"].as_object().is_none_or(|declared| declared.contains_key(argument))
        || schema.get("additionalProperties").is_some_and(Value::is_object)
        || INDIRECT.iter().any(|keyword| schema.get(keyword).is_some())
}
