//! A mount goes when its file is replaced from outside, as `git config` and most editors do.

use std::{
    collections::{BTreeSet, HashMap},
    ffi::OsStr,
    fs, io,
    mem::MaybeUninit,
    os::{
        fd::{AsFd, BorrowedFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags},
    io::Errno,
};

use super::{Access, Plan, trace::Trace};
use crate::Error;

/// Follows the folders on the way to each of a plan's covered paths.
pub(crate) struct Watch<'a> {
    plan: &'a Plan,
    inotify: OwnedFd,
    folders: HashMap<i32, PathBuf>,
}

pub(crate) enum Change {
    /// This now exists without its cover.
    Bare(PathBuf, Access),
    /// What has happened to this cannot be mended.
    Lost(PathBuf),
}

impl<'a> Watch<'a> {
    pub fn new(plan: &'a Plan) -> Result<Self, Error> {
        let inotify = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).map_err(|error| {
            io::Error::other(format!("files cannot be watched ({error}); raise fs.inotify.max_user_instances"))
        })?;
        let mut watch = Self { plan, inotify, folders: HashMap::new() };
        watch.add_folders().map(|()| watch)
    }

    fn add_folders(&mut self) -> Result<(), Error> {
        let paths = self.plan.covered.keys().chain(&self.plan.forbidden);
        let flags = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::ONLYDIR;
        for folder in paths.flat_map(|path| path.ancestors().skip(1)).collect::<BTreeSet<_>>() {
            match inotify::add_watch(&self.inotify, folder, flags) {
                Ok(id) => drop(self.folders.insert(id, folder.to_owned())),
                Err(Errno::NOENT | Errno::NOTDIR | Errno::ACCESS) => {}
                Err(error) => return Err(Error::at(folder)(error)),
            }
        }
        Ok(())
    }

    /// What has happened since the last look. It does not wait.
    pub fn changes(&mut self) -> Vec<Change> {
        let mut touched = self.touched();
        touched.retain(|path| self.plan.covered.keys().chain(&self.plan.forbidden).any(|it| it.starts_with(path)));
        if touched.is_empty() {
            return Vec::new();
        } else if self.add_folders().is_err() {
            return touched.into_iter().map(Change::Lost).collect();
        }
        let is_touched = |path: &Path| path.ancestors().any(|it| touched.contains(it));
        let covered = self.plan.covered.iter().filter(|(path, _)| is_touched(path));
        let changes = covered.filter_map(|(path, access)| {
            let trace = Trace::of(path);
            // Mounts below a folder have gone with it, and only a file is simple to make read-only.
            let is_mendable = match access {
                Access::Hidden => trace.links.is_empty() && !self.has_mounts_below(path),
                _ => trace.links.is_empty() && path.is_file() && touched.contains(path),
            };
            if is_mendable {
                path.exists().then(|| Change::Bare(path.clone(), *access))
            } else {
                let is_removed = !trace.exists && self.plan.removable.iter().any(|it| path.starts_with(it));
                (!is_removed).then(|| Change::Lost(path.clone()))
            }
        });
        let forbidden = self.plan.forbidden.iter().filter(|path| is_touched(path));
        changes.chain(forbidden.cloned().map(Change::Lost)).collect()
    }

    fn has_mounts_below(&self, path: &Path) -> bool {
        self.plan.mounts.keys().any(|it| it != path && it.starts_with(path))
    }

    fn touched(&self) -> BTreeSet<PathBuf> {
        let (mut buffer, mut touched) = ([MaybeUninit::uninit(); 16 * 1024], BTreeSet::new());
        let mut events = inotify::Reader::new(&self.inotify, &mut buffer);
        // One buffer at a time, or a flood of events would keep this from ever acting.
        while let Ok(event) = events.next() {
            match (self.folders.get(&event.wd()), event.file_name()) {
                _ if event.events().contains(ReadFlags::QUEUE_OVERFLOW) => drop(touched.insert("/".into())),
                (Some(folder), Some(name)) => drop(touched.insert(folder.join(OsStr::from_bytes(name.to_bytes())))),
                _ => {}
            }
            if events.is_buffer_empty() {
                break;
            }
        }
        touched
    }

    /// Removes what must not be there, once nothing runs in the sandbox. Gives what it has removed.
    pub fn sweep(&self) -> Vec<&Path> {
        let is_in_place = |path: &&PathBuf| path.parent().is_some_and(|folder| Trace::of(folder).links.is_empty());
        let removed = |path: &&PathBuf| fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)).is_ok();
        self.plan.forbidden.iter().filter(is_in_place).filter(removed).map(PathBuf::as_path).collect()
    }
}

impl AsFd for Watch<'_> {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.inotify.as_fd()
    }
}
