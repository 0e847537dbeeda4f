//! What rules on paths need to know of the machine and the host.

use std::{path::PathBuf, sync::OnceLock};

#[derive(Debug, Clone, Default, PartialEq, Eq)]
#[cfg_attr(not(feature = "commands"), allow(dead_code, reason = "only shell lines need all of it"))]
pub struct Surroundings {
    /// What `~` stands for.
    pub home: Option<PathBuf>,
    /// The host's own files and folders, which no saved rule lets a shell line touch.
    pub own_files: Vec<PathBuf>,
    /// Other files that the host takes servers from, which no saved rule lets a shell line write.
    pub source_files: Vec<PathBuf>,
    /// Where the host's own files and the user's credentials really are, from the first line that needs to know.
    pub located: OnceLock<Vec<PathBuf>>,
    /// Whether the built-in list of read-only commands counts.
    pub lists_read_only: bool,
}
