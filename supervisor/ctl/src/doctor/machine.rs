//! The checks of the machine around ccrd: systemd, the clock and the disk.

use super::{failed, note, ok};
use ccr_core::Check;
use ccr_systemd::{Inspection, UNIT};
use std::path::Path;

/// `running` is the pid of the ccrd that answers.
pub fn service(unit: &Inspection, running: Option<u32>) -> Vec<Check> {
    const INSTALL: &str = "Run `ccrctl service install` in your project's folder.";
    if !unit.manager {
        let fix =
            "Log in as this user directly, not through su or sudo. Without systemd, start `ccrd` at boot yourself.";
        return vec![note("unit", "systemd's user manager does not answer", fix)];
    }
    if !unit.installed {
        return vec![note("unit", "not installed, so ccrd does not come back after a reboot", INSTALL)];
    }
    let state = if !unit.enabled {
        failed("unit", format!("{UNIT} is disabled, so it does not start at boot"), INSTALL)
    } else if running.is_some() && running != unit.pid {
        failed("unit", "the ccrd that answers is not the service's", INSTALL)
    } else if !unit.active {
        failed("unit", format!("{UNIT} is not running"), "See `journalctl --user -u ccr`, then start it again.")
    } else {
        ok("unit", format!("{UNIT} is enabled and running"))
    };
    let linger = match unit.linger {
        true => ok("linger", "on"),
        false => failed("linger", "off, so ccrd stops when you log out", "Run `sudo loginctl enable-linger $USER`."),
    };
    vec![state, linger]
}

pub fn clock() -> Check {
    const FIX: &str = "Run `sudo timedatectl set-ntp true`.";
    // SAFETY: `timex` is plain numbers, so zeroes are valid, and with `modes` at zero the call only fills it in.
    #[allow(unsafe_code)]
    let state = unsafe { libc::adjtimex(&mut std::mem::zeroed()) };
    match state {
        -1 => note("clock", "the kernel does not say whether it is synchronised", FIX),
        libc::TIME_ERROR => note("clock", "not synchronised; if it drifts, fresh messages look too old to obey", FIX),
        _ => ok("clock", "synchronised"),
    }
}

pub fn disk(state: &Path) -> Check {
    let fix = format!("Make room on the disk that holds {}.", state.display());
    let Some(disk) = state.ancestors().find_map(|dir| rustix::fs::statvfs(dir).ok()) else {
        return note("disk", "its free space cannot be read", "Check that the state folder is mounted.");
    };
    if disk.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY) {
        return failed("disk", "read-only", format!("Mount {} so that it can be written.", state.display()));
    }
    match disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000 {
        _ if disk.f_files > 0 && disk.f_favail < 100 => failed("disk", "it has run out of inodes", fix),
        free @ 0..100 => failed("disk", format!("{free} MB free"), fix),
        free @ 100..1000 => note("disk", format!("{free} MB free"), fix),
        free => ok("disk", format!("{} GB free", free / 1000)),
    }
}
