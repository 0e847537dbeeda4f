//! A child and all that it starts: a session and its process group on Unix, a job object on Windows.

#[cfg(unix)]
pub(crate) use unix::{Group, Groups};
#[cfg(windows)]
pub(crate) use windows::{Group, Groups};

#[cfg(unix)]
mod unix {
    use std::{
        io,
        process::ExitStatus,
        sync::{Arc, Mutex, Weak},
    };

    use rustix::process::{Pid, Signal, kill_process_group, setsid, test_kill_process_group};
    use tokio::process::{Child, ChildStderr, ChildStdin, ChildStdout, Command};

    use crate::{sync::lock, transport::stdio::watchdog::Watchdog};

    /// Gives the child a session, and so a group, of its own. In the host's session, a read of
    /// `/dev/tty` would stop it for good.
    #[expect(unsafe_code, reason = "only the child itself can begin a session, between fork and exec")]
    fn leave_terminal(command: &mut Command) {
        // SAFETY: it is one system call, which allocates nothing and takes no lock.
        unsafe { command.pre_exec(|| Ok(setsid().map(drop)?)) };
    }

    /// The watchdog runs only while there is a group to watch.
    #[derive(Default)]
    pub struct Groups(Mutex<Weak<Watchdog>>);

    /// If this is dropped with its runtime, the watchdog stops the group.
    pub struct Group {
        leader: Child,
        id: Pid,
        watchdog: Option<Arc<Watchdog>>,
        /// Everything in it ends with the leader.
        is_sandbox: bool,
    }

    impl Groups {
        pub fn spawn(&self, mut command: Command) -> io::Result<Group> {
            let watchdog = self.watchdog();
            leave_terminal(&mut command);
            let leader = command.kill_on_drop(watchdog.is_none()).spawn()?;
            let id = leader.id().and_then(|id| Pid::from_raw(id.try_into().ok()?)).ok_or(io::ErrorKind::InvalidData)?;
            if let Some(watchdog) = &watchdog {
                watchdog.watch(id);
            }
            Ok(Group { leader, id, watchdog, is_sandbox: false })
        }

        /// For a sandbox, which ends with the host by itself.
        #[expect(clippy::unused_self, reason = "it stands beside `spawn`")]
        pub fn adopt(&self, leader: Child, group: u32) -> io::Result<Group> {
            // A signal to group 1 would go to every process.
            let id = i32::try_from(group).ok().filter(|id| *id > 1).and_then(Pid::from_raw);
            Ok(Group { leader, id: id.ok_or(io::ErrorKind::InvalidData)?, watchdog: None, is_sandbox: true })
        }

        fn watchdog(&self) -> Option<Arc<Watchdog>> {
            let mut current = lock(&self.0);
            current.upgrade().or_else(|| {
                let started = Watchdog::start()
                    .inspect_err(|error| tracing::warn!(%error, "no watchdog: servers may outlive a killed host"));
                Some(Arc::new(started.ok()?)).inspect(|watchdog| *current = Arc::downgrade(watchdog))
            })
        }
    }

    impl Group {
        pub fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
            Some((self.leader.stdin.take()?, self.leader.stdout.take()?, self.leader.stderr.take()?))
        }

        pub async fn leader_exit(&mut self) -> io::Result<ExitStatus> {
            self.leader.wait().await
        }

        pub fn terminate(&self) {
            let _ = kill_process_group(self.id, Signal::TERM);
        }

        pub fn is_empty(&self) -> bool {
            (self.is_sandbox && self.leader.id().is_none()) || test_kill_process_group(self.id).is_err()
        }

        pub async fn kill(mut self) {
            let _ = kill_process_group(self.id, Signal::KILL);
            // The leader may have left its group.
            let _ = self.leader.kill().await;
            if let Some(watchdog) = &self.watchdog {
                watchdog.release(self.id);
            }
        }
    }
}

#[cfg(windows)]
#[expect(
    clippy::unused_self,
    clippy::default_trait_access,
    reason = "it mirrors the Unix module, and names no Windows crate"
)]
mod windows {
    use std::{io, process::ExitStatus};

    use process_wrap::tokio::{ChildWrapper, CommandWrap, CreationFlags, JobObject, KillOnDrop};
    use tokio::process::{ChildStderr, ChildStdin, ChildStdout, Command};

    const CREATE_NO_WINDOW: u32 = 0x0800_0000;

    #[derive(Default)]
    pub struct Groups(());

    /// The system ends the job when its last handle closes, so also when the host is killed.
    pub struct Group(Box<dyn ChildWrapper>);

    impl Groups {
        pub fn spawn(&self, command: Command) -> io::Result<Group> {
            let mut flags = CreationFlags(Default::default());
            flags.0.0 = CREATE_NO_WINDOW;
            CommandWrap::from(command).wrap(flags).wrap(KillOnDrop).wrap(JobObject).spawn().map(Group)
        }

        pub fn adopt(&self, _: tokio::process::Child, _: u32) -> io::Result<Group> {
            Err(io::ErrorKind::Unsupported.into())
        }
    }

    impl Group {
        pub fn take_pipes(&mut self) -> Option<(ChildStdin, ChildStdout, ChildStderr)> {
            Some((self.0.stdin().take()?, self.0.stdout().take()?, self.0.stderr().take()?))
        }

        pub async fn leader_exit(&mut self) -> io::Result<ExitStatus> {
            self.0.inner_mut().wait().await
        }

        /// Windows has no polite signal for a program without a console.
        pub fn terminate(&self) {}

        /// With no signal to wait for, nothing is gained by waiting.
        pub fn is_empty(&self) -> bool {
            true
        }

        pub async fn kill(mut self) {
            let _ = self.0.start_kill();
            let _ = self.leader_exit().await;
        }
    }
}
