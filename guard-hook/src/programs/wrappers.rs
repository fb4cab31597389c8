//! Programs that run another program: wrappers such as `timeout`, and the runners of package managers.

use super::{Call, owned};
use crate::{
    files::Change,
    options::Options,
    rules::system,
    shell::{Shell, assignment},
    text::{SECRET, UNKNOWN, listed, quoted},
};

const UV_FLAGS: &str = "-p -w -i --python --with --with-editable --with-requirements --from --project --directory \
    --extra --group --only-group --no-group --package --env-file --index --index-url --extra-index-url \
    --default-index --config-file --cache-dir --resolution --spec";
const NPX_FLAGS: &str = "-p -c -w -F -C --package --call --workspace --filter --dir --cwd --prefix --registry";

/// How a wrapper is called: the subcommands that run a program, the flags that take a value, and how many
/// operands of its own come before the program.
fn shape(program: &str) -> Option<(&'static str, &'static str, usize)> {
    Some(match program {
        "command" | "builtin" | "nohup" | "setsid" | "busybox" | "toybox" | "unbuffer" | "chronic" | "caffeinate"
        | "noglob" | "fakeroot" | "eatmydata" | "torsocks" | "proxychains" | "proxychains4" | "valgrind"
        | "cross-env" | "corepack" | "shx" | "dbus-run-session" | "systemd-inhibit" | "prlimit" | "firejail"
        | "ccache" | "sail" | "symfony" | "k3s" | "microk8s" | "entr" | "setpriv" | "unshare" | "rlwrap" | "xcrun" => {
            ("", "", 0)
        }
        "exec" | "ssh-agent" => ("", "-a -t", 0),
        "env" => ("", "-u -C -S -a -P --unset --chdir --split-string", 0),
        "time" => ("", "-f -o --format --output", 0),
        "timeout" | "gtimeout" => ("", "-s -k --signal --kill-after", 1),
        "nice" | "ionice" => ("", "-n -c --adjustment --class --classdata", 0),
        "stdbuf" => ("", "-i -o -e", 0),
        "taskset" | "chrt" | "chroot" | "faketime" | "setarch" | "gosu" | "su-exec" => ("", "", 1),
        "flock" => ("", "-w -E --timeout --wait", 1),
        "strace" | "ltrace" => ("", "-e -o -p -s -u -E -P", 0),
        "xvfb-run" => ("", "-n -s -e -f --server-args", 0),
        "systemd-run" | "nsenter" => ("", "-u -p -t -E --unit --property --target", 0),
        "c8" | "nyc" => ("", "-r -x -n -o --reporter --include --exclude", 0),
        "dotenv" | "dotenv-cli" | "env-cmd" => ("", "-e -f -v -c", 0),
        "npx" | "bunx" | "pnpx" => ("", NPX_FLAGS, 0),
        "uvx" => ("", UV_FLAGS, 0),
        "sudo" | "doas" | "pkexec" | "run0" => ("", "-u -g -h -p -C -D -R -T -U --user --group --chdir --prompt", 0),
        "npm" | "pnpm" | "yarn" | "bun" => ("exec x dlx", NPX_FLAGS, 0),
        "uv" | "pipx" => ("run", UV_FLAGS, 0),
        "poetry" | "pipenv" | "pdm" | "hatch" | "rye" | "pixi" | "devbox" => {
            ("run", "-C -e --directory --environment", 0)
        }
        "conda" | "mamba" | "micromamba" => ("run", "-n -p --name --prefix --cwd", 0),
        "bundle" | "composer" | "rbenv" | "pyenv" | "asdf" | "opam" | "stack" | "cabal" => ("exec", "", 0),
        "rustup" => ("run", "", 1),
        "direnv" => ("exec", "", 1),
        "perf" => ("stat record", "-e -o -F -r", 0),
        "coverage" => ("run", "--source --rcfile --include --omit", 0),
        _ => return None,
    })
}

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    if let Some(output) = by_text(shell, call) {
        return Some(output);
    }
    let (subcommands, valued, own_operands) = shape(call.program)?;
    let (outer, mut rest) = Options::leading(call.args, valued);
    if call.program == "uv" {
        rest = rest.strip_prefix(&["tool".to_owned()]).unwrap_or(rest);
    }
    if !subcommands.is_empty() {
        rest.split_off_first().filter(|word| listed(subcommands, word))?;
    }
    let (inner, rest) = Options::leading(rest, valued);
    let value = |names| inner.value(names).or(outer.value(names));
    let mut command = rest.get(own_operands..).unwrap_or_default();
    match call.program {
        "command" if outer.has("-v -V") => return Some(format!("/usr/bin/{}", command.first()?)),
        "command" | "builtin" | "exec" => return Some(shell.call(command, call.stdin)),
        "sudo" | "doas" | "pkexec" | "run0" if !outer.has("--version --help -V") => raise_privilege(shell),
        "time" | "strace" => value("-o --output").into_iter().for_each(|file| shell.change(file, Change::Overwrite)),
        _ => {}
    }
    Some(shell.subshell(|shell| {
        let folder =
            if call.program == "sudo" { value("-D --chdir") } else { value("-C --chdir --directory --dir --cwd") };
        folder.into_iter().for_each(|folder| shell.enter(folder));
        while let Some(word) = command.first().filter(|word| listed("- -- run", word) || assignment(word).is_some()) {
            shell.assign(word);
            command = &command[1..];
        }
        let split = value("-S --split-string").filter(|_| call.program == "env").map(|text| format!("env {text}"));
        let line = split.or_else(|| value("-c --call").filter(|_| valued == NPX_FLAGS).map(str::to_owned));
        match (line, command) {
            (Some(line), _) => {
                let words: Vec<_> = command.iter().map(|word| quoted(word)).collect();
                shell.spawn(&format!("{line} {}", words.join(" ")), &[], call.stdin)
            }
            (None, []) if call.program == "env" => SECRET.into(),
            (None, []) if call.program == "sudo" && outer.has("-s -i") => shell.call(&owned(&["sh"]), call.stdin),
            (None, [flag, line]) if flag == "-c" => shell.spawn(line, &[], call.stdin),
            (None, [line]) if line.contains(' ') => shell.spawn(line, &[], call.stdin),
            (None, _) => shell.call(command, call.stdin),
        }
    }))
}

fn raise_privilege(shell: &mut Shell) {
    let cannot_work = shell.scene.context.sandboxed && !shell.scene.remote;
    shell.scene.raise(if cannot_work { &system::SUDO_IN_SANDBOX } else { &system::PRIVILEGE });
}

/// Wrappers that take their command as shell text, or after a marker.
fn by_text(shell: &mut Shell, call: &Call) -> Option<String> {
    let after = |markers| Some(&call.args[call.args.iter().position(|arg| listed(markers, arg))? + 1..]);
    let lines = match call.program {
        "su" | "runuser" | "sudoedit" => {
            raise_privilege(shell);
            let command = Options::parse(call.args, "-c -s -u --command").value("-c --command").map(str::to_owned);
            vec![command.or_else(|| Some(after("--")?.join(" "))).unwrap_or_else(|| call.stdin.to_owned())]
        }
        "script" | "nix-shell" => owned(&Options::parse(call.args, "-c --command --run").values("-c --command --run")),
        "sg" => vec![Options::leading(call.args.get(1..)?, "").1.join(" ")],
        "go" if listed("run tool", call.args.first()?) => {
            let is_published =
                |words: &&[String]| words.first().is_some_and(|it| call.args[0] == "tool" || it.contains('@'));
            return Some(
                shell.call(Some(Options::leading(&call.args[1..], "-tags").1).filter(is_published)?, call.stdin),
            );
        }
        "cargo" if call.args.first()? == "sqlx" => return Some(shell.call(call.args, call.stdin)),
        "cargo"
            if call.args.first()? == "run" && Options::parse(call.args, "--bin").value("--bin") == Some("ccrctl") =>
        {
            return Some(shell.call(&[&owned(&["ccrctl"]), after("--")?].concat(), call.stdin));
        }
        "watch" => vec![Options::leading(call.args, "-n --interval").1.join(" ")],
        "hyperfine" | "concurrently" => {
            let options =
                Options::parse(call.args, "-w -r -n -p -c -s --warmup --runs --names --prepare --cleanup --setup");
            let lines = options.operands.iter().copied().chain(options.values("--prepare --cleanup --setup"));
            lines
                .map(|line| line.strip_prefix("npm:").map_or(line.to_owned(), |name| format!("npm run {name}")))
                .collect()
        }
        "nodemon" => owned(&Options::parse(call.args, "-x --exec").values("-x --exec")),
        "tmux" => {
            let (subcommand, rest) = Options::leading(call.args, "-L -S -f").1.split_first()?;
            let runs = "new new-session new-window neww split-window splitw send send-keys run run-shell respawn-pane";
            let (_, words) = Options::leading(rest, "-t -s -n -c -x -y -e -F -p");
            let words: Vec<_> = words.iter().map(|word| if listed("Enter C-m", word) { "\n" } else { word }).collect();
            let line = if listed(runs, subcommand) { words.join(" ") } else { String::new() };
            // Keys may be meant for any program, and so need not be shell.
            return Some(if crate::shell::parses(&line) { shell.spawn(&line, &[], "") } else { UNKNOWN.into() });
        }
        "screen" => return Some(shell.call(Options::leading(call.args, "-S -c -p").1, "")),
        "at" | "batch" => vec![call.stdin.to_owned()],
        "nix" => return Some(shell.call(after("-c --command")?, call.stdin)),
        "mise" | "aws-vault" | "doppler" | "op" | "infisical" | "dotenvx" | "watchexec" | "lerna" | "chamber"
        | "bwrap" | "fnm" => {
            return Some(shell.call(after("--")?, call.stdin));
        }
        "railway" | "foreman" | "honcho" => return Some(shell.call(after("run")?, call.stdin)),
        _ => return None,
    };
    Some(lines.iter().map(|line| shell.spawn(line, &[], "")).collect())
}
