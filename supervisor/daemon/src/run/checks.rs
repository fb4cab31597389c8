//! Runs the owner's checks for the operator. They run code that a model wrote, so they get no credentials.

use crate::tree::{Tree, merged_output};
use anyhow::Result;
use ccr_sandbox::{Launch, Walls};
use serde_json::{Value, json};
use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};
use tokio::{io::AsyncReadExt, time::timeout};

const PATIENCE: Duration = Duration::from_mins(30);
/// The end of a check's output is what explains a failure.
const KEPT_OUTPUT: usize = 16 * 1024;
const SECRET_NAMES: [&str; 7] = ["TOKEN", "KEY", "SECRET", "PASSWORD", "CREDENTIAL", "AUTH", "ASKPASS"];
const SECRET_FILES: &[&str] = &[
    "~/.ssh",
    "~/.git-credentials",
    "~/.config/git/credentials",
    "~/.config/gh",
    "~/.netrc",
    "~/.npmrc",
    "~/.pypirc",
    "~/.cargo/credentials.toml",
    "~/.docker/config.json",
    "~/.gnupg",
    "~/.aws",
    "~/.azure",
    "~/.config/gcloud",
    "~/.kube",
    "~/.claude",
    "~/.claude.json",
    "~/.codex",
    "~/.gemini",
    "~/.local/share/opencode",
];

fn is_secret(name: &str) -> bool {
    SECRET_NAMES.iter().any(|part| name.to_uppercase().contains(part))
}

/// Each `.git` above `dir` or `base`, and the folders that it points to.
fn repositories(dir: &Path, base: &Path) -> Vec<PathBuf> {
    let pointed_to = |pointer: &Path| {
        let text = fs::read_to_string(pointer.is_file().then_some(pointer)?).ok()?;
        pointer.with_file_name(text.trim_start_matches("gitdir:").trim()).canonicalize().ok()
    };
    let mut found = Vec::new();
    for git in dir.ancestors().chain(base.ancestors()).map(|dir| dir.join(".git")).filter(|git| git.exists()) {
        let own = pointed_to(&git);
        let shared = own.as_ref().and_then(|own| pointed_to(&own.join("commondir")));
        found.extend([Some(git), own, shared].into_iter().flatten());
    }
    found
}

/// The data folder holds other projects and what the operator remembers, so only this checkout shows in it.
fn confine(walls: &mut Walls, dir: &Path, base: &Path, data: PathBuf) {
    let data = data.canonicalize().unwrap_or(data);
    let repositories = repositories(dir, base);
    let checkout = dir.ancestors().find(|top| top.starts_with(&data) && top.join(".git").exists()).unwrap_or(dir);
    let needed = repositories.iter().map(PathBuf::as_path).chain([checkout]);
    walls.open.retain(|path| !path.starts_with(&data));
    walls.open.extend(needed.filter(|path| path.starts_with(&data)).map(Path::to_owned));
    walls.read_only.extend(repositories);
    walls.hidden.extend(SECRET_FILES.iter().map(PathBuf::from).chain(ccr_systemd::find_ssh_agent()).chain([data]));
}

/// `base` is the project's own folder, which holds the repository of a worktree. `data` is ccr's data folder.
pub async fn run(mut site: Launch, base: PathBuf, data: PathBuf, commands: Vec<String>) -> Value {
    site.env.retain(|name, _| !is_secret(name));
    site.env.insert("SSH_AUTH_SOCK".to_owned(), String::new());
    site.lock = None;
    if let Some(walls) = &mut site.walls {
        confine(walls, &site.dir, &base, data);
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
