//! Calls systemd's command-line programs.

use crate::ServiceError;
use std::process::Command;

/// What the program printed, or why it failed.
pub fn run(program: &str, args: &[&str]) -> Result<String, String> {
    let output = Command::new(program).arg("--no-ask-password").args(args).output();
    let output = output.map_err(|error| format!("could not run {program}: {error}"))?;
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).trim().to_owned();
    if output.status.success() { Ok(text(&output.stdout)) } else { Err(text(&output.stderr)) }
}

pub fn systemctl(args: &[&str]) -> Result<String, ServiceError> {
    run("systemctl", &[&["--user"], args].concat())
        .map_err(|said| ServiceError::Systemctl { command: args.join(" "), said })
}

/// `NAME=value` lines.
pub struct Properties(String);

impl Properties {
    pub fn of_unit() -> Result<Self, ServiceError> {
        Self::ask(&[
            "--user",
            "show",
            crate::UNIT,
            "--property=LoadState,UnitFileState,ActiveState,MainPID,ExecMainStatus",
        ])
    }

    pub fn of_environment() -> Result<Self, ServiceError> {
        Self::ask(&["--user", "show-environment"])
    }

    fn ask(args: &[&str]) -> Result<Self, ServiceError> {
        run("systemctl", args).map(Self).map_err(ServiceError::NoManager)
    }

    pub fn get(&self, name: &str) -> &str {
        self.0.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix('=')).unwrap_or_default()
    }
}
