//! Where a session works, and the walls around it.

use crate::daemon::Daemon;
use anyhow::{Context, Result, ensure};
use cap_std::{ambient_authority, fs::Dir};
use ccr_agents::History;
use ccr_config::{AgentKind, AgentSettings, Paths};
use ccr_core::{ProjectName, supervisor::Workspace};
use ccr_sandbox::{Launch, Walls};
use std::{
    env, fs,
    path::{Path, PathBuf},
};

/// The parts of the data folder.
#[derive(Clone, Copy)]
pub enum Area {
    Clones,
    Indexes,
    /// Attachments, and what the operator remembers.
    Sessions,
    Worktrees,
}

impl Area {
    /// Relative to the data folder.
    pub fn of(self, name: &str) -> PathBuf {
        let area = match self {
            Self::Clones => "projects",
            Self::Indexes => "index",
            Self::Sessions => "sessions",
            Self::Worktrees => "worktrees",
        };
        Path::new(area).join(name)
    }

    /// Makes a folder. Sessions can write to the data folder, so a link on the way is refused.
    pub fn make(self, paths: &Paths, name: &str) -> Result<PathBuf> {
        let wanted = paths.data.canonicalize()?.join(self.of(name));
        data(paths)?.create_dir_all(self.of(name)).with_context(|| format!("cannot make {}", wanted.display()))?;
        ensure!(wanted.canonicalize()? == wanted, "{} has been replaced by a link", wanted.display());
        Ok(wanted)
    }
}

/// The data folder, which no path or link leads out of.
pub fn data(paths: &Paths) -> Result<Dir> {
    Dir::open_ambient_dir(&paths.data, ambient_authority())
        .with_context(|| format!("cannot open {}", paths.data.display()))
}

pub fn project_index(paths: &Paths, project: &ProjectName) -> Result<PathBuf> {
    Ok(Area::Indexes.make(paths, project.as_str())?.join("index.db"))
}

/// Held while any process of the session lives.
pub fn lock(paths: &Paths, workspace: &Workspace) -> PathBuf {
    paths.state.join("sessions").join(&workspace.key)
}

/// For work outside any session. It lacks only its command.
pub fn anywhere(daemon: &Daemon, dir: &Path) -> Launch {
    around(daemon, &daemon.settings().agent, dir)
}

fn around(daemon: &Daemon, agent: &AgentSettings, dir: &Path) -> Launch {
    let walls = agent.sandbox.then(|| {
        let mut walls = Walls::standard(&daemon.paths);
        walls.hidden.extend_from_slice(&daemon.settings().secret_files);
        walls.open.extend_from_slice(&agent.open);
        walls
    });
    Launch { dir: dir.to_owned(), env: agent.env.clone(), walls, ..Launch::default() }
}

/// For a session's agent and for whatever ccr runs on its behalf, in the folder where it last ran.
pub fn within(daemon: &Daemon, workspace: &Workspace) -> Result<Launch> {
    let dir = workspace.dir.as_ref().filter(|_| workspace.apart).unwrap_or(&workspace.base);
    let mut launch = around(daemon, &workspace.agent, dir);
    if let (Some(walls), Some(foreign)) = (&mut launch.walls, &workspace.foreign) {
        walls.hidden.extend(foreign.iter().chain([&daemon.paths.data]).cloned());
        walls.open.extend([workspace.base.clone(), Area::Sessions.make(&daemon.paths, &workspace.key)?]);
        if workspace.apart {
            walls.open.push(Area::Worktrees.make(&daemon.paths, &workspace.key)?);
        }
        hide_history(walls, &daemon.paths, &workspace.agent, dir);
    }
    Ok(launch)
}

fn hide_history(walls: &mut Walls, paths: &Paths, agent: &AgentSettings, dir: &Path) {
    const MOVED: &str = "CLAUDE_CONFIG_DIR";
    let moved = agent.env.get(MOVED).map(PathBuf::from).or_else(|| env::var_os(MOVED).map(PathBuf::from));
    let History { foreign, own } = History::of(agent.kind, &paths.home, moved, dir);
    walls.hidden.extend(foreign);
    let needed = agent.kind == AgentKind::Claude || own.parent().is_some_and(Path::is_dir);
    // A link would open whatever it leads to.
    if needed && fs::create_dir_all(&own).is_ok() && !own.is_symlink() {
        walls.open.push(own);
    }
}
