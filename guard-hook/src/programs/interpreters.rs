//! Shells and other interpreters: where their code comes from.

use super::{Call, canonical};
use crate::{
    files::{Change, Zone},
    options::Options,
    rules::reading,
    shell::Shell,
    text::{DOWNLOAD, UNKNOWN, file_name, known, listed},
};

const SHELLS: &str = "sh bash zsh dash ash ksh mksh fish csh tcsh";
/// Long scripts that a tool generated, which work out all their paths as they go.
const GENERATED: &str =
    "*/gradlew */mvnw */configure */config.status */libtool */activate */node_modules/* */.venv/* */venv/*";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    // The flags that give code, and the other flags with values.
    let (inline, others) = match call.program {
        "source" | "." => {
            let (file, args) = call.args.split_first()?;
            source(shell, file, args, call.stdin);
            return Some(UNKNOWN.into());
        }
        name if listed(SHELLS, name) => return Some(sh(shell, call)),
        "python" => ("-c", "-m -W -X"),
        "node" => ("-e -p --eval --print", "-r --require --import --loader --env-file --input-type"),
        "bun" if call.args.first().is_some_and(|it| listed("-e --eval -p", it)) => ("-e -p --eval", ""),
        "deno" | "bun" if call.args.last()? == "-" => {
            if shell.vet_code(call.stdin) {
                shell.code(call.stdin, "node", true);
            }
            return Some(UNKNOWN.into());
        }
        "deno" if call.args.first()? == "eval" => {
            shell.code(call.args.last()?, "node", true);
            return Some(UNKNOWN.into());
        }
        "perl" => ("-e -E", "-I -M -m"),
        "ruby" => ("-e", "-r -I"),
        "php" => ("-r", "-d -c -S -t"),
        "lua" | "Rscript" | "osascript" | "julia" | "elixir" => ("-e", ""),
        "pwsh" | "powershell" => ("-c -Command", ""),
        "manage.py" | "rails" | "artisan" if call.args.first().is_some_and(|it| listed("shell runner tinker", it)) => {
            call.args[1..]
                .iter()
                .map(String::as_str)
                .chain([call.stdin])
                .for_each(|code| shell.code(code, "orm", true));
            return Some(UNKNOWN.into());
        }
        _ => return None,
    };
    if let Some(at) = call.args.iter().take(4).position(|arg| arg == "-m").filter(|_| call.program == "python")
        && call.args[..at].iter().all(|arg| arg.starts_with('-') && arg != "-c")
    {
        return Some(shell.call(&call.args[at + 1..], call.stdin));
    }
    // The letters after Perl's `-i` are the suffix of a backup.
    let plain = |arg: &String| {
        if arg.len() < 12 && arg.starts_with('-') && arg.contains("i.") { "-i".to_owned() } else { arg.clone() }
    };
    let args: Vec<_> = call.args.iter().map(plain).collect();
    let (options, rest) = Options::leading(&args, &[inline, others].join(" "));
    shell.mentions(rest);
    let snippets = options.values(inline);
    if !snippets.is_empty() {
        let mut output = call.unknown_output();
        for code in snippets {
            if call.stdin.contains(DOWNLOAD) && (code.contains("exec(") || code.contains("eval(")) {
                shell.scene.raise(&reading::RUN_DOWNLOAD);
            }
            if shell.vet_code(code) {
                shell.code(code, call.program, true);
            }
        }
        for file in rest.iter().filter(|_| listed("perl ruby", call.program)) {
            output += &shell.read(file);
            if options.has("-i") {
                shell.change(file, Change::Edit);
            }
        }
        return Some(output);
    }
    match rest.split_first().filter(|(file, _)| !listed("- /dev/stdin", file)) {
        Some((file, args)) => {
            // A file of the project is the project's own business. One that this command wrote is inline code.
            let real = shell.scene.resolve(&shell.absolute(file), true);
            match shell.scene.disk.written(&real).map(str::to_owned) {
                Some(code) if known(&code) => shell.code(&code, call.program, false),
                Some(code) if code.contains(DOWNLOAD) => shell.scene.raise(&reading::RUN_DOWNLOAD),
                _ => {}
            }
            let name = canonical(file.strip_suffix(".js").unwrap_or(file)).to_owned();
            if listed("manage.py setup.py artisan console ace rails rake", &name) || file.contains("node_modules/") {
                return Some(shell.call(&[&[name], args].concat(), call.stdin));
            }
            shell.unread_script(file_name(file), args);
        }
        None if options.has("-m -S --version") => {}
        None if call.stdin.trim_start_matches(crate::text::is_unknown).trim().is_empty() => {
            if call.stdin.contains(DOWNLOAD) {
                shell.scene.raise(&reading::RUN_DOWNLOAD);
            }
        }
        None => shell.code(call.stdin, call.program, true),
    }
    Some(call.unknown_output())
}

fn sh(shell: &mut Shell, call: &Call) -> String {
    let args: Vec<_> = call
        .args
        .iter()
        .map(|arg| if listed("+o +e +x +u", arg) { arg.replace('+', "-") } else { arg.clone() })
        .collect();
    let (options, rest) = Options::leading(&args, "-o -O --rcfile --init-file");
    if options.has("-n --version --help") {
        return UNKNOWN.into();
    }
    let (code, args, stdin) = match rest.split_first() {
        Some((code, args)) if options.has("-c --command") => (code.as_str(), args, call.stdin),
        Some((file, args)) if !options.has("-s") && !listed("- /dev/stdin", file) => {
            if !shell.script_file(file, args, call.stdin, true) {
                shell.unread_script(file_name(file), args);
            }
            return UNKNOWN.into();
        }
        _ => (call.stdin, &[][..], ""),
    };
    if shell.vet_code(code) { shell.spawn(code, args, stdin) } else { UNKNOWN.into() }
}

fn source(shell: &mut Shell, file: &str, args: &[String], stdin: &str) {
    shell.read(file);
    let code = if file == "/dev/stdin" { Some(stdin.to_owned()) } else { shell.script_text(file) };
    match code {
        Some(code) if shell.vet_code(&code) && !crate::files::is_secret(file) => {
            shell.within_script(file, |shell| shell.source(&code, ""));
        }
        Some(_) => {}
        None => shell.unread_script(file_name(file), args),
    }
}

impl Shell<'_> {
    /// Installed programs are judged by their names, even if they happen to be scripts.
    fn script_text(&mut self, file: &str) -> Option<String> {
        let path = self.absolute(file);
        let real = self.scene.resolve(&path, true);
        let is_installed = || {
            self.scene.zone(&real) == Zone::Outside
                && (real.contains("/.") || listed("/usr/* /bin/* /opt/* /etc/* /nix/*", &real))
        };
        if self.scene.disk.written(&real).is_none() && (listed(GENERATED, &real) || is_installed()) {
            return None;
        }
        self.scene.contents(&path)
    }

    /// Judges a shell script that is about to run. False if the file is no such script, or cannot be read.
    pub(super) fn script_file(&mut self, file: &str, args: &[String], stdin: &str, by_shell: bool) -> bool {
        let Some(code) = self.script_text(file) else { return false };
        let interpreter = code.lines().next().and_then(|line| line.strip_prefix("#!"));
        if !by_shell
            && interpreter
                .is_some_and(|line| !line.split([' ', '/']).any(|word| listed("sh bash zsh dash ksh", word.trim())))
        {
            return false;
        }
        if code.chars().all(crate::text::is_unknown) && !code.contains(DOWNLOAD) && !file.starts_with("/dev/") {
            return false;
        }
        if self.vet_code(&code) {
            let args = [&[file.to_owned()], args].concat();
            self.within_script(file, |shell| shell.spawn(&code, &args, stdin));
        }
        true
    }

    /// Does `work` as part of the named script, unless that script is already being read.
    pub(super) fn within_script(&mut self, name: &str, work: impl FnOnce(&mut Self) -> String) {
        let name = self.absolute(name);
        if !self.scripts.contains(&name) {
            self.scripts.push(name);
            self.deeper(work);
            self.scripts.pop();
        }
    }
}
