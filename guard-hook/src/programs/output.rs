//! Programs whose output can be foreseen, and may become another's path or code.

use super::Call;
use crate::{
    options::Options,
    rules::secrets,
    shell::{Shell, names_credential},
    text::{self, ANY, NUMBER, SECRET, TOKEN, UNKNOWN, known, listed, unescaped},
};

/// Programs that print settings for a shell to evaluate.
const SET_UP_SHELLS: &str =
    "ssh-agent dircolors direnv pyenv rbenv nodenv goenv jenv fnm starship zoxide opam luarocks keychain";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    let first = call.args.first().map_or("", String::as_str);
    let operands = || Options::parse(call.args, "").operands;
    let output = match call.program {
        "echo" => {
            let flags = call.args.iter().take_while(|arg| listed("-n -e -E -ne -en", arg)).count();
            let line = call.args[flags..].join(" ") + "\n";
            if call.args[..flags].iter().any(|flag| flag.contains('e')) { unescaped(&line) } else { line }
        }
        "printf" => match call.args {
            [flag, name, rest @ ..] if flag == "-v" => {
                let value = printf(shell, rest);
                shell.variables.set(name, value);
                String::new()
            }
            args => printf(shell, args),
        },
        "printenv" if call.args.is_empty() => return Some(SECRET.into()),
        "printenv" => call
            .args
            .iter()
            .take(8)
            .map(|it| if names_credential(it) { TOKEN.into() } else { shell.variable(it) })
            .collect(),
        "true" | "false" | ":" | "exit" | "return" | "test" | "[" | "sleep" | "wait" | "break" | "continue" => {
            String::new()
        }
        "pwd" => shell.variable("PWD"),
        "whoami" => shell.variable("USER"),
        "date" | "seq" | "nproc" | "uuidgen" | "id" | "wc" | "expr" => {
            shell.mentions(call.args);
            NUMBER.into()
        }
        "which" => format!("/usr/bin/{}", call.args.last()?),
        "dirname" => text::parent(operands().first()?).to_owned(),
        "basename" if known(first) => {
            let name = text::file_name(first);
            call.args.get(1).and_then(|suffix| name.strip_suffix(suffix.as_str())).unwrap_or(name).to_owned()
        }
        "realpath" | "readlink" => shell.scene.resolve(&shell.absolute(operands().first()?), true),
        "mktemp" => {
            let options = Options::parse(call.args, "-p --suffix");
            let template = options.operands.first().filter(|_| !options.has("-t -p --tmpdir"));
            let name = format!("{}/tmp.XXXXXX", options.value("-p --tmpdir").unwrap_or("/tmp"));
            template.map_or(name, |&template| template.to_owned())
        }
        "ls" => {
            shell.mentions(call.args);
            let line = |path: &str| match shell.scene.is_folder(&shell.absolute(path)) {
                true => format!("{UNKNOWN}\n"),
                false => format!("{path}\n"),
            };
            if operands().is_empty() { ANY.into() } else { operands().into_iter().map(line).collect() }
        }
        _ if shell.captured
            && (listed(SET_UP_SHELLS, call.program) || sets_up_shell(call))
            && first != "exec"
            && !listed("sh bash", first) =>
        {
            String::new()
        }
        _ => return None,
    };
    if output.contains(TOKEN) && !shell.captured {
        shell.scene.raise(&secrets::PRINT);
    }
    Some(output)
}

fn sets_up_shell(call: &Call) -> bool {
    let is_hook = |arg: &String| listed("shellenv shell.* docker-env activate completion completions", arg);
    call.args.iter().take(2).any(is_hook) || (call.args.len() > 1 && call.args[0] == "shell" && call.args[1] == "hook")
}

fn printf(shell: &mut Shell, args: &[String]) -> String {
    let Some((format, mut values)) = args.strip_prefix(&["--".to_owned()]).unwrap_or(args).split_first() else {
        return String::new();
    };
    let (format, mut out) = (unescaped(format), String::new());
    while shell.scene.spend(format.len()) {
        let (mut rest, before) = (format.as_str(), values.len());
        while let Some((plain, directive)) = rest.split_once('%') {
            out += plain;
            let mut after = directive.trim_start_matches(|c: char| c.is_ascii_digit() || "-+. #".contains(c)).chars();
            match after.next() {
                Some('%') => out.push('%'),
                Some('b') => out.extend(values.split_off_first().map(|value| unescaped(value))),
                _ => out.extend(values.split_off_first().map(String::as_str)),
            }
            rest = after.as_str();
        }
        out += rest;
        if values.is_empty() || values.len() == before {
            break;
        }
    }
    out
}
