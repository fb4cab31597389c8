//! Runs the `git` program with no configuration but ccr's own, since a repository's configuration is code.

mod commit;
mod remote;
mod repo;
mod transfer;

pub use commit::Changes;
pub use remote::Remote;
pub use repo::{Oid, Repo};

use anyhow::{Result, anyhow, ensure};
use ccr_config::Secret;
use std::path::Path;
use std::process::{Command, Output, Stdio};

const ALWAYS: &[(&str, &str)] = &[
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    ("gc.auto", "0"),
    ("maintenance.auto", "false"),
    ("fetch.recurseSubmodules", "false"),
    ("diff.ignoreSubmodules", "all"),
];

/// Clones `url` into `dir`, which must be empty or absent. It never prompts. `token` is sent only if `url` is on the
/// GitHub whose API is at `github_api`, and is not saved in the clone.
pub fn clone(url: &str, dir: &Path, token: Option<&Secret>, github_api: &str) -> Result<()> {
    let remote = Remote::new(url, token, github_api)?;
    let mut git = remote.command();
    git.args(["clone", "--quiet", "--no-local", "--template=", "--", &remote.url]).arg(dir);
    printed(git.output()).map(drop).map_err(|error| remote.explain("clone", &error))
}

/// Git with a bare environment, no system or user configuration, and no way to reach a remote.
fn command(config: &[(&str, String)]) -> Command {
    let mut git = Command::new("git");
    git.env_clear().stdin(Stdio::null());
    inherit(&mut git, "PATH TZ TMPDIR");
    git.envs([
        ("LC_ALL", "C"),
        ("GIT_CONFIG_NOSYSTEM", "1"),
        ("GIT_CONFIG_GLOBAL", "/dev/null"),
        ("GIT_ATTR_NOSYSTEM", "1"),
        ("GIT_TERMINAL_PROMPT", "0"),
        ("GIT_NO_REPLACE_OBJECTS", "1"),
        ("GIT_OPTIONAL_LOCKS", "0"),
        ("GIT_ALLOW_PROTOCOL", ""),
    ]);
    let config = ALWAYS.iter().copied().chain(config.iter().map(|(key, value)| (*key, value.as_str())));
    for (n, (key, value)) in config.enumerate() {
        git.env(format!("GIT_CONFIG_KEY_{n}"), key).env(format!("GIT_CONFIG_VALUE_{n}"), value);
        git.env("GIT_CONFIG_COUNT", (n + 1).to_string());
    }
    git
}

fn inherit(git: &mut Command, names: &str) {
    git.envs(names.split(' ').filter_map(|name| Some((name, std::env::var_os(name)?))));
}

/// What git printed, or its complaint.
fn printed(output: std::io::Result<Output>) -> Result<String> {
    let output = output.map_err(|error| anyhow!("cannot run git: {error}. Is it installed?"))?;
    let complaint = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{}", crate::excerpt::tail(complaint.trim().trim_start_matches("fatal: "), 2000));
    Ok(String::from_utf8_lossy(&output.stdout).trim_end_matches('\n').to_owned())
}
