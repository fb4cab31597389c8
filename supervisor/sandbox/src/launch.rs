//! The daemon's side of a launch: the command that starts the keeper, and the keeper's answer.

use crate::error::{LaunchError, Step};
use crate::walls::{Rules, Walls};
use ccr_config::Paths;
use rustix::fs::{MemfdFlags, memfd_create};
use rustix::io::{FdFlags, fcntl_setfd};
use serde::{Deserialize, Serialize};
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader};
use std::os::fd::{AsRawFd, OwnedFd};
use std::os::unix::{fs::FileExt, net::UnixStream, process::CommandExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::time::Duration;

/// The first argument that tells `main` to call [`enter`](crate::enter).
pub const ENTRY: &str = "__contain";

/// As `command[0]`, the running executable, even after an upgrade has replaced its file.
pub const SELF: &str = "/proc/self/exe";

pub const LOCK_PATIENCE: Duration = Duration::from_secs(10);
const SETUP_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Default)]
pub struct Launch {
    pub command: Vec<String>,
    pub dir: PathBuf,
    /// Added to what the session inherits.
    pub env: BTreeMap<String, String>,
    /// `None` is `sandbox = false`: the tree still ends as one, but reaches all that its user can.
    pub walls: Option<Walls>,
    /// A file that is locked while any of the tree lives. A launch waits up to ten seconds for it.
    pub lock: Option<PathBuf>,
}

/// What the keeper is told. It travels in a memory file, because a command line is public.
#[derive(Serialize, Deserialize)]
pub struct Plan {
    pub daemon: u32,
    /// Empty to try the walls and run nothing.
    pub command: Vec<String>,
    pub dir: PathBuf,
    pub env: BTreeMap<String, String>,
    pub rules: Option<Rules>,
    pub lock: Option<PathBuf>,
}

pub type Report = Result<(), LaunchError>;

impl Launch {
    /// The command that starts the tree. Set its standard streams, spawn it once, then call [`Setup::wait`].
    ///
    /// The spawned process forwards SIGTERM to the program. It exits with the program's status, or 128 plus its
    /// signal, once the whole tree is gone. End it with [`kill`](crate::kill).
    pub fn command(&self) -> io::Result<(Command, Setup)> {
        if self.command.is_empty() {
            return Err(io::Error::new(io::ErrorKind::InvalidInput, "the command is empty"));
        }
        self.keeper()
    }

    fn keeper(&self) -> io::Result<(Command, Setup)> {
        let dir = std::path::absolute(&self.dir)?;
        let plan = Plan {
            daemon: std::process::id(),
            command: self.command.clone(),
            rules: self.walls.as_ref().map(|walls| walls.rules(&dir, &self.env)),
            env: self.env.clone(),
            lock: self.lock.clone(),
            dir,
        };
        let file = File::from(memfd_create("ccr-plan", MemfdFlags::CLOEXEC)?);
        file.write_all_at(&serde_json::to_vec(&plan)?, 0)?;
        let (report, reporter) = UnixStream::pair()?;
        report.set_read_timeout(Some(SETUP_PATIENCE))?;
        // Any child may inherit these until the launch is over; another launch's keeper closes them at once. Lending
        // them to one child alone takes a `pre_exec` hook, and so a `fork` of the whole daemon.
        let lent: [OwnedFd; 2] = [file.into(), reporter.into()];
        lent.iter().try_for_each(|fd| fcntl_setfd(fd, FdFlags::empty()))?;

        let mut command = Command::new(SELF);
        // Under a name of its own the keeper survives `pkill -9 ccrd`, and clears up after it.
        command.arg0("ccr-session").arg(ENTRY).args(lent.iter().map(|fd| fd.as_raw_fd().to_string()));
        for (name, _) in std::env::vars_os().filter(|(name, _)| crate::environment::is_withheld(name)) {
            command.env_remove(name);
        }
        Ok((command, Setup { report, lent }))
    }
}

/// The answer to come from a spawned [`Launch::command`].
#[derive(Debug)]
pub struct Setup {
    report: UnixStream,
    lent: [OwnedFd; 2],
}

impl Setup {
    /// Blocks until the program runs or cannot. After an error, [`kill`](crate::kill) and reap the spawned process.
    pub fn wait(self) -> Result<(), LaunchError> {
        drop(self.lent);
        let mut line = String::new();
        BufReader::new(self.report).read_line(&mut line).step("hear from the starting session")?;
        serde_json::from_str::<Report>(&line)
            .unwrap_or_else(|_| Err(LaunchError::Other("the session was ended while it started".into())))
    }
}

/// Builds the standard walls and takes them down again. The calling program's `main` must handle [`ENTRY`].
pub fn check(paths: &Paths) -> Result<(), LaunchError> {
    let trial = Launch { dir: "/".into(), walls: Some(Walls::standard(paths)), ..Launch::default() };
    let (mut command, setup) = trial.keeper().step("prepare the sandbox")?;
    let mut keeper = command.stdin(Stdio::null()).stdout(Stdio::null()).spawn().step("start the sandbox")?;
    let report = setup.wait();
    crate::kill(keeper.id());
    keeper.wait().step("end the sandbox")?;
    report
}
