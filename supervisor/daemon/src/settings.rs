//! `ccr.toml`, completed with what only a running ccrd knows: its folder, its command line and the size of the RAM.

use anyhow::{Context, Result, ensure};
use ccr_config::{AgentKind, Paths, Settings};
use std::{fs, path::PathBuf, sync::Arc};

pub struct Source {
    started_in: PathBuf,
    /// From `ccrd -- COMMAND`.
    command: Vec<String>,
}

impl Source {
    pub fn new(command: Vec<String>) -> Result<Self> {
        Ok(Self { started_in: std::env::current_dir().context("the current folder is gone")?, command })
    }

    pub fn read(&self, paths: &Paths) -> Result<Arc<Settings>> {
        let mut settings = Settings::load(paths)?;
        if !self.command.is_empty() {
            (settings.agent.kind, settings.agent.command) = (AgentKind::Command, self.command.clone());
        }
        settings.agent.dir.get_or_insert_with(|| self.started_in.clone());
        let spare = paths.workplace(&paths.home);
        for agent in settings.agents.values_mut().chain([&mut settings.agent]) {
            let Some(dir) = &mut agent.dir else { continue };
            *dir = paths.workplace(dir);
            ensure!(dir.to_str().is_some(), "the name of the folder {} is not UTF-8", dir.display());
            if *dir == spare {
                fs::create_dir_all(&dir).with_context(|| format!("cannot make {}", dir.display()))?;
            }
        }
        settings.restart.memory_cap.get_or_insert_with(ccr_sandbox::default_memory_cap);
        Ok(Arc::new(settings))
    }
}
