use std::time::Duration;

use mcp_client::{
    LocalTool, ToolCall,
    config::{DomainPattern, SandboxPath, SandboxSettings},
    json,
    policy::Reach,
    protocol::ToolOutput,
};
use serde::Deserialize;

use super::{Shell, ShellOutput};

/// For the sandbox's start and end, which the line's own limit does not cover.
const SLACK: Duration = Duration::from_mins(1);

const DESCRIPTION: &str = "Runs a line with bash, in a sandbox that limits where it can write and connect. Each line \
    starts afresh in the workspace, with no input, and nothing that it starts outlives it. If a line needs more, call \
    again with allow_write or allow_domains, and the user is asked.";

#[derive(Deserialize)]
struct Arguments {
    command: String,
    #[serde(default)]
    allow_write: Vec<SandboxPath>,
    #[serde(default)]
    allow_domains: Vec<DomainPattern>,
}

impl Shell {
    /// The name of the [tool](Self::tool).
    pub const NAME: &str = "bash";

    /// A local tool whose calls are judged as shell lines. A call can ask for more paths and domains, and in Auto mode
    /// that is always a question.
    pub fn tool(&self) -> LocalTool {
        let list =
            |about| json!({ "type": "array", "items": { "type": "string" }, "maxItems": 16, "description": about });
        let properties = json!({
            "command": { "type": "string", "description": "The line." },
            "allow_write": list("More files or folders that this line must write."),
            "allow_domains": list("Hosts that this line must reach, as host, *.host or host:port."),
        });
        let schema = json!({ "type": "object", "properties": properties, "required": ["command"] });
        let (is_unasked, timeout) = (self.is_unasked, self.timeout.saturating_add(SLACK));
        let this = self.clone();
        let tool = LocalTool::new(Self::NAME, DESCRIPTION, schema, move |arguments: Arguments, call: ToolCall| {
            let settings =
                arguments.allow_write.into_iter().fold(this.settings.clone(), SandboxSettings::with_allow_write);
            let shell = this
                .clone()
                .with_sandbox(arguments.allow_domains.into_iter().fold(settings, SandboxSettings::with_allowed_domain));
            async move { Ok(result(&shell.run_approved(call.host(), &arguments.command).await?, &shell)) }
        });
        tool.shell_line("command").with_timeout(timeout).with_reach(move |arguments| {
            let wishes = [("allow_write", "to write"), ("allow_domains", "to reach")].into_iter();
            let wishes =
                wishes.filter_map(|(key, verb)| Some((verb, arguments.get(key).filter(|it| **it != json!([]))?)));
            let more: Vec<_> = wishes.map(|(verb, list)| format!("{verb} {list}")).collect();
            if more.is_empty() {
                is_unasked.then_some(Reach::Confined)
            } else {
                Some(Reach::Beyond(more.join(" and ")))
            }
        })
    }
}

fn result(output: &ShellOutput, shell: &Shell) -> ToolOutput {
    let end = match output.status {
        Some(0) => String::new(),
        Some(status) => format!("exit status {status}"),
        None => format!("the line was ended, since it took longer than {:?}", shell.timeout),
    };
    let is_in_the_way = output.stderr.contains("Read-only file system") || !output.notes.is_empty();
    let hint = if is_in_the_way && output.status != Some(0) {
        "The sandbox may be the cause. Part of the line may have run; to ask for more, use allow_write or allow_domains."
    } else {
        ""
    };
    let notes = output.notes.join("\n");
    let parts = [output.stdout.as_str(), &output.stderr, &notes, &end, hint].map(str::trim_end).into_iter();
    let mut result = ToolOutput::success(parts.filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n"));
    result.set_structured_content(shell.is_structured.then(|| json!(output)));
    result.set_error(output.status != Some(0));
    result
}
