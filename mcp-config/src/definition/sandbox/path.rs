use std::{
    fmt,
    path::{Path, PathBuf},
    str::FromStr,
};

use serde::{Deserialize, Serialize};

use super::InvalidSandboxEntry;

const WORKSPACE: &str = "${workspaceFolder}";
const HOME: [&str; 4] = ["~", "${env:HOME}", "${env:USERPROFILE}", "${userHome}"];

/// A file, or a folder with all that is in it. It is absolute, starts with `~/`, or lies in the workspace: after
/// `${workspaceFolder}`, or as a relative path.
///
/// It reads no variable, so that what is trusted or required is what holds.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct SandboxPath(String);

impl SandboxPath {
    /// The whole workspace.
    pub fn workspace() -> Self {
        Self(WORKSPACE.into())
    }

    /// None if it needs one of the two folders, and that is not given.
    pub fn resolve(&self, workspace: Option<&Path>, home: Option<&Path>) -> Option<PathBuf> {
        let (base, rest) = match (after(&self.0, WORKSPACE), after(&self.0, "~")) {
            (Some(rest), _) => (workspace?, rest),
            (_, Some(rest)) => (home?, rest),
            _ if Path::new(&self.0).has_root() => return Some(self.0.clone().into()),
            _ => (workspace?, self.0.as_str()),
        };
        Some(base.join(rest.trim_start_matches('/')))
    }
}

/// What follows `start`, if that is the path's whole first name.
fn after<'a>(path: &'a str, start: &str) -> Option<&'a str> {
    path.strip_prefix(start).filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

impl FromStr for SandboxPath {
    type Err = InvalidSandboxEntry;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let text = text.trim();
        let text = text.strip_suffix("**").filter(|folder| folder.ends_with('/')).unwrap_or(text);
        let at_home = HOME.iter().find_map(|home| Some(("~", after(text, home)?)));
        let (start, rest) = at_home.or(after(text, WORKSPACE).map(|rest| (WORKSPACE, rest))).unwrap_or(("", text));
        if rest.contains(['*', '?']) {
            Err(InvalidSandboxEntry::Glob)
        } else if text.is_empty() || rest.contains("${") || rest.contains('\0') || rest.starts_with(['$', '~']) {
            Err(InvalidSandboxEntry::Path)
        } else {
            Ok(Self(format!("{start}{rest}")))
        }
    }
}

impl fmt::Display for SandboxPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

impl TryFrom<String> for SandboxPath {
    type Error = InvalidSandboxEntry;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<SandboxPath> for String {
    fn from(path: SandboxPath) -> Self {
        path.0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_spelling_leads_to_its_folder() {
        let resolve =
            |text: &str| text.parse::<SandboxPath>().unwrap().resolve(Some("/w".as_ref()), Some("/h".as_ref()));
        for (text, path) in [
            ("${workspaceFolder}", "/w"),
            ("${workspaceFolder}//a", "/w/a"),
            ("a/**", "/w/a"),
            ("~", "/h"),
            ("${userHome}/a", "/h/a"),
            (" /a ", "/a"),
        ] {
            assert_eq!(resolve(text).unwrap(), Path::new(path), "{text}");
        }
        assert_eq!(SandboxPath::workspace().resolve(None, Some("/h".as_ref())), None);
    }

    #[test]
    fn what_would_silently_deny_nothing_is_refused() {
        for text in ["", "*.env", "**/secrets", "$HOME/a", "~other/a", "${env:X}/a", "/a/${workspaceFolder}"] {
            assert!(text.parse::<SandboxPath>().is_err(), "{text}");
        }
    }
}
