//! Runs the owner's checks for the operator. They run code that a model wrote, so they get no credentials.

use crate::tree::{Tree, merged_output};
use anyhow::Result;
use ccr_sandbox::Launch;
use serde_json::{Value, json};
use std::{env, path::PathBuf, process::Stdio, time::Duration};
use tokio::{io::AsyncReadExt, time::timeout};

const PATIENCE: Duration = Duration::from_mins(30);
/// The end of a check's output is what explains a failure.
const KEPT_OUTPUT: usize = 16 * 1024;
const SECRET_NAMES: [&str; 7] = ["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIAL", "AUTH", "ASKPASS"];
const SECRET_FILES: [&str; 8] = [
    "~/.ssh",
    "~/.git-credentials",
    "~/.config/git/credentials",
    "~/.config/gh",
    "~/.netrc",
    "~/.aws",
    "~/.claude",
    "~/.codex",
];

fn is_secret(name: &str) -> bool {
    SECRET_NAMES.iter().any(|part| name.to_uppercase().contains(part))
}

/// `base` is the project's own folder, which holds the repository of a worktree.
pub async fn run(mut site: Launch, base: PathBuf, commands: Vec<String>) -> Value {
    site.env.retain(|name, _| !is_secret(name));
    site.env.insert("SSH_AUTH_SOCK".to_owned(), String::new());
    site.lock = None;
    if let Some(walls) = &mut site.walls {
        walls.hidden.extend(SECRET_FILES.map(PathBuf::from).into_iter().chain(ccr_systemd::find_ssh_agent()));
        let repositories = site.dir.ancestors().chain(base.ancestors()).map(|dir| dir.join(".git"));
        walls.read_only.extend(repositories.filter(|git| git.exists()));
    }
    let mut checks = Vec::new();
    for command in commands {
        let launch = Launch { command: ["sh", "-c", &command].map(str::to_owned).into(), ..site.clone() };
        let mut output = Vec::new();
        let failure = match timeout(PATIENCE, check(launch, &mut output)).await {
            Ok(ended) => ended.err().map(|error| format!("{error:#}")),
            Err(_) => Some("It was stopped after 30 minutes.".to_owned()),
        };
        let output = format!("{}{}", ccr_logs::harmless(&output), failure.as_deref().unwrap_or_default());
        checks.push(json!({ "command": command, "passed": failure.is_none(), "output": output }));
    }
    json!({ "checks": checks })
}

async fn check(launch: Launch, output: &mut Vec<u8>) -> Result<()> {
    let (mut pipe, connect) = merged_output()?;
    let mut tree = Tree::start(launch, |command| {
        for (name, _) in env::vars_os().filter(|(name, _)| is_secret(&name.to_string_lossy())) {
            command.env_remove(name);
        }
        connect(command.stdin(Stdio::null()));
    })
    .await?;
    output.reserve(2 * KEPT_OUTPUT);
    while pipe.read_buf(output).await? > 0 {
        output.drain(..output.len().saturating_sub(KEPT_OUTPUT));
    }
    tree.wait().await.map_err(anyhow::Error::msg)
}
