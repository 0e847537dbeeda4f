//! What no grant makes writable, since a program outside the sandbox would run it or believe it.

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use walkdir::WalkDir;

use super::{git::GitFolder, placeholder::Filling};

const START_UP_FILES: &str = ".profile .bashrc .bash_aliases .bash_logout .zshenv .zprofile .zshrc .zlogin .zlogout \
    .kshrc .cshrc .login .pam_environment .xprofile .gitconfig";
/// Of each row a shell reads only the first that is there, so an empty one would switch the next off.
const SHADOWING: [(&str, &str); 3] = [
    (".bash_profile", "[ ! -r ~/.bash_login ] || . ~/.bash_login\n"),
    (".bash_login", "[ ! -r ~/.profile ] || . ~/.profile\n"),
    (".tcshrc", "if ( -r ~/.cshrc ) source ~/.cshrc\n"),
];
const START_UP_FOLDERS: &str = ".ssh .bashrc.d .config/fish .config/zsh .config/git .config/autostart \
    .config/environment.d .config/systemd";
/// These are protected only where they exist.
const IN_ANY_PROJECT: &str = ".envrc .mcp.json .vscode/mcp.json .cursor/mcp.json";

/// How far below a granted folder other repositories are looked for.
const DEPTH: usize = 3;

#[derive(Default)]
pub(super) struct Protected {
    /// Each with what stands in for it while it is missing.
    pub paths: Vec<(PathBuf, Option<Filling>)>,
    /// With a `commondir` in it, git would take such a folder's config and hooks from elsewhere. No file can stand
    /// in for that one without changing what git does.
    pub git_folders: Vec<PathBuf>,
    /// What goes with a linked worktree, which the user may remove at any time.
    pub removable: Vec<PathBuf>,
    /// The real paths of those that are done, since links can make a circle of them.
    worktrees: HashSet<PathBuf>,
}

impl Protected {
    pub fn add_home(&mut self, home: &Path) {
        let files = START_UP_FILES.split(' ').map(|name| (name, "")).chain(SHADOWING);
        self.paths.extend(files.map(|(name, text)| (home.join(name), Some(Filling::File(text)))));
        self.paths.extend(START_UP_FOLDERS.split(' ').map(|name| (home.join(name), Some(Filling::Folder))));
    }

    /// For a granted folder or a workspace.
    pub fn add_root(&mut self, root: &Path) {
        let names = START_UP_FILES.split(' ').chain(SHADOWING.map(|(name, _)| name)).chain(IN_ANY_PROJECT.split(' '));
        self.paths.extend(names.map(|name| (root.join(name), None)));
        self.paths.push((root.join(".agents/mcp"), Some(Filling::Folder)));
        // Half a `.git` would be a broken repository, where git passes over an empty one.
        if !self.add_repository(root) {
            self.paths.push((root.join(".git"), Some(Filling::Folder)));
        }
    }

    /// The projects that a granted path lies in, or holds.
    pub fn add_projects_around(&mut self, granted: &Path) {
        let is_entered = |entry: &walkdir::DirEntry| {
            let name = entry.file_name().to_string_lossy();
            entry.file_type().is_dir() && !name.starts_with('.') && name != "node_modules" && name != "target"
        };
        let below = WalkDir::new(granted).min_depth(1).max_depth(DEPTH).same_file_system(true).into_iter();
        let below = below.filter_entry(is_entered).flatten().map(walkdir::DirEntry::into_path);
        for folder in granted.ancestors().skip(1).map(Path::to_owned).chain(below) {
            let descriptors = folder.join(".agents/mcp");
            if self.add_repository(&folder) || granted.starts_with(&descriptors) || descriptors.exists() {
                self.paths.push((descriptors, granted.starts_with(folder.join(".agents")).then_some(Filling::Folder)));
            }
        }
    }

    /// Returns whether the folder is one.
    fn add_repository(&mut self, folder: &Path) -> bool {
        // In a submodule or a linked worktree.
        let pointer = Some(folder.join(".git")).filter(|git| git.is_file());
        self.paths.extend(pointer.clone().map(|file| (file, None)));
        let Some(git) = GitFolder::of(folder) else { return pointer.is_some() };
        self.add_worktree(&git);
        self.add_git_folder(git.common());
        true
    }

    /// With the linked worktrees and the submodules that it holds the files of, wherever those are checked out.
    fn add_git_folder(&mut self, git: GitFolder) {
        self.paths.push((git.0.join("hooks"), Some(Filling::Folder)));
        self.paths.push((git.0.join("config"), Some(Filling::File(""))));
        self.add_worktree(&git);
        for linked in git.worktrees() {
            self.add_worktree(&linked);
            self.removable.extend(linked.pointers().chain([linked.0]));
        }
        self.git_folders.push(git.0);
    }

    fn add_worktree(&mut self, git: &GitFolder) {
        if !self.worktrees.insert(git.0.canonicalize().unwrap_or_else(|_| git.0.clone())) {
            return;
        }
        // Each stand-in slows the start, and a repository may have hundreds of submodules.
        let needs_stand_in = git.has_worktree_config() || !git.0.iter().any(|name| name == "modules");
        self.paths.push((git.0.join("config.worktree"), needs_stand_in.then_some(Filling::File(""))));
        let pointers = [git.0.join("commondir"), git.0.join("gitdir")].into_iter().chain(git.pointers());
        self.paths.extend(pointers.filter(|file| file.is_file()).map(|file| (file, None)));
        git.submodules().into_iter().for_each(|submodule| self.add_git_folder(submodule));
    }
}
