//! The system calls that a sandboxed command may not make.

use std::collections::BTreeMap;
use std::io;

use seccompiler::{
    BackendError, BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition,
    SeccompFilter, SeccompRule, TargetArch, sock_filter,
};

/// A call with no rules is always caught, and one with rules if any of them matches.
type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Parts of the kernel that builds and tests do not need, and where many of its flaws have been.
const FORBIDDEN: &[i64] = &[
    libc::SYS_acct,
    libc::SYS_add_key,
    libc::SYS_bpf,
    libc::SYS_delete_module,
    libc::SYS_finit_module,
    libc::SYS_fsconfig,
    libc::SYS_fsmount,
    libc::SYS_fsopen,
    libc::SYS_fspick,
    libc::SYS_init_module,
    libc::SYS_io_uring_enter,
    libc::SYS_io_uring_register,
    libc::SYS_io_uring_setup,
    libc::SYS_kexec_load,
    libc::SYS_keyctl,
    libc::SYS_mount,
    libc::SYS_mount_setattr,
    libc::SYS_move_mount,
    libc::SYS_open_by_handle_at,
    libc::SYS_open_tree,
    libc::SYS_perf_event_open,
    libc::SYS_pivot_root,
    libc::SYS_quotactl,
    libc::SYS_reboot,
    libc::SYS_request_key,
    libc::SYS_setns,
    libc::SYS_swapoff,
    libc::SYS_swapon,
    libc::SYS_syslog,
    libc::SYS_umount2,
    libc::SYS_userfaultfd,
];
/// Without namespaces, these would reach the user's other programs.
const SHARED_WITH_HOST: &[i64] = &[
    libc::SYS_mq_open,
    libc::SYS_mq_unlink,
    libc::SYS_msgctl,
    libc::SYS_msgget,
    libc::SYS_msgrcv,
    libc::SYS_msgsnd,
    libc::SYS_semctl,
    libc::SYS_semget,
    libc::SYS_semop,
    libc::SYS_semtimedop,
    libc::SYS_shmat,
    libc::SYS_shmctl,
    libc::SYS_shmget,
];
/// On x86-64, the same calls can be made a second way, with this bit set in their numbers.
const X32_BIT: u32 = 0x4000_0000;

pub(super) fn for_bubblewrap() -> io::Result<BpfProgram> {
    common_rules().and_then(|rules| compile(rules, libc::EPERM)).map_err(io::Error::other)
}

/// Landlock guards files alone, so these filters also do the work of the missing namespaces.
pub(super) fn for_landlock(network: bool) -> io::Result<[BpfProgram; 3]> {
    let build = || {
        let mut rules = common_rules()?;
        rules.extend(SHARED_WITH_HOST.iter().map(|call| (*call, Vec::new())));
        // Older Landlock lets a Unix socket connect to any path, such as the store's or Docker's.
        let families = [libc::AF_INET, libc::AF_INET6, libc::AF_NETLINK];
        let is_other = families.map(|family| argument(0, SeccompCmpOp::Ne, family as u64));
        let is_other = SeccompRule::new(is_other.into_iter().collect::<Result<_, _>>()?)?;
        rules.insert(libc::SYS_socket, if network { vec![is_other] } else { Vec::new() });
        // One of a pair of datagram sockets can send to any path too. The raw type is the same.
        let has_type = |kind| rule(1, SeccompCmpOp::MaskedEq(0xf), kind as u64);
        let datagrams = vec![has_type(libc::SOCK_DGRAM)?, has_type(libc::SOCK_RAW)?];
        rules.insert(libc::SYS_socketpair, datagrams);
        let only = |call| Rules::from([(call, Vec::new())]);
        Ok([
            compile(rules, libc::EPERM)?,
            // No filter can see this call's flags. Told that it is missing, programs use `clone`.
            compile(only(libc::SYS_clone3), libc::ENOSYS)?,
            // It succeeds and does nothing, so that all processes can be found by their session.
            compile(only(libc::SYS_setsid), 0)?,
        ])
    };
    build().map_err(|error: BackendError| io::Error::other(error))
}

fn common_rules() -> Result<Rules, BackendError> {
    let mut rules: Rules = FORBIDDEN.iter().map(|call| (*call, Vec::new())).collect();
    let new_user = libc::CLONE_NEWUSER as u64;
    for call in [libc::SYS_clone, libc::SYS_unshare] {
        rules.insert(call, vec![rule(0, SeccompCmpOp::MaskedEq(new_user), new_user)?]);
    }
    // These type into a terminal that the command has inherited.
    let typing = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| request as u32);
    let typing = typing.map(|request| rule(1, SeccompCmpOp::Eq, request.into()));
    rules.insert(libc::SYS_ioctl, typing.into_iter().collect::<Result<_, _>>()?);
    Ok(rules)
}

fn argument(index: u8, test: SeccompCmpOp, value: u64) -> Result<SeccompCondition, BackendError> {
    SeccompCondition::new(index, SeccompCmpArgLen::Dword, test, value)
}

fn rule(index: u8, test: SeccompCmpOp, value: u64) -> Result<SeccompRule, BackendError> {
    SeccompRule::new(vec![argument(index, test, value)?])
}

/// A program that answers the calls in `rules` with `errno`, and allows the rest.
fn compile(rules: Rules, errno: i32) -> Result<BpfProgram, BackendError> {
    let caught = SeccompAction::Errno(errno as u32);
    let arch = TargetArch::try_from(std::env::consts::ARCH)?;
    let filter = SeccompFilter::new(rules, SeccompAction::Allow, caught, arch)?;
    let step = |code: u32, jf, k| sock_filter { code: code as u16, jt: 0, jf, k };
    let mut program = vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGE | libc::BPF_K, 1, X32_BIT),
        step(libc::BPF_RET | libc::BPF_K, 0, SeccompAction::Errno(libc::ENOSYS as u32).into()),
    ];
    program.extend(BpfProgram::try_from(filter)?);
    Ok(program)
}
