//! Where git keeps a working folder's own files.

use std::{
    fs::{self, File},
    io::Read,
    path::{Path, PathBuf},
};

use walkdir::{DirEntry, WalkDir};

const POINTER_BYTES: u64 = 4096;

/// A `.git` folder, or the part of one that belongs to a submodule or a linked worktree.
pub(super) struct GitFolder(pub PathBuf);

impl GitFolder {
    /// Of this working folder. git passes over an empty one.
    pub fn of(folder: &Path) -> Option<Self> {
        let git = folder.join(".git");
        if git.is_file() {
            return Some(Self(folder.join(start_of(&git)?.strip_prefix("gitdir:")?.trim())));
        }
        let is_missing = !git.exists() || git.read_dir().is_ok_and(|mut entries| entries.next().is_none());
        (!is_missing).then_some(Self(git))
    }

    /// The one with the config and the hooks: this one, unless it is a linked worktree's.
    pub fn common(&self) -> Self {
        Self(start_of(&self.0.join("commondir")).map_or_else(|| self.0.clone(), |path| self.0.join(path.trim())))
    }

    /// The files that may lead here, from a linked worktree or a submodule.
    pub fn pointers(&self) -> impl Iterator<Item = PathBuf> + use<> {
        let config = start_of(&self.0.join("config")).unwrap_or_default();
        let folder = config.lines().find_map(|line| line.trim().strip_prefix("worktree = "));
        let of_submodule = folder.map(|folder| self.0.join(folder.trim_matches('"')).join(".git"));
        start_of(&self.0.join("gitdir")).map(|path| self.0.join(path.trim())).into_iter().chain(of_submodule)
    }

    /// Each is known by a file that no sandbox can have removed.
    pub fn worktrees(&self) -> impl Iterator<Item = Self> + use<> {
        let entries = fs::read_dir(self.0.join("worktrees")).into_iter().flatten().flatten();
        entries.map(|entry| entry.path()).filter(|path| path.join("commondir").is_file()).map(Self)
    }

    /// Likewise, and without their own submodules. A submodule's name may have several parts, and a sandbox may have put
    /// a `config` in a folder on the way, so the search goes on below each.
    pub fn submodules(&self) -> Vec<Self> {
        let is_git_folder = |folder: &Path| folder.join("config").is_file();
        let is_inner = |entry: &DirEntry| {
            ["objects", "refs", "logs", "lfs", "modules"].iter().any(|name| entry.file_name() == *name)
                && entry.path().parent().is_some_and(is_git_folder)
                && !is_git_folder(entry.path())
        };
        let walk = WalkDir::new(self.0.join("modules")).follow_root_links(false).min_depth(1).into_iter();
        let folders = walk.filter_entry(|entry| entry.file_type().is_dir() && !is_inner(entry)).flatten();
        folders.map(DirEntry::into_path).filter(|folder| is_git_folder(folder)).map(Self).collect()
    }

    /// Whether git reads a `config.worktree` here.
    pub fn has_worktree_config(&self) -> bool {
        start_of(&self.0.join("config")).is_some_and(|config| config.to_ascii_lowercase().contains("worktreeconfig"))
    }
}

fn start_of(file: &Path) -> Option<String> {
    let mut bytes = Vec::new();
    File::open(Some(file).filter(|file| file.is_file())?).ok()?.take(POINTER_BYTES).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
