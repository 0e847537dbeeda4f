//! Which files are descriptors.

use std::{
    fs,
    path::{Path, PathBuf},
    sync::LazyLock,
};

use globset::{GlobBuilder, GlobSet};
use mcp_config::{Diagnostic, FileLimits, WorkspaceRoot, files::is_shortage};
use walkdir::WalkDir;

static DESCRIPTOR: LazyLock<GlobSet> = LazyLock::new(|| {
    let glob = GlobBuilder::new("*.{yaml,yml,json}").case_insensitive(true).build();
    GlobSet::new(glob).unwrap_or_default()
});

/// The descriptor files under `folder`, sorted, and what was skipped.
pub(crate) fn list(root: &WorkspaceRoot, folder: &Path, limits: &FileLimits) -> (Vec<PathBuf>, Vec<Diagnostic>) {
    let skipped = |path: &Path, why: &str| Diagnostic::warning(format!("skipped, since {why}")).with_path(path);
    if fs::symlink_metadata(folder).is_err() {
        return (Vec::new(), Vec::new());
    }
    let why_not = bad_link(root, folder).or((!folder.is_dir()).then_some("it is not a folder"));
    if let Some(why) = why_not {
        return (Vec::new(), vec![skipped(folder, why)]);
    }
    let (mut files, mut diagnostics) = (Vec::new(), Vec::new());
    let mut entries = WalkDir::new(folder).min_depth(1).follow_links(true).into_iter();
    let mut count = 0;
    while let Some(entry) = entries.next() {
        count += 1;
        if count > limits.folder_files() {
            // Which files were met first is chance, so none of them counts.
            let limit = limits.folder_files();
            let cause = format!("the folder holds more files than the limit of {limit}");
            let refusal = Diagnostic::error(cause).with_remedy("move other files out of it");
            return (Vec::new(), vec![refusal.with_path(folder)]);
        }
        let entry = match entry {
            Ok(entry) => entry,
            Err(error) => {
                let cause = error.io_error().map_or("a loop of links".into(), ToString::to_string);
                let path = error.path().unwrap_or(folder);
                let may_pass = error.io_error().is_some_and(is_shortage);
                diagnostics.push(skipped(path, &format!("it cannot be read: {cause}")).passing(may_pass));
                continue;
            }
        };
        let (path, kind) = (entry.path(), entry.file_type());
        if !kind.is_dir() && !DESCRIPTOR.is_match(entry.file_name()) {
            continue;
        }
        let link = entry.path_is_symlink().then(|| bad_link(root, path));
        let problem = match link.flatten() {
            Some(why) => skipped(path, why),
            None if kind.is_dir() && entry.depth() > limits.folder_depth() => {
                let limit = limits.folder_depth();
                skipped(path, &format!("it lies deeper than the limit of {limit} levels"))
            }
            None if kind.is_dir() => continue,
            None if kind.is_file() => {
                files.push((sort_key(path.strip_prefix(folder).unwrap_or(path)), entry.into_path()));
                continue;
            }
            None => skipped(path, "it is not a plain file"),
        };
        diagnostics.push(problem);
        if kind.is_dir() {
            entries.skip_current_dir();
        }
    }
    files.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));
    diagnostics.sort_by(|a, b| a.path().cmp(&b.path()));
    (files.into_iter().map(|(_, path)| path).collect(), diagnostics)
}

/// Why `path`, which may be or pass through a link, is not followed.
fn bad_link(root: &WorkspaceRoot, path: &Path) -> Option<&'static str> {
    let Ok(real) = dunce::canonicalize(path) else {
        return Some("it is a link to nothing");
    };
    if !real.starts_with(root) {
        return Some("it is a link that leaves the workspace");
    }
    let is_above = path.parent().is_some_and(|it| it.starts_with(&real));
    is_above.then_some("it is a link to a folder that holds it")
}

/// The same order on every system: the bytes of the `/`-separated path.
fn sort_key(relative: &Path) -> Vec<u8> {
    let names: Vec<_> = relative.iter().map(std::ffi::OsStr::as_encoded_bytes).collect();
    names.join(&b'/')
}
