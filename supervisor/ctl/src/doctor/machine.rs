//! The checks of the machine around ccrd: systemd, the clock and the disk.

use ccr_core::Check;
use ccr_systemd::{Inspection, UNIT};
use std::path::Path;

/// `running` is the pid of the ccrd that answers.
pub fn service(unit: &Inspection, running: Option<u32>) -> Vec<Check> {
    const INSTALL: &str = "Run `ccrctl service install` in your project's folder.";
    if !unit.manager {
        let fix =
            "Log in as this user directly, not through su or sudo. Without systemd, start `ccrd` at boot yourself.";
        return vec![Check::note("unit", "systemd's user manager does not answer", fix)];
    }
    if !unit.installed {
        return vec![Check::note("unit", "not installed, so ccrd does not come back after a reboot", INSTALL)];
    }
    let state = if !unit.enabled {
        Check::failed("unit", format!("{UNIT} is disabled, so it does not start at boot"), INSTALL)
    } else if running.is_some() && running != unit.pid {
        Check::failed("unit", "the ccrd that answers is not the service's", INSTALL)
    } else if !unit.active {
        Check::failed("unit", format!("{UNIT} is not running"), "See `journalctl --user -u ccr`, then start it again.")
    } else {
        Check::ok("unit", format!("{UNIT} is enabled and running"))
    };
    let linger = match unit.linger {
        true => Check::ok("linger", "on"),
        false => {
            Check::failed("linger", "off, so ccrd stops when you log out", "Run `sudo loginctl enable-linger $USER`.")
        }
    };
    vec![state, linger]
}

pub fn clock() -> Check {
    const FIX: &str = "Run `sudo timedatectl set-ntp true`.";
    // SAFETY: `timex` is plain numbers, so zeroes are valid, and with `modes` at zero the call only fills it in.
    #[allow(unsafe_code)]
    let state = unsafe { libc::adjtimex(&mut std::mem::zeroed()) };
    match state {
        -1 => Check::note("clock", "the kernel does not say whether it is synchronised", FIX),
        libc::TIME_ERROR => {
            Check::note("clock", "not synchronised; if it drifts, fresh messages look too old to obey", FIX)
        }
        _ => Check::ok("clock", "synchronised"),
    }
}

pub fn disk(state: &Path) -> Check {
    let fix = format!("Make room on the disk that holds {}.", state.display());
    let Some(disk) = state.ancestors().find_map(|dir| rustix::fs::statvfs(dir).ok()) else {
        return Check::note("disk", "its free space cannot be read", "Check that the state folder is mounted.");
    };
    if disk.f_flag.contains(rustix::fs::StatVfsMountFlags::RDONLY) {
        return Check::failed("disk", "read-only", format!("Mount {} so that it can be written.", state.display()));
    }
    match disk.f_bavail.saturating_mul(disk.f_frsize) / 1_000_000 {
        _ if disk.f_files > 0 && disk.f_favail < 100 => Check::failed("disk", "it has run out of inodes", fix),
        free @ 0..100 => Check::failed("disk", format!("{free} MB free"), fix),
        free @ 100..1000 => Check::note("disk", format!("{free} MB free"), fix),
        free => Check::ok("disk", format!("{} GB free", free / 1000)),
    }
}
