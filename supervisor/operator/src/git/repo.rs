//! The workspace's repository, seen through a stand-in for its shared folder.
//!
//! Git has no switch to ignore `.git/config`, but it reads that file from `GIT_COMMON_DIR`. The stand-in links to the
//! real objects and refs and has a configuration of its own, so hooks, filters, helpers and URL rewrites do not exist.

use super::{Remote, command, printed};
use anyhow::{Context, Result, ensure};
use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{Seek, Write};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use tempfile::TempDir;

const LINKED: &str = "objects refs packed-refs reftable logs shallow info/exclude info/attributes";
/// Settings that describe the checkout and its author, and name no program or address.
const KEPT: &str = "user.name user.email core.filemode core.symlinks core.ignorecase core.autocrlf core.eol";

/// A commit's or a tree's full hash.
#[derive(Debug, Clone, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Oid(pub(super) String);

impl Oid {
    /// Long enough that another commit cannot be made to share it, and so to share the owner's yes.
    pub fn short(&self) -> &str {
        self.0.get(..12).unwrap_or(&self.0)
    }
}

pub struct Repo {
    pub(super) root: PathBuf,
    /// The project's folder, from the top of the checkout.
    pub(super) project: PathBuf,
    /// The URL of the remote named `origin`.
    pub(super) origin: Option<String>,
    git_dir: PathBuf,
    stand_in: Arc<TempDir>,
    config: Vec<(&'static str, String)>,
}

impl Repo {
    pub async fn open(project: &Path, scratch: &Path) -> Result<Self> {
        let root = ccr_config::repository_of(project)
            .context("The project's folder is not a git repository, so there is nothing to branch or push.")?;
        let (project, dot_git) = (project.strip_prefix(root)?.to_owned(), root.join(".git"));
        let asked = ["rev-parse", "--path-format=absolute", "--git-dir", "--git-common-dir"];
        let folders = inspect(&dot_git, &asked).await?;
        let (git_dir, common) = folders.split_once('\n').context("git 2.31 or later is needed")?;
        let listed = inspect(&dot_git, &["config", "--null", "--list"]).await?;
        let mut real = HashMap::from([("user.name", "ccr operator"), ("user.email", "operator@ccr.invalid")]);
        real.extend(listed.split('\0').filter_map(|entry| entry.split_once('\n')));

        let stand_in = tempfile::Builder::new().prefix("git-").tempdir_in(scratch)?;
        fs::create_dir(stand_in.path().join("info"))?;
        for name in LINKED.split(' ').filter(|name| Path::new(common).join(name).exists()) {
            std::os::unix::fs::symlink(Path::new(common).join(name), stand_in.path().join(name))?;
        }
        let mut format = String::from("[core]\nrepositoryformatversion = 1\n[extensions]\n");
        for (key, value) in [("objectformat", "sha256"), ("refstorage", "reftable")] {
            if real.get(format!("extensions.{key}").as_str()) == Some(&value) {
                format += &format!("{key} = {value}\n");
            }
        }
        fs::write(stand_in.path().join("config"), format)?;
        let config = KEPT.split(' ').filter_map(|key| Some((key, real.get(key)?.to_string()))).collect();
        let origin = real.get("remote.origin.url").map(ToString::to_string);
        Ok(Self {
            root: root.to_owned(),
            project,
            origin,
            git_dir: git_dir.into(),
            stand_in: Arc::new(stand_in),
            config,
        })
    }

    fn aim(&self, mut git: Command, args: &[&str]) -> Command {
        git.current_dir(&self.root).env("GIT_WORK_TREE", &self.root);
        git.env("GIT_DIR", &self.git_dir).env("GIT_COMMON_DIR", self.stand_in.path()).args(args);
        git
    }

    pub(super) fn command(&self, args: &[&str]) -> Command {
        self.aim(command(&self.config), args)
    }

    pub(super) fn scratch(&self, name: &str) -> PathBuf {
        self.stand_in.path().join(name)
    }

    /// Standard input for git. A file cannot fill up and block as a pipe can.
    pub(super) fn input(&self, text: &str) -> Result<File> {
        let mut file = tempfile::tempfile_in(self.stand_in.path())?;
        file.write_all(text.as_bytes())?;
        file.rewind()?;
        Ok(file)
    }

    /// Runs to its end even if the turn is cancelled, since a killed git leaves its lock files behind.
    pub(super) async fn run(&self, mut git: Command) -> Result<String> {
        let stand_in = self.stand_in.clone();
        let job = move || {
            let _in_use = stand_in;
            printed(git.output())
        };
        tokio::task::spawn_blocking(job).await?
    }

    pub(super) async fn git(&self, args: &[&str]) -> Result<String> {
        self.run(self.command(args)).await
    }

    /// Stops when the turn is cancelled.
    pub(super) async fn reach(&self, remote: &Remote, action: &str, args: &[&str]) -> Result<String> {
        let mut git = tokio::process::Command::from(self.aim(remote.command(), args));
        printed(git.kill_on_drop(true).output().await).map_err(|error| remote.explain(action, &error))
    }

    pub async fn resolve(&self, revision: &str) -> Result<Oid> {
        self.git(&["rev-parse", "--verify", "--end-of-options", revision]).await.map(Oid)
    }

    pub async fn head(&self) -> Result<Oid> {
        self.resolve("HEAD").await.context("the branch has no commits")
    }

    /// None when `HEAD` is detached.
    pub async fn branch(&self) -> Result<Option<String>> {
        let name = self.git(&["branch", "--show-current"]).await?;
        Ok(Some(name).filter(|name| !name.is_empty()))
    }

    pub async fn tip(&self, branch: &str) -> Option<Oid> {
        self.resolve(&format!("refs/heads/{branch}")).await.ok()
    }

    pub async fn check_name(&self, name: &str) -> Result<()> {
        let special = name.starts_with('-') || name.starts_with("refs/") || matches!(name, "HEAD" | "@");
        let valid = !special && self.git(&["check-ref-format", &format!("refs/heads/{name}")]).await.is_ok();
        ensure!(valid, "{name:?} is not a valid branch name. Use one such as fix/token-refresh.");
        Ok(())
    }

    /// Moves to `branch`, making it at `start` if one is given. Uncommitted changes come along, or git refuses.
    pub async fn switch(&self, branch: &str, start: Option<&Oid>) -> Result<()> {
        // Only the real folder knows the other worktrees.
        let asked = ["for-each-ref", "--format=%(worktreepath)", &format!("refs/heads/{branch}")];
        let elsewhere = inspect(&self.git_dir, &asked).await?;
        ensure!(elsewhere.trim().is_empty(), "{branch} is in use in {elsewhere}. Choose another name.");
        let mut args = vec!["switch", "--quiet", "--no-guess", "--no-overwrite-ignore", "--ignore-other-worktrees"];
        match start {
            Some(start) => args.extend(["--no-track", "--create", branch, &start.0]),
            None => args.push(branch),
        }
        self.refuse_filtered_checkout(start.map_or(&format!("refs/heads/{branch}"), |start| &start.0)).await?;
        self.git(&args).await.map(drop)
    }

    /// Without its filter, a file would be checked out as a pointer or as ciphertext.
    async fn refuse_filtered_checkout(&self, target: &str) -> Result<()> {
        let Ok(head) = self.head().await else { return Ok(()) };
        let changed = self.git(&["diff-tree", "-r", "-z", "--name-only", &head.0, target, "--"]).await?;
        self.refuse_filtered(&changed, "check out the branch").await
    }

    /// Filters never run here. `paths` each end in NUL, and `remedy` is what the owner must do instead.
    pub(super) async fn refuse_filtered(&self, paths: &str, remedy: &str) -> Result<()> {
        let mut git = self.command(&["check-attr", "-z", "--stdin", "filter"]);
        git.stdin(self.input(paths)?);
        let answer = self.run(git).await?;
        for [path, _, filter] in answer.split('\0').collect::<Vec<_>>().as_chunks().0 {
            ensure!(
                matches!(*filter, "unspecified" | "unset"),
                "{path} is stored through the git filter {filter:?}, which is not run here. The owner must {remedy}."
            );
        }
        Ok(())
    }

    pub async fn contains(&self, commit: &Oid, ancestor: &Oid) -> bool {
        self.git(&["merge-base", "--is-ancestor", &ancestor.0, &commit.0]).await.is_ok()
    }

    /// Moves the current branch forward to `commit`, which contains it.
    pub async fn advance(&self, commit: &Oid) -> Result<()> {
        self.refuse_filtered_checkout(&commit.0).await?;
        self.git(&["merge", "--quiet", "--ff-only", "--no-overwrite-ignore", &commit.0]).await.map(drop)
    }
}

/// Asks about the real repository, with commands that only print its settings and refs and so run nothing it names.
async fn inspect(git_dir: &Path, args: &[&str]) -> Result<String> {
    let mut git = command(&[]);
    git.env_remove("GIT_CONFIG_GLOBAL").env("GIT_DIR", git_dir).args(args);
    super::inherit(&mut git, "HOME XDG_CONFIG_HOME");
    printed(tokio::process::Command::from(git).output().await)
}
