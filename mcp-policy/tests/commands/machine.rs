//! A home folder and a workspace, with a gate on them.

use std::{
    fs,
    os::unix::fs::symlink,
    path::PathBuf,
    sync::{Arc, Mutex},
};

use mcp_config::{Fingerprint, Launch, ServerDefinition, ServerId, SourceId, WorkspaceRoot};
use mcp_policy::{
    Answer, ApprovalRequest, Approver, Caller, Change, Effect, Gate, HostError, Outcome, PermissionRule, RuleScope,
    SavedRule, ServerFacts, ToolFacts, async_trait, command::CommandPolicy,
};

/// Saves whatever is suggested, and keeps the patterns of the last question.
#[derive(Default)]
struct Saver(Mutex<Option<Vec<String>>>);

#[async_trait]
impl Approver for Saver {
    async fn approve(&self, request: &ApprovalRequest<'_>) -> Result<Answer, HostError> {
        *self.0.lock().unwrap() = Some(request.suggested().iter().map(ToString::to_string).collect());
        let rules = request.suggested().to_vec();
        Ok(if request.task().is_some() { Answer::SaveRulesForTask(rules) } else { Answer::SaveRules(rules) })
    }
}

pub struct Machine {
    _folder: tempfile::TempDir,
    pub top: PathBuf,
    pub root: WorkspaceRoot,
    pub gate: Gate,
    user: Arc<Saver>,
}

impl Machine {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let top = folder.path().canonicalize().unwrap();
        let files = "home/.ssh/work home/notes.txt home/state/choices other/a.txt repo/.git/config \
            repo/.agents/mcp/a.json repo/.env repo/a.txt repo/src/a.rs repo/src/b.rs repo/src2/a.rs \
            repo/planted/mcp/a.json repo/odd/--pre=sh repo/bare/HEAD repo/links/plain";
        for file in files.split(' ').map(|file| top.join(file)) {
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, "text\n").unwrap();
        }
        let links = [("key", "home/.ssh/work"), ("out", "other"), ("git", "repo/.git"), ("dangling", "other/new")];
        for (name, target) in links {
            symlink(top.join(target), top.join("repo/links").join(name)).unwrap();
        }
        let (root, user) = (WorkspaceRoot::open(top.join("repo")).unwrap(), Arc::<Saver>::default());
        let gate = Gate::new(user.clone());
        Self { _folder: folder, top, root, gate, user }.forgetting()
    }

    /// The same files, with no choices.
    pub fn forgetting(self) -> Self {
        let gate = Gate::new(self.user.clone()).with_workspace(self.root.clone()).with_read_only_commands(true);
        Self { gate: gate.with_home(self.top.join("home")).with_own_files([self.top.join("home/state")]), ..self }
    }

    pub async fn add(&self, rule: PermissionRule) -> SavedRule {
        let saved = SavedRule::new(rule, RuleScope::Workspace(self.root.clone()));
        self.gate.apply([Change::AddRule(saved.clone())]).await.unwrap();
        saved
    }

    pub async fn add_commands(&self, effect: Effect, patterns: &[&str]) {
        for pattern in patterns {
            self.add(PermissionRule::command(effect, pattern).unwrap()).await;
        }
    }

    pub fn outcome(&self, line: &str) -> Outcome {
        self.gate.rules().decide_command(&Caller::default(), line).outcome()
    }

    /// The patterns that were offered and saved; none if there was no question.
    pub async fn permit(&self, caller: &Caller, line: &str) -> Option<Vec<String>> {
        assert!(self.gate.check_command(caller, &CommandPolicy::default(), line, |_| {}).await.is_allowed(), "{line}");
        self.user.0.lock().unwrap().take()
    }
}

pub fn files_server() -> Arc<ServerFacts> {
    let definition =
        ServerDefinition::new("files".parse().unwrap(), Launch::new("files").with_cwd("${workspaceFolder}"));
    Arc::new(ServerFacts::new(ServerId::global(SourceId::built_in(), definition.name().clone()), definition))
}

pub fn tool(name: &str, description: &str) -> ToolFacts {
    ToolFacts::new(name.into(), Fingerprint::of_parts([description]))
}
