//! One decision among 1,000 saved rules, of which the last is the one that allows.
#![allow(missing_docs, clippy::unwrap_used)]

use std::{hint::black_box, sync::Arc};

use criterion::{Criterion, criterion_group, criterion_main};
use mcp_config::{Fingerprint, Launch, ServerDefinition, ServerId, SourceId, WorkspaceRoot};
use mcp_policy::{
    Action, Caller, Change, Condition, Effect, Gate, PermissionRule, RefuseAll, RuleScope, SavedRule, ServerFacts,
    ToolFacts, command::CommandPolicy,
};
use serde_json::json;

fn gate(root: &WorkspaceRoot, rule: impl Fn(Effect, usize) -> PermissionRule, last: PermissionRule) -> Gate {
    let others = (0..999).map(|at| rule([Effect::Allow, Effect::Allow, Effect::Ask, Effect::Deny][at % 4], at));
    let changes = others.chain([last]).map(|rule| Change::AddRule(SavedRule::new(rule, RuleScope::User)));
    let gate = Gate::new(RefuseAll).with_workspace(root.clone()).with_read_only_commands(true);
    tokio::runtime::Runtime::new().unwrap().block_on(gate.apply(changes)).unwrap();
    gate
}

fn decisions(criterion: &mut Criterion) {
    let (folder, caller, policy) = (tempfile::tempdir().unwrap(), Caller::default(), CommandPolicy::default());
    let root = WorkspaceRoot::open(folder.path()).unwrap();
    let mut group = criterion.benchmark_group("rules");
    let mut measure = |name: &str, gate: &Gate, action: Action<'_>| {
        let rules = gate.rules();
        assert!(action.decision(&rules).is_allowed());
        group.bench_function(name, |bencher| bencher.iter(|| black_box(&action).decision(&rules)));
    };

    let command = |effect, pattern: &str| PermissionRule::command(effect, pattern).unwrap();
    let other =
        |effect, at: usize| command(effect, &format!("{} task{at} *", ["cargo", "git", "npm", "make", "go"][at % 5]));
    let commands = gate(&root, other, command(Effect::Allow, "cargo test *"));
    let lines =
        [("command", "cargo test --workspace"), ("pipeline", "cargo test 2>&1 | tail -20"), ("listed", "git log -5")];
    for (name, line) in lines {
        measure(name, &commands, Action::command(&caller, &policy, line));
    }

    let definition = ServerDefinition::new("files".parse().unwrap(), Launch::new("files").with_cwd("."));
    let server =
        Arc::new(ServerFacts::new(ServerId::global(SourceId::built_in(), definition.name().clone()), definition));
    let under = |effect, tool: &str| {
        PermissionRule::tool(effect, server.id(), tool, [Condition::under("/path", "src").unwrap()]).unwrap()
    };
    let tools = gate(&root, |effect, at| under(effect, &format!("tool{at}")), under(Effect::Allow, "write"));
    let (tool, arguments) =
        (ToolFacts::new("write".into(), Fingerprint::of_parts([""])), json!({ "path": "src/a.rs" }));
    measure("tool", &tools, Action::tool(&caller, &server, &tool, arguments.as_object().unwrap()));
}

criterion_group!(benches, decisions);
criterion_main!(benches);
