//! Programs that run a command for each of many files or lines.

use super::Call;
use crate::{
    files::Change,
    options::Options,
    shell::Shell,
    text::{ANY, DEEP, UNKNOWN, file_name, globbed, listed, quoted, shown},
};

/// Tests that pick some files in a way that a name cannot express.
const NARROWING: &str = "-regex -iregex -*time -*min -*newer* -size -user -group -perm -links -inum -samefile -lname";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    match call.program {
        "find" | "gfind" => Some(find(shell, call)),
        "fd" | "fdfind" => Some(fd(shell, call)),
        "xargs" => Some(xargs(shell, call)),
        "parallel" => Some(parallel(shell, call)),
        _ => None,
    }
}

fn find(shell: &mut Shell, call: &Call) -> String {
    let args = &call.args[call.args.iter().take_while(|arg| listed("-H -L -P -O*", arg)).count()..];
    let (roots, mut rest) = args.split_at(args.iter().take_while(|arg| !arg.starts_with(['-', '(', '!'])).count());
    shell.mentions(roots);
    let (mut names, mut commands, mut deletes) = (Vec::new(), Vec::new(), false);
    let (mut below, mut fallback, mut negated, mut named_branch) = (format!("{DEEP}/"), ANY.to_string(), false, true);
    // How many parentheses are open since a negated one.
    let mut negated_groups = 0;
    while let Some(word) = rest.split_off_first() {
        match word.as_str() {
            "(" if negated => negated_groups += 1,
            ")" if negated_groups > 0 => negated_groups -= 1,
            "-prune" | "-o" | "-or" if negated_groups > 0 => {}
            "-name" | "-iname" | "-path" | "-ipath" | "-wholename" => {
                let pattern = shown(rest.split_off_first().map_or("", String::as_str));
                if !negated {
                    let name = file_name(pattern.trim_end_matches("/*"));
                    let mut spellings = vec![globbed(name)];
                    if word.starts_with("-i") {
                        // Rules know a file by its usual name, and the disk may hold it under any other.
                        spellings.push(globbed(&name.to_lowercase()));
                        spellings.extend((!shell.scene.remote).then(|| globbed(&in_any_case(name))));
                        spellings.dedup();
                    }
                    names.extend(spellings);
                    named_branch = true;
                }
            }
            "-prune" if rest.first().is_some_and(|next| next == "-o" || next == "-or") => names.clear(),
            "-o" | "-or" => named_branch = false,
            "-maxdepth" if rest.first().is_some_and(|depth| depth == "1") => below.clear(),
            // Nothing is lost with an empty file or a broken link, so they go by a name that matches none.
            "-empty" | "-xtype" if !negated => fallback = "(empty)".into(),
            "-delete" => deletes = true,
            "-fprint" | "-fprint0" | "-fprintf" | "-fls" => {
                rest.first().into_iter().for_each(|it| shell.change(it, Change::Overwrite))
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                let (command, after) = rest.split_at(rest.iter().take_while(|it| *it != ";" && *it != "+").count());
                commands.push(command);
                rest = after;
            }
            test if listed(NARROWING, test) && fallback.starts_with(ANY) => fallback = UNKNOWN.into(),
            _ => {}
        }
        negated = word == "!" || word == "-not" || negated_groups > 0;
    }
    if names.is_empty() || !named_branch {
        names.push(fallback);
    }
    let roots = if roots.is_empty() { &[".".to_owned()][..] } else { roots };
    let mut found = Vec::new();
    for (root, name) in roots.iter().flat_map(|root| names.iter().map(move |name| (root, name))) {
        if !shell.scene.spend(root.len() + name.len() + 32) {
            break;
        }
        let is_file = std::path::Path::new(&shell.absolute(root)).is_file();
        found.push(if is_file { root.clone() } else { format!("{root}/{below}{name}") });
    }
    if deletes {
        found.iter().for_each(|path| shell.change(path, Change::Delete));
    }
    let printed: String = commands.iter().map(|command| for_each(shell, command, "{}", &found)).collect();
    if commands.is_empty() { found.join("\n") } else { printed }
}

/// `a[b-d]` as `[aA][b-dB-D]`.
fn in_any_case(pattern: &str) -> String {
    let both = |set: &str| format!("[{}{}]", set.to_ascii_lowercase(), set.to_ascii_uppercase());
    let letters = |text: &str| -> String {
        text.chars().map(|c| if c.is_ascii_alphabetic() { both(&c.to_string()) } else { c.into() }).collect()
    };
    let piece = |piece: &str| match piece.strip_suffix(']').and_then(|it| it.split_once('[')) {
        Some((before, set)) => letters(before) + &both(set),
        None => letters(piece),
    };
    pattern.split_inclusive(']').map(piece).collect()
}

fn fd(shell: &mut Shell, call: &Call) -> String {
    let is_exec = |arg: &String| listed("-x -X --exec --exec-batch", arg);
    let (own, command) = call.args.split_at(call.args.iter().take_while(|arg| !is_exec(arg)).count());
    let options = Options::parse(own, "-e -t -E -d --extension --type --exclude --max-depth");
    let name = match (options.value("-e --extension"), options.operands.first()) {
        (Some(extension), _) => format!("{ANY}.{extension}"),
        (None, Some(pattern)) if options.has("-g --glob") => globbed(pattern),
        (None, Some(word)) if word.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_') => {
            format!("{ANY}{word}{ANY}")
        }
        (None, _) => UNKNOWN.into(),
    };
    let found = format!("{}/{DEEP}/{name}", options.operands.get(1).unwrap_or(&"."));
    let Some((_, command)) = command.split_first() else { return found };
    let placed = if command.iter().any(|word| word.contains("{}")) { &[][..] } else { &["{}".to_owned()] };
    for_each(shell, &[command, placed].concat(), "{}", &[found])
}

fn for_each(shell: &mut Shell, command: &[String], placeholder: &str, items: &[String]) -> String {
    let (size, mut output) = (command.iter().map(|word| word.len() + 8).sum::<usize>(), String::new());
    let uses = command.iter().map(|word| word.matches(placeholder).count()).sum::<usize>();
    for item in items {
        if !shell.scene.spend(size + uses.saturating_mul(item.len())) {
            break;
        }
        let words: Vec<_> = command.iter().map(|word| word.replace(placeholder, item)).collect();
        output += &shell.subshell(|shell| shell.call(&words, ""));
    }
    output
}

fn items(input: &str, by_line: bool) -> Vec<String> {
    let items = input.split(|c: char| c == '\n' || (!by_line && c.is_ascii_whitespace())).filter(|it| !it.is_empty());
    let items: Vec<_> = items.map(|item| item.trim_matches(['"', '\'']).to_owned()).collect();
    if items.is_empty() { vec![UNKNOWN.into()] } else { items }
}

fn xargs(shell: &mut Shell, call: &Call) -> String {
    let valued = "-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs --max-chars";
    let (options, command) = Options::leading(call.args, valued);
    let input = options.value("-a --arg-file").map_or_else(|| call.stdin.to_owned(), |file| shell.read_through(file));
    if command.is_empty() {
        return input;
    }
    match options.value("-I -J --replace").or(options.has("-i --replace").then_some("{}")) {
        Some(placeholder) => for_each(shell, command, placeholder, &items(&input, true)),
        None => {
            let words = [command, &items(&input, options.has("-0 --null -d --delimiter"))].concat();
            shell.subshell(|shell| shell.call(&words, ""))
        }
    }
}

fn parallel(shell: &mut Shell, call: &Call) -> String {
    let (_, rest) = Options::leading(call.args, "-j -P -n -N -S -a --jobs --halt --joblog --timeout --colsep --delay");
    let (command, given) = rest.split_at(rest.iter().take_while(|word| !word.starts_with(":::")).count());
    let given: Vec<_> = given.iter().filter(|word| !word.starts_with(":::")).cloned().collect();
    let items = if given.is_empty() { items(call.stdin, true) } else { given };
    if command.is_empty() {
        return for_each(shell, &super::owned(&["sh", "-c", "{}"]), "{}", &items);
    }
    let line = command.join(" ");
    let line = if line.contains("{}") { line } else { line + " {}" };
    let items: Vec<_> = items.iter().map(|item| quoted(item)).collect();
    // With `-q` the words are a command as they stand, and without it a shell reads them again.
    for_each(shell, command, "{}", &items[..1]) + &for_each(shell, &super::owned(&["sh", "-c", &line]), "{}", &items)
}
