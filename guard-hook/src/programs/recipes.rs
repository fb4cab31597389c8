//! The recipes of Make and just that a command would run.

use super::Call;
use crate::{
    options::Options,
    shell::{Shell, assignment},
    text::{UNKNOWN, globbed},
};
use std::collections::{BTreeMap, BTreeSet};

/// How deep variables may refer to variables, and files include files.
const DEEPEST: usize = 12;

#[derive(Default)]
struct Recipe {
    parameters: Vec<String>,
    needs: Vec<String>,
    lines: Vec<String>,
}

#[derive(Default)]
struct Book {
    variables: BTreeMap<String, String>,
    recipes: BTreeMap<String, Recipe>,
    first: Option<String>,
}

impl Book {
    /// The named recipes and all that they need, or the first recipe if none is named.
    fn chosen(&self, shell: &mut Shell, names: &[&str]) -> Vec<(&String, &Recipe)> {
        names.iter().filter(|name| !self.recipes.contains_key(**name)).for_each(|name| shell.unread_script(name, &[]));
        let mut pending = if names.is_empty() { self.first.as_deref().into_iter().collect() } else { names.to_vec() };
        let (mut seen, mut chosen) = (BTreeSet::new(), Vec::new());
        while let Some(name) = pending.pop() {
            if let Some(entry) = self.recipes.get_key_value(name).filter(|_| seen.insert(name)) {
                pending.extend(entry.1.needs.iter().map(String::as_str));
                chosen.push(entry);
            }
        }
        chosen
    }

    fn read_makefile(&mut self, shell: &mut Shell, text: &str, depth: usize) {
        let (mut targets, mut in_define) = (Vec::<String>::new(), None::<String>);
        for line in text.replace("\\\n", " ").lines() {
            if let Some(name) = &in_define {
                match line.trim() {
                    "endef" => in_define = None,
                    line => {
                        self.variables.entry(name.clone()).or_default().extend([line.trim_start_matches('@'), "\n"])
                    }
                }
                continue;
            }
            let mut command = line.strip_prefix('\t');
            let line = if command.is_some() { "" } else { line.split('#').next().unwrap_or_default().trim() };
            let is_rule =
                |(left, right): &(&str, &str)| !left.contains('=') && !right.trim_start_matches(':').starts_with('=');
            if let Some(name) = line.strip_prefix("define ") {
                in_define = Some(name.trim_end_matches([' ', '=']).to_owned());
            } else if let Some(files) =
                line.trim_start_matches('-').strip_prefix("include ").filter(|_| depth < DEEPEST)
            {
                for file in self.expand(shell, files, 0).split_whitespace() {
                    let text = shell.scene.contents(&shell.absolute(file)).unwrap_or_default();
                    self.read_makefile(shell, &text, depth + 1);
                }
            } else if let Some((left, right)) = line.split_once(':').filter(is_rule) {
                let (needs, inline) =
                    right.split_once(';').map_or((right, None), |(needs, inline)| (needs, Some(inline)));
                let needs = self.expand(shell, needs, 0);
                targets = self.expand(shell, left, 0).split_whitespace().map(str::to_owned).collect();
                for target in targets.iter().filter(|_| shell.scene.spend(needs.len())) {
                    self.first = self.first.take().or((!target.starts_with(['.', '%'])).then(|| target.clone()));
                    self.recipes
                        .entry(target.clone())
                        .or_default()
                        .needs
                        .extend(needs.split_whitespace().map(str::to_owned));
                }
                command = inline;
            } else if let Some((left, value)) = line.split_once('=') {
                let name = left.trim_end_matches([':', '?', '+', ' ', '\t']).rsplit(' ').next().unwrap_or_default();
                let old = self.variables.entry(name.to_owned()).or_default();
                match left.chars().last() {
                    Some('+') => old.extend([" ", value.trim()]),
                    Some('?') if !old.is_empty() => {}
                    _ => *old = value.trim().to_owned(),
                }
            }
            for (target, command) in targets.iter().zip(command.into_iter().cycle()) {
                if shell.scene.spend(command.len() + 8) {
                    self.recipes.entry(target.clone()).or_default().lines.push(command.to_owned());
                }
            }
        }
    }

    /// Expands Make's `$(...)`.
    fn expand(&self, shell: &mut Shell, mut text: &str, depth: usize) -> String {
        if depth > DEEPEST || !shell.scene.spend(text.len() + 8) {
            return UNKNOWN.into();
        }
        let mut out = String::new();
        while let Some((before, after)) = text.split_once('$') {
            out += before;
            let mut open = 0;
            let closes = |c| {
                open += i32::from(matches!(c, '(' | '{')) - i32::from(matches!(c, ')' | '}'));
                open <= 0
            };
            let Some((end, last)) = after.match_indices(closes).next() else { return out };
            out += &match (end, last) {
                (0, "$") => "$".to_owned(),
                (0, name) => self.reference(shell, name, depth),
                _ => self.reference(shell, &after[1..end], depth),
            };
            text = &after[end + last.len()..];
        }
        out + text
    }

    fn reference(&self, shell: &mut Shell, inside: &str, depth: usize) -> String {
        let inside = self.expand(shell, inside, depth + 1);
        let replaced = |words: &str, old: &str, new: &str| {
            let (start, end) = old.trim().split_once('%').unwrap_or(("", old));
            let new = if new.contains('%') { new.trim().to_owned() } else { format!("%{new}") };
            let one = |word: &str| {
                word.strip_prefix(start)
                    .and_then(|it| it.strip_suffix(end))
                    .map_or(word.to_owned(), |stem| new.replacen('%', stem, 1))
            };
            words.split_whitespace().take(256).map(one).collect::<Vec<_>>().join(" ")
        };
        let value =
            match inside.split_once(' ').map(|(name, rest)| (name, rest, rest.splitn(3, ',').collect::<Vec<_>>())) {
                Some(("shell", line, _)) => shell.spawn(line, &[], "").trim().to_owned(),
                Some(("wildcard" | "strip" | "sort" | "abspath" | "realpath", words, _)) => globbed(words),
                Some(("patsubst", _, args)) if args.len() == 3 => replaced(args[2], args[0], args[1]),
                Some(("addprefix", _, args)) if args.len() == 2 => replaced(args[1], "%", &format!("{}%", args[0])),
                Some(("call", _, args)) => self.reference(shell, args[0].trim(), depth + 1),
                Some(("info" | "warning" | "error" | "eval", ..)) => String::new(),
                Some(_) => UNKNOWN.into(),
                None => {
                    let (name, change) = inside.split_once(':').unwrap_or((&inside, ""));
                    let value = match (self.variables.get(name), name) {
                        (Some(value), _) => self.expand(shell, value, depth + 1),
                        (None, "RM") => "rm -f".into(),
                        (None, "CURDIR") => shell.variable("PWD"),
                        (None, name) => shell.variable(name),
                    };
                    change.split_once('=').map_or(value.clone(), |(old, new)| replaced(&value, old, new))
                }
            };
        if shell.scene.spend(value.len()) { value } else { UNKNOWN.into() }
    }

    fn read_justfile(&mut self, text: &str) {
        let mut current = String::new();
        for line in
            text.replace("\\\n", " ").lines().filter(|line| !line.trim().is_empty() && !line.starts_with(['#', '[']))
        {
            if line.starts_with([' ', '\t']) {
                self.recipes.entry(current.clone()).or_default().lines.push(line.trim().to_owned());
            } else if let Some((left, value)) = line.split_once(":=") {
                let (name, value) = (left.split_whitespace().last().unwrap_or_default().to_owned(), value.trim());
                if left.starts_with("alias ") {
                    self.recipes.entry(name).or_default().needs.push(value.to_owned());
                } else {
                    self.variables.insert(name, literal(value));
                }
            } else if let Some((left, needs)) = line.rsplit_once(':') {
                let mut words = left.trim_start_matches('@').split_whitespace().map(str::to_owned);
                current = words.next().unwrap_or_default();
                self.first.get_or_insert_with(|| current.clone());
                let needs = needs.split([' ', '(', ')']).map(str::to_owned).collect();
                self.recipes.insert(current.clone(), Recipe { parameters: words.collect(), needs, lines: Vec::new() });
            }
        }
    }
}

/// The value of a just expression that is one quoted string.
fn literal(expression: &str) -> String {
    let inside = expression.strip_prefix(['"', '\'']).and_then(|rest| rest.strip_suffix(['"', '\'']));
    inside.filter(|inside| !inside.contains(['"', '\''])).map_or(UNKNOWN.into(), str::to_owned)
}

fn run_line(shell: &mut Shell, file: &str, recipe: &str, line: &str) {
    let line = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
    shell.within_script(&format!("{file} {}", recipe.replace('/', " ")), |shell| shell.spawn(line, &[], ""));
}

pub fn make(shell: &mut Shell, call: &Call) {
    let options = Options::parse(call.args, "-C -f -I -o -W --directory --file --makefile");
    if options.has("-n -q --dry-run --just-print --question --version --help") {
        return;
    }
    options.values("-C --directory").into_iter().for_each(|folder| shell.enter(folder));
    let names =
        options.value("-f --file --makefile").map_or(vec!["GNUmakefile", "makefile", "Makefile"], |file| vec![file]);
    let text = names
        .into_iter()
        .find_map(
            |name| if name == "-" { Some(call.stdin.to_owned()) } else { shell.scene.contents(&shell.absolute(name)) },
        )
        .unwrap_or_default();
    let mut book = Book::default();
    book.read_makefile(shell, &text, 0);
    book.first = book.variables.get(".DEFAULT_GOAL").cloned().or(book.first);
    let settings = options.operands.iter().filter_map(|word| assignment(word));
    book.variables.extend(settings.map(|(name, value, _)| (name.to_owned(), value.to_owned())));
    let is_goal = |word: &&str| !word.contains('=') && word.parse::<u32>().is_err();
    let goals: Vec<_> = options.operands.iter().copied().filter(is_goal).collect();
    for (name, recipe) in book.chosen(shell, &goals) {
        for line in &recipe.lines {
            // In `$$@` the `$@` is the shell's.
            let line =
                book.expand(shell, &line.replace("$$", "$(DOLLAR)").replace("$@", name).replace("$(DOLLAR)", "$$"), 0);
            run_line(shell, "Makefile", name, &line);
        }
    }
}

pub fn just(shell: &mut Shell, call: &Call) {
    let (options, words) = Options::leading(call.args, "-f -d --justfile --working-directory");
    if options.has("-n -l -s --dry-run --list --show --summary --dump --evaluate --version --help") {
        return;
    }
    let given = options.value("-f --justfile").and_then(|file| shell.scene.contents(&shell.absolute(file)));
    let (folder, text) = given
        .map(|text| (".".into(), text))
        .or_else(|| shell.nearest("justfile Justfile .justfile"))
        .unwrap_or_default();
    shell.enter(options.value("-d --working-directory").unwrap_or(&folder));
    let mut book = Book::default();
    book.read_justfile(&text);
    let (mut goals, mut words) = (Vec::new(), words.iter());
    while let Some(word) = words.next() {
        if let Some((name, value, _)) = assignment(word) {
            book.variables.insert(name.to_owned(), value.to_owned());
            continue;
        }
        goals.push(word.as_str());
        for parameter in book.recipes.get(word).iter().flat_map(|recipe| &recipe.parameters).take(16) {
            let (name, default) = parameter.split_once('=').unwrap_or((parameter, "''"));
            let value = words.next().cloned().unwrap_or_else(|| literal(default));
            book.variables.insert(name.trim_start_matches(['+', '*', '$']).to_owned(), value);
        }
    }
    for (name, recipe) in book.chosen(shell, &goals) {
        let mut lines = Vec::new();
        for line in &recipe.lines {
            let mut pieces = line.split("{{");
            let mut line = pieces.next().unwrap_or_default().to_owned();
            for (field, after) in pieces.filter_map(|piece| piece.split_once("}}")) {
                let value = book.variables.get(field.trim()).filter(|value| shell.scene.spend(value.len()));
                line.extend([value.unwrap_or(&UNKNOWN.to_string()), after]);
            }
            lines.push(line);
        }
        match lines.first().filter(|line| line.starts_with("#!")) {
            Some(shebang) if shebang.contains("sh") => run_line(shell, "justfile", name, &lines.join("\n")),
            Some(shebang) => {
                shell.code(&lines.join("\n"), if shebang.contains("node") { "node" } else { "python" }, false)
            }
            None => lines.iter().for_each(|line| run_line(shell, "justfile", name, line)),
        }
    }
}
