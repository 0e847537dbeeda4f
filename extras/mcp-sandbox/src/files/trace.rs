use std::{
    ffi::OsString,
    fs, io,
    path::{Path, PathBuf},
};

/// As many as the kernel follows.
const MOST_LINKS: usize = 40;

/// Where a path really leads, also if its end is not there yet.
pub(super) struct Trace {
    /// It stops early at a file, or at a folder that cannot be entered: whoever could change that one could make
    /// the rest.
    pub real: PathBuf,
    pub exists: bool,
    /// The real place of each link on the way.
    pub links: Vec<PathBuf>,
}

impl Trace {
    pub fn of(path: &Path) -> Self {
        let reversed = |path: &Path| path.iter().rev().map(OsString::from).collect::<Vec<_>>();
        let (mut trace, mut rest) = (Self { real: "/".into(), exists: true, links: Vec::new() }, reversed(path));
        while let Some(name) = rest.pop() {
            if name == ".." {
                trace.real.pop();
                trace.exists = trace.real.exists();
            } else if name != "." {
                let next = trace.real.join(name);
                match fs::symlink_metadata(&next) {
                    Ok(found) if found.is_symlink() => {
                        let Some(target) = fs::read_link(&next).ok().filter(|_| trace.links.len() < MOST_LINKS) else {
                            break;
                        };
                        rest.extend(reversed(&target));
                        trace.links.push(next);
                    }
                    Ok(_) => trace.real = next,
                    Err(error) if error.kind() == io::ErrorKind::NotFound => (trace.real, trace.exists) = (next, false),
                    Err(_) => break,
                }
            }
        }
        trace
    }
}
