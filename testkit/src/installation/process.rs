//! Processes that a test started, and waiting on conditions.

use nix::{
    sys::signal::{Signal, kill},
    unistd::Pid,
};
use std::{
    fs,
    process::{Child, Command, ExitStatus},
    thread,
    time::{Duration, Instant},
};
use tempfile::NamedTempFile;

/// Long enough for a loaded machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(120);

/// Tries until there is something to give. `what` names the condition for a failure.
#[track_caller]
pub fn eventually<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let start = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(start.elapsed() < PATIENCE, "it never happened that {what}");
        thread::sleep((start.elapsed() / 4).clamp(Duration::from_millis(2), Duration::from_millis(200)));
    }
}

/// Only for a process that the test started, itself or through ccrd.
pub fn signal(pid: u64, signal: Signal) {
    assert!(pid > 1);
    kill(Pid::from_raw(pid.try_into().unwrap()), signal).unwrap();
}

/// A zombie does not count.
pub fn is_alive(pid: u64) -> bool {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
    stat.rsplit_once(") ").is_some_and(|(_, rest)| !rest.starts_with('Z'))
}

/// A process whose output is kept. Dropping it is `kill -9`.
pub struct Running {
    pub child: Child,
    output: NamedTempFile,
}

impl Running {
    #[track_caller]
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::Builder::new().append(true).tempfile().unwrap();
        let stream = || output.as_file().try_clone().unwrap();
        Self { child: command.stdout(stream()).stderr(stream()).spawn().unwrap(), output }
    }

    pub fn pid(&self) -> u64 {
        self.child.id().into()
    }

    /// Its standard output and error so far.
    pub fn printed(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path()).unwrap()).into_owned()
    }

    /// Waits until it has printed `words`, and gives all that it has printed.
    #[track_caller]
    pub fn prints(&self, words: &str) -> String {
        eventually(&format!("it prints {words:?}"), || Some(self.printed()).filter(|text| text.contains(words)))
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    #[track_caller]
    pub fn exits(&mut self) -> ExitStatus {
        eventually("it exits", || self.child.try_wait().unwrap())
    }

    /// SIGTERM, and its status.
    #[track_caller]
    pub fn stop(mut self) -> ExitStatus {
        signal(self.pid(), Signal::SIGTERM);
        self.exits()
    }

    pub fn kill(self) {}
}

impl Drop for Running {
    fn drop(&mut self) {
        // It may have exited already.
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if thread::panicking() {
            let printed = self.printed();
            eprintln!(
                "--- process {} printed\n{}",
                self.pid(),
                &printed[printed.ceil_char_boundary(printed.len().saturating_sub(6000))..]
            );
        }
    }
}
