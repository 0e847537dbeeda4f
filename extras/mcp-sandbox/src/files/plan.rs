//! From a confinement to mounts.

use std::{
    collections::{BTreeMap, BTreeSet},
    ffi::OsStr,
    fs, io,
    os::unix::fs::{DirBuilderExt, MetadataExt},
    path::{Path, PathBuf},
};

use mcp_client::connection::{Confinement, LaunchCommand};

use super::{
    excludes, grants,
    placeholder::{Filling, Placeholders},
    protected::Protected,
    trace::Trace,
};
use crate::Error;

pub(crate) const TEMPORARY: &str = "/tmp";
/// The sandbox has its own of each.
const PRIVATE: [&str; 3] = [TEMPORARY, "/dev", "/proc"];
/// bubblewrap takes 9,000 arguments.
const MOST_MOUNTS: usize = 2_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Access {
    Read,
    Write,
    Hidden,
    Private,
}

/// All its paths are real ones. Its placeholders last as long as it does.
pub(crate) struct Plan {
    /// A folder comes before what is in it.
    pub mounts: BTreeMap<PathBuf, Access>,
    /// Files that the sandbox sees with this content, and cannot write.
    pub replaced: BTreeMap<PathBuf, Vec<u8>>,
    pub cache: Option<PathBuf>,
    /// The paths that must stay covered, or be covered once they appear.
    pub(super) covered: BTreeMap<PathBuf, Access>,
    /// Files that must not appear.
    pub(super) forbidden: BTreeSet<PathBuf>,
    /// What may go, with all that is covered in it, and not end the sandbox.
    pub(super) removable: Vec<PathBuf>,
    /// Writable folders that hold a link to something protected. A link cannot be mounted on.
    frozen: BTreeSet<PathBuf>,
    placeholders: Placeholders,
}

impl Plan {
    pub fn new(command: &LaunchCommand, confinement: &Confinement) -> Result<Self, Error> {
        let workspaces: Vec<_> = confinement.workspaces.iter().map(|root| Trace::of(root).real).collect();
        let mut plan = Self {
            mounts: PRIVATE.map(|path| (path.into(), Access::Private)).into(),
            replaced: BTreeMap::new(),
            cache: confinement.cache.as_deref().map(|cache| Trace::of(cache).real),
            covered: BTreeMap::new(),
            forbidden: BTreeSet::new(),
            removable: Vec::new(),
            frozen: BTreeSet::new(),
            placeholders: Placeholders::default(),
        };
        plan.mounts.insert("/".into(), Access::Read);
        // A secret store that appeared later would be readable for a moment.
        for folder in confinement.own_folders.iter().chain(&plan.cache) {
            fs::DirBuilder::new().recursive(true).mode(0o700).create(folder).map_err(Error::at(folder))?;
        }
        let (mut hidden, denied) = unreadable(confinement);
        let mut writable = grants::writable(confinement, &workspaces)?;
        writable.retain(|path| is_mountable(path) && hidden.iter().all(|(it, _)| !hides(&it.real, path, &workspaces)));
        hidden.extend(denied);

        let needed = writable.iter().chain(&workspaces).cloned().chain(own_files(command));
        needed.for_each(|path| plan.show(&path));
        if command.cwd() == Path::new(TEMPORARY) || workspaces.contains(&TEMPORARY.into()) {
            plan.mounts.insert(TEMPORARY.into(), Access::Read);
        }
        writable.retain(|_| !confinement.is_read_only);
        let (unwritable, protected) = unwritable(confinement, &writable, &workspaces);
        writable.retain(|path| unwritable.iter().all(|(it, _)| !path.starts_with(&it.real)));
        for path in &writable {
            grants::create(path).map_err(Error::at(path))?;
            plan.mounts.insert(path.clone(), Access::Write);
        }
        // Outer ones first, since a workspace in one of them is seen again.
        let mut steps: Vec<_> = hidden.iter().map(|(trace, filling)| (&trace.real, Some((trace, *filling)))).collect();
        steps.extend(workspaces.iter().map(|root| (root, None)));
        steps.sort_by_key(|(path, hiding)| (*path, hiding.is_some()));
        for (path, hiding) in steps {
            match hiding {
                Some((trace, filling)) => plan.cover(trace, filling, Access::Hidden)?,
                None if plan.access(path) == Access::Hidden => drop(plan.mounts.insert(path.clone(), Access::Read)),
                None => {}
            }
        }
        for (trace, filling) in &unwritable {
            plan.cover(trace, *filling, Access::Read)?;
        }
        plan.removable = protected.removable.iter().map(|path| Trace::of(path).real).collect();
        let files = protected.git_folders.iter().map(|git| Trace::of(git).real.join("commondir"));
        plan.forbidden = files.filter(|file| plan.access(file) == Access::Write).collect();
        plan.freeze(confinement)?;
        plan.mounts.extend(plan.cache.clone().map(|cache| (cache, Access::Write)));
        if plan.mounts.len() > MOST_MOUNTS {
            return Err(Error::TooManyMounts(MOST_MOUNTS));
        }
        plan.exclude_from_git();
        Ok(plan)
    }

    /// A confined git could neither add nor remove stand-ins and hidden files.
    fn exclude_from_git(&mut self) {
        let is_odd = |path: &Path, access| access == Access::Hidden || self.placeholders.holds(path);
        let is_writable = |path: &Path| path.parent().is_some_and(|folder| self.access(folder) == Access::Write);
        let odd = self.covered.iter().filter(|(path, access)| is_odd(path, **access) && is_writable(path));
        for (file, lines) in excludes::lines_for(odd.map(|(path, _)| path)) {
            let access = self.access(&file);
            let filling = (access == Access::Write).then_some(Filling::File(""));
            if Trace::of(&file).real == file
                && matches!(access, Access::Read | Access::Write)
                && self.placeholders.hold(&file, filling).is_ok()
                && let Some(own) = excludes::read(&file)
            {
                self.replaced.insert(file, [own, lines].concat());
            }
        }
    }

    pub fn access(&self, path: &Path) -> Access {
        path.ancestors().find_map(|folder| self.mounts.get(folder)).copied().unwrap_or(Access::Read)
    }

    /// Brings a path out from under a private folder, with its neighbours: a script needs those.
    fn show(&mut self, path: &Path) {
        let folders = [Path::new(TEMPORARY), Path::new("/dev/shm")].into_iter();
        for folder in folders.filter(|folder| path.starts_with(folder)) {
            let top: PathBuf = path.iter().take(folder.iter().count() + 1).collect();
            if top != folder && top.symlink_metadata().is_ok_and(|it| it.is_dir() || it.is_file()) {
                self.mounts.insert(top, Access::Read);
            }
        }
    }

    /// Hides a path or makes it read-only, and keeps its name from being given to anything else.
    fn cover(&mut self, trace: &Trace, filling: Option<Filling>, access: Access) -> Result<(), Error> {
        for folder in trace.links.iter().filter_map(|link| link.parent()) {
            if self.access(folder) == Access::Write {
                self.pin(folder);
                self.frozen.insert(folder.to_owned());
            }
        }
        let (path, now) = (&trace.real, self.access(&trace.real));
        if now != Access::Write && (now, access) != (Access::Read, Access::Hidden) {
            return Ok(());
        }
        match self.placeholders.hold(path, filling.filter(|_| now == Access::Write)) {
            Err(error) if !is_beyond_the_user(path, &error) => return Err(Error::at(path)(error)),
            _ => {}
        }
        if path.exists() {
            self.pin(path);
            self.mounts.insert(path.clone(), access);
        }
        if path.exists() || access == Access::Hidden {
            self.covered.insert(path.clone(), access);
        }
        Ok(())
    }

    /// A mount point cannot be renamed or removed, so each writable folder on the way becomes one.
    fn pin(&mut self, path: &Path) {
        let writable: Vec<_> = path.ancestors().filter(|it| self.access(it) == Access::Write).collect();
        self.mounts.extend(writable.into_iter().map(|folder| (folder.to_owned(), Access::Write)));
    }

    fn freeze(&mut self, confinement: &Confinement) -> Result<(), Error> {
        for folder in std::mem::take(&mut self.frozen) {
            if self.mounts.get(&folder) != Some(&Access::Write) {
                continue;
            }
            for entry in folder.read_dir().map_err(Error::at(&folder))?.flatten() {
                if entry.file_type().is_ok_and(|kind| kind.is_dir() || kind.is_file()) {
                    self.mounts.entry(entry.path()).or_insert(Access::Write);
                }
            }
            let shown = folder.display();
            confinement.tell(&format!("nothing can be added to {shown} itself, since it holds a protected link"));
            self.mounts.insert(folder, Access::Read);
        }
        Ok(())
    }
}

type Covers = Vec<(Trace, Option<Filling>)>;

/// What is always hidden, and what the layers hide.
fn unreadable(confinement: &Confinement) -> (Covers, Covers) {
    let credentials = confinement.credentials.iter().map(|path| {
        // A key that is added there would let its owner in.
        (Trace::of(path), path.ends_with(".ssh").then_some(Filling::Folder))
    });
    let named = |path: &PathBuf| (Trace::of(path), Some(Filling::guess(path)));
    let always = credentials.chain(confinement.own_folders.iter().chain(&confinement.own_files).map(named));
    let denied = confinement.denied(confinement.layers.iter().flat_map(mcp_client::config::SandboxSettings::deny_read));
    (always.collect(), denied.iter().map(named).collect())
}

/// Also gives what else was found out about them.
fn unwritable(confinement: &Confinement, writable: &[PathBuf], workspaces: &[PathBuf]) -> (Covers, Protected) {
    let mut protected = Protected::default();
    if !writable.is_empty() {
        confinement.home.iter().chain(&std::env::home_dir()).for_each(|home| protected.add_home(home));
        let is_folder = |path: &&PathBuf| if path.exists() { path.is_dir() } else { path.extension().is_none() };
        let roots: BTreeSet<_> = writable.iter().chain(workspaces).filter(is_folder).collect();
        for root in roots {
            protected.add_root(root);
        }
        for path in BTreeSet::from_iter(writable) {
            protected.add_projects_around(path);
        }
        let denied = confinement.layers.iter().flat_map(mcp_client::config::SandboxSettings::deny_write);
        let named = confinement.denied(denied).into_iter().chain(confinement.source_files.iter().cloned());
        protected.paths.extend(named.map(|it| (it.clone(), Some(Filling::guess(&it)))));
    }
    let mut covers: Covers = protected.paths.iter().map(|(path, filling)| (Trace::of(path), *filling)).collect();
    covers.retain(|(trace, filling)| trace.exists || filling.is_some());
    covers.sort_by(|(a, _), (b, _)| a.real.cmp(&b.real));
    (covers, protected)
}

/// The paths that a command names: its program, its folder, and any in its arguments and variables.
fn own_files(command: &LaunchCommand) -> Vec<PathBuf> {
    let is_used = |name: &OsStr| !["TMPDIR", "TMP", "TEMP"].iter().any(|temporary| name == *temporary);
    let values = command.env().iter().filter(|(name, _)| is_used(name)).map(|(_, value)| value);
    let words = command.args().iter().chain(values).filter_map(|word| word.to_str());
    let paths = words.flat_map(|word| word.split([':', '=']).chain([word])).filter(|word| word.contains('/'));
    let named = paths.map(|path| command.cwd().join(path)).filter(|path| path.exists());
    let traces = named.chain([command.program().into(), command.cwd().into()]).map(|path| Trace::of(&path));
    traces.flat_map(|trace| trace.links.into_iter().chain([trace.real])).collect()
}

fn is_mountable(path: &Path) -> bool {
    path.starts_with("/dev/shm") || !(path.starts_with("/dev") || path.starts_with("/proc"))
}

/// Only a workspace opens a part of what is always hidden.
fn hides(hidden: &Path, path: &Path, workspaces: &[PathBuf]) -> bool {
    let opens = |root: &PathBuf| root != hidden && root.starts_with(hidden) && path.starts_with(root);
    path.starts_with(hidden) && !workspaces.iter().any(opens)
}

/// Whether the program could not create the path either. It could change the mode of a folder of the user's own.
fn is_beyond_the_user(path: &Path, error: &io::Error) -> bool {
    let owner = path.ancestors().find_map(|folder| folder.metadata().ok()).map(|folder| folder.uid());
    error.kind() == io::ErrorKind::ReadOnlyFilesystem
        || (error.kind() == io::ErrorKind::PermissionDenied && owner != Some(rustix::process::geteuid().as_raw()))
}
