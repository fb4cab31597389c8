//! Gains the powers that build the walls, and keeps them from the program.
#![allow(unsafe_code)]

use crate::error::{LaunchError, Step};
use nix::sched::{CloneFlags, unshare};
use nix::{errno::Errno, libc, sys::prctl};
use rustix::process::{getgid, getuid};
use std::fs;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};

/// The user keeps their own ids. The next child becomes process 1 of a new PID namespace.
pub fn enter_user_namespace() -> Result<(), LaunchError> {
    let (user, group) = (getuid().as_raw(), getgid().as_raw());
    unshare(CloneFlags::CLONE_NEWUSER | CloneFlags::CLONE_NEWPID).namespace_step("make a user namespace")?;
    fs::write("/proc/self/setgroups", "deny")
        .and_then(|()| fs::write("/proc/self/uid_map", format!("{user} {user} 1")))
        .and_then(|()| fs::write("/proc/self/gid_map", format!("{group} {group} 1")))
        .namespace_step("map the user")
}

/// The kernel stops the removal of a mount point only for processes whose own mount namespace has the mount, so the
/// walls hold only while the session can make no other. The limit belongs to the session's user namespace.
pub fn forbid_mount_namespaces() -> Result<(), LaunchError> {
    fs::write("/proc/sys/user/max_mnt_namespaces", "0").step("forbid further mount namespaces")
}

/// Whatever init runs from now on has no capabilities, even as root, and cannot inspect init.
pub fn renounce() -> Result<(), LaunchError> {
    for capability in 0.. {
        // SAFETY: takes numbers alone.
        match Errno::result(unsafe { libc::prctl(libc::PR_CAPBSET_DROP, capability as libc::c_ulong, 0, 0, 0) }) {
            Err(Errno::EINVAL) => break,
            dropped => dropped.step("drop capabilities")?,
        };
    }
    prctl::set_no_new_privs().step("forbid new privileges")?;
    prctl::set_dumpable(false).step("protect init")?;
    if blocks_abstract_sockets() {
        scope_abstract_sockets().step("close abstract sockets")?;
    }
    Ok(())
}

/// Whether this kernel keeps sessions from abstract sockets, such as X11's, which no mount can hide.
/// It takes Linux 6.12 with Landlock.
pub fn blocks_abstract_sockets() -> bool {
    const ASK_VERSION: libc::c_uint = 1;
    // SAFETY: with this flag the kernel reads no attributes.
    unsafe { libc::syscall(libc::SYS_landlock_create_ruleset, 0usize, 0usize, ASK_VERSION) >= 6 }
}

fn scope_abstract_sockets() -> nix::Result<()> {
    const ABSTRACT_UNIX_SOCKET: u64 = 1;
    // `struct landlock_ruleset_attr`: file rights, network rights, scopes.
    let attributes = [0, 0, ABSTRACT_UNIX_SOCKET];
    // SAFETY: the attributes are live and of the stated size, and the new descriptor has no other owner.
    unsafe {
        let made = libc::syscall(libc::SYS_landlock_create_ruleset, &raw const attributes, size_of_val(&attributes), 0);
        let ruleset = OwnedFd::from_raw_fd(Errno::result(made)? as i32);
        Errno::result(libc::syscall(libc::SYS_landlock_restrict_self, ruleset.as_raw_fd(), 0)).map(drop)
    }
}
