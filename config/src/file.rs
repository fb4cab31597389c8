//! Reading `ccr.toml`, with errors that name the line and the nearest valid name.

use crate::{AgentKind, AgentSettings, Paths, Settings, TransportKind};
use serde::Deserialize;
use std::{
    fmt, fs, io,
    ops::Range,
    path::{Path, PathBuf},
};
use toml::{
    Spanned,
    de::{DeTable, DeValue, Deserializer},
};

const SECRET_KEYS: [&str; 4] = ["api_key", "hmac_key", "github_token", "ntfy"];

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub struct ConfigError {
    pub file: PathBuf,
    pub line: Option<usize>,
    pub problem: String,
}

impl fmt::Display for ConfigError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        write!(f, "{}{line}: {}", self.file.display(), self.problem)
    }
}

impl ConfigError {
    /// Words an error in `text`, the contents of `file`. The line is not quoted: it may hold a secret.
    pub fn from_toml(file: &Path, text: &str, error: &toml::de::Error) -> Self {
        let mut problem =
            error.message().replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
        let mut names = error.message().split('`').skip(1).step_by(2);
        if problem.starts_with("unknown ")
            && let Some(guess) = names.next().and_then(|written| nearest(written, names))
        {
            problem = format!("{}; did you mean `{guess}`?", problem.split(", expected").next().unwrap_or_default());
        }
        let mut found = Self::at(file, text, error.span(), problem);
        let line = found.line.and_then(|line| text.lines().nth(line - 1));
        if line.is_some_and(|line| line.contains(['“', '”', '‘', '’'])) {
            found.problem += " (this line has curled quotes: use straight ones)";
        }
        found
    }

    fn at(file: &Path, text: &str, span: Option<Range<usize>>, problem: String) -> Self {
        let line = span.map(|span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        Self { file: file.to_owned(), line, problem }
    }
}

/// The candidate that `written` is most likely a slip for.
pub fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written: String = written.chars().take(64).flat_map(char::to_lowercase).collect();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&written, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.78).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}

/// A mistake, and the bytes of the file that hold it.
type Mistake = (Option<Range<usize>>, String);

impl Settings {
    /// A missing file gives the defaults.
    pub fn load(paths: &Paths) -> Result<Self, ConfigError> {
        match fs::read_to_string(paths.settings()) {
            Ok(text) => Self::parse(&text, paths),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Self::parse("", paths),
            Err(error) => Err(ConfigError { file: paths.settings(), line: None, problem: error.to_string() }),
        }
    }

    pub fn parse(text: &str, paths: &Paths) -> Result<Self, ConfigError> {
        let file = paths.settings();
        let from_toml = |error| ConfigError::from_toml(&file, text, &error);
        let placed = |(span, problem): Mistake| ConfigError::at(&file, text, span, problem);
        let mut table = DeTable::parse(text).map_err(from_toml)?;
        let mut secret_files = Vec::new();
        read_secret_files(table.get_mut(), paths, &mut secret_files).map_err(placed)?;
        let mut settings = Self::deserialize(Deserializer::from(table.clone())).map_err(from_toml)?;
        settings.secret_files = secret_files;
        settings.complete(table.get_ref(), paths).map_err(placed)?;
        Ok(settings)
    }

    /// Applies the rules that span several keys.
    fn complete(&mut self, table: &DeTable<'_>, paths: &Paths) -> Result<(), Mistake> {
        complete_agent(&mut self.agent, paths).map_err(|problem| (span_of(table, &["agent", "kind"]), problem))?;
        for (name, agent) in &mut self.agents {
            complete_agent(agent, paths).map_err(|problem| (span_of(table, &["agents", name, "kind"]), problem))?;
        }
        if self.whatsapp.transport == TransportKind::Waha && self.whatsapp.waha.is_none() {
            let problem = "transport \"waha\" needs a [whatsapp.waha] table with api_key and hmac_key";
            return Err((span_of(table, &["whatsapp", "transport"]), problem.to_owned()));
        }
        if self.whatsapp.waha.as_ref().is_some_and(|waha| waha.hmac_key.expose().is_empty()) {
            return Err((span_of(table, &["whatsapp", "waha", "hmac_key"]), "hmac_key is empty".to_owned()));
        }
        Ok(())
    }
}

fn complete_agent(agent: &mut AgentSettings, paths: &Paths) -> Result<(), String> {
    for path in agent.dir.iter_mut().chain(&mut agent.mcp_config).chain(&mut agent.open) {
        *path = paths.home.join(paths.expand(path));
    }
    match (agent.command.first_mut(), agent.kind) {
        (Some(program), _) => *program = paths.expand(Path::new(program)).to_string_lossy().into_owned(),
        (None, AgentKind::Claude) => agent.command.push("claude".to_owned()),
        (None, AgentKind::Operator) => {}
        (None, AgentKind::Acp | AgentKind::Command) => return Err("this kind of agent needs a `command`".to_owned()),
    }
    Ok(())
}

fn span_of(table: &DeTable<'_>, keys: &[&str]) -> Option<Range<usize>> {
    let (first, rest) = keys.split_first()?;
    let value = table.get(*first)?;
    value.get_ref().as_table().and_then(|inner| span_of(inner, rest)).or(Some(value.span()))
}

/// Replaces each `<key>_file` with `<key>` and the file's contents.
fn read_secret_files(table: &mut DeTable<'_>, paths: &Paths, files: &mut Vec<PathBuf>) -> Result<(), Mistake> {
    for key in SECRET_KEYS {
        let Some(value) = table.remove(format!("{key}_file").as_str()) else { continue };
        let mistake = |problem: String| (Some(value.span()), problem);
        if table.contains_key(key) {
            return Err(mistake(format!("give `{key}` or `{key}_file`, not both")));
        }
        let written = value.get_ref().as_str().ok_or_else(|| mistake("expected a path in quotes".to_owned()))?;
        let file = paths.config.join(paths.expand(Path::new(written)));
        let secret =
            fs::read_to_string(&file).map_err(|error| mistake(format!("cannot read `{key}_file`: {error}")))?;
        let secret = secret.trim_matches(|c: char| c.is_whitespace() || c == '\u{feff}').to_owned();
        table
            .insert(Spanned::new(value.span(), key.into()), Spanned::new(value.span(), DeValue::String(secret.into())));
        files.push(file);
    }
    for (key, value) in table.iter_mut() {
        if let DeValue::Table(inner) = value.get_mut()
            && key.get_ref() != "env"
        {
            read_secret_files(inner, paths, files)?;
        }
    }
    Ok(())
}
