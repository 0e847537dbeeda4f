use std::{io, path::PathBuf};

/// Why a sandbox could not be had. The program has not run. The host gives this inside a `HostError`.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// This is not Linux, or an unknown processor.
    #[error(
        "it must run in a sandbox, and there is one only for Linux on x86-64, ARM64 and RISC-V; run the host there"
    )]
    Unsupported,
    /// There is no `bwrap`.
    #[error(
        "it must run in a sandbox, and bubblewrap (bwrap) is not on the PATH, outside the workspace; \
         install the system's bubblewrap package"
    )]
    NoBubblewrap,
    /// bubblewrap gave up, with these words.
    #[error(
        "bubblewrap could not make the sandbox ({0}); it needs its security updates, and the system must allow user \
         namespaces: see the sysctl user.max_user_namespaces, AppArmor's profile for bwrap, or the container's options"
    )]
    Refused(String),
    /// A granted path goes through a link that a confined program or a repository could have made.
    #[error("the sandbox's allowWrite has {path}, where a link leads out to {target}; name that if it is meant")]
    #[non_exhaustive]
    LinkLeadsOut {
        /// As it was granted.
        path: PathBuf,
        /// Where it leads.
        target: PathBuf,
    },
    /// The granted folders hold too much that needs protection.
    #[error("the sandbox would need more than {0} mounts; give allowWrite folders with fewer repositories in them")]
    TooManyMounts(usize),
    /// A path could not be granted, protected or watched.
    #[error("the sandbox cannot take care of {path}: {cause}")]
    #[non_exhaustive]
    Path {
        /// The path.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
    /// The system refused something else.
    #[error("the sandbox could not be started, which takes Linux 5.11 or later: {0}")]
    System(#[from] io::Error),
}

#[cfg(target_os = "linux")]
impl Error {
    pub(crate) fn at<E: Into<io::Error>>(path: &std::path::Path) -> impl FnOnce(E) -> Self {
        |cause| Self::Path { path: path.to_owned(), cause: cause.into() }
    }
}
