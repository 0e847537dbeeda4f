//! A file that is a map of servers.

use std::{
    collections::{HashMap, HashSet},
    path::Path,
};

use super::{
    Rules,
    field::near_match,
    opencode,
    reader::{Reader, Slot},
    switches::{Switches, texts},
};
use crate::{
    definition::{Diagnostic, Loaded},
    format::{
        Dialect, FileLimits,
        document::{Document, Member, Node},
    },
};

/// Other hosts keep unrelated settings in the same file, so this is only the parser's own bound.
pub(crate) const FILE_NESTING: usize = 256;

const IGNORED: &str = "what is here is ignored";
/// Claude Code's list of the servers that are off in one project.
const OFF_IN_PROJECT: &str = "disabledMcpServers";

pub(crate) fn too_many_servers(limits: &FileLimits) -> Diagnostic {
    let limit = limits.servers_per_file();
    Diagnostic::error(format!("there are more servers than the limit of {limit}")).with_remedy("remove some")
}

/// The member that holds the servers: the dialect's own, else one that people mix up with it.
pub(crate) fn find_wrapper(root: &Node, dialect: Dialect) -> Option<&Member> {
    let in_settings = || root.get("mcp")?.member("servers");
    root.member(dialect.wrapper())
        .or_else(|| in_settings().filter(|_| dialect == Dialect::VsCode))
        .or_else(|| root.as_map()?.iter().rfind(|it| is_wrapper(it)))
}

fn is_wrapper(member: &Member) -> bool {
    let key = member.key.replace(['_', '-'], "").to_ascii_lowercase();
    (key == "mcpservers" || key == "servers") && member.value.as_map().is_some() && !is_entry(&member.value)
}

/// The dialect that keeps its servers under this member, if there are some.
fn other_dialect(member: &Member) -> Option<&'static Dialect> {
    let is_server = |it: &Member| ["command", "url"].iter().any(|key| it.value.get(key).is_some());
    let has_servers = member.value.as_map()?.iter().any(is_server);
    Dialect::ALL.iter().find(|dialect| has_servers && dialect.wrapper() == member.key)
}

fn is_entry(node: &Node) -> bool {
    let is_text = |key| node.get(key).and_then(Node::as_text).is_some();
    is_text("command") || is_text("url")
}

/// Fails if the file as a whole cannot be used.
pub(crate) fn read_servers(
    document: &Document<'_>,
    root: &Node,
    rules: Rules,
    project: Option<&Path>,
    limits: &FileLimits,
) -> Result<Loaded, Diagnostic> {
    let mut reader = Reader::new(document, rules);
    let mut entries = reader.entries(root)?;
    let general = entries.len();
    let (mut switches, mut shared) = (Switches::default(), None);
    match rules.dialect {
        Dialect::ClaudeCode => {
            reader.check_project_switches(root, project, &entries);
            entries.extend(reader.project_entries(root, project));
            switches.add_claude_lists(root, project, &[OFF_IN_PROJECT]);
        }
        Dialect::VsCode => reader.shared_sandbox = root.get("sandbox").or_else(|| root.get("mcp")?.get("sandbox")),
        Dialect::Gemini => switches.add_gemini_lists(root),
        Dialect::Opencode if general > 0 => reader.timeouts = shared.insert(reader.opencode_shared(root)?).timeouts,
        _ => {}
    }
    if entries.is_empty() && !reader.diagnostics.iter().any(|it| it.cause() == IGNORED) {
        reader.check_strays(root);
    }
    if entries.len() > limits.servers_per_file() {
        return Err(too_many_servers(limits).with_path(document.path));
    }
    let places = entries.iter().enumerate();
    let last: HashMap<_, _> = places.map(|(index, it)| (&it.key, index)).collect();
    let mut servers = Vec::with_capacity(last.len());
    for (index, entry) in entries.iter().enumerate() {
        let slot = Slot::top(entry.at, &entry.value);
        if last[&entry.key] == index {
            let Some(mut server) = reader.server(&entry.key, &slot) else { continue };
            server.disabled |= switches.is_off(&entry.key, rules.dialect);
            if let Some(shared) = &shared {
                shared.restrict(&mut server);
            }
            // An import makes project servers of a project's own.
            if !rules.in_repository && (index < general || !rules.importing) {
                reader.check_folder(&server, &slot);
            }
            servers.push(server);
        } else {
            reader.server = Some(entry.key.chars().take(256).collect());
            reader.duplicate(&slot);
        }
    }
    Ok(Loaded::new(servers, reader.diagnostics))
}

impl Reader<'_> {
    fn entries<'n>(&mut self, root: &'n Node) -> Result<Vec<&'n Member>, Diagnostic> {
        let dialect = self.rules.dialect;
        let key = dialect.wrapper();
        let document = self.document;
        let misshapen = |at, cause: String| {
            let remedy = format!(r#"write {{"{key}": {{"name": {{"command": "…"}}}}}}"#);
            document.locate(at, Diagnostic::error(cause).with_remedy(remedy))
        };
        let members = match root.as_map() {
            Some(members) => members,
            None if root.is_null() => &[],
            None => {
                return Err(misshapen(root.at(), format!("the file holds {}", root.kind())));
            }
        };
        let wrapper = find_wrapper(root, dialect);
        self.check_top(root, wrapper);
        let Some(wrapper) = wrapper else {
            let mut bare = members.iter().filter(|it| is_entry(&it.value)).peekable();
            return match (dialect, bare.peek()) {
                // A plugin's file has no wrapper.
                (Dialect::ClaudeCode, _) => Ok(bare.collect()),
                (Dialect::Dline, Some(first)) => Err(misshapen(first.at, format!("the servers are not under {key:?}"))),
                (Dialect::Dline, None) if is_entry(root) => {
                    Err(misshapen(root.at(), format!("this server is not under {key:?}")))
                }
                _ => Ok(Vec::new()),
            };
        };
        match wrapper.value.as_map() {
            Some(entries) if dialect == Dialect::Opencode && wrapper.key == key => Ok(opencode::entries(entries)),
            Some(entries) => Ok(entries.iter().collect()),
            None if wrapper.value.is_empty() => Ok(Vec::new()),
            None => {
                let cause = format!("{key:?} must be a map, and is {}", wrapper.value.kind());
                Err(misshapen(wrapper.at, cause))
            }
        }
    }

    /// Unrelated keys beside the servers are normal. These look as if they were meant to count.
    fn check_top(&mut self, root: &Node, wrapper: Option<&Member>) {
        let dialect = self.rules.dialect;
        let key = dialect.wrapper();
        let top = Slot::top(0, root);
        for member in root.as_map().unwrap_or_default() {
            let slot = top.member(member);
            if wrapper.is_some_and(|wrapper| std::ptr::eq(wrapper, member)) {
                if member.key != key {
                    let cause = format!("the {dialect} dialect keeps its servers under {key:?}");
                    self.warn(&slot, cause, "they were read anyway; rename the key");
                }
            } else if member.key == key {
                self.duplicate(&slot);
            } else if member.value.is_empty() {
            } else if is_wrapper(member)
                || (key.len() > 8 && near_match(&member.key, [key].into_iter()).is_some())
                || (is_entry(&member.value)
                    && if wrapper.is_some() { dialect == Dialect::Dline } else { dialect != Dialect::ClaudeCode })
            {
                self.warn(&slot, IGNORED, format!("move it into {key:?}"));
            } else if let Some(other) = other_dialect(member).filter(|_| wrapper.is_none()) {
                self.warn(&slot, IGNORED, format!("read the file as the {other} dialect"));
            } else if dialect == Dialect::Dline && member.key == "sandbox" {
                self.warn(&slot, "this confines no server", "move it into each server's entry");
            } else if dialect == Dialect::VsCode && member.key == "inputs" {
                self.check_inputs(&slot);
            }
        }
    }

    /// An input becomes a masked question, with no default and no choices.
    fn check_inputs(&mut self, inputs: &Slot<'_>) {
        for (index, input) in inputs.node.as_list().unwrap_or_default().iter().enumerate() {
            let slot = inputs.item(index, input);
            let lost = ["default", "options", "command"].map(|key| input.member(key));
            for member in lost.into_iter().flatten().filter(|it| !it.value.is_empty()) {
                let remedy = "the value is asked for when the server starts";
                self.warn(&slot.member(member), "this field cannot be carried over", remedy);
            }
        }
    }

    /// A project can switch off one of the user's `general` servers, and a copy has one switch for all.
    fn check_project_switches(&mut self, root: &Node, project: Option<&Path>, general: &[&Member]) {
        let projects = root.get("projects").and_then(Node::as_map).filter(|_| self.rules.importing);
        let general: HashSet<_> = general.iter().map(|it| it.key.as_str()).collect();
        for member in projects.unwrap_or_default() {
            let names: Vec<_> = texts(member.value.get(OFF_IN_PROJECT)).filter(|it| general.contains(it)).collect();
            let (fate, remedy) = match &names[..] {
                [] => continue,
                _ if project == Some(Path::new(&member.key)) => ("come as off everywhere", "switch them on elsewhere"),
                _ => ("that is not carried over", "switch them off in that workspace"),
            };
            let cause = format!("the servers {names:?} are off in the project {:?}, and {fate}", member.key);
            self.warn(&Slot::top(member.at, &member.value), cause, remedy);
        }
    }

    /// `~/.claude.json` keeps each project's servers under its path.
    fn project_entries<'n>(&mut self, root: &'n Node, project: Option<&Path>) -> Vec<&'n Member> {
        let projects = root.get("projects").and_then(Node::as_map);
        let mut entries = Vec::new();
        for member in projects.unwrap_or_default() {
            let servers = member.value.get("mcpServers").and_then(Node::as_map);
            let servers = servers.unwrap_or_default();
            if project == Some(Path::new(&member.key)) {
                entries.extend(servers);
            } else if self.rules.importing && !servers.is_empty() {
                let cause = format!("the servers for the project {:?} are left out", member.key);
                let slot = Slot::top(member.at, &member.value);
                self.warn(&slot, cause, "they belong to that folder alone");
            }
        }
        entries
    }
}
