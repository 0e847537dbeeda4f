//! What a host and its sandbox say to each other.

use std::{
    fmt,
    path::{Path, PathBuf},
    sync::Arc,
};

use mcp_config::{HostError, SandboxSettings, async_trait};
use tokio::process::Child;

use super::LaunchCommand;

/// Runs programs confined. `mcp-sandbox` has one for Linux, so few hosts will write their own.
#[async_trait]
pub trait Sandbox: Send + Sync {
    /// Starts the command, whose program has been found, with its three streams piped and no terminal. It fails
    /// if it cannot enforce all of `confinement`.
    async fn spawn(&self, command: LaunchCommand, confinement: Confinement) -> Result<Confined, HostError>;
}

#[async_trait]
impl<T: Sandbox + ?Sized> Sandbox for Arc<T> {
    async fn spawn(&self, command: LaunchCommand, confinement: Confinement) -> Result<Confined, HostError> {
        (**self).spawn(command, confinement).await
    }
}

/// Gets the destination of a refusal, and the words for the user.
type Listener = dyn Fn(Option<&str>, &str) + Send + Sync;

/// What a [`Sandbox`] must enforce for one program.
#[derive(Clone)]
#[non_exhaustive]
pub struct Confinement {
    /// The program's own settings, and those that are required of it. There is at least one. Something is allowed
    /// if all of them allow it and none denies it.
    pub layers: Vec<SandboxSettings>,
    /// Whether nothing that they grant may be written.
    pub is_read_only: bool,
    /// The workspaces that it may know of. They stay readable.
    pub workspaces: Vec<PathBuf>,
    /// How many of those, from the first, a granted `${workspaceFolder}` stands for.
    pub granted_workspaces: usize,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
    /// The host's own folders, which it can neither read nor write. They may not exist yet.
    pub own_folders: Vec<PathBuf>,
    /// The same for files.
    pub own_files: Vec<PathBuf>,
    /// Other files that the host takes servers from. It cannot write them, and they may not exist yet.
    pub source_files: Vec<PathBuf>,
    /// Where the user's credentials may be. It cannot read them.
    pub credentials: Vec<PathBuf>,
    /// A folder for this program alone, which lasts and may not exist yet.
    pub cache: Option<PathBuf>,
    pub(crate) listener: Arc<Listener>,
}

impl Confinement {
    /// Tells the user of a connection that was refused, and of the setting that would allow it.
    pub fn tell_of_refusal(&self, destination: &str, message: &str) {
        (self.listener)(Some(destination), message);
    }

    /// Tells the user of anything else that the sandbox did.
    pub fn tell(&self, message: &str) {
        (self.listener)(None, message);
    }

    /// The paths that one layer lets it write.
    pub fn granted(&self, layer: &SandboxSettings) -> Vec<PathBuf> {
        self.resolve(layer.allow_write(), self.granted_workspaces)
    }

    /// The paths of a layer's `denyRead` or `denyWrite`, which hold in every workspace.
    pub fn denied<'a>(&self, paths: impl IntoIterator<Item = &'a mcp_config::SandboxPath>) -> Vec<PathBuf> {
        self.resolve(paths, usize::MAX)
    }

    fn resolve<'a>(&self, paths: impl IntoIterator<Item = &'a mcp_config::SandboxPath>, roots: usize) -> Vec<PathBuf> {
        let roots: Vec<Option<&Path>> =
            self.workspaces.iter().take(roots).map(|it| Some(&**it)).chain([None]).collect();
        let each =
            paths.into_iter().flat_map(|path| roots.iter().map(|root| path.resolve(*root, self.home.as_deref())));
        let mut paths: Vec<_> = each.flatten().collect();
        paths.dedup();
        paths
    }
}

impl fmt::Debug for Confinement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Confinement")
            .field("layers", &self.layers)
            .field("is_read_only", &self.is_read_only)
            .finish_non_exhaustive()
    }
}

/// A program in its sandbox. Everything in there ends when `child` does.
#[non_exhaustive]
pub struct Confined {
    /// The outermost process, which has the program's streams and exit status.
    pub child: Child,
    /// The process group of the program itself, for a polite signal.
    pub group: u32,
    /// Serves the sandbox for as long as it is polled. It ends once the sandbox is gone and cleared away.
    pub keeper: std::pin::Pin<Box<dyn Future<Output = ()> + Send>>,
}

impl Confined {
    /// See the fields.
    pub fn new(child: Child, group: u32, keeper: impl Future<Output = ()> + Send + 'static) -> Self {
        Self { child, group, keeper: Box::pin(keeper) }
    }
}

impl fmt::Debug for Confined {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Confined").field("child", &self.child).finish_non_exhaustive()
    }
}
