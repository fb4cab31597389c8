//! Follows a command as a shell would run it, and runs nothing.

mod builtins;
mod expand;
mod parse;
mod redirect;
mod syntax;
mod variables;
mod word;

pub use expand::names_credential;
pub use parse::assignment;

use crate::{
    files::Change,
    rules::{files, reading},
    scene::Scene,
    text::{self, DOWNLOAD, SPLIT, UNKNOWN, glob_fits, known},
};
use parse::{MAX_DEPTH, parse};
use std::{collections::BTreeMap, rc::Rc};
use syntax::{Link, Node, Part, Simple, SyntaxError, Word};
use variables::Variables;

/// A variable that no script can name: where the shell still is if a `cd` failed.
const STRANDED: &str = "stranded in";
/// Another: the folders that `pushd` has left, the latest first.
const PUSHED: &str = "pushed-from";

pub struct Shell<'a> {
    pub scene: Scene<'a>,
    pub variables: Variables,
    /// The script files and recipes being read, the innermost last.
    pub scripts: Vec<String>,
    /// Whether what is printed goes to a pipe, a file or a variable, and not to the agent.
    pub captured: bool,
    functions: BTreeMap<String, Rc<Node>>,
    /// The functions being run, each with the value of `forks` when it began.
    calls: Vec<(String, usize)>,
    forks: usize,
    depth: usize,
    /// The folder that a `cd` to a missing one would fail to leave.
    unsure_of_leaving: Option<String>,
    exits_on_error: bool,
}

pub fn parses(text: &str) -> bool {
    parse(text, MAX_DEPTH / 2).1.is_none()
}

/// The words of one plain command, without their quotes.
pub fn split_words(text: &str) -> Option<Vec<String>> {
    let (Node::Sequence(lines), None) = parse(text, 0) else { return None };
    let [Node::Chain(links)] = &lines[..] else { return None };
    let [(_, Node::Simple(simple))] = &links[..] else { return None };
    let literal =
        |part: &Part| if let Part::Bare(text) | Part::Quoted(text) = part { Some(text.clone()) } else { None };
    let is_plain = simple.assignments.is_empty() && simple.redirects.is_empty();
    simple.words.iter().map(|word| word.iter().map(literal).collect()).collect::<Option<_>>().filter(|_| is_plain)
}

impl<'a> Shell<'a> {
    pub fn new(scene: Scene<'a>) -> Self {
        let mut variables = Variables::default();
        variables.set("PWD", scene.context.cwd.to_string_lossy());
        Self {
            scene,
            variables,
            scripts: Vec::new(),
            captured: false,
            functions: BTreeMap::new(),
            calls: Vec::new(),
            forks: 0,
            depth: 0,
            unsure_of_leaving: None,
            exits_on_error: false,
        }
    }

    /// Judges shell text in this shell, and gives what it would print.
    pub fn source(&mut self, text: &str, stdin: &str) -> String {
        if !self.scene.spend(text.len()) {
            return UNKNOWN.into();
        }
        let (commands, mistake) = parse(text, self.depth);
        let output = self.run(&commands, stdin);
        match mistake {
            Some(SyntaxError::TooDeep) => self.scene.raise(&reading::TOO_COMPLEX),
            Some(SyntaxError::Malformed) => self.scene.raise(&reading::MALFORMED),
            None => {}
        }
        output
    }

    /// Judges shell text in a shell of its own. `args` begin with `$0`.
    pub fn spawn(&mut self, text: &str, args: &[String], stdin: &str) -> String {
        self.subshell(|shell| {
            if let Some((name, args)) = args.split_first() {
                shell.variables.set("0", name);
                shell.set_arguments(args);
            }
            shell.source(text, stdin)
        })
    }

    pub fn subshell<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        let (mark, unsure, exits) = (self.variables.mark(), self.unsure_of_leaving.take(), self.exits_on_error);
        let result = work(self);
        self.variables.undo(mark);
        (self.unsure_of_leaving, self.exits_on_error) = (unsure, exits);
        result
    }

    /// Does `work` one level down, unless that is too deep or the allowance of work is spent.
    pub fn deeper(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        if self.depth >= MAX_DEPTH || !self.scene.spend(8) {
            self.scene.raise(&reading::TOO_COMPLEX);
            return UNKNOWN.into();
        }
        self.depth += 1;
        let output = work(self);
        self.depth -= 1;
        output
    }

    pub fn absolute(&self, path: &str) -> String {
        if path.starts_with('/') || path.starts_with(text::is_unknown) {
            return path.to_owned();
        }
        format!("{}/{path}", self.variables.get("PWD").unwrap_or_default().trim_end_matches('/'))
    }

    pub fn enter(&mut self, folder: &str) {
        self.variables.set("PWD", self.absolute(folder));
    }

    /// Judges reading a file, and gives what is known of its contents without opening it.
    pub fn read(&mut self, path: &str) -> String {
        self.scene.read(&self.absolute(path), false)
    }

    /// The same for a file, or a folder with all that is in it.
    pub fn read_tree(&mut self, path: &str) -> String {
        self.scene.read(&self.absolute(path), true)
    }

    pub fn change(&mut self, path: &str, change: Change) {
        if path.is_empty() {
            return;
        }
        self.scene.change(&self.absolute(path), change);
        if let Some(folder) = self.variables.get(STRANDED).filter(|it| !it.is_empty() && !path.starts_with('/')) {
            self.scene.change(&format!("{folder}/{path}"), change);
        }
    }

    /// Judges writing `contents` over a file, and remembers them for the commands that follow.
    pub fn write(&mut self, path: &str, contents: &str) {
        self.change(path, Change::Overwrite);
        self.scene.remember(&self.absolute(path), contents, false);
    }

    fn set_arguments(&mut self, args: &[String]) {
        self.variables.set("@", args.join(&SPLIT.to_string()));
    }

    fn capture(&mut self, node: &Node, stdin: &str) -> String {
        let (captured, part) = (std::mem::replace(&mut self.captured, true), self.scene.part.clone());
        let output = self.deeper(|shell| shell.subshell(|shell| shell.run(node, stdin)));
        (self.captured, self.scene.part) = (captured, part);
        output
    }

    fn process_substitution(&mut self, body: &Node, fed: bool) -> String {
        // What feeds `>(...)` is not followed.
        let output = self.capture(body, &if fed { UNKNOWN.to_string() } else { String::new() });
        self.scene.pipe(&output)
    }

    fn run(&mut self, node: &Node, stdin: &str) -> String {
        if !self.scene.spend(4) {
            return UNKNOWN.into();
        }
        match node {
            Node::Simple(simple) => self.simple(simple, stdin),
            Node::Sequence(nodes) => self.deeper(|shell| nodes.iter().map(|node| shell.run(node, stdin)).collect()),
            Node::Chain(links) => self.chain(links, stdin),
            Node::Pipeline(stages) => self.forked(|shell| {
                let Some((last, before)) = stages.split_last() else { return String::new() };
                let mut piped = None;
                for stage in before {
                    piped = Some(shell.capture(stage, piped.as_deref().unwrap_or(stdin)));
                }
                shell.run(last, piped.as_deref().unwrap_or(stdin))
            }),
            Node::Subshell(body) => self.subshell(|shell| shell.run(body, stdin)),
            Node::Background(body) => self.forked(|shell| shell.run(body, stdin)),
            Node::Maybe(body) => self.maybe(body, stdin),
            Node::Case { subject, arms } => self.case(subject, arms, stdin),
            Node::For { name, words, body } => self.for_loop(name, words.as_deref(), body, stdin),
            Node::While(body) if stdin.is_empty() => self.run(body, stdin),
            Node::While(body) => stdin.lines().map(|line| self.run(body, line)).collect(),
            Node::Words(words) => {
                words.iter().for_each(|word| drop(self.value(word)));
                String::new()
            }
            Node::Function { name, body } => {
                self.functions.insert(name.clone(), Rc::clone(body));
                String::new()
            }
            Node::Redirected { body, redirects, source } => {
                self.name_part(source);
                self.redirected(redirects, stdin, |shell, stdin| shell.run(body, stdin))
            }
        }
    }

    fn forked(&mut self, work: impl FnOnce(&mut Self) -> String) -> String {
        self.forks += 1;
        let output = self.subshell(work);
        self.forks -= 1;
        output
    }

    fn maybe(&mut self, node: &Node, stdin: &str) -> String {
        let mark = self.variables.mark();
        let output = self.run(node, stdin);
        self.variables.doubt(mark, &[]);
        if output.is_empty() { output } else { text::derived([output.as_str()]) + &output }
    }

    fn chain(&mut self, links: &[(Link, Node)], stdin: &str) -> String {
        let (mut output, mut after_first) = (String::new(), None);
        for (link, node) in links {
            if *link == Link::Or {
                let carries_on = matches!(node, Node::Simple(it) if text::listed("true : echo*", &it.source));
                self.unsure_of_leaving.take_if(|_| !carries_on);
                let other = self.maybe(node, stdin);
                output = if other.is_empty() { output } else { text::derived([output.as_str(), other.as_str()]) };
            } else {
                output += &self.run(node, stdin);
            }
            after_first.get_or_insert(self.variables.mark());
        }
        // A `cd` that was not reached is dealt with below.
        after_first.into_iter().for_each(|mark| self.variables.doubt(mark, &["PWD", "OLDPWD", PUSHED]));
        if let Some(folder) = self.unsure_of_leaving.take().filter(|_| !self.exits_on_error) {
            self.variables.set(STRANDED, folder);
        }
        output
    }

    /// A script that does several jobs is judged for the one that its arguments choose.
    fn case(&mut self, subject: &Word, arms: &[(Vec<Word>, Node)], stdin: &str) -> String {
        let subject = self.value(subject);
        let decided = !self.scripts.is_empty() && known(&subject) && subject.len() < 256;
        let (mut output, mut matched) = (String::new(), false);
        for (patterns, body) in arms {
            let patterns: Vec<_> = patterns.iter().map(|pattern| self.pattern(pattern)).collect();
            let is_default = matched && patterns == [text::ANY.to_string()];
            if !decided || (!is_default && patterns.iter().any(|it| !known(it) || glob_fits(it, &subject))) {
                output += &self.maybe(body, stdin);
                matched = true;
            }
        }
        output
    }

    fn for_loop(&mut self, name: &str, words: Option<&[Word]>, body: &Node, stdin: &str) -> String {
        let mut values = match words {
            Some(words) => self.fields(words),
            None => self.variable("@").split(SPLIT).map(str::to_owned).collect(),
        };
        if values.is_empty() {
            values.push(UNKNOWN.into());
        }
        let turn = |value| {
            self.variables.set(name, value);
            self.run(body, stdin)
        };
        values.into_iter().map(turn).collect()
    }

    fn name_part(&mut self, source: &str) {
        self.scene.part = match self.scripts.last() {
            Some(script) => format!("{source} (in {})", text::file_name(script)),
            None => source.to_owned(),
        };
    }

    fn simple(&mut self, simple: &Simple, stdin: &str) -> String {
        let outer = self.scene.part.clone();
        self.name_part(&simple.source);
        self.scene.spend(stdin.len() / 16);
        let words = self.fields(&simple.words);
        let output = self.redirected(&simple.redirects, stdin, |shell, stdin| {
            let assign_and_call = |shell: &mut Self| {
                for word in &simple.assignments {
                    let text = shell.value(word);
                    // `IFS= read` holds for that one command.
                    if words.is_empty() || !text.starts_with("IFS=") {
                        shell.assign(&text);
                    }
                }
                if words.is_empty() { stdin.to_owned() } else { shell.function_or_program(&words, stdin) }
            };
            let lasts = simple.assignments.is_empty() || words.first().is_none_or(|it| builtins::sets_state(it));
            if lasts { assign_and_call(shell) } else { shell.subshell(assign_and_call) }
        });
        self.scene.part = outer;
        self.scene.spend(output.len());
        if words.is_empty() && simple.redirects.is_empty() { String::new() } else { output }
    }

    pub fn assign(&mut self, text: &str) {
        let Some((name, value, adds)) = assignment(text) else { return };
        let old = self.variables.get(name).filter(|_| adds).unwrap_or_default();
        let is_element = old.contains(SPLIT) || value.starts_with(SPLIT) || text[name.len()..].starts_with('[');
        let divider = if is_element && !old.is_empty() { SPLIT.to_string() } else { String::new() };
        let value = [old, &divider, value.trim_start_matches(SPLIT)].concat();
        self.scene.spend(value.len());
        self.variables.set(name, value.clone());
        let is_command = "GIT_SSH_COMMAND GIT_EDITOR GIT_SEQUENCE_EDITOR GIT_PAGER GIT_EXTERNAL_DIFF PROMPT_COMMAND";
        if known(&value) && text::listed(is_command, name) {
            self.spawn(&value, &[], "");
        }
    }

    fn function_or_program(&mut self, words: &[String], stdin: &str) -> String {
        let Some((name, args)) = words.split_first() else { return String::new() };
        let Some(body) = self.functions.get(name).cloned() else { return self.call(words, stdin) };
        if let Some((_, forks)) = self.calls.iter().find(|(running, _)| running == name) {
            if self.forks > *forks {
                self.scene.raise(&files::FORK_BOMB);
            }
            return self.call(words, stdin);
        }
        // The definition may have been in a branch or a subshell, or have been unset, so it hides no program.
        self.subshell(|shell| shell.judge_as_program(words, stdin));
        let outer = self.variable("@");
        self.scene.spend(outer.len());
        self.set_arguments(args);
        self.calls.push((name.clone(), self.forks));
        let mark = self.variables.mark();
        let output = self.deeper(|shell| shell.run(&body, stdin));
        let copied = self.variables.end_locals(mark);
        self.scene.spend(copied);
        self.calls.pop();
        self.variables.set("@", outer);
        output
    }

    /// Judges text that is about to be run as code. False if none of it can be read.
    pub fn vet_code(&mut self, code: &str) -> bool {
        let opaque = !known(code) && code.chars().all(|c| text::is_unknown(c) || c.is_whitespace());
        if code.contains(DOWNLOAD) && opaque {
            self.scene.raise(&reading::RUN_DOWNLOAD);
        } else if opaque && self.scripts.is_empty() {
            self.scene.raise(&reading::UNKNOWN_CODE);
        }
        !opaque
    }
}
