use std::{ffi::OsString, path::PathBuf, process::Stdio, sync::Arc};

use mcp_config::{
    HostError, ServerId,
    files::{blocking, is_shortage},
};
use mcp_secrets::{Environment, ExposeSecret, ResolvedLaunch};
use tokio::{process::Command, sync::OnceCell};

use super::{
    LaunchCommand, Launcher, container::Container, environment, group::Groups, login_shell, lookup::find_program,
    process,
};
use crate::transport::{
    Confined, Confinement, ConnectError, ConnectionOptions, ConnectionState, Inbox, Sandbox, Transport,
};

const NO_SANDBOX: &str = "it must run in a sandbox, and this host has none; \
    use a host that is built with mcp-sandbox, on Linux";

/// What the embedder has given for starting programs.
#[derive(Default)]
pub(crate) struct Launching {
    pub launcher: Option<Arc<dyn Launcher>>,
    pub sandbox: Option<Arc<dyn Sandbox>>,
    pub groups: Arc<Groups>,
}

/// Starts a host's local servers.
pub(crate) struct Spawner {
    options: Arc<ConnectionOptions>,
    environment: Arc<dyn Environment>,
    launching: Launching,
    login_path: OnceCell<Option<OsString>>,
}

impl Spawner {
    pub fn new(options: Arc<ConnectionOptions>, environment: Arc<dyn Environment>, launching: Launching) -> Self {
        Self { options, environment, launching, login_path: OnceCell::new() }
    }

    /// The process lives until the connection ends.
    pub async fn spawn(
        &self,
        server: &ServerId,
        launch: &ResolvedLaunch,
        confinement: Option<&Confinement>,
        shared: &Arc<ConnectionState>,
        inbox: Arc<dyn Inbox>,
    ) -> Result<Arc<dyn Transport>, ConnectError> {
        let hopeless = |why: String| ConnectError::Permanent(shared.mask(&why));
        let mut wanted = self.command(launch).await;
        if let Some(launcher) = &self.launching.launcher {
            let prepared = launcher.prepare(server, wanted).await;
            wanted = prepared.map_err(|error| hopeless(format!("the host would not launch it: {error}")))?;
        }
        if let Some(confinement) = confinement {
            let confined = self.confine(wanted, confinement.clone()).await.map_err(|why| hopeless(why.to_string()))?;
            shared.spawn(confined.keeper);
            let group = self.launching.groups.adopt(confined.child, confined.group);
            let pipes = group.and_then(|group| process::supervise(group, None, shared, inbox));
            return Ok(pipes.map_err(|error| hopeless(format!("its sandbox cannot be used: {error}")))?);
        }
        let found = blocking(move || find_program(&wanted).map(|program| (program, wanted))).await;
        let (program, mut wanted) = found.unwrap_or_else(|error| Err(error.to_string())).map_err(hopeless)?;

        let container = Container::name_in(&mut wanted, program.clone());
        let mut command = Command::new(&program);
        command.args(&wanted.args).env_clear().envs(&wanted.env).current_dir(&wanted.cwd);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let started = self
            .launching
            .groups
            .spawn(command)
            .and_then(|group| process::supervise(group, container.map(Container::watched), shared, inbox));
        started.map(|pipes| pipes as Arc<dyn Transport>).map_err(|error| match error.kind() {
            std::io::ErrorKind::NotFound => {
                hopeless(format!("{} needs an interpreter that was not found", program.display()))
            }
            _ if is_shortage(&error) => {
                ConnectError::Shortage(shared.mask(&format!("{} cannot be run yet: {error}", program.display())))
            }
            _ => hopeless(format!("{} cannot be run: {error}", program.display())),
        })
    }

    /// Runs a program of the host's own, with the environment that a server gets.
    pub async fn spawn_confined(
        &self,
        (program, args): (&str, Vec<OsString>),
        cwd: PathBuf,
        confinement: Confinement,
    ) -> Result<Confined, HostError> {
        self.confine(self.base_command(program, args, cwd).await, confinement).await
    }

    async fn confine(&self, command: LaunchCommand, confinement: Confinement) -> Result<Confined, HostError> {
        let sandbox = self.launching.sandbox.as_ref().ok_or_else(|| HostError::new(NO_SANDBOX))?;
        let (program, mut command) = blocking(move || (find_program(&command), command)).await?;
        command.program = program.map_err(HostError::new)?.into();
        sandbox.spawn(command, confinement).await
    }

    async fn command(&self, launch: &ResolvedLaunch) -> LaunchCommand {
        let args = launch.args().iter().map(|arg| arg.expose_secret().into()).collect();
        let command = self.base_command(launch.command().expose_secret(), args, launch.cwd().to_owned()).await;
        let own = launch.env().iter();
        own.fold(command, |command, (name, value)| command.with_defined_env(name.into(), value.expose_secret().into()))
    }

    async fn base_command(&self, program: &str, args: Vec<OsString>, cwd: PathBuf) -> LaunchCommand {
        let env = environment::inherited(&*self.environment, program);
        let mut command = LaunchCommand::new(program.into(), args, env, cwd);
        if self.options.login_shell_path
            && let Some(path) =
                self.login_path.get_or_init(|| login_shell::path(&*self.environment, &self.launching.groups)).await
        {
            command = command.with_env("PATH", path);
        }
        self.options.child_env.iter().fold(command, |command, (name, value)| command.with_env(name, value))
    }
}
