//! Which files a saved rule lets a command touch.

use std::{
    collections::VecDeque,
    fs,
    path::{Path, PathBuf},
};

use super::{
    bar::{Bar, Budget, Checked, lists},
    credentials::{Nearness, is_private_file, nearness},
};
use crate::{credential_places::STORES, paths, surroundings::Surroundings};

/// How many names below a folder are looked at, nearest first.
const NAMES: usize = 2_000;
const STREAMS: &str = "/dev/null /dev/stdin /dev/stdout /dev/stderr";
const PROTECTED: [&str; 2] = [".git", ".agents/mcp"];

/// What a command does with a path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Access {
    /// It looks at the name, or lists the folder.
    Name,
    Read,
    /// It reads all below.
    Search,
    /// It also follows the links that it finds there.
    Follow,
    /// The word may be no path at all. If it is one, anything may happen to it.
    Mention,
    Write,
    /// It changes all below.
    Replace,
}

pub struct Files<'a> {
    pub roots: Vec<&'a Path>,
    pub surroundings: &'a Surroundings,
    pub budget: &'a Budget,
}

impl Files<'_> {
    pub fn is_inside(&self, path: &Path) -> bool {
        self.roots.iter().any(|root| path.starts_with(root))
    }

    /// Whether the path stays inside the workspace.
    pub fn check(&self, access: Access, folder: &Path, text: &str) -> Checked<bool> {
        if lists(STREAMS, text) && access != Access::Replace {
            return Ok(true);
        }
        self.budget.spend(1)?;
        let written = paths::tidy(&folder.join(text));
        let real = match paths::destinations_from(folder, Path::new(text)) {
            Some(real) => real,
            None if access == Access::Mention && text.len() > paths::MAX_BYTES => Vec::new(),
            None => return Err(Bar::Unresolved),
        };
        for path in real.iter().chain((!real.contains(&written)).then_some(&written)) {
            let is_deep = !matches!(access, Access::Name | Access::Read | Access::Write);
            match nearness(path, self.surroundings) {
                Nearness::Within => return Err(Bar::Credential),
                Nearness::Above if is_deep => return Err(Bar::Search),
                _ if access != Access::Name && is_private_file(path) && !path.is_dir() => return Err(Bar::Credential),
                _ => {}
            }
            if matches!(access, Access::Mention | Access::Write | Access::Replace) && self.is_protected(path, access) {
                return Err(Bar::Protected);
            }
        }
        let is_inside = real.iter().all(|path| self.is_inside(path));
        match access {
            Access::Write | Access::Replace if !is_inside => return Err(Bar::Outside),
            Access::Search | Access::Follow => {
                real.iter().try_for_each(|it| self.search(it, access == Access::Follow))?;
            }
            _ => {}
        }
        Ok(is_inside)
    }

    fn is_protected(&self, path: &Path, access: Access) -> bool {
        let lower = PathBuf::from(path.as_os_str().to_ascii_lowercase());
        if lower.ancestors().any(|folder| PROTECTED.iter().any(|name| folder.ends_with(name))) {
            return true;
        } else if access == Access::Mention {
            return self.surroundings.source_files.iter().any(|file| file == path);
        }
        // A file `HEAD` makes its folder a repository, and `*` turns a name with a dash into an option.
        let name = path.file_name().unwrap_or_default();
        let is_lure = name.eq_ignore_ascii_case("HEAD") || name.as_encoded_bytes().starts_with(b"-");
        let is_setting = self.surroundings.home.as_ref().is_some_and(|home| {
            let first = path.strip_prefix(home).ok().and_then(|rest| rest.iter().next());
            first.is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
                && self.roots.iter().any(|root| home.starts_with(root))
        });
        let in_roots = self.roots.iter().flat_map(|root| {
            let linked = [".git/hooks", ".git/config"].into_iter().chain(PROTECTED);
            linked.filter_map(|name| paths::resolve_from(root, Path::new(name)))
        });
        let sources = self.surroundings.source_files.iter().flat_map(|file| [Some(file.clone()), paths::resolve(file)]);
        let mut places = in_roots.chain(sources.flatten());
        let is_touched = |it: PathBuf| {
            paths::may_be_under(path, &it) || (access == Access::Replace && paths::may_be_under(&it, path))
        };
        is_lure || is_setting || places.any(is_touched) || self.is_in_bare_repository(path)
    }

    /// A project can ship such a folder with a `config` of its own, and git obeys that there.
    pub fn is_in_bare_repository(&self, path: &Path) -> bool {
        let mut folders = path.ancestors().take_while(|folder| self.is_inside(folder));
        folders.any(|folder| folder.join("HEAD").is_file())
    }

    fn search(&self, top: &Path, follows_links: bool) -> Checked {
        let (mut folders, mut seen) = (VecDeque::from([top.to_owned()]), 0);
        while let Some(folder) = folders.pop_front() {
            for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
                seen += 1;
                if seen > NAMES && !follows_links {
                    return Ok(());
                }
                self.budget.spend(1)?;
                let (name, kind) = (entry.file_name(), entry.file_type().map_err(|_| Bar::Unresolved)?);
                let name = name.to_string_lossy().to_ascii_lowercase();
                let leaves = || !paths::resolve(&entry.path()).is_some_and(|real| real.starts_with(top));
                if lists(STORES, &name) {
                    return Err(Bar::Search);
                } else if follows_links && kind.is_symlink() && leaves() {
                    return Err(Bar::Unresolved);
                } else if kind.is_dir() && (follows_links || !lists(".git node_modules target", &name)) {
                    folders.push_back(entry.path());
                }
            }
        }
        Ok(())
    }
}
