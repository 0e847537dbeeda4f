//! What bubblewrap is told. It reads this from a descriptor, so that no variable shows among its arguments or acts
//! on bubblewrap itself.

use std::{
    ffi::{OsStr, OsString},
    fs::File,
    io::{self, Seek, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
};

use mcp_client::connection::LaunchCommand;
use rustix::fs::{CWD, MemfdFlags, Mode, OFlags, ResolveFlags, memfd_create, openat2};

use super::seccomp;
use crate::{
    Error,
    files::{Access, Plan, TEMPORARY},
    proxy,
};

const ISOLATION: &str = "--unshare-user --unshare-pid --unshare-net --unshare-ipc --unshare-uts --unshare-cgroup-try \
    --cap-drop ALL --new-session --die-with-parent";
const PROXIES: [&str; 6] =
    ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "npm_config_proxy", "npm_config_https_proxy", "YARN_HTTPS_PROXY"];
const CACHES: [(&str, &str); 4] =
    [("XDG_CACHE_HOME", ""), ("NPM_CONFIG_CACHE", "npm"), ("UV_CACHE_DIR", "uv"), ("UV_TOOL_DIR", "uv-tools")];

#[derive(Default)]
pub(super) struct Arguments {
    words: Vec<OsString>,
    descriptors: Vec<OwnedFd>,
}

impl Arguments {
    pub fn new(command: &LaunchCommand, plan: &Plan) -> Result<Self, Error> {
        let mut arguments = Self::default();
        arguments.words.extend(ISOLATION.split_whitespace().map(OsString::from));
        arguments.add_descriptor("--seccomp", in_memory(&seccomp::program()?)?);
        arguments.add_mounts(plan)?;
        arguments.add("--chdir", command.cwd());
        for (name, value) in environment(command.clone(), plan).env() {
            arguments.add("--setenv", name);
            arguments.words.push(value.clone());
        }
        Ok(arguments)
    }

    fn add(&mut self, option: &str, value: impl AsRef<OsStr>) {
        self.words.extend([option.into(), value.as_ref().into()]);
    }

    pub fn add_descriptor(&mut self, option: &str, descriptor: impl Into<OwnedFd>) {
        let descriptor = descriptor.into();
        self.add(option, descriptor.as_raw_fd().to_string());
        self.descriptors.push(descriptor);
    }

    fn add_mounts(&mut self, plan: &Plan) -> Result<(), Error> {
        let mut hidden_folders = Vec::new();
        for (path, access) in &plan.mounts {
            let binding = if *access == Access::Write { "--bind-fd" } else { "--ro-bind-fd" };
            match access {
                Access::Private if path == Path::new("/dev") => self.add("--dev", path),
                Access::Private if path == Path::new("/proc") => self.add("--proc", path),
                Access::Private => self.add("--tmpfs", path),
                Access::Hidden if path.is_dir() => {
                    self.add("--tmpfs", path);
                    hidden_folders.push(path);
                }
                Access::Hidden => self.words.extend(["--ro-bind".into(), "/dev/null".into(), path.into()]),
                // By descriptor, since another confined program could put a link in the path's place.
                Access::Read | Access::Write => {
                    let flags = OFlags::PATH | OFlags::CLOEXEC;
                    let source = openat2(CWD, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS);
                    self.add_descriptor(binding, source.map_err(Error::at(path))?);
                    self.words.push(path.into());
                }
            }
        }
        for (path, content) in &plan.replaced {
            self.add_descriptor("--ro-bind-data", in_memory(content)?);
            self.words.push(path.into());
        }
        for folder in hidden_folders {
            self.add("--remount-ro", folder);
        }
        Ok(())
    }

    /// The words for the command line, and the descriptors that bubblewrap must inherit.
    pub fn finish(self) -> io::Result<(Vec<OsString>, Vec<OwnedFd>)> {
        // A NUL ends a word, so what follows it would be read as an option.
        if self.words.iter().any(|word| word.as_bytes().contains(&0)) {
            return Err(io::Error::other("a variable or a path holds a NUL character"));
        }
        let bytes: Vec<_> = self.words.iter().flat_map(|word| word.as_bytes().iter().copied().chain([0])).collect();
        let mut outer = Self { words: Vec::new(), ..self };
        outer.add_descriptor("--args", in_memory(&bytes)?);
        Ok((outer.words, outer.descriptors))
    }
}

fn environment(command: LaunchCommand, plan: &Plan) -> LaunchCommand {
    let is_private = plan.access(TEMPORARY.as_ref()) == Access::Private;
    let temporary = Path::new(if is_private { TEMPORARY } else { "/dev/shm" });
    let cache = plan.cache.clone().unwrap_or_else(|| temporary.join(".cache"));
    let proxy = format!("http://127.0.0.1:{}", proxy::PORT);
    let either_case = (PROXIES.iter().map(|name| (*name, proxy.clone().into())))
        .chain([("NO_PROXY", OsString::new()), ("npm_config_noproxy", OsString::new())])
        .chain(CACHES.map(|(name, folder)| (name, cache.join(folder).into())));
    let command = either_case.fold(command, |command, (name, value)| {
        command.with_env(name.to_ascii_uppercase(), &value).with_env(name.to_ascii_lowercase(), value)
    });
    let command = ["TMPDIR", "TMP", "TEMP"].iter().fold(command, |command, name| command.with_env(name, temporary));
    // Node's own `fetch` looks at the proxy's variables only with this.
    command.with_env("NODE_USE_ENV_PROXY", "1")
}

fn in_memory(bytes: &[u8]) -> io::Result<File> {
    let mut file = File::from(memfd_create("mcp-sandbox", MemfdFlags::CLOEXEC)?);
    file.write_all(bytes).and_then(|()| file.rewind()).map(|()| file)
}
