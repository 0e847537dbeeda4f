//! All that a settings screen draws, as JSON for another process.

use mcp_config::{Diagnostic, Literals, Origin};
use mcp_policy::ServerFacts;
use mcp_secrets::Masker;
use serde_json::{Value, json};

use super::{McpHost, ServerStatus, ToolStatus};

impl McpHost {
    /// All that a settings screen draws for this view, without secrets. It starts nothing. docs/agents.md
    /// lists its keys.
    pub fn snapshot(&self) -> Value {
        let (settings, masker) = (self.settings(), self.parts.services.variables.known_secrets());
        let workspace = |root| {
            let (trusted, mode) = (settings.is_workspace_trusted(&root), settings.workspace_mode(&root));
            json!({ "path": root.path().to_string_lossy(), "trusted": trusted, "mode": mode })
        };
        let (local, rules) = (self.local_status(), self.parts.gate.rules());
        json!({
            "task": self.caller.task(),
            "mode": settings.mode(),
            "max_mode": rules.managed().max_mode(),
            "marketplace": rules.managed().allows_marketplace(),
            "auto_approve": settings.is_auto_approve_on(),
            "rules": masker.mask_json(json!(settings.rules())),
            "workspaces": self.workspaces().into_iter().map(workspace).collect::<Value>(),
            "servers": self.servers().iter().map(|status| server(status, &masker)).collect::<Value>(),
            "local_tools": {
                "server_key": local.id().storage_key(),
                "enabled": local.is_enabled(),
                "tools": tools(&local, &masker),
            },
            "diagnostics": self.diagnostics().iter().map(|it| diagnostic(it, &masker)).collect::<Value>(),
        })
    }
}

/// A server's identity and definition. A repository's plain values stay, since trust is given for them.
pub(super) fn describe(facts: &ServerFacts) -> Value {
    let (id, mut definition) = (facts.id(), facts.definition().clone());
    let is_repositorys = id.origin() == Origin::Workspace;
    let fingerprint = is_repositorys.then(|| definition.fingerprint());
    if !is_repositorys {
        drop(definition.extract_literals(Literals::All));
    }
    drop(definition.extract_literals(Literals::Credentials));
    json!({
        "name": id.name(),
        "server": id.to_string(),
        "server_key": id.storage_key(),
        "origin": id.origin(),
        "source": id.source(),
        "workspace": id.root().map(|root| root.path().to_string_lossy()),
        "definition": definition,
        "fingerprint": fingerprint,
    })
}

fn server(status: &ServerStatus, masker: &Masker) -> Value {
    let mut json = describe(&status.facts);
    json["definition"] = masker.mask_json(json["definition"].take());
    let state = [
        ("state", json!(status.state())),
        ("enabled", json!(status.is_enabled())),
        ("editable", json!(status.is_editable())),
        ("error", json!(status.error())),
        ("missing_variable", json!(status.missing_variable())),
        ("warnings", json!(status.warnings())),
        ("recent_output", json!(status.recent_output())),
        ("info", masker.mask_json(json!(status.info()))),
        ("tools", tools(status, masker)),
    ];
    for (key, value) in state {
        json[key] = value;
    }
    json
}

fn tools(status: &ServerStatus, masker: &Masker) -> Value {
    let row = |row: &ToolStatus| {
        json!({
            "name": masker.mask(row.tool().name()),
            "enabled": row.is_enabled(),
            "approval": row.approval(),
            "read_only": row.tool().is_read_only(),
            "tool": masker.mask_json(row.tool().as_json().clone()),
        })
    };
    status.tools().iter().map(row).collect()
}

fn diagnostic(it: &Diagnostic, masker: &Masker) -> Value {
    json!({
        "severity": it.severity(),
        "message": masker.mask(&it.message()),
        "path": it.path().map(|path| path.to_string_lossy()),
        "line": it.line(),
        "column": it.column(),
        "server": it.server(),
    })
}
