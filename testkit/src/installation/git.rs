//! A real repository for the project, with a remote.

use super::Installation;
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

/// What a successful git prints, trimmed. It reads no configuration but the repository's.
#[track_caller]
pub fn git(dir: &Path, args: &[&str]) -> String {
    let mut git = Command::new("git");
    git.env_clear().env("PATH", "/usr/local/bin:/usr/bin:/bin").env("GIT_CONFIG_NOSYSTEM", "1");
    let output = git.current_dir(dir).args(args).output().unwrap();
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim().to_owned()
}

impl Installation {
    /// Makes the project a repository with one commit on `main`, and gives its bare `origin`, which keeps a reflog.
    pub fn repository(&self) -> PathBuf {
        git(&self.home, &["init", "--quiet", "--bare", "--initial-branch=main", "origin.git"]);
        let origin = self.home.join("origin.git");
        git(&origin, &["config", "core.logAllRefUpdates", "true"]);
        fs::write(self.project.join("README.md"), "# Shop\n").unwrap();
        for args in [
            &["init", "--quiet", "--initial-branch=main"][..],
            &["config", "user.name", "Owner"],
            &["config", "user.email", "owner@example.com"],
            &["add", "."],
            &["commit", "--quiet", "--message", "Open the shop"],
            &["remote", "add", "origin", origin.to_str().unwrap()],
            &["push", "--quiet", "--set-upstream", "origin", "main"],
        ] {
            git(&self.project, args);
        }
        origin
    }
}
