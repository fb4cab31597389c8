//! The folders and files of one installation.

use etcetera::{BaseStrategy, HomeDirError, base_strategy::Xdg};
use std::{
    ffi::OsStr,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

/// XDG folders, or the four under `CCR_HOME`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Paths {
    pub home: PathBuf,
    pub config: PathBuf,
    pub state: PathBuf,
    pub run: PathBuf,
    /// Clones, worktrees and attachments: the one folder that sessions can reach.
    pub data: PathBuf,
    pub agents: AgentFolders,
}

/// Where the agents keep their own settings.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct AgentFolders {
    pub claude: PathBuf,
    pub codex: PathBuf,
    pub gemini: PathBuf,
}

impl AgentFolders {
    /// `moved` gives the folder that a variable names.
    fn new(home: &Path, moved: impl Fn(&str) -> Option<PathBuf>) -> Self {
        Self {
            claude: moved("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")),
            codex: moved("CODEX_HOME").unwrap_or_else(|| home.join(".codex")),
            gemini: moved("GEMINI_CLI_HOME").as_deref().unwrap_or(home).join(".gemini"),
        }
    }
}

impl Paths {
    pub fn from_env() -> Result<Self, HomeDirError> {
        let xdg = Xdg::new()?;
        let home = xdg.home_dir().to_owned();
        let moved = |name: &str| std::path::absolute(std::env::var_os(name)?).ok();
        let agents = AgentFolders::new(&home, moved);
        if let Some(root) = moved("CCR_HOME") {
            return Ok(Self { agents, ..Self::under(&root, home) });
        }
        let state = xdg.state_dir().ok_or(HomeDirError)?.join("ccr");
        Ok(Self {
            config: xdg.config_dir().join("ccr"),
            run: xdg.runtime_dir().filter(|dir| dir.is_dir()).map_or_else(|| state.join("run"), |dir| dir.join("ccr")),
            data: xdg.data_dir().join("ccr"),
            state,
            home,
            agents,
        })
    }

    /// The layout that `CCR_HOME=root` gives.
    pub fn under(root: &Path, home: PathBuf) -> Self {
        let [config, state, run, data] = ["config", "state", "run", "data"].map(|name| root.join(name));
        Self { agents: AgentFolders::new(&home, |_| None), home, config, state, run, data }
    }

    /// The folders that no agent may see.
    pub fn private(&self) -> [&Path; 3] {
        [&self.config, &self.state, &self.run]
    }

    pub fn settings(&self) -> PathBuf {
        self.config.join("ccr.toml")
    }

    pub fn guard_rules(&self) -> PathBuf {
        self.config.join("guard.toml")
    }

    pub fn database(&self) -> PathBuf {
        self.state.join("ccr.db")
    }

    pub fn logs(&self) -> PathBuf {
        self.state.join("logs")
    }

    pub fn pairing(&self) -> PathBuf {
        self.state.join("whatsapp")
    }

    pub fn pairing_lock(&self) -> PathBuf {
        self.pairing().join("lock")
    }

    pub fn control_socket(&self) -> PathBuf {
        self.run.join("control.sock")
    }

    pub fn hook_socket(&self) -> PathBuf {
        self.run.join("hook.sock")
    }

    /// Resolves a leading `~` or `$HOME`.
    pub fn expand(&self, path: &Path) -> PathBuf {
        let rest = ["~", "$HOME", "${HOME}"].into_iter().find_map(|home| path.strip_prefix(home).ok());
        rest.map_or_else(|| path.to_owned(), |rest| self.home.join(rest).components().collect())
    }

    /// The folder to work in when asked for `wanted`. The home, its ancestors and `/` are never a project.
    pub fn workplace(&self, wanted: &Path) -> PathBuf {
        let real = |path: &Path| path.canonicalize().unwrap_or_else(|_| path.to_owned());
        let wanted = real(&self.expand(wanted));
        if real(&self.home).starts_with(&wanted) { self.home.join("ccr-work") } else { wanted }
    }
}

/// The first file that can be run as `program` from one of the folders in `path`, a list like `PATH`.
pub fn find_program(program: impl AsRef<Path>, path: &OsStr) -> Option<PathBuf> {
    let runs = |file: &PathBuf| file.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    std::env::split_paths(path).map(|folder| folder.join(&program)).find(runs)
}
