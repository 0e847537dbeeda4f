//! All that runs between a `fork` and an `exec`, and so all of the crate's `unsafe` code.
//!
//! Linux lets only a process with one thread enter a user namespace, and the standard library passes on no descriptor
//! but the first three. Each closure here makes system calls alone: it neither allocates nor locks.
#![allow(unsafe_code)]

use std::{
    ffi::CString,
    fs::File,
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    net::{Ipv4Addr, SocketAddrV4, TcpListener},
    os::{
        fd::{AsFd, AsRawFd, FromRawFd, OwnedFd},
        unix::{ffi::OsStrExt, net::UnixStream, process::CommandExt},
    },
    path::Path,
    process::Command,
};

use rustix::{
    io::{FdFlags, fcntl_setfd},
    mount::{MountFlags, mount, mount_bind, mount_remount},
    net::{
        self, AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
        SendAncillaryMessage, SendFlags, SocketType,
    },
    process::{Pid, setsid},
    thread::move_into_link_name_space,
};

use crate::files::Access;

const BACKLOG: i32 = 128;

/// Takes the child away from the host's terminal, and gives it these descriptors and no other of the host's.
pub(super) fn isolate(command: &mut Command, descriptors: Vec<OwnedFd>) {
    let prepare = move || {
        setsid()?;
        // SAFETY: it takes no pointer, and only sets a flag on descriptors.
        if unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, libc::CLOSE_RANGE_CLOEXEC) } != 0 {
            return Err(io::Error::last_os_error());
        }
        descriptors.iter().try_for_each(|it| Ok(fcntl_setfd(it, FdFlags::empty())?))
    };
    // SAFETY: see the top of this file.
    unsafe { command.pre_exec(prepare) };
}

/// One namespace of a sandbox, with the user namespace that owns it.
pub(super) struct Namespace {
    own: File,
    owner: OwnedFd,
}

impl Namespace {
    pub fn of(process: Pid, kind: &str) -> io::Result<Self> {
        let own = File::open(format!("/proc/{}/ns/{kind}", process.as_raw_nonzero()))?;
        // SAFETY: this request takes no argument.
        let owner = unsafe { libc::ioctl(own.as_raw_fd(), libc::NS_GET_USERNS) };
        if owner < 0 {
            return Err(io::Error::last_os_error());
        }
        // SAFETY: the kernel has just opened it for this caller.
        Ok(Self { own, owner: unsafe { OwnedFd::from_raw_fd(owner) } })
    }

    /// A socket stays in the network where it was made. So the host serves a port in there, and nothing has to run
    /// beside the program.
    pub fn listen(&self, port: u16) -> io::Result<TcpListener> {
        let (ours, theirs) = UnixStream::pair()?;
        self.run(move || {
            let socket = net::socket(AddressFamily::INET, SocketType::STREAM, None)?;
            let (sent, mut space) = ([socket.as_fd()], [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))]);
            let mut control = SendAncillaryBuffer::new(&mut space);
            control.push(SendAncillaryMessage::ScmRights(&sent));
            net::sendmsg(&theirs, &[IoSlice::new(&[0])], &mut control, SendFlags::empty()).map(drop)
        })?;
        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
        let mut control = RecvAncillaryBuffer::new(&mut space);
        net::recvmsg(
            &ours,
            &mut [IoSliceMut::new(&mut [0])],
            &mut control,
            RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT,
        )?;
        let Some(RecvAncillaryMessage::ScmRights(mut received)) = control.drain().next() else {
            return Err(io::Error::other("the proxy's socket did not arrive"));
        };
        let socket = received.next().ok_or(io::ErrorKind::InvalidData)?;
        // The only interface in there is loopback, which may not be up yet.
        net::bind(&socket, &SocketAddrV4::new(Ipv4Addr::UNSPECIFIED, port))?;
        net::listen(&socket, BACKLOG)?;
        let listener = TcpListener::from(socket);
        listener.set_nonblocking(true).map(|()| listener)
    }

    /// Hides a path in a running sandbox, or makes a file read-only.
    pub fn cover(&self, path: &Path, access: Access) -> io::Result<()> {
        let (is_folder, path) = (path.is_dir(), CString::new(path.as_os_str().as_bytes())?);
        let flags = MountFlags::RDONLY | MountFlags::NOSUID | MountFlags::NODEV | MountFlags::NOEXEC;
        self.run(move || match access {
            Access::Hidden if is_folder => mount(c"tmpfs", &*path, c"tmpfs", flags, None),
            _ => mount_bind(if access == Access::Hidden { c"/dev/null" } else { &*path }, &*path)
                .and_then(|()| mount_remount(&*path, MountFlags::BIND | flags, c"")),
        })
    }

    /// In a fork of the host, which then ends. No program is run.
    fn run(&self, work: impl Fn() -> rustix::io::Result<()> + Send + Sync + 'static) -> io::Result<()> {
        let (owner, own) = (self.owner.try_clone()?, self.own.try_clone()?);
        let inside = move || {
            move_into_link_name_space(owner.as_fd(), None)?;
            move_into_link_name_space(own.as_fd(), None)?;
            work()?;
            // SAFETY: it ends the fork without running anything of the host's.
            unsafe { libc::_exit(0) }
        };
        let mut fork = Command::new("/");
        // SAFETY: see the top of this file.
        let status = unsafe { fork.pre_exec(inside) }.status()?;
        if status.success() { Ok(()) } else { Err(io::Error::other(format!("a helper ended with {status}"))) }
    }
}
