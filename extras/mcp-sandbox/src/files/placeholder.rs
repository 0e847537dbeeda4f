//! Something to mount on, where a protected path does not exist yet.
//!
//! Removing one would take the mount away in every sandbox. So each sandbox that uses it holds a shared lock, and the
//! last one removes it. It is known by its time of change, so one that the user has filled stays, and one that a
//! killed host has left goes with the next sandbox.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
    sync::Mutex,
    thread::sleep,
    time::{Duration, SystemTime},
};

use rustix::fs::{Mode, OFlags};

/// In 1980, and even, so that any file system can hold it.
const MARK: Duration = Duration::from_secs(333_333_334);
const TRIES: u32 = 100;
const PAUSE: Duration = Duration::from_millis(10);

/// A placeholder is made first and marked afterwards, so this process's sandboxes take turns. A sandbox of another
/// process that looks in between holds no lock on the placeholder, and is ended when that is removed.
static TURN: Mutex<()> = Mutex::new(());

#[derive(Clone, Copy)]
pub(super) enum Filling {
    Folder,
    File(&'static str),
}

#[derive(Default)]
pub(super) struct Placeholders(Vec<(PathBuf, File)>);

impl Filling {
    /// For a path that the user has named. git lists no empty folder, but a program would stumble over a folder
    /// named `.env`.
    pub fn guess(path: &Path) -> Self {
        match path.file_name().unwrap_or_default().to_string_lossy() {
            name if name.ends_with(".json") => Self::File("{}\n"),
            name if name.starts_with(".env") || path.extension().is_some() => Self::File(""),
            _ => Self::Folder,
        }
    }
}

impl Placeholders {
    pub fn holds(&self, path: &Path) -> bool {
        self.0.iter().any(|(held, _)| held == path)
    }

    /// Sees to it that the real path `path` exists, if there is a filling, and that no other sandbox removes it.
    pub fn hold(&mut self, path: &Path, filling: Option<Filling>) -> io::Result<()> {
        for _ in 0..TRIES {
            let turn = TURN.lock();
            match filling.filter(|_| !path.exists()).map(|filling| create(path, filling)) {
                Some(Err(error)) if !matches!(error.kind(), io::ErrorKind::AlreadyExists | io::ErrorKind::NotFound) => {
                    return Err(error);
                }
                _ => {}
            }
            let marked = path.ancestors().take_while(|it| is_marked(it)).map(|it| Some((it.to_owned(), share(it)?)));
            if let Some(held) = marked.collect::<Option<Vec<_>>>().filter(|_| filling.is_none() || path.exists()) {
                self.0.extend(held);
                return Ok(());
            }
            drop(turn);
            sleep(PAUSE);
        }
        Err(io::Error::other("another program keeps it locked, or keeps removing it"))
    }
}

impl Drop for Placeholders {
    fn drop(&mut self) {
        let _turn = TURN.lock();
        self.0.sort_by(|(a, _), (b, _)| b.cmp(a));
        self.0.dedup_by(|(a, _), (b, _)| a == b);
        // A fork that has not reached its `exec` shares the descriptors, so closing them would not unlock.
        self.0.retain(|(path, file)| file.unlock().is_ok() && is_marked(path));
        for (path, file) in &self.0 {
            if file.try_lock().is_ok() && is_at(file, path) {
                let _ = keeping_parents_mark(path, || fs::remove_dir(path).or_else(|_| fs::remove_file(path)));
            }
            let _ = file.unlock();
        }
    }
}

fn create(path: &Path, filling: Filling) -> io::Result<()> {
    if let Some(parent) = path.parent().filter(|parent| !parent.exists()) {
        create(parent, Filling::Folder)?;
    }
    keeping_parents_mark(path, || match filling {
        // The user may come to keep keys in it.
        Filling::Folder => fs::DirBuilder::new().mode(0o700).create(path),
        Filling::File(text) => File::create_new(path)?.write_all(text.as_bytes()),
    })?;
    mark(path)
}

fn keeping_parents_mark(path: &Path, change: impl FnOnce() -> io::Result<()>) -> io::Result<()> {
    let marked = path.parent().filter(|parent| is_marked(parent));
    change().and_then(|()| marked.map_or(Ok(()), mark))
}

fn open(path: &Path) -> io::Result<File> {
    Ok(rustix::fs::open(path, OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC, Mode::empty())?
        .into())
}

fn mark(path: &Path) -> io::Result<()> {
    open(path)?.set_modified(SystemTime::UNIX_EPOCH + MARK)
}

fn is_marked(path: &Path) -> bool {
    path.symlink_metadata().and_then(|it| it.modified()).is_ok_and(|time| time == SystemTime::UNIX_EPOCH + MARK)
}

fn share(path: &Path) -> Option<File> {
    open(path).ok().filter(|file| file.try_lock_shared().is_ok() && is_at(file, path))
}

fn is_at(file: &File, path: &Path) -> bool {
    matches!((file.metadata(), path.symlink_metadata()), (Ok(a), Ok(b)) if (a.dev(), a.ino()) == (b.dev(), b.ino()))
}
