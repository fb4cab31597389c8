//! A process that uses the pairing, and its eviction.

use crate::process::Process;
use rustix::event::{PollFd, PollFlags, poll};
use rustix::io::Errno;
use rustix::process::{Pid, PidfdFlags, Signal, getuid, pidfd_open, pidfd_send_signal};
use std::os::fd::OwnedFd;
use std::time::{Duration, Instant};
use std::{fmt, io};

/// A process that outlasts SIGKILL by this long is stuck in the kernel.
const KILL_PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Why {
    HoldsLock,
    WritesStore,
    MatchesRule,
    Unresponsive,
}

#[derive(Debug)]
pub struct Rival {
    pub pid: u32,
    /// The executable's file name. The arguments may hold secrets, and are not kept.
    pub name: String,
    pub why: Why,
    pub is_ccrd: bool,
    pidfd: OwnedFd,
}

impl Rival {
    /// A ccrd whose socket has stopped answering. `None` if the process has ended, is this one or is another user's.
    pub fn with_pid(pid: u32) -> Option<Self> {
        let process = Process::read(pid).filter(|it| pid != std::process::id() && it.belongs_to(getuid().as_raw()))?;
        Self::new(&process, Why::Unresponsive)
    }

    /// `None` if the process has ended since it was examined.
    pub(crate) fn new(process: &Process, why: Why) -> Option<Self> {
        let name = process.executable()?.file_name()?.to_string_lossy().replace(char::is_control, "?");
        let pidfd = pidfd_open(Pid::from_raw(process.pid.try_into().ok()?)?, PidfdFlags::empty()).ok()?;
        let Process { pid, started, .. } = *process;
        // With the same start time after the opening, the pidfd is that of the process examined.
        (Process::read(pid)?.started == started).then(|| Self { pid, is_ccrd: name == "ccrd", name, why, pidfd })
    }

    /// Sends SIGTERM, and SIGKILL after `grace`. Blocks until the process has ended.
    pub fn evict(&self, grace: Duration) -> io::Result<()> {
        self.signal(Signal::TERM)?;
        self.signal(Signal::CONT)?;
        if self.ends_within(grace)? {
            return Ok(());
        }
        self.signal(Signal::KILL)?;
        if self.ends_within(KILL_PATIENCE)? {
            return Ok(());
        }
        Err(io::Error::new(io::ErrorKind::TimedOut, format!("{} (pid {}) outlived SIGKILL", self.name, self.pid)))
    }

    /// Blocks until the process ends or the time is up, and says which.
    pub fn ends_within(&self, patience: Duration) -> io::Result<bool> {
        let start = Instant::now();
        loop {
            let left = patience.saturating_sub(start.elapsed()).try_into().ok();
            match poll(&mut [PollFd::new(&self.pidfd, PollFlags::IN)], left.as_ref()) {
                Err(Errno::INTR) => {}
                ready => return Ok(ready? > 0),
            }
        }
    }

    fn signal(&self, signal: Signal) -> io::Result<()> {
        match pidfd_send_signal(&self.pidfd, signal) {
            Err(Errno::SRCH) => Ok(()),
            sent => Ok(sent?),
        }
    }
}

impl fmt::Display for Rival {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let why = match self.why {
            Why::HoldsLock => "holds the pairing's lock",
            Why::WritesStore => "is online with the pairing open for writing",
            Why::MatchesRule => "matches a rival rule in ccr.toml",
            Why::Unresponsive => "has stopped answering",
        };
        write!(f, "{} (pid {}, {why})", self.name, self.pid)
    }
}
