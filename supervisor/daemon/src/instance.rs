//! One ccrd for one state folder. The lock ends with its holder, and a frozen holder is evicted.

use crate::clock;
use anyhow::{Context, Result};
use ccr_config::Paths;
use ccr_core::{Request, Time};
use ccr_rivals::Rival;
use nix::sys::socket::{self, AddressFamily, SockFlag, SockType, UnixAddr};
use rustix::{
    fs::{FlockOperation, fcntl_lock},
    io::Errno,
    process::{Flock, FlockType, fcntl_getlk},
};
use std::{
    fs::{self, File},
    io::{self, Read, Write},
    os::{
        fd::AsRawFd,
        unix::{fs::symlink, net::UnixStream},
    },
    path::Path,
    thread,
    time::{Duration, Instant, SystemTime},
};

const FROZEN_AFTER: Duration = Duration::from_secs(30);
const PAUSE: Duration = Duration::from_millis(50);
const GRACE: Duration = Duration::from_secs(2);

pub struct Instance {
    /// A POSIX lock, since the kernel names its holder. Its time of modification is the last sign of life.
    lock: File,
    pub last_alive: Time,
}

pub enum Claim {
    Won { instance: Instance, evicted: Option<String> },
    Lost { pid: u32 },
}

impl Instance {
    pub fn claim(paths: &Paths) -> Result<Claim> {
        let path = paths.state.join("ccrd.lock");
        let cannot = || format!("cannot lock {}", path.display());
        let lock = File::options().read(true).append(true).create(true).open(&path).with_context(cannot)?;
        // The holder may have another runtime folder, so it leaves a link to its socket.
        let signpost = paths.state.join("ccrd.socket");
        let (mut silent, mut evicted) = (None, None);
        loop {
            match fcntl_lock(&lock, FlockOperation::NonBlockingLockExclusive) {
                Ok(()) => break,
                Err(Errno::AGAIN | Errno::ACCESS) => {}
                Err(error) => return Err(error).with_context(cannot),
            }
            let Some(holder) = fcntl_getlk(&lock, &Flock::from(FlockType::WriteLock))? else { continue };
            let pid = holder.pid.map_or(0, |pid| pid.as_raw_nonzero().get().unsigned_abs());
            if answers(&fs::read_link(&signpost).unwrap_or_else(|_| paths.control_socket())).is_ok() {
                return Ok(Claim::Lost { pid });
            }
            match silent {
                Some((same, since)) if same == pid => {
                    if Instant::elapsed(&since) >= FROZEN_AFTER {
                        evicted = evict(pid)?.or(evicted);
                    }
                }
                _ => {
                    eprintln!("ccrd: the ccrd with pid {pid} does not answer. It has 30 seconds to do so.");
                    silent = Some((pid, Instant::now()));
                }
            }
            thread::sleep(PAUSE);
        }
        // A full disk must not prevent a start, and the link is only a hint.
        let _ = fs::remove_file(&signpost);
        let _ = symlink(paths.control_socket(), &signpost);
        let instance = Self { last_alive: clock::time_of(lock.metadata()?.modified()?), lock };
        instance.show_life();
        Ok(Claim::Won { instance, evicted })
    }

    pub fn show_life(&self) {
        // It only dates an outage on the dashboard's timeline.
        let _ = self.lock.set_modified(SystemTime::now());
    }
}

fn evict(pid: u32) -> Result<Option<String>> {
    anyhow::ensure!(pid != 0, "a frozen ccrd in another PID namespace holds the state folder");
    let Some(rival) = Rival::with_pid(pid) else { return Ok(None) };
    rival.evict(GRACE).with_context(|| format!("cannot evict {rival}"))?;
    Ok(Some(format!("a frozen ccrd (pid {pid})")))
}

fn answers(path: &Path) -> io::Result<()> {
    // A blocking connect would wait for ever once the frozen listener's backlog is full.
    let stream =
        socket::socket(AddressFamily::Unix, SockType::Stream, SockFlag::SOCK_NONBLOCK | SockFlag::SOCK_CLOEXEC, None)?;
    socket::connect(stream.as_raw_fd(), &UnixAddr::new(path)?)?;
    let mut stream = UnixStream::from(stream);
    stream.set_nonblocking(false)?;
    stream.set_read_timeout(Some(Duration::from_secs(1)))?;
    stream.write_all((serde_json::to_string(&Request::Health)? + "\n").as_bytes())?;
    stream.read_exact(&mut [0])
}
