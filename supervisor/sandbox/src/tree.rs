//! Ends and measures a running tree, given the pid that the daemon spawned.

use nix::sys::signal::{self, Signal};
use nix::unistd::Pid;
use std::fs;

/// Ends the whole tree at once, stopped or not. The pid must be a child that has not been reaped yet.
pub fn kill(pid: u32) {
    let Ok(pid @ 1..) = i32::try_from(pid) else { return };
    for signal in [Signal::try_from(crate::vigil::END).ok(), Some(Signal::SIGCONT)] {
        // It fails only when the tree is gone already.
        let _ = signal::kill(Pid::from_raw(pid), signal);
    }
}

/// The program's own pid, as the daemon sees it.
pub fn program_pid(pid: u32) -> Option<u32> {
    // The kernel lists children oldest first.
    children(*children(pid).first()?).first().copied()
}

/// The bytes that the tree holds in RAM or swap. Mapped files are left out: the kernel can drop those, and every
/// process counts them again.
pub fn memory(pid: u32) -> u64 {
    let (mut pending, mut kibibytes) = (vec![pid], 0);
    while let Some(pid) = pending.pop() {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
        kibibytes += status
            .lines()
            .filter_map(|line| ["RssAnon:", "RssShmem:", "VmSwap:"].iter().find_map(|key| line.strip_prefix(key)))
            .filter_map(|amount| amount.split_whitespace().next()?.parse::<u64>().ok())
            .sum::<u64>();
        pending.extend(children(pid));
    }
    kibibytes * 1024
}

/// Half the RAM, or no cap where that is unknown.
pub fn default_memory_cap() -> u64 {
    let Ok(mut system) = sysinfo::System::new() else { return u64::MAX };
    system.refresh_memory_specifics(sysinfo::MemoryRefreshKind::nothing().with_ram());
    Some(system.total_memory() / 2).filter(|half| *half > 0).unwrap_or(u64::MAX)
}

fn children(pid: u32) -> Vec<u32> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    lists.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_default_cap_is_half_the_ram() {
        let info = std::fs::read_to_string("/proc/meminfo").unwrap();
        let kibibytes: u64 = info.split_whitespace().nth(1).unwrap().parse().unwrap();
        assert_eq!(super::default_memory_cap(), kibibytes * 512);
    }
}
