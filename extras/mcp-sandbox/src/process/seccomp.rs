//! The system calls by which a program could get around its namespaces.

use std::collections::BTreeMap;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen::Dword, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule, sock_filter,
};

use crate::Error;

const REFUSED: [libc::c_long; 13] = [
    // These open sockets with no call to `socket`.
    libc::SYS_io_uring_setup,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    // The kernel's keyrings hold the user's tickets and passwords.
    libc::SYS_add_key,
    libc::SYS_keyctl,
    libc::SYS_request_key,
    // The sandbox's first process must stay bubblewrap's.
    libc::SYS_ptrace,
    libc::SYS_process_vm_writev,
    libc::SYS_pidfd_getfd,
    // Seldom needed, and often the way into the kernel.
    libc::SYS_bpf,
    libc::SYS_perf_event_open,
    libc::SYS_userfaultfd,
    libc::SYS_setns,
];

/// Numbers from here on are those of the x32 interface, which the rules below would not match.
const X32: u32 = 0x4000_0000;
const SOCKET_KIND: u64 = 0xf;

/// As bubblewrap reads it.
pub(super) fn program() -> Result<Vec<u8>, Error> {
    let program = prelude().into_iter().chain(filter().map_err(|_| Error::Unsupported)?);
    Ok(program.flat_map(|it| [&it.code.to_ne_bytes()[..], &[it.jt, it.jf], &it.k.to_ne_bytes()].concat()).collect())
}

/// A filter cannot see `clone3`'s flags. If that call seems not to exist, the C library uses `clone`.
#[expect(clippy::cast_possible_truncation, reason = "they are small constants")]
fn prelude() -> [sock_filter; 4] {
    let step = |code: u32, k, jt, jf| sock_filter { code: code as u16, jt, jf, k };
    [
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, X32, 1, 0),
        step(libc::BPF_JMP | libc::BPF_JEQ | libc::BPF_K, libc::SYS_clone3 as u32, 0, 1),
        step(libc::BPF_RET | libc::BPF_K, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32, 0, 0),
    ]
}

fn filter() -> Result<BpfProgram, BackendError> {
    let number = |constant: libc::c_int| u64::from(constant.unsigned_abs());
    let is = |argument, compare, value| SeccompRule::new(vec![SeccompCondition::new(argument, Dword, compare, value)?]);
    let mut rules: BTreeMap<_, _> = REFUSED.map(|call| (call, Vec::new())).into();

    // A Unix socket is reached through a read-only mount, and a virtual machine's through any namespace.
    let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
    let others = families.map(|family| SeccompCondition::new(0, Dword, SeccompCmpOp::Ne, number(family)));
    rules.insert(libc::SYS_socket, vec![SeccompRule::new(others.into_iter().collect::<Result<_, _>>()?)?]);
    // Of a pair, only one for datagrams can send elsewhere. A raw one is the same thing.
    let kinds = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| is(1, SeccompCmpOp::MaskedEq(SOCKET_KIND), number(kind)));
    rules.insert(libc::SYS_socketpair, kinds.into_iter().collect::<Result<_, _>>()?);

    #[allow(clippy::unnecessary_cast, clippy::cast_sign_loss, reason = "the type depends on the C library")]
    let typing = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| is(1, SeccompCmpOp::Eq, request as u64));
    rules.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);

    // In a user namespace of its own, a program could mount.
    let new_user = number(libc::CLONE_NEWUSER);
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        rules.insert(call, vec![is(0, SeccompCmpOp::MaskedEq(new_user), new_user)?]);
    }
    let refusal = SeccompAction::Errno(libc::EPERM.unsigned_abs());
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?.try_into()
}
