//! Inline code in other languages. It is not parsed: the guard finds calls that run commands or touch files, and
//! works out their arguments where those are made of literals. A string that no such call uses is only text.

use super::database::sql;
use crate::{
    files::Change,
    rules::{databases, files, reading, secrets},
    shell::Shell,
    text::{SECRET, UNKNOWN, globbed, known, listed, unescaped},
};
use std::collections::BTreeMap;

const RUNS: &str = "system popen Popen execSync execFile execFileSync spawn spawnSync shell_exec passthru check_call \
    check_output getoutput getstatusoutput execute execvp execa";
const DELETES_TREE: &str =
    "rmtree rmSync rm rm_rf rm_r remove_tree remove_dir remove_entry removeSync rimraf rmdirSync emptyDirSync";
const EMPTIES_DATABASE: &str =
    "drop_all drop_database drop_collection dropDatabase deleteMany delete_many flushall flushdb";
const SENDS: &str = "post put urlopen fetch sendall request";
/// How many tokens of a call's arguments are read.
const LONGEST_CALL: usize = 64;

#[derive(PartialEq)]
enum Token<'a> {
    Name(&'a str),
    Text(String),
    Backticks(String),
    Mark(char),
}

use Token::{Backticks, Mark, Name, Text};

fn tokens<'a>(mut code: &'a str, language: &str) -> Vec<Token<'a>> {
    let (mut tokens, comment) = (Vec::new(), if language == "node" { "//" } else { "#" });
    while let Some(c) = code.chars().next() {
        let length = if c.is_alphanumeric() || c == '_' {
            let length = code.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(code.len());
            tokens.push(Name(&code[..length]));
            length
        } else if code.starts_with(comment) {
            code.find('\n').unwrap_or(code.len())
        } else if matches!(c, '\'' | '"' | '`') {
            let quote = &code[..if code.starts_with("'''") || code.starts_with("\"\"\"") { 3 } else { 1 }];
            let (inside, mut escaped) = (&code[quote.len()..], false);
            let is_end = |&(at, c): &(usize, char)| {
                !std::mem::replace(&mut escaped, false) && {
                    escaped = c == '\\';
                    inside[at..].starts_with(quote)
                }
            };
            let end = inside.char_indices().find(is_end).map_or(inside.len(), |(at, _)| at);
            let is_template =
                c == '`' || tokens.pop_if(|last| matches!(last, Name("f" | "r" | "b" | "rb"))) == Some(Name("f"));
            let text = unescaped(&inside[..end]);
            let text = if is_template { without_fields(&text) } else { text };
            tokens.push(if c == '`' && language != "node" { Backticks(text) } else { Text(text) });
            code.len().min(end + 2 * quote.len())
        } else {
            tokens.extend((c == '\n' || !c.is_whitespace()).then_some(Mark(c)));
            c.len_utf8()
        };
        code = &code[length..];
    }
    tokens
}

fn without_fields(template: &str) -> String {
    let mut pieces = template.split('{');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |mut out, piece| {
        out.truncate(out.trim_end_matches(['$', '#']).len());
        out.push(UNKNOWN);
        out + piece.split_once('}').map_or(piece, |(_, after)| after)
    })
}

/// The tokens of one expression: up to a comma, a closing bracket or the end of the statement.
fn expression<'t, 'a>(tokens: &'t [Token<'a>]) -> &'t [Token<'a>] {
    let mut depth = 0;
    let continues = |token: &&Token| {
        match token {
            Mark('(' | '[' | '{') => depth += 1,
            Mark(')' | ']' | '}') => depth -= 1,
            Mark(',' | ';' | '\n') if depth == 0 => return false,
            _ => {}
        }
        depth >= 0
    };
    &tokens[..tokens.iter().take(LONGEST_CALL).take_while(continues).count()]
}

struct Code<'a> {
    names: BTreeMap<&'a str, String>,
    home: String,
}

impl Code<'_> {
    /// The strings that an expression is built from, with a mark for each value that is not known.
    fn pieces(&self, tokens: &[Token]) -> Vec<String> {
        let mut pieces = Vec::new();
        for (at, token) in tokens.iter().enumerate() {
            let is_value = !matches!(tokens.get(at + 1), Some(Mark('.' | '(' | '[' | '{' | ':' | '=')));
            match token {
                Text(text) if text == "HOME" => pieces.push(self.home.clone()),
                Text(text) => pieces.push(text.strip_prefix('~').map_or(text.clone(), |rest| self.home.clone() + rest)),
                Name("home" | "homedir" | "HOME") if !self.names.contains_key("home") => pieces.push(self.home.clone()),
                Name("getcwd" | "cwd" | "__dirname") => pieces.push(".".into()),
                Name(name) if listed("mkdtemp* mkstemp mktmpdir *Temporary* gettempdir tmpdir", name) && !is_value => {
                    return vec!["/tmp/tmp.XXXXXX".into()];
                }
                Name("environ" | "getenv") if !tokens.contains(&Text("HOME".into())) => return vec![UNKNOWN.into()],
                Name(name) if self.names.contains_key(name) => pieces.extend(self.names.get(name).cloned()),
                Name(_) if is_value && (at == 0 || tokens[at - 1] != Mark('.')) => pieces.push(UNKNOWN.into()),
                _ => {}
            }
        }
        pieces
    }

    fn path(&self, tokens: &[Token]) -> String {
        let divider = if tokens.contains(&Mark('+')) { "" } else { "/" };
        let path = self.pieces(tokens).join(divider);
        let path = if tokens.contains(&Name("glob")) { globbed(&path) } else { path };
        if path.is_empty() || path.len() > 1024 { UNKNOWN.into() } else { path }
    }
}

impl Shell<'_> {
    /// `is_inline` is false for a file that the command wrote, where a target that is not known is let by.
    pub(super) fn code(&mut self, source: &str, language: &str, is_inline: bool) {
        let tokens = tokens(source, language);
        self.scene.spend(source.len());
        if tokens.len() < 32
            && tokens.contains(&Name("fork"))
            && tokens.iter().any(|it| matches!(it, Name("while" | "loop")))
        {
            self.scene.raise(&files::FORK_BOMB);
        }
        let mut code = Code { names: BTreeMap::new(), home: self.variable("HOME") };
        let (mut has_secret, mut sends) = (false, false);
        for (at, token) in tokens.iter().enumerate() {
            let (before, after) = (&tokens[..at], &tokens[at + 1..]);
            let name = match token {
                Backticks(line) if listed("perl ruby php", language) && crate::shell::parses(line) => {
                    self.spawn(line, &[], "");
                    continue;
                }
                Name(name) => *name,
                _ => continue,
            };
            match (before, after) {
                (_, [Mark('='), value @ ..]) | ([.., Name("for")], [Name("in"), value @ ..])
                    if value.first() != Some(&Mark('=')) =>
                {
                    let value = code.path(expression(value));
                    self.scene.spend(value.len());
                    code.names.insert(name, value);
                }
                ([.., Name("def" | "function")], _) => {}
                (_, [Mark('('), args @ ..]) | (_, args @ [Text(_), ..]) => {
                    has_secret |= self.code_call(&code, name, before, args, is_inline).contains(SECRET);
                    sends |= listed(SENDS, name);
                    if language == "orm" && listed("delete delete_all destroy destroy_all truncate", name) {
                        self.scene.raise(&databases::DESTROY);
                    }
                }
                _ if language == "orm" && listed("delete_all destroy_all", name) => {
                    self.scene.raise(&databases::DESTROY)
                }
                _ => {}
            }
        }
        if has_secret && sends {
            self.scene.raise(&secrets::SEND);
        }
    }

    /// Judges one call, and gives what it reads.
    fn code_call(&mut self, code: &Code, name: &str, before: &[Token], args: &[Token], is_inline: bool) -> String {
        let owner = match before {
            [.., Name(owner), Mark('.')] => *owner,
            [.., Mark('/'), Mark('.')] => "re",
            [.., Mark('.')] => "(value)",
            _ => "",
        };
        let first = expression(args);
        let second = args
            .get(first.len()..)
            .and_then(|rest| rest.strip_prefix(&[Mark(',')]))
            .map(expression)
            .unwrap_or_default();
        // In `Path("a").unlink()` the path comes before the call.
        let is_method = first.is_empty() || listed("write_text write_bytes", name);
        let start =
            before.iter().rev().take(16).take_while(|it| !matches!(it, Mark(';' | '\n' | '=' | ':' | ','))).count();
        let path = || code.path(if is_method { &before[before.len() - start..] } else { first });
        let mut change = |change| {
            let path = path();
            if known(&path) || (is_inline && change == Change::Delete) {
                self.change(&path, change);
            }
        };
        match name {
            "exec" | "eval"
                if first.iter().any(|it| matches!(it, Name("urlopen" | "requests" | "httpx" | "fetch"))) =>
            {
                self.scene.raise(&reading::RUN_DOWNLOAD);
            }
            "execute" | "executescript" | "query" if owner != "os" => {
                let rule = code
                    .pieces(first)
                    .first()
                    .and_then(|text| sql(text))
                    .filter(|rule| rule.id == databases::DESTROY.id);
                if let Some(rule) =
                    rule.filter(|_| is_inline && !before.iter().take(512).any(|it| *it == Text(":memory:".into())))
                {
                    self.scene.raise(rule);
                }
            }
            _ if listed(RUNS, name)
                || (listed("run call", name) && matches!(owner, "subprocess" | "sp" | ""))
                || (name == "exec" && owner != "re") =>
            {
                let is_list =
                    matches!(first.first(), Some(Mark('['))) || matches!(second.first(), Some(Mark('[') | Text(_)));
                let mut words = code.pieces(first);
                if is_list {
                    words.extend(if matches!(first.first(), Some(Mark('['))) {
                        Vec::new()
                    } else {
                        code.pieces(args.get(first.len()..args.len().min(16)).unwrap_or_default())
                    });
                }
                let line = words.concat();
                if line.starts_with(crate::text::is_unknown) || !crate::shell::parses(&line) && !is_list {
                    return String::new();
                }
                return self.subshell(|shell| if is_list { shell.call(&words, "") } else { shell.source(&line, "") });
            }
            _ if is_inline && listed(EMPTIES_DATABASE, name) => self.scene.raise(&databases::DESTROY),
            _ if listed(DELETES_TREE, name) => change(Change::Delete),
            "remove" | "delete" | "removedirs" if listed("os File Deno fs", owner) => change(Change::Unlink),
            "unlink" | "unlinkSync" => change(Change::Unlink),
            "write_text" | "write_bytes" | "writeFile" | "writeFileSync" | "appendFileSync" | "file_put_contents" => {
                change(Change::Edit)
            }
            "write" if owner == "File" => change(Change::Edit),
            "open" | "fopen" if matches!(second, [.., Text(mode)] if mode.starts_with(['w', 'a']) && mode.len() < 4) => {
                change(Change::Edit)
            }
            "move" | "rename" | "renameSync" | "copy" | "copyfile" | "copytree" | "copyFileSync"
                if listed("shutil os fs", owner) =>
            {
                let (from, to) = (path(), code.path(second));
                if known(&from) && known(&to) {
                    if name.starts_with("copy") { self.copy_file(&from, &to) } else { self.move_file(&from, &to) }
                }
            }
            "open" | "fopen" | "read_text" | "read_bytes" | "readFile" | "readFileSync" | "file_get_contents"
            | "dotenv_values" => {
                return self.read(&path());
            }
            "read" | "readlines" if owner == "File" => return self.read(&path()),
            "connect" => self.scene.mention(&self.absolute(&path())),
            _ => {}
        }
        String::new()
    }
}
