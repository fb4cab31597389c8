//! Adds the hook to an agent's settings, and takes it out.

use crate::{
    hook::{Agent, HOOK_TIMEOUT},
    shell::split_words,
    text::{file_name, quoted},
};
use serde::{Deserialize, Deserializer, Serialize, de};
use serde_json::{json, value::RawValue};
use std::{
    fmt, fs,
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

pub fn install(agent: Agent, home: &Path, guard_program: &Path) -> Result<Installed, InstallError> {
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
    let mut done = edit(agent, home, Some(json!({ "hooks": [hook] })))?;
    done.next_step = match agent {
        Agent::Codex => {
            Some("Start Codex and trust the hook with /hooks: until then Codex skips it without a word.".into())
        }
        Agent::Claude | Agent::Gemini => done.changed.then(|| format!("Restart any {agent} that is running.")),
    };
    Ok(done)
}

pub fn uninstall(agent: Agent, home: &Path) -> Result<Installed, InstallError> {
    edit(agent, home, None)
}

const OR_REFUSE: &str = " || exit 2";

fn edit(agent: Agent, home: &Path, group: Option<serde_json::Value>) -> Result<Installed, InstallError> {
    let file = home.join(match agent {
        Agent::Claude => ".claude/settings.json",
        Agent::Codex => ".codex/hooks.json",
        Agent::Gemini => ".gemini/settings.json",
    });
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
fn rewritten(text: &str, event: &str, wanted: Option<serde_json::Value>) -> serde_json::Result<Option<String>> {
    let text = text.trim_start_matches('\u{feff}');
    let mut settings: Object = if text.trim().is_empty() { Object::default() } else { serde_json::from_str(text)? };
    let mut hooks: Object = settings.get("hooks")?;
    let (mut kept, mut ours) = (Vec::new(), Vec::new());
    for raw in hooks.get::<Vec<Box<RawValue>>>(event)? {
        let mut group: Object = serde_json::from_str(raw.get())?;
        let (own, others): (Vec<Box<RawValue>>, Vec<_>) =
            group.get::<Vec<Box<RawValue>>>("hooks")?.into_iter().partition(|it| is_guard(it));
        if own.is_empty() {
            kept.push(raw.get().to_owned());
            continue;
        }
        ours.push(serde_json::from_str::<serde_json::Value>(raw.get())?);
        if !others.is_empty() {
            group.set("hooks", block('[', others.iter().map(|hook| hook.get().to_owned()).collect(), ']', 4));
            kept.push(group.written(3).unwrap_or_default());
        }
    }
    if ours == wanted.as_slice() {
        return Ok(None);
    }
    kept.extend(wanted.map(|group| format!("{group:#}").replace('\n', "\n      ")));
    hooks.set(event, block('[', kept, ']', 2));
    settings.set("hooks", hooks.written(1));
    Ok(Some(settings.written(0).unwrap_or("{}".into()) + "\n"))
}

fn is_guard(hook: &RawValue) -> bool {
    let hook: serde_json::Value = serde_json::from_str(hook.get()).unwrap_or_default();
    let words = hook["command"].as_str().and_then(|command| split_words(command.trim_end_matches(OR_REFUSE)));
    words.is_some_and(|words| file_name(&words[0]) == "ccr-guard")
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

/// A JSON object that keeps the order of its keys, and its values as they were written.
#[derive(Default)]
struct Object(Vec<(String, String)>);

impl Object {
    fn get<T: de::DeserializeOwned + Default>(&self, key: &str) -> serde_json::Result<T> {
        let Some((_, value)) = self.0.iter().rfind(|(name, _)| name == key) else { return Ok(T::default()) };
        let parsed: Result<Option<T>, _> = serde_json::from_str(value);
        parsed
            .map(Option::unwrap_or_default)
            .map_err(|_| de::Error::custom(format!("\"{key}\" does not have the form of hooks")))
    }

    fn set(&mut self, key: &str, value: Option<String>) {
        match (self.0.iter_mut().rfind(|(name, _)| name == key), value) {
            (Some((_, old)), Some(value)) => *old = value,
            (None, Some(value)) => self.0.push((key.to_owned(), value)),
            (_, None) => self.0.retain(|(name, _)| name != key),
        }
    }

    fn written(&self, depth: usize) -> Option<String> {
        block('{', self.0.iter().map(|(key, value)| format!("{}: {value}", json!(key))).collect(), '}', depth)
    }
}

/// Items on lines of their own, or `None` for no items.
fn block(open: char, items: Vec<String>, close: char, depth: usize) -> Option<String> {
    let indent = "  ".repeat(depth);
    (!items.is_empty()).then(|| format!("{open}\n{indent}  {}\n{indent}{close}", items.join(&format!(",\n{indent}  "))))
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Self::default())
    }
}

impl<'de> de::Visitor<'de> for Object {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a JSON object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some((key, value)) = map.next_entry::<String, Box<RawValue>>()? {
            self.0.push((key, value.get().to_owned()));
        }
        Ok(self)
    }
}
