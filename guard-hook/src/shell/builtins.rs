//! The commands that change the shell itself.

use super::{
    PUSHED, STRANDED, Shell, assignment,
    syntax::{Node, Part, Simple},
};
use crate::{
    options::Options,
    programs::Call,
    text::{SPLIT, derived, known},
};
use std::rc::Rc;

/// Whether a command's effect on the shell outlasts the assignments written before it.
pub fn sets_state(name: &str) -> bool {
    matches!(name, "cd" | "read" | "export" | "eval" | "source" | ".")
}

impl Shell<'_> {
    pub fn builtin(&mut self, call: &Call) -> Option<String> {
        let operands = || Options::parse(call.args, "-p -d -n -t -u").operands;
        match call.program {
            "cd" => self.change_folder(operands().first().copied()),
            "pushd" => {
                let stack = format!("{}{SPLIT}{}", self.variable("PWD"), self.variable(PUSHED));
                self.scene.spend(stack.len());
                self.variables.set(PUSHED, stack);
                self.change_folder(operands().first().copied());
            }
            "popd" => {
                let stack = self.variable(PUSHED);
                self.scene.spend(stack.len());
                let (folder, rest) = stack.split_once(SPLIT).unwrap_or((&stack, &stack));
                self.variables.set(PUSHED, rest);
                self.change_folder(Some(folder));
            }
            "export" | "readonly" => call.args.iter().for_each(|it| self.assign(it)),
            "local" | "declare" | "typeset" => {
                let options = Options::parse(call.args, "");
                let is_local = !self.calls.is_empty() && !options.has("-g -p -f -F");
                for word in options.operands {
                    if is_local {
                        self.variables.make_local(assignment(word).map_or(word, |(name, ..)| name));
                    }
                    self.assign(word);
                }
            }
            "unset" => operands()
                .into_iter()
                .for_each(|name| self.variables.set(name, if name == "IFS" { " \t\n" } else { "" })),
            "set" => {
                let (options, rest) = Options::leading(call.args, "-o");
                let turns_off = call.args.iter().any(|arg| arg.starts_with('+') && arg.contains('e'));
                self.exits_on_error = (self.exits_on_error || options.has("-e")) && !turns_off;
                if call.args.first().is_some_and(|first| first == "--" || !first.starts_with(['-', '+'])) {
                    self.set_arguments(rest);
                }
            }
            "shift" => {
                let all = self.variable("@");
                if known(&all) && self.scene.spend(all.len()) {
                    let count = call.args.first().and_then(|count| count.parse().ok()).unwrap_or(1);
                    self.set_arguments(&all.split(SPLIT).skip(count).map(str::to_owned).collect::<Vec<_>>());
                }
            }
            "read" => {
                let (names, line) = (operands(), call.stdin.lines().next().unwrap_or_default());
                let value = if names.len() <= 1 && !line.is_empty() { line.to_owned() } else { derived([line]) };
                for name in if names.is_empty() { vec!["REPLY"] } else { names } {
                    self.variables.set(name, value.clone());
                }
            }
            "mapfile" | "readarray" => {
                let lines = call.stdin.trim_end().replace('\n', &SPLIT.to_string());
                self.variables.set(call.args.last().map_or("MAPFILE", String::as_str), lines);
            }
            "eval" => {
                let code = call.args.join(" ");
                return Some(if self.vet_code(&code) { self.source(&code, call.stdin) } else { derived([]) });
            }
            "trap" => {
                if let Some(code) = operands().first().filter(|code| known(code) || code.contains(' ')) {
                    self.spawn(code, &[], "");
                }
            }
            "alias" => {
                call.args.iter().filter_map(|it| assignment(it)).for_each(|(name, text, _)| self.alias(name, text))
            }
            _ => return None,
        }
        Some(String::new())
    }

    fn change_folder(&mut self, target: Option<&str>) {
        let old = self.variable("PWD");
        let new = match target {
            None => self.variable("HOME"),
            Some("-") => self.variable("OLDPWD"),
            Some(target) => self.scene.logical(&self.absolute(target)),
        };
        self.scene.spend(old.len() + new.len());
        self.scene.mention(&new);
        if !self.scene.exists(&new) {
            self.unsure_of_leaving.get_or_insert_with(|| old.clone());
        } else if self.variables.get(STRANDED).is_some() {
            self.variables.set(STRANDED, "");
        }
        self.variables.set("OLDPWD", old);
        self.enter(&new);
    }

    /// An alias is kept as a function that evaluates its text.
    fn alias(&mut self, name: &str, text: &str) {
        let words = ["eval".to_owned(), format!("{text} \"$@\"")].map(|word| vec![Part::Quoted(word)]).into();
        let body = Simple { words, source: crate::text::excerpt(text), ..Simple::default() };
        self.functions.insert(name.to_owned(), Rc::new(Node::Simple(Box::new(body))));
    }
}
