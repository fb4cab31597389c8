//! Why the service could not be changed, worded for the owner.

use std::io;
use std::path::PathBuf;

#[derive(Debug, thiserror::Error)]
pub enum ServiceError {
    #[error(
        "systemd's user manager does not answer ({0}). Log in as this user directly, not through su or sudo. \
         On a machine without systemd, run `ccrd` in the foreground"
    )]
    NoManager(String),
    #[error("`systemctl --user {command}` failed: {said}")]
    Systemctl { command: String, said: String },
    #[error("a unit cannot name {0:?}: the path must be absolute UTF-8 with no control characters")]
    OddPath(PathBuf),
    #[error("{} is not there. Install ccrd beside ccrctl", .0.display())]
    NoProgram(PathBuf),
    #[error("could not change {}: {source}", path.display())]
    File { path: PathBuf, source: io::Error },
    #[error("ccrd refused its settings. `ccrctl doctor` names the mistake")]
    BadConfig,
    #[error("another ccrd is running. Stop it, then run `systemctl --user start ccr`")]
    AlreadyRunning,
    #[error("ccrd did not start. See `ccrctl logs` and `journalctl --user -u ccr`")]
    NotStarted,
}
