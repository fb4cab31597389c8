//! Reading `ccr.toml`, as people write it.

use crate::{AgentKind, AgentSettings, ConfigError, Paths, Settings, TransportKind};
use serde::Deserialize;
use std::{
    collections::BTreeMap,
    fs, io,
    ops::Range,
    path::{Path, PathBuf},
};
use toml::{
    Spanned,
    de::{DeArray, DeTable, DeValue, Deserializer},
};

const SECRET_KEYS: [&str; 4] = ["api_key", "hmac_key", "github_token", "ntfy"];
const CHOICE_KEYS: [&str; 3] = ["kind", "transport", "tool_protocol"];
const LIST_KEYS: [&str; 3] = ["owners", "backoff", "open"];
const BARE_KEYS: [&str; 5] = ["sandbox", "spare_number", "notifications", "desktop", "max_steps"];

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
        let from_toml = |error| ConfigError::from_toml(&file, text, &error).with_table_of_key();
        let placed = |(span, problem): Mistake| ConfigError::at(&file, text, span, problem);
        let mut table = DeTable::parse(text).map_err(from_toml)?;
        let mut secret_files = Vec::new();
        read_secret_files(table.get_mut(), paths, &mut secret_files).map_err(placed)?;
        tidy(table.get_mut(), "", text);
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
        self.agents = with_lower_case_names(std::mem::take(&mut self.agents), table, "agents")?;
        self.projects = with_lower_case_names(std::mem::take(&mut self.projects), table, "projects")?;
        if self.operator.max_steps == 0 {
            return Err((span_of(table, &["operator", "max_steps"]), "max_steps must be at least 1".to_owned()));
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

/// Commands give names in lower case, since phones capitalise.
fn with_lower_case_names<T>(
    entries: BTreeMap<String, T>,
    table: &DeTable<'_>,
    section: &str,
) -> Result<BTreeMap<String, T>, Mistake> {
    let mut lower = BTreeMap::new();
    for (name, entry) in entries {
        if lower.insert(name.to_lowercase(), entry).is_some() {
            return Err((span_of(table, &[section, &name]), format!("`{name}` is given twice, in different case")));
        }
    }
    Ok(lower)
}

/// Rewrites the values whose meaning is plain though their form is not the expected one.
fn tidy<'a>(table: &mut DeTable<'a>, name: &str, text: &'a str) {
    for (key, value) in table.iter_mut() {
        let (key, span) = (key.get_ref().as_ref(), value.span());
        let tidied = match value.get_mut() {
            DeValue::Table(inner) => {
                tidy(inner, key, text);
                continue;
            }
            DeValue::Integer(_) | DeValue::Float(_) | DeValue::Boolean(_) if name == "env" => {
                DeValue::String(text[span].into())
            }
            _ if name == "env" => continue,
            DeValue::String(word) if CHOICE_KEYS.contains(&key) => DeValue::String(word.trim().to_lowercase().into()),
            DeValue::String(secret) if SECRET_KEYS.contains(&key) => DeValue::String(secret.trim().to_owned().into()),
            DeValue::String(word) if BARE_KEYS.contains(&key) => match word.trim().to_lowercase().as_str() {
                "true" => DeValue::Boolean(true),
                "false" => DeValue::Boolean(false),
                _ => match DeValue::parse(text[span].trim_matches(['"', '\'', ' '])).map(Spanned::into_inner) {
                    Ok(number @ DeValue::Integer(_)) => number,
                    _ => continue,
                },
            },
            lone @ DeValue::String(_) if LIST_KEYS.contains(&key) => {
                DeValue::Array(DeArray::from_iter([Spanned::new(span, lone.clone())]))
            }
            _ => continue,
        };
        *value.get_mut() = tidied;
    }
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
