//! Keeps a confined git away from stand-ins and hidden files, which it could neither add nor remove.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::{Access, Plan, git::GitFolder, trace::Trace};

const MOST_BYTES: u64 = 1 << 20;

/// Repositories' `info/exclude` files as the sandbox is to see them: with these real paths added.
pub(super) fn with_paths<'a>(plan: &Plan, paths: impl Iterator<Item = &'a PathBuf>) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut added = BTreeMap::<_, Vec<u8>>::new();
    for (file, line) in paths.filter_map(|path| entry(path)) {
        added.entry(file).or_default().extend(line);
    }
    let is_visible = |file: &Path| matches!(plan.access(file), Access::Read | Access::Write);
    let whole = |(file, lines): (PathBuf, Vec<u8>)| Some((file.clone(), [read(&file)?, lines].concat()));
    added.into_iter().filter(|(file, _)| is_visible(file)).filter_map(whole).collect()
}

/// The file of the repository that holds `path`, and a line that matches just that.
fn entry(path: &Path) -> Option<(PathBuf, Vec<u8>)> {
    let (root, git) = path.ancestors().skip(1).find_map(|folder| Some((folder, GitFolder::of(folder)?)))?;
    let inside = path.strip_prefix(root).ok().filter(|inside| !inside.starts_with(".git"))?;
    let escaped = inside.as_os_str().as_bytes().iter().flat_map(|byte| match byte {
        b'*' | b'?' | b'[' | b'\\' | b' ' => vec![b'\\', *byte],
        b'\n' | b'\r' => vec![b'?'],
        _ => vec![*byte],
    });
    Some((Trace::of(&git.common().0).real.join("info/exclude"), b"\n/".iter().copied().chain(escaped).collect()))
}

/// Through no link, since a confined program could have made one to what is hidden.
fn read(path: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?);
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= MOST_BYTES)?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}
