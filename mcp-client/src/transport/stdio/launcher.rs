use std::{
    collections::BTreeMap,
    ffi::{OsStr, OsString},
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use mcp_config::{HostError, ServerId, async_trait};

use super::steering;

/// Has the last word on a local server's command, to wrap it or to refuse it. A server's
/// [`Sandbox`](crate::connection::Sandbox) goes around what it gives.
///
/// ```
/// use mcp_client::{HostError, async_trait, config::ServerId};
/// use mcp_client::connection::{LaunchCommand, Launcher};
///
/// struct NoNetwork;
///
/// #[async_trait]
/// impl Launcher for NoNetwork {
///     async fn prepare(&self, _: &ServerId, command: LaunchCommand) -> Result<LaunchCommand, HostError> {
///         Ok(command.wrapped_in("bwrap", ["--dev-bind", "/", "/", "--unshare-net", "--"]))
///     }
/// }
/// ```
#[async_trait]
pub trait Launcher: Send + Sync {
    /// The command to run, at every start. An error fails the server until it is restarted.
    async fn prepare(&self, server: &ServerId, command: LaunchCommand) -> Result<LaunchCommand, HostError>;
}

#[async_trait]
impl<T: Launcher + ?Sized> Launcher for Arc<T> {
    async fn prepare(&self, server: &ServerId, command: LaunchCommand) -> Result<LaunchCommand, HostError> {
        (**self).prepare(server, command).await
    }
}

/// A child's command with its real values, secrets included. `Debug` shows none of them.
#[derive(Clone)]
pub struct LaunchCommand {
    pub(super) program: OsString,
    pub(super) args: Vec<OsString>,
    pub(super) env: BTreeMap<OsString, OsString>,
    pub(super) cwd: PathBuf,
    /// The definition's variables that would steer a wrapper, each with the host's own value.
    steering: BTreeMap<OsString, Option<OsString>>,
    /// Whether the launcher, and not the definition, has chosen them.
    owns_program: bool,
    owns_cwd: bool,
}

impl LaunchCommand {
    /// With the host's environment.
    pub(super) fn new(program: OsString, args: Vec<OsString>, env: BTreeMap<OsString, OsString>, cwd: PathBuf) -> Self {
        Self { program, args, env, cwd, steering: BTreeMap::new(), owns_program: false, owns_cwd: false }
    }

    /// Sets a variable of the definition's.
    pub(super) fn with_defined_env(mut self, name: OsString, value: OsString) -> Self {
        let hosts = self.steering.extract_if(.., |known, _| same_name(known, &name)).next().map(|(_, hosts)| hosts);
        let hosts = hosts.unwrap_or_else(|| self.var(&name).cloned());
        let mut command = self.with_env(&name, value);
        command.steering.extend(steering::steers(&name).then_some((name, hosts)));
        command
    }

    /// The program as it was written. It is looked up in the command's own `PATH` afterwards.
    pub fn program(&self) -> &OsStr {
        &self.program
    }

    /// The arguments.
    pub fn args(&self) -> &[OsString] {
        &self.args
    }

    /// The child's whole environment.
    pub fn env(&self) -> &BTreeMap<OsString, OsString> {
        &self.env
    }

    /// The working directory.
    pub fn cwd(&self) -> &Path {
        &self.cwd
    }

    /// Runs `program` with `args`, followed by this command's program and arguments.
    ///
    /// The wrapper is looked up in the host's `PATH`, and the definition's variables that steer a
    /// loader or an interpreter (`PATH`, `LD_PRELOAD`, `PYTHONPATH` and their kind) do not act on it.
    /// If there are any, a `/bin/sh` inside the wrapper gives them back to the server.
    #[must_use]
    pub fn wrapped_in(self, program: impl Into<OsString>, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        let held = self.steering.keys().filter_map(|name| Some((name, steering::held_name(name)?, self.var(name)?)));
        let (names, held): (Vec<_>, Vec<_>) = held.map(|(name, held, value)| (name, (held, value.clone()))).unzip();
        let inner =
            steering::restorer(names.into_iter()).into_iter().chain([self.program.clone()]).chain(self.args.clone());
        let mut wrapped = self.with_program(program, args.into_iter().map(Into::into).chain(inner));
        wrapped.env.extend(held);
        wrapped
    }

    /// Runs something else, in the same folder. It is looked up as a [wrapper](Self::wrapped_in) is, and
    /// gets the same environment less the definition's steering variables.
    #[must_use]
    pub fn with_program(mut self, program: impl Into<OsString>, args: impl IntoIterator<Item: Into<OsString>>) -> Self {
        (self.program, self.args) = (program.into(), args.into_iter().map(Into::into).collect());
        for (name, hosts) in std::mem::take(&mut self.steering) {
            self.env.remove(&name);
            self.env.extend(hosts.map(|value| (name, value)));
        }
        Self { owns_program: true, ..self }
    }

    /// Sets a variable.
    #[must_use]
    pub fn with_env(self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        let name = name.into();
        let mut command = self.without_env(&name);
        command.env.insert(name, value.into());
        command
    }

    /// Removes a variable.
    #[must_use]
    pub fn without_env(mut self, name: impl AsRef<OsStr>) -> Self {
        let (name, held) = (name.as_ref(), steering::held_name(name.as_ref()).filter(|_| self.owns_program));
        self.env.retain(|known, _| !same_name(known, name) && Some(known) != held.as_ref());
        self.steering.retain(|known, _| !same_name(known, name));
        self
    }

    /// Sets the working directory.
    #[must_use]
    pub fn with_cwd(mut self, cwd: impl Into<PathBuf>) -> Self {
        (self.cwd, self.owns_cwd) = (cwd.into(), true);
        self
    }

    pub(super) fn path(&self) -> Option<&OsString> {
        self.var("PATH".as_ref())
    }

    /// Where a relative program is. A definition must not choose that for a launcher's.
    pub(super) fn base(&self) -> PathBuf {
        if self.owns_program && !self.owns_cwd { std::env::current_dir().unwrap_or_default() } else { self.cwd.clone() }
    }

    fn var(&self, name: &OsStr) -> Option<&OsString> {
        self.env.iter().find(|(known, _)| same_name(known, name)).map(|(_, value)| value)
    }
}

/// On Windows `Path` and `PATH` are one variable.
fn same_name(a: &OsStr, b: &OsStr) -> bool {
    if cfg!(windows) { a.eq_ignore_ascii_case(b) } else { a == b }
}

impl fmt::Debug for LaunchCommand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("LaunchCommand").field("env", &self.env.keys()).finish_non_exhaustive()
    }
}
