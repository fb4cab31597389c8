//! Killing processes, and `ccrctl`.

use super::Call;
use crate::{
    options::Options,
    rules::{ccr, system},
    shell::Shell,
    text::{CCR_PIDS, PIDS, UNKNOWN, listed},
};

const CCR_PROGRAMS: &str = "ccrd ccr-guard ccrctl";

pub fn judge(shell: &mut Shell, call: &Call) -> Option<String> {
    let is_about_ccr = || call.args.iter().any(|arg| names_ccr(arg));
    match call.program {
        "pgrep" | "pidof" | "ps" | "lsof" | "fuser" | "ss" | "netstat" => {
            return Some(if is_about_ccr() { CCR_PIDS } else { PIDS }.into());
        }
        "systemctl" if is_about_ccr() => return Some(CCR_PIDS.into()),
        "pkill" | "killall" if is_about_ccr() && !call.args.iter().any(|arg| arg == "-0") => {
            shell.scene.raise(&ccr::STOP)
        }
        "kill" => kill(shell, call.args),
        "ccrctl" => {
            let options = Options::parse(call.args, "");
            let only_looks = matches!(
                options.operands[..],
                [] | ["status" | "doctor" | "completions" | "help", ..] | ["guard", "check" | "rules", ..]
            );
            if !only_looks && !options.has("--help") {
                shell.scene.raise(&ccr::CONTROL);
            }
        }
        _ => return None,
    }
    Some(UNKNOWN.into())
}

/// Whether a pattern for `pkill` or `grep` picks out ccr's programs.
pub fn names_ccr(pattern: &str) -> bool {
    let plain = crate::text::shown(pattern).replace(['[', ']'], "");
    plain.split(|c: char| !c.is_alphanumeric()).any(|word| listed("ccr ccrd ccrctl", word)) && !plain.contains("/ccr/")
}

fn kill(shell: &mut Shell, args: &[String]) {
    let (signal, targets) = match args {
        [flag, signal, targets @ ..] if listed("-s -n --signal", flag) => (signal.as_str(), targets),
        [signal, targets @ ..] if signal.starts_with('-') => (&signal[1..], targets),
        targets => ("", targets),
    };
    if listed("0 l L", signal) {
        return;
    }
    for target in targets {
        let name = target.parse::<u32>().ok().and_then(|pid| std::fs::read_to_string(format!("/proc/{pid}/comm")).ok());
        let is_ccr =
            target == "-1" || target.contains(CCR_PIDS) || name.is_some_and(|it| listed(CCR_PROGRAMS, it.trim()));
        if is_ccr && !shell.scene.remote {
            shell.scene.raise(&ccr::STOP);
        } else if is_ccr || target == "1" || target.contains(PIDS) {
            shell.scene.raise(&system::KILL);
        }
    }
}
