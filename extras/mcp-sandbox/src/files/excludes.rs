//! Git's list of a repository's own files to ignore.

use std::{
    collections::BTreeMap,
    fs::File,
    io::Read,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
};

use rustix::fs::{CWD, Mode, OFlags, ResolveFlags, openat2};

use super::{git::GitFolder, trace::Trace};

const MOST_BYTES: u64 = 1 << 20;

/// Each repository's `info/exclude`, and what to add to it so that git ignores these real paths.
pub(super) fn lines_for<'a>(paths: impl Iterator<Item = &'a PathBuf>) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut added = BTreeMap::<_, Vec<u8>>::new();
    for (file, line) in paths.filter_map(|path| entry(path)) {
        added.entry(file).or_default().extend(line);
    }
    added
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
pub(super) fn read(path: &Path) -> Option<Vec<u8>> {
    let flags = OFlags::RDONLY | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let file = File::from(openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS).ok()?);
    file.metadata().ok().filter(|it| it.is_file() && it.len() <= MOST_BYTES)?;
    let mut bytes = Vec::new();
    file.take(MOST_BYTES).read_to_end(&mut bytes).ok().map(|_| bytes)
}
