//! Where and when an action happens.

use std::{
    ops::Range,
    path::{Path, PathBuf},
    time::SystemTime,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Context {
    pub cwd: PathBuf,
    /// The folder the agent may change. The home, its ancestors and `/` count as no project at all.
    pub project: PathBuf,
    /// When the session began: what was made since is its own scratch work.
    pub started: SystemTime,
    /// The times since then when the agent was idle, so that what was made is someone else's.
    pub pauses: Vec<Range<SystemTime>>,
    pub sandboxed: bool,
}

impl Context {
    /// For an agent run by hand: the project is the enclosing git repository, or else `cwd`.
    pub fn at(cwd: impl AsRef<Path>) -> Self {
        let cwd = std::path::absolute(&cwd).unwrap_or_else(|_| cwd.as_ref().to_owned());
        let home = std::env::home_dir().unwrap_or_default();
        let top = cwd.ancestors().take_while(|dir| !home.starts_with(dir)).find(|dir| dir.join(".git").exists());
        Self {
            project: top.unwrap_or(&cwd).to_owned(),
            cwd,
            started: SystemTime::now(),
            pauses: Vec::new(),
            sandboxed: false,
        }
    }
}
