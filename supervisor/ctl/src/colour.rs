//! Colour for replies that are already worded.

use ccr_core::Reply;

const RED: &str = "31";
const GREEN: &str = "32";
const YELLOW: &str = "33";
const CYAN: &str = "36";
const BOLD: &str = "1";

fn tint(text: &str, code: &str) -> String {
    format!("\x1b[{code}m{text}\x1b[0m")
}

pub fn paint(reply: &Reply, words: &str) -> String {
    let painter = match reply {
        Reply::Status(_) | Reply::Sessions(_) => state_line,
        Reply::Checks(_) | Reply::AlertsTested(_) => check_line,
        Reply::Diff { .. } => patch_line,
        _ => return words.to_owned(),
    };
    words.lines().map(|line| painter(line).unwrap_or_else(|| line.to_owned())).collect::<Vec<_>>().join("\n")
}

/// `main: idle, in ~/shop`.
fn state_line(line: &str) -> Option<String> {
    let (name, rest) = line.split_once(": ").filter(|(name, _)| !name.contains(' '))?;
    match name {
        "Open" => return Some(format!("{}: {rest}", tint(name, YELLOW))),
        "Problem" => return Some(format!("{}: {rest}", tint(name, RED))),
        _ => {}
    }
    let states = [
        ("up|idle|working", GREEN),
        ("unpaired|connecting|probing|starting|waiting|limited", YELLOW),
        ("backoff|conflict|logged out", RED),
        ("off|parked|stopped", BOLD),
    ];
    states.into_iter().find_map(|(words, code)| {
        let state = words.split('|').find(|state| rest.starts_with(state))?;
        Some(format!("{name}: {}{}", tint(state, code), &rest[state.len()..]))
    })
}

fn check_line(line: &str) -> Option<String> {
    let grades = [("ok", GREEN), ("note", YELLOW), ("failed", RED)];
    grades.into_iter().find_map(|(grade, code)| Some(tint(grade, code) + line.strip_prefix(grade)?))
}

fn patch_line(line: &str) -> Option<String> {
    let marks = [("diff ", BOLD), ("+++ ", BOLD), ("--- ", BOLD), ("@@", CYAN), ("+", GREEN), ("-", RED)];
    marks.into_iter().find(|(mark, _)| line.starts_with(mark)).map(|(_, code)| tint(line, code))
}
