//! The thread that owns a sandbox. bubblewrap dies with the thread that started it, not with the process, so that
//! cannot be one of a pool.

use std::{
    io::{self, PipeReader, PipeWriter, Write},
    net::TcpListener,
    os::fd::{AsFd, BorrowedFd, OwnedFd},
    path::{Path, PathBuf},
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use mcp_client::connection::{Confined, Confinement, LaunchCommand};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, PidfdFlags, Signal, pidfd_open, pidfd_send_signal},
};
use tokio::{
    process::{Child, Command},
    runtime::Handle,
    sync::oneshot,
};

use super::{
    arguments::Arguments,
    forks::{self, Namespace},
};
use crate::{
    Error,
    files::{Access, Change, Plan, Watch},
    proxy,
};

const SETUP_LIMIT: Duration = Duration::from_secs(30);
const SETUP_LOOK: Duration = Duration::from_micros(500);

/// A sandbox whose program has been let go.
struct Running {
    /// The sandbox's first process. When it has ended, so has everything in there.
    init: Process,
    mounts: Namespace,
}

/// It is killed, and waited for, when this is dropped.
struct Process {
    id: Pid,
    handle: OwnedFd,
}

/// bubblewrap, and how its setup has gone.
type Started = (Child, io::Result<(Pid, TcpListener)>);

pub(crate) async fn start(
    program: Option<PathBuf>,
    command: LaunchCommand,
    confinement: Confinement,
) -> Result<Confined, Error> {
    let (runtime, confinement) = (Handle::try_current().map_err(io::Error::other)?, Arc::new(confinement));
    let ((report, started), (alive, gone)) = (oneshot::channel(), oneshot::channel::<()>());
    let for_owner = confinement.clone();
    std::thread::Builder::new().name("mcp-sandbox".into()).spawn(move || {
        let (_alive, _runtime, mut report) = (alive, runtime.enter(), Some(report));
        let mut tell = |outcome| report.take().map_or((), |report| drop(report.send(outcome)));
        if let Err(error) = own(program, &command, &for_owner, |started| tell(Ok(started))) {
            tell(Err(error));
        }
    })?;
    let (child, setup) = started.await.map_err(io::Error::other)??;
    let (group, listener) = match setup {
        Ok(ready) => ready,
        Err(error) => {
            let (output, _) = (child.wait_with_output().await?, gone.await);
            let words = String::from_utf8_lossy(&output.stderr).trim().to_owned();
            return Err(if words.is_empty() { error.into() } else { Error::Refused(words) });
        }
    };
    let listener = tokio::net::TcpListener::from_std(listener)?;
    let keeper = async move {
        tokio::select! {
            _ = gone => {}
            never = proxy::serve(listener, confinement) => never,
        }
    };
    Ok(Confined::new(child, group.as_raw_nonzero().get().unsigned_abs(), keeper))
}

fn own(
    program: Option<PathBuf>,
    command: &LaunchCommand,
    confinement: &Confinement,
    report: impl FnOnce(Started),
) -> Result<(), Error> {
    let candidates = program.map_or_else(|| on_the_path(confinement), |program| Ok(vec![program]))?;
    let plan = Plan::new(command, confinement)?;
    let program = candidates.iter().find(|it| plan.access(it) != Access::Write || !is_the_users(it));
    let mut watch = Watch::new(&plan)?;
    let mut arguments = Arguments::new(command, &plan)?;
    let ((info, info_end), (gate_end, gate)) = (io::pipe()?, io::pipe()?);
    arguments.add_descriptor("--info-fd", info_end);
    arguments.add_descriptor("--block-fd", gate_end);
    let child = spawn(program.ok_or(Error::NoBubblewrap)?, arguments, command)?;
    let outer = Process::open(child.id())?;
    match release(info, &gate) {
        Ok((running, listener)) => {
            report((child, Ok((running.init.id, listener))));
            running.keep(&outer, &mut watch, confinement);
        }
        Err(error) => {
            // It may be about to say why.
            wait(&[outer.handle.as_fd()], Some(Duration::from_secs(1)));
            report((child, Err(error)));
        }
    }
    for path in watch.sweep() {
        confinement.tell(&format!("{} was removed, since git would have taken its hooks from there", path.display()));
    }
    Ok(())
}

/// A repository may be on the `PATH`, as with `node_modules/.bin`.
fn on_the_path(confinement: &Confinement) -> Result<Vec<PathBuf>, Error> {
    let found = which::which_all_global("bwrap").into_iter().flatten().filter(|it| it.is_absolute());
    let is_in_workspace =
        |it: &Path| confinement.workspaces.iter().any(|root| root.parent().is_some() && it.starts_with(root));
    let real = found.filter(|it| !is_in_workspace(it)).filter_map(|it| it.canonicalize().ok());
    let candidates: Vec<_> = real.filter(|it| !is_in_workspace(it)).collect();
    if candidates.is_empty() { Err(Error::NoBubblewrap) } else { Ok(candidates) }
}

fn is_the_users(program: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;
    program.metadata().is_ok_and(|it| it.uid() != 0)
}

fn spawn(program: &Path, arguments: Arguments, command: &LaunchCommand) -> Result<Child, Error> {
    let (words, descriptors) = arguments.finish()?;
    let mut bwrap = Command::new(program);
    bwrap.args(words).arg("--").arg(command.program()).args(command.args()).env_clear().current_dir("/");
    bwrap.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).kill_on_drop(true);
    forks::isolate(bwrap.as_std_mut(), descriptors);
    bwrap.spawn().map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => Error::NoBubblewrap,
        _ => error.into(),
    })
}

/// Opens the proxy's port, lets the program go, and waits until its mounts are made. bubblewrap reads from `gate`
/// only then.
fn release(info: PipeReader, mut gate: &PipeWriter) -> io::Result<(Running, TcpListener)> {
    if !wait(&[info.as_fd()], Some(SETUP_LIMIT))[0] {
        return Err(io::ErrorKind::TimedOut.into());
    }
    let mut reports = serde_json::Deserializer::from_reader(io::BufReader::new(info)).into_iter::<serde_json::Value>();
    let id = reports.next().transpose()?.and_then(|report| report["child-pid"].as_u64()?.try_into().ok());
    let init = Process::open(id)?;
    let listener = Namespace::of(init.id, "net")?.listen(proxy::PORT)?;
    let mounts = Namespace::of(init.id, "mnt")?;
    gate.write_all(&[0])?;
    let (began, is_unread) = (Instant::now(), || rustix::io::ioctl_fionread(gate).map(|bytes| bytes > 0));
    while is_unread()? {
        if (wait(&[init.handle.as_fd()], Some(SETUP_LOOK))[0] && is_unread()?) || began.elapsed() > SETUP_LIMIT {
            return Err(io::Error::other("bubblewrap did not finish its setup"));
        }
    }
    Ok((Running { init, mounts }, listener))
}

impl Running {
    fn keep(self, outer: &Process, watch: &mut Watch<'_>, confinement: &Confinement) {
        while !wait(&[outer.handle.as_fd(), watch.as_fd()], None)[0] {
            for change in watch.changes() {
                match change {
                    Change::Bare(path, access) if self.mounts.cover(&path, access).is_ok() => {}
                    // It may have gone again, and is then covered when it comes back.
                    Change::Bare(path, Access::Hidden) if !path.exists() => {}
                    Change::Bare(path, _) | Change::Lost(path) => {
                        drop(self);
                        let path = path.display();
                        confinement.tell(&format!("the program was ended, since the protected {path} has changed"));
                        return;
                    }
                }
            }
        }
    }
}

impl Process {
    fn open(id: Option<u32>) -> io::Result<Self> {
        let id = id.and_then(|id| Pid::from_raw(id.try_into().ok()?));
        let id = id.ok_or_else(|| io::Error::other("bubblewrap has started no process"))?;
        Ok(Self { id, handle: pidfd_open(id, PidfdFlags::empty())? })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = pidfd_send_signal(&self.handle, Signal::KILL);
        while !wait(&[self.handle.as_fd()], None)[0] {}
    }
}

/// Which of them can be read. A process can once it has ended.
fn wait(descriptors: &[BorrowedFd<'_>], limit: Option<Duration>) -> Vec<bool> {
    let mut polled: Vec<_> = descriptors.iter().map(|it| PollFd::new(it, PollFlags::IN)).collect();
    let limit = limit.and_then(|limit| Timespec::try_from(limit).ok());
    let _ = rustix::io::retry_on_intr(|| poll(&mut polled, limit.as_ref()));
    polled.iter().map(|it| !it.revents().is_empty()).collect()
}
