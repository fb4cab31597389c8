//! From words to arguments, as far as that can be known without running anything.

use super::{
    Shell,
    syntax::{Parameter, Part, Word},
};
use crate::text::{self, NUMBER, SECRET, SPLIT, TOKEN, UNKNOWN, derived, glob_fits, known, listed, live};

/// Marks that last only while one word is expanded.
const OPEN: char = '\x19';
const COMMA: char = '\x1a';
const CLOSE: char = '\x1c';
const TILDE: char = '\x1d';
const KEPT_EMPTY: char = '\x1e';

/// Credentials that no service takes in the body or the address of a request.
const NEVER_SENT: &str =
    "AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN ANTHROPIC_API_KEY OPENAI_API_KEY CLAUDE_CODE_OAUTH_TOKEN";
/// Longer values are not searched for a pattern.
const LONGEST_TRIMMED: usize = 512;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mode {
    /// Split at spaces, with live globs and braces.
    Fields,
    Pattern,
    Value,
}

pub fn names_credential(name: &str) -> bool {
    let patterns = "*TOKEN *SECRET *SECRET_KEY* *PASSWORD *PASSWD *API_KEY *APIKEY *ACCESS_KEY *PRIVATE_KEY *_PAT";
    listed(patterns, name)
}

impl Shell<'_> {
    pub(super) fn fields(&mut self, words: &[Word]) -> Vec<String> {
        let mut fields = Vec::new();
        for word in words {
            let mut pending = vec![self.parts(word, Mode::Fields)];
            while let Some(text) = pending.pop().filter(|text| self.scene.spend(text.len() + 8)) {
                match alternatives(&text) {
                    Some((before, choices, after)) if self.scene.spend(choices.len().saturating_mul(text.len())) => {
                        pending.extend(choices.iter().rev().map(|choice| [before, choice, after].concat()));
                    }
                    _ => fields.extend(text.split(SPLIT).filter(|it| !it.is_empty()).map(|it| self.finish(it))),
                }
            }
        }
        fields
    }

    pub(super) fn value(&mut self, word: &Word) -> String {
        let text = self.parts(word, Mode::Value);
        self.finish(&text)
    }

    pub(super) fn pattern(&mut self, word: &Word) -> String {
        let text = self.parts(word, Mode::Pattern);
        self.finish(&text)
    }

    fn finish(&mut self, field: &str) -> String {
        if !field.bytes().any(|byte| (OPEN as u8..=KEPT_EMPTY as u8).contains(&byte)) {
            return field.to_owned();
        }
        let start = if field.starts_with(TILDE) { 0 } else { field.find('=').map_or(0, |at| at + 1) };
        let mut field = field.to_owned();
        if let Some(rest) = field[start..].strip_prefix(TILDE) {
            let (user, home) = (rest.split('/').next().unwrap_or_default(), self.variable("HOME"));
            let folder = match user {
                "" => home,
                "+" => self.variable("PWD"),
                "-" => self.variable("OLDPWD"),
                _ if user == text::file_name(&home) => home,
                "root" => "/root".into(),
                _ if user.starts_with(char::is_alphabetic) => format!("/home/{user}"),
                _ => format!("~{user}"),
            };
            if self.scene.spend(folder.len()) {
                field.replace_range(start..=start + user.len(), &folder);
            }
        }
        let plain = |c| match c {
            OPEN => Some('{'),
            COMMA => Some(','),
            CLOSE => Some('}'),
            TILDE => Some('~'),
            KEPT_EMPTY => None,
            c => Some(c),
        };
        field.chars().filter_map(plain).collect()
    }

    fn parts(&mut self, word: &Word, mode: Mode) -> String {
        let mut out = String::new();
        for part in word {
            let (value, quoted) = match part {
                Part::Bare(bare) => {
                    let has_class = bare.contains(']');
                    out.extend(bare.chars().map(|c| match (c, mode) {
                        ('~', _) => TILDE,
                        ('{', Mode::Fields) => OPEN,
                        (',', Mode::Fields) => COMMA,
                        ('}', Mode::Fields) => CLOSE,
                        (' ', Mode::Fields) => SPLIT,
                        ('[', _) if !has_class => c,
                        (_, Mode::Value) => c,
                        _ => live(c),
                    }));
                    self.scene.spend(bare.len());
                    continue;
                }
                Part::Quoted(quoted) => (quoted.clone(), true),
                Part::Parameter { parameter, quoted } => match self.parameter(parameter) {
                    none if none.is_empty() && (parameter.name == "@" || !parameter.index.is_empty()) => continue,
                    value => (value, *quoted),
                },
                Part::Command { body, quoted } => (self.capture(body, "").trim_end_matches('\n').to_owned(), *quoted),
                Part::Process { body, fed } => (self.process_substitution(body, *fed), true),
                Part::Arithmetic(inside) => {
                    self.value(inside);
                    (NUMBER.to_owned(), true)
                }
                Part::Array(elements) => {
                    // `a+=(x)` adds an element, where `a+=x` adds to the text.
                    out.extend((mode == Mode::Value && out.ends_with("+=")).then_some(SPLIT));
                    (self.fields(elements).join(&SPLIT.to_string()), true)
                }
            };
            if !self.scene.spend(value.len() + 1) {
                return UNKNOWN.into();
            }
            match (quoted, mode) {
                (true, _) if value.is_empty() => out.push(KEPT_EMPTY),
                (true, _) | (_, Mode::Value) => out += &value,
                (_, Mode::Pattern) => out.extend(value.chars().map(live)),
                (_, Mode::Fields) => {
                    let dividers = self.variables.get("IFS").filter(|it| it.len() < 8 && known(it)).unwrap_or(" \t\n");
                    out.extend(value.chars().map(|c| if dividers.contains(c) { SPLIT } else { live(c) }));
                }
            }
        }
        out
    }

    /// A variable that the command has not set is unknown, unless every system gives it much the same value.
    pub fn variable(&self, name: &str) -> String {
        if let Some(value) = self.variables.get(name) {
            return value.to_owned();
        }
        let paths = &self.scene.policy.paths;
        let home = paths.home.to_string_lossy();
        let folder_of = |path: &std::path::Path| text::parent(&path.to_string_lossy()).to_owned();
        match name {
            "HOME" => home.into_owned(),
            "USER" | "LOGNAME" => text::file_name(&home).to_owned(),
            "TMPDIR" | "TMP" | "TEMP" => "/tmp".into(),
            "IFS" => " \t\n".into(),
            "XDG_CONFIG_HOME" => format!("{home}/.config"),
            "XDG_STATE_HOME" => format!("{home}/.local/state"),
            "XDG_DATA_HOME" => format!("{home}/.local/share"),
            "XDG_CACHE_HOME" => format!("{home}/.cache"),
            "XDG_RUNTIME_DIR" => folder_of(&paths.run),
            "CCR_HOME" => folder_of(&paths.config),
            "KUBECONFIG" => format!("{home}/.kube/config"),
            "CLAUDE_PROJECT_DIR" | "GEMINI_PROJECT_DIR" => self.scene.context.project.to_string_lossy().into_owned(),
            "$" | "!" | "?" | "#" | "RANDOM" | "BASHPID" | "UID" | "SECONDS" | "LINENO" => NUMBER.into(),
            "SHELL" | "BASH" | "0" => "bash".into(),
            "EDITOR" | "VISUAL" => "vi".into(),
            "PAGER" => "less".into(),
            "PYTHON" | "PIP" | "NODE" | "NPM" | "CC" | "CXX" | "MAKE" | "CARGO" | "GO" | "GIT" => name.to_lowercase(),
            "*" => self.variable("@"),
            "BASH_SOURCE" => self.variable("0"),
            _ => match (name.parse::<usize>(), self.variables.get("@")) {
                (Ok(n), Some(all)) => all.split(SPLIT).nth(n.saturating_sub(1)).unwrap_or_default().to_owned(),
                _ if listed(NEVER_SENT, name) => [TOKEN, SECRET].iter().collect(),
                _ if names_credential(name) => TOKEN.into(),
                _ => UNKNOWN.into(),
            },
        }
    }

    fn parameter(&mut self, parameter: &Parameter) -> String {
        let Parameter { name, prefix, index, operator, argument } = parameter;
        let mut value = self.variable(name);
        let is_argument = name.starts_with(|c: char| c.is_ascii_digit());
        self.scene.spend(if is_argument { self.variables.get("@").map_or(0, str::len) } else { value.len() });
        if let Ok(n) = self.value(index).parse::<usize>()
            && known(&value)
        {
            value = value.split(SPLIT).nth(n).unwrap_or(&value).to_owned();
        }
        let is_pattern = operator.starts_with(['#', '%', '/']);
        let argument = if is_pattern { self.pattern(argument) } else { self.value(argument) };
        match prefix {
            Some(b'#') => return NUMBER.into(),
            Some(_) => value = self.variable(&value),
            None => {}
        }
        match operator.trim_start_matches(':') {
            "" if operator.is_empty() && argument.is_empty() => value,
            "?" => value,
            // The default is the likeliest value of a variable that nothing here has set.
            "-" | "=" if value.is_empty() || (!known(&value) && self.variables.get(name).is_none()) => {
                let value = if argument.is_empty() { value } else { argument };
                if operator.ends_with('=') {
                    self.variables.set(name, value.clone());
                }
                value
            }
            "-" | "=" => value,
            "+" if value.is_empty() => value,
            "+" => argument,
            "^^" => value.to_uppercase(),
            ",," => value.to_lowercase(),
            _ if value.len() > LONGEST_TRIMMED || !known(&argument) => derived([value.as_str()]),
            "#" | "##" | "%" | "%%" if self.scene.spend(value.len().pow(2) * (1 + argument.len()) / 32) => {
                trimmed(&value, operator, &argument).to_owned()
            }
            "/" | "//" if !argument.contains(text::is_glob) && self.scene.spend(value.len() * argument.len()) => {
                let (old, new) = argument.split_once('/').unwrap_or((&argument, ""));
                value.replacen(old, new, if *operator == "/" { 1 } else { usize::MAX })
            }
            _ if name == "@" => value,
            _ => derived([value.as_str()]),
        }
    }
}

fn trimmed<'a>(value: &'a str, operator: &str, pattern: &str) -> &'a str {
    let from_start = operator.starts_with('#');
    let cuts = (0..=value.len()).filter_map(|at| value.split_at_checked(at));
    let halves = cuts.map(|(head, tail)| if from_start { (head, tail) } else { (tail, head) });
    let mut kept = halves.filter(|(cut, _)| glob_fits(pattern, cut)).map(|(_, kept)| kept);
    if matches!(operator, "#" | "%%") { kept.next() } else { kept.next_back() }.unwrap_or(value)
}

/// The first `{a,b}` that holds no other, with the text around it. Of a range, the two ends stand for all.
fn alternatives(text: &str) -> Option<(&str, Vec<&str>, &str)> {
    let mut open = None;
    for (at, byte) in text.bytes().enumerate() {
        if byte == OPEN as u8 {
            open = Some(at);
        } else if let Some(start) = open.take_if(|_| byte == CLOSE as u8) {
            let inside = &text[start + 1..at];
            let choices: Vec<_> = if inside.contains(COMMA) {
                inside.split(COMMA).collect()
            } else {
                inside.split("..").take(2).collect()
            };
            if choices.len() > 1 {
                return Some((&text[..start], choices, &text[at + 1..]));
            }
        }
    }
    None
}
