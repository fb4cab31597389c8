//! The owner's rules, from `guard.toml`.

use crate::{
    Context, RuleId, Verdict,
    files::{Disk, within},
    programs::canonical,
    rules::{self, Rule, pattern::Command},
    shell::split_words,
    text::{fits, is_glob, known, listed, parent, shown},
};
use ccr_config::{ConfigError, Paths, nearest};
use serde::{Deserialize, Serialize};
use std::{
    fs, io,
    path::{Path, PathBuf},
};
use toml::Spanned;

#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) paths: Paths,
    own: Vec<OwnRule>,
}

/// A mistake in `guard.toml`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{line}: {message}", file.display())]
pub struct PolicyError {
    pub file: PathBuf,
    pub line: usize,
    pub message: String,
}

/// A rule, as `guard rules` lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleInfo {
    pub id: RuleId,
    pub family: String,
    pub verdict: Verdict,
    pub reason: String,
}

#[derive(Clone, Debug)]
pub(crate) struct OwnRule {
    pub id: RuleId,
    pub verdict: Verdict,
    pub reason: String,
    target: Target,
    project: Option<Project>,
}

#[derive(Clone, Debug)]
enum Target {
    Command(Vec<String>),
    Builtin(String),
    Tool(String),
    Path { pattern: String, reads: bool },
}

#[derive(Clone, Debug)]
enum Project {
    Folder(String),
    Named(String),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    #[serde(default)]
    allow: Vec<Spanned<Entry>>,
    #[serde(default)]
    ask: Vec<Spanned<Entry>>,
    #[serde(default)]
    block: Vec<Spanned<Entry>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Entry {
    command: Option<Spanned<String>>,
    rule: Option<Spanned<String>>,
    tool: Option<Spanned<String>>,
    path: Option<Spanned<String>>,
    #[serde(default)]
    reads: bool,
    project: Option<String>,
    reason: Option<String>,
}

/// A mistake, and the byte of the file at which it begins.
type Mistake = (usize, String);

impl Policy {
    /// The built-in rules alone.
    pub fn builtin(paths: &Paths) -> Self {
        Self { paths: paths.clone(), own: Vec::new() }
    }

    /// A missing file gives the built-in rules.
    pub fn load(paths: &Paths) -> Result<Self, PolicyError> {
        match fs::read_to_string(paths.guard_rules()) {
            Ok(text) => Self::parse(&text, paths),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::builtin(paths)),
            Err(error) => Err(PolicyError { file: paths.guard_rules(), line: 1, message: error.to_string() }),
        }
    }

    pub fn parse(text: &str, paths: &Paths) -> Result<Self, PolicyError> {
        let file = paths.guard_rules();
        let line_of = |at: usize| text.bytes().take(at).filter(|&byte| byte == b'\n').count() + 1;
        let parsed: File = toml::from_str(text).map_err(|error| {
            let ConfigError { file, line, problem } = ConfigError::from_toml(&file, text, &error);
            let message = problem
                .replace("expected a list in [brackets]", "start each rule with [[allow]], [[ask]] or [[block]]");
            PolicyError { file, line: line.unwrap_or(1), message }
        })?;
        let mut own = Vec::new();
        for (verdict, entries) in
            [(Verdict::Pass, parsed.allow), (Verdict::Ask, parsed.ask), (Verdict::Block, parsed.block)]
        {
            for entry in entries {
                let id = RuleId::new(format!("guard.toml:{}", line_of(entry.span().start)));
                let rule = OwnRule::new(id, verdict, &entry, paths);
                own.push(rule.map_err(|(at, message)| PolicyError {
                    file: file.clone(),
                    line: line_of(at),
                    message,
                })?);
            }
        }
        Ok(Self { paths: paths.clone(), own })
    }

    pub fn rules(&self) -> Vec<RuleInfo> {
        let info = |id, family: &str, verdict, reason: &str| RuleInfo {
            id,
            family: family.into(),
            verdict,
            reason: reason.into(),
        };
        let families = rules::FAMILIES.iter().flat_map(|(family, rules)| rules.iter().map(move |rule| (family, rule)));
        let builtin = families.map(|(family, rule)| info(RuleId::new(rule.id), family, rule.verdict, rule.reason));
        builtin
            .chain(self.own.iter().map(|rule| info(rule.id.clone(), "guard.toml", rule.verdict, &rule.reason)))
            .collect()
    }

    pub(crate) fn own_rules(&self, context: &Context) -> impl Iterator<Item = &OwnRule> {
        self.own.iter().filter(|rule| rule.project.as_ref().is_none_or(|project| project.holds(&context.project)))
    }

    /// The strictest that the owner says of a built-in rule. What that blocks stays blocked.
    pub(crate) fn verdict_of(&self, builtin: &Rule, context: &Context) -> Verdict {
        let about =
            self.own_rules(context).filter(|rule| matches!(&rule.target, Target::Builtin(id) if fits(id, builtin.id)));
        about.map(|rule| rule.verdict).max().filter(|_| builtin.verdict != Verdict::Block).unwrap_or(builtin.verdict)
    }
}

fn resolved(path: &Path) -> String {
    Disk::default().real(&path.to_string_lossy(), true)
}

impl Project {
    /// A linked worktree belongs to the project that holds its repository.
    fn holds(&self, folder: &Path) -> bool {
        let is_it = |folder: &str| match self {
            Self::Folder(project) => within(folder, project),
            Self::Named(name) => crate::text::file_name(folder).eq_ignore_ascii_case(name),
        };
        let folder = resolved(folder);
        is_it(&folder) || crate::files::main_worktree(&folder).is_some_and(|main| is_it(&main))
    }
}

impl OwnRule {
    fn new(id: RuleId, verdict: Verdict, spanned: &Spanned<Entry>, paths: &Paths) -> Result<Self, Mistake> {
        let entry = spanned.get_ref();
        let keys = [("command", &entry.command), ("rule", &entry.rule), ("tool", &entry.tool), ("path", &entry.path)];
        let given: Vec<_> = keys.into_iter().filter_map(|(key, value)| Some((key, value.as_ref()?))).collect();
        let [(key, value)] = given[..] else {
            return Err((
                spanned.span().start,
                "a rule needs exactly one of `command`, `rule`, `tool` and `path`".into(),
            ));
        };
        let text = value.get_ref().trim();
        let expanded = |path: &str| resolved(&paths.expand(Path::new(path.trim_start_matches("./"))));
        let target = match key {
            _ if text.is_empty() => Err(format!("`{key}` is empty")),
            _ if entry.reads && key != "path" => Err("`reads` goes only with `path`".to_owned()),
            "command" => command(text, paths),
            "rule" => builtin(&text.to_lowercase(), verdict),
            "tool" => tool(text),
            _ => Ok(Target::Path {
                pattern: expanded(text).trim_end_matches('/').replace("**/", "*"),
                reads: entry.reads,
            }),
        };
        let target = target.map_err(|message| (value.span().start, message))?;
        let project = match entry.project.as_deref().map(|it| expanded(it.trim())) {
            Some(folder) if folder.starts_with('/') => Some(Project::Folder(folder)),
            Some(name) if name.is_empty() || name.contains('/') => {
                return Err((spanned.span().start, "`project` is a folder's name, or its path from / or ~".into()));
            }
            name => name.map(Project::Named),
        };
        let reason = entry.reason.clone().unwrap_or_else(|| format!("The owner's rule for the {key} `{text}`."));
        Ok(Self { id, verdict, reason, target, project })
    }

    /// An allow rule must fit the whole command. The others match it with more arguments, and flags in any order.
    pub fn covers_command(&self, words: &[String]) -> bool {
        let (Target::Command(pattern), Some((program, args))) = (&self.target, words.split_first()) else {
            return false;
        };
        if self.verdict != Verdict::Pass {
            if !fits(&canonical(&pattern[0]).to_lowercase(), &canonical(program).to_lowercase()) {
                return false;
            }
            let command = Command::new(args);
            return readings(&pattern[1..]).iter().any(|words| command.fits(words.iter().map(String::as_str)));
        }
        // A `*` stands for no flag, forcing refspec or way out of a folder: those change what a command means.
        let marks = |word: &str| [word.starts_with(['-', '+']), word.contains(':'), word.contains("..")];
        let word_fits = |pattern: &String, word: &String| {
            known(word) && fits(pattern, &shown(word)) && marks(word) == marks(pattern)
        };
        let (fixed, rest) = match pattern.split_last() {
            Some((last, fixed)) if last == "*" => (fixed, Some(last)),
            _ => (&pattern[..], None),
        };
        let Some((first, more)) = words.split_at_checked(fixed.len()) else { return false };
        fixed.iter().zip(first).all(|(pattern, word)| word_fits(pattern, word))
            && more.iter().all(|word| rest.is_some_and(|any| word_fits(any, word)))
    }

    pub fn covers_tool(&self, name: &str) -> bool {
        matches!(&self.target, Target::Tool(pattern) if fits(pattern, &name.to_lowercase()))
    }

    pub fn covers_reading(&self, real: &str, project: &str, reaches_below: bool) -> bool {
        matches!(self.target, Target::Path { reads: true, .. }) && self.covers_changing(real, project, reaches_below)
    }

    /// With `reaches_below`, a folder above a protected path counts too.
    pub fn covers_changing(&self, real: &str, project: &str, reaches_below: bool) -> bool {
        let Target::Path { pattern, .. } = &self.target else { return false };
        if pattern.starts_with('/') || pattern.is_empty() {
            return self.covers_path(pattern, real, reaches_below);
        }
        let pattern = format!("{project}/{pattern}");
        // The agent can make links in the project, so they widen no allow rule.
        self.covers_path(&pattern, real, reaches_below)
            || (self.verdict != Verdict::Pass && self.covers_path(&resolved(Path::new(&pattern)), real, reaches_below))
    }

    fn covers_path(&self, pattern: &str, real: &str, reaches_below: bool) -> bool {
        // A slip of case must not leave a path unprotected.
        let folded = |text: &str| if self.verdict == Verdict::Pass { text.to_owned() } else { text.to_lowercase() };
        let (pattern, real) = (folded(pattern), &folded(real));
        let fixed = pattern
            .split_once('*')
            .map_or(pattern.as_str(), |(start, _)| start.rsplit_once('/').map_or("", |(folder, _)| folder));
        let folder =
            if real.ends_with(is_glob) && crate::text::file_name(real).len() == 1 { parent(real) } else { real };
        fits(&pattern, real)
            || fits(&format!("{pattern}/*"), real)
            || (reaches_below && self.verdict != Verdict::Pass && within(fixed, folder))
    }
}

/// What a rule's arguments may mean, since the guard does not know the program's flags: as they stand, with `-rf` as
/// two flags, and with the word after a flag as its value.
fn readings(args: &[String]) -> [Vec<String>; 3] {
    let (mut unbundled, mut valued) = (Vec::new(), Vec::<String>::new());
    for arg in args {
        // A longer run of letters is more often a name, as in `find -delete`.
        match arg.strip_prefix('-').filter(|it| matches!(it.len(), 2 | 3) && it.chars().all(char::is_alphabetic)) {
            Some(letters) => unbundled.extend(letters.chars().map(|letter| format!("-{letter}"))),
            None => unbundled.push(arg.clone()),
        }
        match valued.last_mut().filter(|last| last.starts_with('-') && !last.contains('=') && !arg.starts_with('-')) {
            Some(flag) => flag.extend(["=", arg]),
            None => valued.push(arg.clone()),
        }
    }
    [args.to_vec(), unbundled, valued]
}

fn command(text: &str, paths: &Paths) -> Result<Target, String> {
    if text.contains(|c: char| "“”‘’–—".contains(c) || (c.is_whitespace() && !c.is_ascii())) {
        return Err("the command has a curled quote, a long dash or an odd space: type it again plainly".into());
    }
    let words = split_words(text)
        .ok_or("`command` is one command and its arguments, with no pipe, list, variable or open quote")?;
    let expanded = |word: String| {
        if word.starts_with("~/") { paths.expand(Path::new(&word)).to_string_lossy().into_owned() } else { word }
    };
    Ok(Target::Command(words.into_iter().map(expanded).collect()))
}

/// The tools that are judged by what they do, and what a rule says in place of their names.
const NOT_BY_NAME: [(&str, &str); 4] = [
    (
        "bash monitor shell shell_command local_shell exec_command write_stdin run_shell_command",
        "`command` with the command itself",
    ),
    ("write edit multiedit notebookedit apply_patch write_file replace", "`path` with the file or folder"),
    (
        "read notebookread grep view_image read_file read_many_files grep_search search_file_content",
        "`path` with the file or folder, and `reads = true`",
    ),
    ("web_fetch", r#"`tool = "WebFetch"`"#),
];

fn tool(text: &str) -> Result<Target, String> {
    let pattern = text.to_lowercase();
    // Claude Code's own rules are written `Bash(git push:*)`.
    let name = pattern.split('(').next().unwrap_or_default().trim_end_matches(['*', ' ']);
    match NOT_BY_NAME.iter().find(|(names, _)| listed(names, name)) {
        Some((_, instead)) => Err(format!("`{text}` is not matched by its name: write {instead}")),
        None => Ok(Target::Tool(pattern)),
    }
}

fn builtin(id: &str, verdict: Verdict) -> Result<Target, String> {
    let named: Vec<_> = rules::all().filter(|rule| fits(id, rule.id)).collect();
    if named.is_empty() {
        let guess = nearest(id, rules::all().map(|rule| rule.id));
        let hint = guess.map_or("`ccrctl guard rules` lists them".into(), |guess| format!("did you mean `{guess}`?"));
        return Err(format!("unknown rule `{id}`; {hint}"));
    }
    if verdict != Verdict::Block && named.iter().all(|rule| rule.verdict == Verdict::Block) {
        return Err(format!("`{id}` always blocks, and cannot be loosened"));
    }
    Ok(Target::Builtin(id.to_owned()))
}
