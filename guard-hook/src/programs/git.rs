//! Git: its own options, its aliases, and the subcommands whose meaning depends on the files.

use super::{Call, owned};
use crate::{
    Subject,
    files::{Change, shared_git_folder},
    options::Options,
    rules::{self, git, reading, system},
    shell::Shell,
    text::{self, SECRET, UNKNOWN, known, listed, quoted},
};

/// Git ignores an alias with the name of one of its commands, so these are not looked up.
const COMMON: &str = "status diff log show add commit push pull fetch checkout switch restore branch merge rebase \
    reset stash tag remote rev-parse ls-files grep blame config clone init rm mv apply clean worktree cherry-pick \
    describe submodule";
/// Settings whose value git runs.
const RUNS: &str = "core.hookspath core.sshcommand core.fsmonitor core.gitproxy core.askpass credential.*helper \
    filter.* diff.external diff.*.command diff.*.textconv merge.*.driver init.templatedir include.path includeif.* \
    url.*insteadof";
const FILE_ENDINGS: &str = "rs py js jsx ts tsx mjs go c h cc cpp hpp java kt rb php cs swift sh md rst txt json toml \
    yaml yml xml html css scss vue sql lock cfg ini";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    if let Some(subcommand) = call.program.strip_prefix("git-").filter(|name| listed(COMMON, name)) {
        return Some(shell.call(&[&owned(&["git", subcommand]), call.args].concat(), call.stdin));
    }
    if call.program != "git" {
        return None;
    }
    let (options, words) = Options::leading(call.args, "-C -c --git-dir --work-tree --namespace --config-env");
    if words.is_empty() || options.has("--help --version") {
        return Some(UNKNOWN.into());
    }
    Some(shell.subshell(|shell| {
        options.values("-C").into_iter().for_each(|folder| shell.enter(folder));
        for (key, value) in options.values("-c").into_iter().filter_map(|setting| setting.split_once('=')) {
            let key = key.to_lowercase();
            if listed("core.pager core.editor sequence.editor core.sshcommand core.fsmonitor diff.external", &key) {
                shell.spawn(value, &[], "");
            }
            shell.variables.set(&format!("git {key}"), value);
        }
        match alias(shell, &words[0]) {
            Some(text) => {
                let text = text.strip_prefix('!').map_or_else(|| format!("git {text}"), str::to_owned);
                let rest: Vec<_> = words[1..].iter().map(|word| quoted(word)).collect();
                shell.spawn(&format!("{text} {}", rest.join(" ")), words, call.stdin)
            }
            None => subcommand(shell, words),
        }
    }))
}

fn git_folder(shell: &Shell) -> Option<String> {
    shell.scene.repository(&shell.variable("PWD")).map(|(_, folder)| shared_git_folder(&folder))
}

fn alias(shell: &mut Shell, name: &str) -> Option<String> {
    if listed(COMMON, name) {
        return None;
    }
    if let Some(text) = shell.variables.get(&format!("git alias.{}", name.to_lowercase())) {
        return Some(text.to_owned());
    }
    let (home, own) = (shell.variable("HOME"), git_folder(shell).map(|folder| format!("{folder}/config")));
    let files = own.into_iter().chain([
        format!("{home}/.gitconfig"),
        format!("{home}/.config/git/config"),
        "/etc/gitconfig".into(),
    ]);
    files.filter_map(|file| shell.scene.contents(&file)).find_map(|config| alias_in(&config, name))
}

fn alias_in(config: &str, name: &str) -> Option<String> {
    let (mut in_aliases, mut found) = (false, None);
    for line in config.replace("\\\n", "").lines().map(str::trim) {
        if line.starts_with('[') {
            in_aliases = line.to_lowercase().starts_with("[alias]");
        } else if let Some((_, value)) =
            line.split_once('=').filter(|(key, _)| in_aliases && key.trim().eq_ignore_ascii_case(name))
        {
            let pieces: Vec<_> = value.trim().split("\\\"").map(|piece| piece.replace('"', "")).collect();
            found = Some(pieces.join("\""));
        }
    }
    found
}

fn subcommand(shell: &mut Shell, words: &[String]) -> String {
    let Some((name, args)) = words.split_first() else { return String::new() };
    let mut output = String::from(UNKNOWN);
    for rule in rules::matching("git", words) {
        let is_plain_push = name == "push" && !shell.scene.remote && args.iter().all(|arg| known(arg));
        let dir = shell.scene.logical(&shell.variable("PWD"));
        let args = args.iter().map(|arg| text::shown(arg)).collect();
        let subject =
            if is_plain_push && known(&dir) { Subject::Push { dir: dir.into(), args } } else { Subject::Other };
        shell.scene.raise_about(rule, subject);
        output.extend((rule.id == rules::secrets::PRINT.id).then_some(SECRET));
    }
    let parse = |valued| Options::parse(args, valued);
    if args.iter().any(|arg| arg == "--help") {
        return output;
    }
    match name.as_str() {
        "checkout" | "switch" => {
            let options = parse("-b -B -c -C --orphan --create --conflict");
            if options.value("-B -C").is_some_and(|branch| is_branch(shell, branch)) {
                shell.scene.raise(&git::DELETE_REF);
            }
            if options.has("-f --force --discard-changes") || (name == "checkout" && names_paths(shell, &options)) {
                shell.scene.raise(&git::DISCARD);
            }
        }
        "stash" if parse("-m --message").operands.first().is_some_and(|it| listed("drop clear", it)) => {
            shell.scene.raise(&git::DROP_STASH);
        }
        "rm" => {
            // Without `--force` git deletes only what it can restore.
            let options = parse("");
            let is_risky =
                |path: &&&str| options.has("-f --force") || listed(". ./ :/", path) || **path == text::ANY.to_string();
            if !options.has("--cached -n --dry-run") {
                options.operands.iter().filter(is_risky).for_each(|path| shell.change(path, Change::Delete));
            }
        }
        "archive" => {
            parse("-o --output").value("-o --output").into_iter().for_each(|it| shell.change(it, Change::Overwrite))
        }
        "config" => config(shell, &parse("-f --file --type --default")),
        "rebase" => {
            parse("-x --exec").values("-x --exec").into_iter().for_each(|code| drop(shell.spawn(code, &[], "")))
        }
        "submodule" | "bisect" => {
            if let Some(at) = args.iter().position(|arg| arg == "foreach" || arg == "run") {
                let (_, command) = Options::leading(&args[at + 1..], "");
                shell.call(command, "");
                shell.spawn(&command.join(" "), &[], "");
            }
        }
        "show" | "cat-file" | "diff" | "blame" => {
            let options = parse("-S -G");
            if options.has("--name-only") {
                return format!("./{UNKNOWN}");
            }
            let paths = options.operands.iter().filter(|it| !it.starts_with(':') || !it.contains(['!', '(', '^']));
            output.extend(paths.map(|path| shell.read(path.rsplit(':').next().unwrap_or(path))));
        }
        "rev-parse" if parse("").has("--show-toplevel") => {
            let here = shell.scene.logical(&shell.variable("PWD"));
            return shell.scene.repository(&here).map_or(here, |(top, _)| top);
        }
        "ls-files" | "grep" => return format!("./{UNKNOWN}"),
        _ if !known(name) => shell.scene.raise(&reading::UNKNOWN_CODE),
        _ => {}
    }
    text::derived([output.as_str()])
}

/// Whether `git checkout` is given files to overwrite, rather than a branch to move to.
fn names_paths(shell: &mut Shell, options: &Options) -> bool {
    let is_path = |word: &str| {
        let ending = word.rsplit_once('.').map_or("", |(_, ending)| ending);
        word.starts_with(['.', '/', ':'])
            || word.ends_with('/')
            || word.contains(|c| c == '*' || text::is_glob(c))
            || listed(FILE_ENDINGS, ending)
            || listed("Makefile Dockerfile Gemfile README LICENSE", text::file_name(word))
            || std::path::Path::new(&shell.absolute(word)).exists()
    };
    match (options.before_dashes, &options.operands[..]) {
        _ if options.has("--ours --theirs -p --patch --pathspec-from-file") => true,
        (Some(before), operands) => operands.len() > before,
        _ if options.has("-b -B --orphan -t --track --detach") => false,
        (None, [only]) => is_path(only) && !is_branch(shell, only),
        (None, operands) => operands.len() > 1,
    }
}

fn is_branch(shell: &mut Shell, name: &str) -> bool {
    let Some(folder) = git_folder(shell) else { return false };
    let is_listed = |packed: String| packed.contains(&format!(" refs/heads/{name}\n"));
    std::path::Path::new(&format!("{folder}/refs/heads/{name}")).is_file()
        || shell.scene.contents(&format!("{folder}/packed-refs")).is_some_and(is_listed)
}

fn config(shell: &mut Shell, options: &Options) {
    let operands = options.operands.strip_prefix(&["set"]).unwrap_or(&options.operands);
    let ([key, value, ..], false) = (operands, options.has("--get --get-all --get-regexp -l --list")) else { return };
    let key = key.to_lowercase();
    let is_risky_alias = key.starts_with("alias.") && value.starts_with('!');
    if is_risky_alias
        || listed(RUNS, &key)
        || (listed("core.pager core.editor", &key) && value.contains(['/', ';', '|']))
    {
        shell.scene.raise(&system::GIT_HOOKS);
    }
    if let Some(name) = key.strip_prefix("alias.") {
        let line = format!("\n[alias]\n{name} = {value}\n");
        shell.scene.remember(&format!("{}/.gitconfig", shell.variable("HOME")), &line, true);
    }
    options.value("-f --file").into_iter().for_each(|file| shell.change(file, Change::Edit));
}
