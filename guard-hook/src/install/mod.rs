//! Adds the hook to an agent's settings, and takes it out.

mod document;

use crate::{
    hook::{Agent, HOOK_TIMEOUT},
    shell::split_words,
    text::{file_name, quoted},
};
use ccr_config::Paths;
use document::{Document, Step};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use std::{
    fs,
    io::{self, Write},
    path::{Path, PathBuf},
};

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

pub fn install(agent: Agent, paths: &Paths, guard_program: &Path) -> Result<Installed, InstallError> {
    let (program, seconds) = (guard_program.to_string_lossy(), HOOK_TIMEOUT.as_secs());
    let is_plain = program.chars().all(|c| c.is_alphanumeric() || "/._-".contains(c));
    let command =
        format!("{} {agent} --timeout {seconds}", if is_plain { program.to_string() } else { quoted(&program) });
    // A missing or crashed hook lets the tool run, unless the agent is told otherwise or the shell exits with 2.
    let hook = match agent {
        Agent::Claude => json!({ "type": "command", "command": command, "timeout": seconds, "onFailure": "block" }),
        Agent::Codex => json!({ "type": "command", "command": command + OR_REFUSE, "timeout": seconds }),
        Agent::Gemini => {
            json!({ "type": "command", "name": "ccr-guard", "command": command + OR_REFUSE, "timeout": seconds * 1000 })
        }
    };
    let mut done = edit(agent, paths, Some(json!({ "hooks": [hook] })))?;
    done.next_step = match agent {
        Agent::Codex => {
            Some("Start Codex and trust the hook with /hooks: until then Codex skips it without a word.".into())
        }
        Agent::Claude | Agent::Gemini => done.changed.then(|| format!("Restart any {agent} that is running.")),
    };
    Ok(done)
}

pub fn uninstall(agent: Agent, paths: &Paths) -> Result<Installed, InstallError> {
    edit(agent, paths, None)
}

const OR_REFUSE: &str = " || exit 2";

fn edit(agent: Agent, paths: &Paths, group: Option<Value>) -> Result<Installed, InstallError> {
    let file = match agent {
        Agent::Claude => paths.agents.claude.join("settings.json"),
        Agent::Codex => paths.agents.codex.join("hooks.json"),
        Agent::Gemini => paths.agents.gemini.join("settings.json"),
    };
    let attempt = || -> io::Result<bool> {
        let old = match fs::read_to_string(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            other => other?,
        };
        let Some(new) = rewritten(&old, agent.hook_event(), group)? else { return Ok(false) };
        replace(&file, &new).map(|()| true)
    };
    match attempt() {
        Ok(changed) => Ok(Installed { file, changed, next_step: None }),
        Err(error) => Err(InstallError { file, message: error.to_string() }),
    }
}

/// The settings with `wanted` as the guard's only entry, or `None` if they already are so.
fn rewritten(text: &str, event: &str, wanted: Option<Value>) -> serde_json::Result<Option<String>> {
    let mut settings = Document::new(if text.trim().is_empty() { "{}\n" } else { text })?;
    let mut removed = Vec::new();
    while let Some((group, hook)) = find_guard(&settings.value()?["hooks"][event]) {
        removed.push(settings.value()?["hooks"][event][group].take());
        settings.remove(&[
            Step::Key("hooks"),
            Step::Key(event),
            Step::Nth(group),
            Step::Key("hooks"),
            Step::Nth(hook),
        ])?;
    }
    if removed == wanted.as_slice() {
        return Ok(None);
    }
    if let Some(group) = wanted {
        settings.push(&["hooks", event], group)?;
    }
    // Never save what the agent could not read.
    settings.value().map(|_| Some(settings.text))
}

/// The positions of a group of hooks, and of the guard in it.
fn find_guard(groups: &Value) -> Option<(usize, usize)> {
    let is_guard = |hook: &Value| {
        let words = hook["command"].as_str().and_then(|command| split_words(command.trim_end_matches(OR_REFUSE)));
        words.is_some_and(|words| words.first().is_some_and(|program| file_name(program) == "ccr-guard"))
    };
    let mut groups = groups.as_array()?.iter().enumerate();
    groups.find_map(|(n, group)| Some((n, group["hooks"].as_array()?.iter().position(is_guard)?)))
}

/// Writes through a link, keeps the mode, and leaves either the old file or the new.
fn replace(file: &Path, text: &str) -> io::Result<()> {
    let file = file.canonicalize().unwrap_or_else(|_| file.to_owned());
    let folder = file.parent().unwrap_or(Path::new("."));
    fs::create_dir_all(folder)?;
    let mut new = tempfile::NamedTempFile::new_in(folder)?;
    new.write_all(text.as_bytes())?;
    if let Ok(old) = file.metadata() {
        new.as_file().set_permissions(old.permissions())?;
    }
    new.as_file().sync_all()?;
    new.persist(&file).map(drop).map_err(|error| error.error)
}
