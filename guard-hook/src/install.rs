//! Adds the hook to an agent's settings, and takes it out.

use crate::hook::Agent;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};

/// What `install` or `uninstall` did.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Installed {
    pub file: PathBuf,
    /// False when the file was already as wanted.
    pub changed: bool,
    /// What the owner must still do, as a sentence.
    pub next_step: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error("{}: {message}; nothing was changed", file.display())]
pub struct InstallError {
    pub file: PathBuf,
    pub message: String,
}

pub fn install(agent: Agent, home: &Path, _guard_program: &Path) -> Result<Installed, InstallError> {
    uninstall(agent, home)
}

pub fn uninstall(agent: Agent, home: &Path) -> Result<Installed, InstallError> {
    Err(InstallError { file: home.to_owned(), message: format!("{agent}'s settings cannot be edited yet") })
}
