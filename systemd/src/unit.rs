//! The text of the unit. Each of its keys has its own rules for quoting.

use crate::{EXIT_ALREADY_RUNNING, EXIT_BAD_CONFIG, Install, ServiceError};
use std::path::Path;

pub fn text(install: &Install, environment: &Path, unset: &[&str]) -> Result<String, ServiceError> {
    let (command, dir) = (command(&plain(&install.ccrd)?), plain(&install.dir)?);
    // A line loses its trailing spaces, and goes on after a trailing backslash.
    let dir = if dir.ends_with([' ', '\\']) { dir + "/" } else { dir };
    let environment = backslash(&plain(environment)?, "\\*?[]");
    let (unset, statuses) = (unset.join(" "), format!("{EXIT_BAD_CONFIG} {EXIT_ALREADY_RUNNING}"));
    let fill = |piece| match piece {
        "COMMAND" => &command,
        "DIR" => &dir,
        "ENVIRONMENT" => &environment,
        "UNSET" => &unset,
        "FINAL_STATUSES" => &statuses,
        fixed => fixed,
    };
    Ok(include_str!("../ccr.service.in").split('@').map(fill).collect())
}

/// A path with systemd's specifiers switched off.
fn plain(path: &Path) -> Result<String, ServiceError> {
    let text = path.to_str().filter(|text| path.is_absolute() && !text.contains(char::is_control));
    text.map(|text| text.replace('%', "%%")).ok_or_else(|| ServiceError::OddPath(path.to_owned()))
}

fn command(program: &str) -> String {
    let quoted = format!("\"{}\"", backslash(program, "\\\"").replace('$', "$$"));
    // systemd refuses these in a program's path, but takes them in an argument.
    if program.contains(['"', '\'', '\\', '$', '*', '?', '[']) {
        format!("/bin/sh -c 'exec \"$$0\"' {quoted}")
    } else {
        quoted
    }
}

pub fn backslash(text: &str, special: &str) -> String {
    text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect()
}
