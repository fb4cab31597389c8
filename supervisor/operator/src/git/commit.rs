//! Turns the working files into a commit, and describes commits to the owner.

use super::{Oid, Repo};
use crate::secrets::holds_private_key;
use crate::workspace::LARGEST_FILE;
use anyhow::{Result, bail};
use ccr_config::is_secret_path;
use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

/// The working files as they would be committed.
pub struct Snapshot {
    pub tree: Oid,
    parent: Oid,
    /// Each followed by a NUL.
    paths: String,
    /// Changed or new files that are not in the tree.
    pub left_out: Vec<String>,
}

pub struct Changes {
    /// Oldest first.
    pub subjects: Vec<String>,
    pub paths: Vec<String>,
    pub added: u64,
    pub removed: u64,
}

impl Repo {
    /// Takes changes to the project's tracked files, and the new files among `written`. So build output and the owner's
    /// stray files stay out, and secrets always do. `git add` would run git inside submodules, under their config.
    pub async fn snapshot(&self, written: &BTreeSet<String>) -> Result<Snapshot> {
        let parent = self.head().await?;
        let written: BTreeSet<_> = written.iter().map(|path| self.project.join(path)).collect();
        let asked = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"];
        let status = self.git(&asked).await?;
        let (mut paths, mut left_out) = (String::new(), Vec::new());
        for (state, path) in status.split('\0').filter_map(|entry| entry.split_at_checked(3)) {
            let file = Path::new(path);
            if state.contains('U') || matches!(state, "AA " | "DD ") {
                bail!("{path} has an unresolved merge conflict, which the owner must settle first.");
            } else if !file.starts_with(&self.project)
                || is_secret_path(file)
                || (state == "?? " && !written.contains(file))
                || is_key_file(&self.root.join(file))
            {
                left_out.push(path.to_owned());
            } else {
                paths += &format!("{path}\0");
            }
        }
        left_out.extend(self.ignored(&written).await?);
        // Without git-crypt's filter, say, a file would be published in the clear.
        self.refuse_filtered(&paths, "commit it").await?;
        let draft = |args: &[&str]| {
            let mut git = self.command(args);
            git.env("GIT_INDEX_FILE", self.scratch("draft"));
            git
        };
        self.run(draft(&["read-tree", &parent.0])).await?;
        let mut stage = draft(STAGE);
        stage.stdin(self.input(&paths)?);
        self.run(stage).await?;
        Ok(Snapshot { tree: Oid(self.run(draft(&["write-tree"])).await?), parent, paths, left_out })
    }

    /// Those of `paths` that git ignores, which `git status` passes over in silence.
    async fn ignored(&self, paths: &BTreeSet<PathBuf>) -> Result<Vec<String>> {
        if paths.is_empty() {
            return Ok(Vec::new());
        }
        let mut git = self.command(&["--literal-pathspecs", "ls-files", "-z", "--others", "--ignored"]);
        git.args(["--exclude-standard", "--"]).args(paths);
        Ok(self.run(git).await?.split_terminator('\0').map(str::to_owned).collect())
    }

    /// The commit that holds `snapshot`: a new one, or the last one if nothing has changed since.
    pub async fn commit(&self, snapshot: &Snapshot, message: &str) -> Result<Oid> {
        let mut commit = snapshot.parent.clone();
        if self.resolve(&format!("{}^{{tree}}", commit.0)).await? != snapshot.tree {
            let mut git = self.command(&["commit-tree", &snapshot.tree.0, "-p", &snapshot.parent.0]);
            git.stdin(self.input(&format!("{}\n", message.trim()))?);
            commit = Oid(self.run(git).await?);
            self.git(&["update-ref", "-m", "commit", "HEAD", &commit.0, &snapshot.parent.0]).await?;
        }
        let mut stage = self.command(STAGE);
        stage.stdin(self.input(&snapshot.paths)?);
        self.run(stage).await?;
        Ok(commit)
    }

    /// What `commit` adds to `base`.
    pub async fn changes(&self, base: &Oid, commit: &Oid) -> Result<Changes> {
        let subjects =
            self.git(&["log", "--reverse", "--format=%s", &format!("{}..{}", base.0, commit.0), "--"]).await?;
        let subjects = subjects.lines().map(str::to_owned).collect();
        let mut changes = Changes { subjects, paths: Vec::new(), added: 0, removed: 0 };
        let Ok(fork) = self.git(&["merge-base", &base.0, &commit.0]).await else {
            bail!("This branch shares no history with the default branch. Start a new one with create_branch.");
        };
        for entry in
            self.git(&["diff-tree", "-r", "-z", "--numstat", "--no-renames", &fork, &commit.0]).await?.split('\0')
        {
            if let [added, removed, path] = entry.splitn(3, '\t').collect::<Vec<_>>()[..] {
                // A binary file has dashes for counts.
                changes.added += added.parse().unwrap_or(0);
                changes.removed += removed.parse().unwrap_or(0);
                changes.paths.push(path.to_owned());
            }
        }
        Ok(changes)
    }
}

fn is_key_file(file: &Path) -> bool {
    fs::symlink_metadata(file).is_ok_and(|found| found.is_file() && found.len() <= LARGEST_FILE)
        && fs::read(file).is_ok_and(|bytes| holds_private_key(&String::from_utf8_lossy(&bytes)))
}

const STAGE: &[&str] = &["update-index", "--add", "--remove", "--replace", "-z", "--stdin"];
