//! Runs `git` with its extension points off, within a deadline and a limit on output.

use crate::origin::without_credentials;
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, Signal, kill_process_group},
};
use serde::{Deserialize, Serialize};
use std::{
    ffi::{OsStr, OsString},
    io,
    os::{fd::OwnedFd, unix::process::CommandExt},
    path::{Path, PathBuf},
    process::{Child, Command, Stdio},
    time::{Duration, Instant},
};

const MAX_OUTPUT: usize = 32 << 20;
const SWITCHED_OFF: [&str; 5] =
    ["core.hooksPath=/dev/null", "core.fsmonitor=false", "core.quotePath=false", "gc.auto=0", "maintenance.auto=false"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum Error {
    #[error("git cannot be run: {0}")]
    NoGit(String),
    #[error("git took too long")]
    TimedOut,
    #[error("git printed more than ccr can read")]
    TooLarge,
    #[error("git said: {0}")]
    Refused(String),
    #[error("{} is not in a git repository", .0.display())]
    NoRepository(PathBuf),
    #[error("{}: {why}", path.display())]
    File { path: PathBuf, why: String },
}

impl Error {
    pub(crate) fn file(path: &Path, why: impl ToString) -> Self {
        Self::File { path: path.to_owned(), why: why.to_string() }
    }
}

/// The top of the working tree that holds `dir`.
pub fn top_of(dir: &Path) -> Option<&Path> {
    dir.ancestors().find(|dir| dir.join(".git").exists())
}

#[derive(Clone)]
pub struct Git {
    dir: PathBuf,
    deadline: Instant,
    online: bool,
    env: Vec<(&'static str, OsString)>,
}

/// What git printed. `cut` says that there was more.
pub struct Printed {
    pub bytes: Vec<u8>,
    pub cut: bool,
}

impl Git {
    pub fn until(dir: &Path, deadline: Instant) -> Self {
        Self { dir: dir.to_owned(), deadline, online: false, env: Vec::new() }
    }

    pub fn within(dir: &Path, time: Duration) -> Self {
        Self::until(dir, Instant::now() + time)
    }

    pub fn online(self) -> Self {
        Self { online: true, ..self }
    }

    pub fn with_env(mut self, key: &'static str, value: impl Into<OsString>) -> Self {
        self.env.push((key, value.into()));
        self
    }

    pub fn bytes(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Vec<u8>, Error> {
        let printed = self.up_to(MAX_OUTPUT, args)?;
        if printed.cut { Err(Error::TooLarge) } else { Ok(printed.bytes) }
    }

    pub fn text(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<String, Error> {
        Ok(String::from_utf8_lossy(&self.bytes(args)?).trim_end_matches('\n').to_owned())
    }

    /// For a question that git answers with no by failing.
    pub fn ask(&self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Option<String>, Error> {
        match self.text(args) {
            Err(Error::Refused(_)) => Ok(None),
            answer => answer.map(Some),
        }
    }

    pub fn resolve(&self, revision: &str) -> Result<Option<String>, Error> {
        self.ask(["rev-parse", "--verify", "--quiet", "--end-of-options", revision])
    }

    /// Its name depends on the repository's hash function.
    pub fn empty_tree(&self) -> Result<String, Error> {
        self.text(["hash-object", "-t", "tree", "--stdin"])
    }

    pub fn up_to(&self, limit: usize, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Result<Printed, Error> {
        if Instant::now() >= self.deadline {
            return Err(Error::TimedOut);
        }
        let no_git = |error: io::Error| Error::NoGit(error.to_string());
        let mut child = self.command().args(args).spawn().map_err(no_git)?;
        let read = self.read(&mut child, limit);
        if !read.as_ref().is_ok_and(|[out, _]| out.len() <= limit) {
            end(&mut child);
        }
        let status = child.wait().map_err(no_git)?;
        let [mut bytes, complaint] = read?;
        let cut = bytes.len() > limit;
        bytes.truncate(limit);
        if cut || status.success() { Ok(Printed { bytes, cut }) } else { Err(refusal(&complaint)) }
    }

    fn command(&self) -> Command {
        let mut git = Command::new("git");
        git.arg("-C").arg(&self.dir).args(["--no-pager", "--no-optional-locks", "--no-replace-objects"]);
        git.args(SWITCHED_OFF.iter().flat_map(|setting| ["-c", setting]));
        for key in ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_EXTERNAL_DIFF"] {
            git.env_remove(key);
        }
        git.envs([("LC_ALL", "C"), ("GIT_TERMINAL_PROMPT", "0"), ("GIT_ASKPASS", ""), ("GCM_INTERACTIVE", "never")]);
        git.env("SSH_ASKPASS_REQUIRE", "never").envs(self.env.iter().cloned());
        if !self.online {
            // A partial clone would otherwise fetch what it lacks.
            git.env("GIT_ALLOW_PROTOCOL", "");
        }
        git.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped()).process_group(0);
        git
    }

    /// Standard output and error, until both end or the first passes `limit`.
    fn read(&self, child: &mut Child, limit: usize) -> Result<[Vec<u8>; 2], Error> {
        let mut pipes = [child.stdout.take().map(OwnedFd::from), child.stderr.take().map(OwnedFd::from)];
        let mut printed = [Vec::new(), Vec::new()];
        let mut chunk = vec![0; 64 << 10];
        while printed[0].len() <= limit && pipes.iter().any(Option::is_some) {
            let left = self.deadline.checked_duration_since(Instant::now()).ok_or(Error::TimedOut)?;
            let mut polled: Vec<_> = pipes.iter().flatten().map(|pipe| PollFd::new(pipe, PollFlags::IN)).collect();
            // An interrupted poll marks nothing ready, and is tried again.
            let _ = poll(&mut polled, Timespec::try_from(left).ok().as_ref());
            let ready: Vec<bool> = polled.iter().map(|pipe| !pipe.revents().is_empty()).collect();
            let open = pipes.iter_mut().zip(&mut printed).filter(|(pipe, _)| pipe.is_some());
            for ((pipe, text), _) in open.zip(ready).filter(|(_, ready)| *ready) {
                match pipe.as_ref().map(|pipe| rustix::io::read(pipe, &mut chunk[..])) {
                    Some(Ok(count @ 1..)) if text.len() <= limit => text.extend(&chunk[..count]),
                    Some(Ok(1..)) => {}
                    _ => *pipe = None,
                }
            }
        }
        Ok(printed)
    }
}

/// TERM comes first, so that git removes its locks and any half-made worktree.
fn end(child: &mut Child) {
    let group = Pid::from_child(child);
    let _ = kill_process_group(group, Signal::TERM);
    for _ in 0..50 {
        if !matches!(child.try_wait(), Ok(None)) {
            return;
        }
        std::thread::sleep(Duration::from_millis(2));
    }
    let _ = kill_process_group(group, Signal::KILL);
}

fn refusal(complaint: &[u8]) -> Error {
    let complaint = String::from_utf8_lossy(complaint);
    let lines = complaint.lines().filter(|line| !line.trim().is_empty() && !line.starts_with("hint:")).take(2);
    let words = lines.flat_map(|line| line.trim_start_matches("fatal: ").split_whitespace());
    Error::Refused(words.map(without_credentials).collect::<Vec<_>>().join(" ").chars().take(400).collect())
}
