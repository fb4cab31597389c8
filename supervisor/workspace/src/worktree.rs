//! A worktree for each further session on one repository.

use crate::{
    changes::{fields, path},
    git::{Error, Git},
};
use ccr_config::repository_of;
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsStr,
    fs,
    path::{Path, PathBuf},
    time::Duration,
};

const PATIENCE: Duration = Duration::from_mins(5);
/// A file in the worktree's own git folder that names the branch made for it: the one branch that ccr may delete.
const OWN_BRANCH: &str = "ccr-branch";
const BUILT: &str = "target build dist node_modules __pycache__ .venv venv .tox .gradle .next .nuxt .turbo coverage";

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Released {
    Removed,
    /// It holds work that is nowhere else.
    Kept,
}

/// The folder that stands for `base` in `worktree`, which is made if need be. Without committed files, `base` itself.
pub fn place(base: &Path, worktree: &Path, branch: &str) -> Result<PathBuf, Error> {
    let real = base.canonicalize().map_err(|error| Error::file(base, error))?;
    let Some(top) = repository_of(&real) else { return Ok(base.to_owned()) };
    let git = Git::within(&real, PATIENCE);
    if !worktree.join(".git").is_file() {
        // A repository that git will not open is an error, where one with no commit is not.
        git.text(["rev-parse", "--git-dir"])?;
        if git.resolve("HEAD:./")?.is_none() {
            return Ok(base.to_owned());
        }
        add(&git, worktree, branch)?;
    }
    let folder: PathBuf = worktree.iter().chain(real.iter().skip(top.iter().count())).collect();
    fs::create_dir_all(&folder).map_err(|error| Error::file(&folder, error))?;
    Ok(folder)
}

fn add(git: &Git, worktree: &Path, branch: &str) -> Result<(), Error> {
    let (options, start): (&[&str], _) = match git.resolve(&format!("refs/heads/{branch}"))? {
        Some(_) => (&[], branch),
        None => (&["--no-track", "-b", branch], "HEAD"),
    };
    // Without force, git refuses the place of a worktree whose folder was deleted by hand.
    let command = [&["worktree", "add", "--quiet", "--force"], options, &["--"]].concat();
    git.text(command.into_iter().map(OsStr::new).chain([worktree.as_ref(), start.as_ref()]))?;
    let note = git_folder(&Git::within(worktree, PATIENCE))?.join(OWN_BRANCH);
    fs::write(&note, branch).map_err(|error| Error::file(&note, error))
}

fn remove(git: &Git, worktree: &Path) -> Result<(), Error> {
    git.text(["worktree", "remove", "--"].map(OsStr::new).into_iter().chain([worktree.as_ref()])).map(drop)
}

fn git_folder(git: &Git) -> Result<PathBuf, Error> {
    git.text(["rev-parse", "--absolute-git-dir"]).map(PathBuf::from)
}

/// Removes a worktree, unless it holds files or commits that are nowhere else.
pub fn release(worktree: &Path) -> Result<Released, Error> {
    if !worktree.exists() {
        return Ok(Released::Removed);
    }
    if !worktree.join(".git").is_file() {
        return Ok(Released::Kept);
    }
    let git = Git::within(worktree, PATIENCE);
    let status = git.bytes(["status", "--porcelain", "-z", "--untracked-files=normal", "--ignored=matching"])?;
    let is_spent = |entry: &[u8]| entry.strip_prefix(b"!! ").is_some_and(|name| is_built(&worktree.join(path(name))));
    let has_files = !fields(&status).all(is_spent);
    let current = git.text(["branch", "--show-current"])?;
    if has_files || !is_contained(&git, "HEAD", &current, &["--remotes"])? {
        return Ok(Released::Kept);
    }
    let folder = git_folder(&git)?;
    let own_branch = fs::read_to_string(folder.join(OWN_BRANCH)).ok();
    let common = worktree.join(git.text(["rev-parse", "--git-common-dir"])?);
    let git = Git::within(&common, PATIENCE).with_env("GIT_DIR", &common);
    remove(&git, worktree)?;
    if let Some(branch) = own_branch
        && is_contained(&git, &format!("refs/heads/{branch}"), &branch, &[]) == Ok(true)
    {
        // git refuses if the branch is checked out elsewhere, and then it should stay.
        git.ask(["branch", "-D", "--", &branch])?;
    }
    Ok(Released::Removed)
}

/// Anything else that git ignores can be someone's data, settings or notes.
fn is_built(ignored: &Path) -> bool {
    let is_known = BUILT.split(' ').any(|name| ignored.ends_with(name));
    ignored.is_dir() && (is_known || ignored.join("CACHEDIR.TAG").exists())
}

/// Whether every commit of `tip` is on a branch other than `branch`, or on one of `more`.
fn is_contained(git: &Git, tip: &str, branch: &str, more: &[&str]) -> Result<bool, Error> {
    let others = ["rev-list", "--max-count=1", tip, "--not", &format!("--exclude={branch}"), "--branches"];
    Ok(git.text([&others[..], more, &["--"]].concat())?.is_empty())
}
