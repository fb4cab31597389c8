//! Mistakes in a TOML file, told by line, cause and the nearest valid name.

use crate::EXAMPLE;
use std::{
    fmt,
    ops::Range,
    path::{Path, PathBuf},
};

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
        let mut found = Self::at(file, text, error.span(), reworded(error.message()));
        let line = found.line.and_then(|line| text.lines().nth(line - 1));
        found.problem.extend(line.and_then(hidden_cause).map(|cause| format!(" (this line {cause})")));
        found
    }

    pub(crate) fn at(file: &Path, text: &str, span: Option<Range<usize>>, problem: String) -> Self {
        let line = span.map(|span| text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1);
        Self { file: file.to_owned(), line, problem }
    }

    /// For a real key of `ccr.toml` in the wrong table, names the tables that take it.
    pub(crate) fn with_table_of_key(mut self) -> Self {
        let Some(key) = self.problem.strip_prefix("unknown key `").and_then(|rest| rest.split('`').next()) else {
            return self;
        };
        let (mut table, mut tables) = ("", Vec::new());
        for word in EXAMPLE.lines().filter_map(|line| line.trim_start_matches("# ").split(' ').next()) {
            if word.starts_with('[') {
                table = word;
            } else if word == key && !table.is_empty() {
                tables.push(table);
            }
        }
        if !tables.is_empty() {
            self.problem = format!("unknown key `{key}` here; it belongs under {}", tables.join(" or "));
        }
        self
    }
}

/// The parser speaks of Rust's types, and quotes a value of the wrong type.
fn reworded(message: &str) -> String {
    if let Some((_, expected)) = message.strip_prefix("invalid type: ").and_then(|rest| rest.rsplit_once(", expected "))
    {
        let expected = match expected {
            "a string" | "path string" => "text in quotes",
            "a boolean" => "true or false",
            "a sequence" => "a list in [brackets]",
            "u32" => "a whole number",
            table if table == "a map" || table.starts_with("struct ") => "a table",
            other => other,
        };
        return format!("expected {expected}");
    }
    if ["invalid boolean", "invalid float", "string values must be quoted"]
        .iter()
        .any(|start| message.starts_with(start))
    {
        return "write text in quotes, and true or false in lower case".to_owned();
    }
    let problem = message.replace("unknown field", "unknown key").replace("unknown variant", "unknown value");
    let mut names = message.split('`').skip(1).step_by(2);
    match names.next().filter(|_| problem.starts_with("unknown ")).and_then(|written| nearest(written, names)) {
        Some(guess) => format!("{}; did you mean `{guess}`?", problem.split(", expected").next().unwrap_or_default()),
        None => problem.replace("missing field", "missing key"),
    }
}

/// What pasting from a chat or a web page brings along.
fn hidden_cause(line: &str) -> Option<&'static str> {
    let is_odd_space =
        |c: char| (c.is_whitespace() && !c.is_ascii()) || matches!(c, '\u{200b}'..='\u{200f}' | '\u{2060}');
    if line.contains(['“', '”', '‘', '’']) {
        Some("has curled quotes: use straight ones")
    } else if line.contains(is_odd_space) {
        Some("has a no-break or invisible space: type it again with plain ones")
    } else {
        line.starts_with("```").then_some("is a Markdown fence: remove it")
    }
}

/// The candidate that `written` is most likely a slip for.
pub fn nearest<'a>(written: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let written: String = written.chars().take(64).flat_map(char::to_lowercase).collect();
    let scored = candidates.into_iter().map(|candidate| (strsim::jaro_winkler(&written, candidate), candidate));
    scored.filter(|(score, _)| *score > 0.78).max_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, candidate)| candidate)
}
