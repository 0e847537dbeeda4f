//! Which rules bind a caller, and what they make of a call.

use std::{collections::HashSet, path::Path};

use mcp_config::{Origin, TaskId, Transport, WorkspaceRoot};
use serde_json::{Map, Value};

use super::{Effect, MatchedRule, PermissionRule, RuleScope, SavedRule, condition::Bases};
use crate::{Caller, ChoiceScope, Choices, Reason, Rules, ServerFacts, ToolFacts, rules::task_layer};

/// A rule, and where it was found.
#[derive(Clone, Copy)]
pub struct Judged<'a> {
    pub rule: &'a PermissionRule,
    place: Place<'a>,
}

#[derive(Clone, Copy)]
enum Place<'a> {
    Managed,
    /// The user's own, without a root or a task.
    Saved(Option<&'a WorkspaceRoot>, Option<&'a TaskId>),
}

/// A call of a tool. Its arguments may not be known.
#[derive(Clone, Copy)]
pub struct ToolUse<'a> {
    pub server: &'a ServerFacts,
    pub tool: &'a ToolFacts,
    pub arguments: Option<&'a Map<String, Value>>,
}

impl Judged<'_> {
    fn scope(self) -> Option<RuleScope> {
        match self.place {
            Place::Managed => None,
            Place::Saved(_, Some(task)) => Some(RuleScope::Task(task.clone())),
            Place::Saved(root, None) => Some(root.cloned().map_or(RuleScope::User, RuleScope::Workspace)),
        }
    }

    pub fn matched(self, doubt: Option<&str>) -> MatchedRule {
        MatchedRule { rule: self.rule.clone(), scope: self.scope(), doubt: doubt.map(Box::from) }
    }
}

fn placed<'a>(rules: &'a [PermissionRule], place: Place<'a>) -> impl Iterator<Item = Judged<'a>> {
    rules.iter().map(move |rule| Judged { rule, place })
}

impl Rules {
    /// The user's rules, the open workspaces' and their tasks', and those by which a closed one still forbids.
    pub fn saved_rules(&self) -> Vec<SavedRule> {
        let mut seen = HashSet::new();
        let all = self.rule_keepers().enumerate().flat_map(|(at, (root, choices))| {
            let tasks = choices
                .tasks
                .iter()
                .flat_map(move |(task, layer)| placed(&layer.rules, Place::Saved(root, Some(task))));
            let all = placed(&choices.base.rules, Place::Saved(root, None)).chain(tasks);
            all.filter(move |it| at <= self.workspaces.len() || it.rule.effect() != Effect::Allow)
        });
        let saved = all.filter_map(|it| Some(SavedRule::new(it.rule.clone(), it.scope()?)));
        saved.filter(|saved| seen.insert(saved.id())).collect()
    }

    /// The global choices, the open workspaces', and then the closed ones'.
    fn rule_keepers(&self) -> impl Iterator<Item = (Option<&WorkspaceRoot>, &Choices)> {
        let open = self.workspaces.iter().map(|(root, choices)| (Some(root), &**choices));
        let closed = self.closed.iter().filter_map(|closed| match &closed.scope {
            ChoiceScope::Workspace(root) => Some((Some(root), &*closed.choices)),
            ChoiceScope::Global => None,
        });
        std::iter::once((None, &*self.global)).chain(open).chain(closed)
    }

    /// Every rule of the places whose deny and ask rules bind this caller.
    pub(super) fn binding<'a>(&'a self, caller: &'a Caller) -> impl Iterator<Item = Judged<'a>> {
        let saved = self.rule_keepers().flat_map(move |(root, choices)| {
            let tasks = caller.stances().filter_map(move |stance| {
                let task = stance.task.as_ref();
                Some(placed(&task_layer(choices, task)?.rules, Place::Saved(root, task)))
            });
            placed(&choices.base.rules, Place::Saved(root, None)).chain(tasks.flatten())
        });
        placed(self.managed.rules(), Place::Managed).chain(saved)
    }

    /// The reason that the strictest deny or ask rule gives, among those that `applies` picks.
    pub(crate) fn restriction(
        &self,
        caller: &Caller,
        doubt: Option<&str>,
        applies: impl Fn(Judged<'_>) -> bool,
    ) -> Option<Reason> {
        let mut asks = None;
        for judged in self.binding(caller) {
            match judged.rule.effect() {
                Effect::Deny if applies(judged) => return Some(Reason::RuleDenies(Box::new(judged.matched(doubt)))),
                Effect::Ask if asks.is_none() && applies(judged) => asks = Some(judged),
                _ => {}
            }
        }
        asks.map(|judged| Reason::RuleAsks(Box::new(judged.matched(doubt))))
    }

    /// An allow rule that `covers` picks, for a server of this root, or else for a global one or a shell line.
    /// Every workspace that has been first must have one, and so must every caller that this one came from.
    pub(crate) fn allowance<'a>(
        &'a self,
        caller: &'a Caller,
        root: Option<&'a WorkspaceRoot>,
        covers: impl Fn(Judged<'_>) -> bool,
    ) -> Option<Judged<'a>> {
        let find = |rules: &'a [PermissionRule], place| {
            placed(rules, place).find(|it| it.rule.effect() == Effect::Allow && covers(*it))
        };
        let own = root.or(self.first_root());
        let in_workspace = |choices: &'a Choices| {
            find(&choices.base.rules, Place::Saved(own, None)).or_else(|| {
                let tasks = caller.stances().map(|stance| stance.task.as_ref());
                let found = tasks.map(|task| find(&task_layer(choices, task)?.rules, Place::Saved(own, task)));
                found.reduce(|first, other| other.and(first))?
            })
        };
        find(&self.global.base.rules, Place::Saved(None, None))
            .or_else(|| self.keepers(root).map(in_workspace).reduce(|first, other| other.and(first))?)
    }

    pub(crate) fn tool_restriction(&self, caller: &Caller, call: ToolUse<'_>) -> Option<Reason> {
        self.restriction(caller, None, |judged| {
            judged.rule.names(call.server, call.tool)
                && call.arguments.is_none_or(|arguments| {
                    let bases = self.bases(judged, call.server);
                    judged.rule.conditions().iter().all(|condition| condition.may_hold(arguments, &bases))
                })
        })
    }

    /// Whether an allow rule covers some calls of the tool as it now reads.
    #[doc(hidden)]
    pub fn has_allow_rule(&self, caller: &Caller, server: &ServerFacts, tool: &ToolFacts) -> bool {
        self.allowance(caller, server.id().root(), |judged| judged.rule.names(server, tool)).is_some()
    }

    pub(crate) fn tool_allowance(&self, caller: &Caller, call: ToolUse<'_>) -> Option<MatchedRule> {
        if call.server.definition().never_auto_approve().matches(call.tool.name().as_str()) {
            return None;
        }
        let found = self.allowance(caller, call.server.id().root(), |judged| {
            judged.rule.names(call.server, call.tool)
                && judged.rule.conditions().iter().all(|condition| {
                    call.arguments.is_some_and(|it| condition.surely_holds(it, &self.bases(judged, call.server)))
                })
        });
        found.map(|judged| judged.matched(None))
    }

    fn bases<'a>(&'a self, judged: Judged<'a>, server: &'a ServerFacts) -> Bases<'a> {
        let roots: Vec<_> = match server.id().root() {
            Some(root) => vec![root.path()],
            None if judged.rule.effect() == Effect::Allow => self.first_root().iter().map(|it| it.path()).collect(),
            None => self.rule_keepers().filter_map(|(root, _)| Some(root?.path())).collect(),
        };
        let home = self.surroundings.home.as_deref();
        Bases {
            rule: if let Place::Saved(Some(root), _) = judged.place { vec![root.path()] } else { roots.clone() },
            argument: starts_of_arguments(server, roots, home).unwrap_or_default(),
            home,
        }
    }
}

/// A server may take a relative path from its working folder, or from the roots that it is told of. None if that
/// folder is not known.
fn starts_of_arguments<'a>(
    server: &ServerFacts,
    mut roots: Vec<&'a Path>,
    home: Option<&'a Path>,
) -> Option<Vec<&'a Path>> {
    let Transport::Stdio(launch) = server.definition().transport() else { return Some(roots) };
    match launch.cwd().map_or("", |cwd| cwd.as_str()) {
        "" if server.id().origin() == Origin::Global && !server.is_host() => roots.push(home?),
        "" | "." | "./" | "${workspaceFolder}" | "${workspaceFolder}/" => {}
        _ => return None,
    }
    Some(roots)
}
