//! Whether an agent could commit and push here with nobody at the keyboard.

use crate::git::{Error, Git, repository_of};
use ccr_core::{Check, Grade};
use std::{path::Path, thread, time::Duration};

const PATIENCE: Duration = Duration::from_secs(10);
const UNLOCK_SSH: &str = "Load your key into an ssh-agent with `ssh-add`, then run `ccrctl restart --daemon`.";

fn check(name: &str, grade: Grade, detail: impl ToString, fix: Option<&str>) -> Check {
    Check { name: name.to_owned(), grade, detail: detail.to_string(), fix: fix.map(str::to_owned) }
}

pub fn diagnose(dir: &Path) -> Vec<Check> {
    if repository_of(dir).is_none() {
        let fix = "Run `git init` there, so that the agent's changes can be reviewed and undone.";
        return vec![check("git", Grade::Note, Error::NoRepository(dir.to_owned()), Some(fix))];
    }
    let git = Git::within(dir, PATIENCE);
    let remotes = match git.text(["remote"]) {
        Ok(remotes) => remotes,
        Err(error) => {
            let fix = "Install git, and see that `git status` works in that folder.";
            return vec![check("git", Grade::Failed, error, Some(fix))];
        }
    };
    thread::scope(|scope| {
        let commit = scope.spawn(|| try_commit(&git));
        [try_remote(&git, &remotes)].into_iter().chain(commit.join()).collect()
    })
}

fn try_remote(git: &Git, remotes: &str) -> Check {
    const NAME: &str = "git remote";
    let Some(remote) = remotes.lines().find(|&name| name == "origin").or(remotes.lines().next()) else {
        return check(NAME, Grade::Note, "there is no remote to push to", Some("Run `git remote add origin URL`."));
    };
    let Err(error) = git.clone().online().text(["ls-remote", "--", remote, "HEAD"]) else {
        return check(NAME, Grade::Ok, format!("{remote} answers"), None);
    };
    let said = error.to_string();
    let fix = if said.contains("Host key") {
        "Run `git fetch` there once in a terminal, and accept the host's key."
    } else if said.contains("publickey") {
        UNLOCK_SSH
    } else if ["Username", "Password", "Authentication"].iter().any(|word| said.contains(word)) {
        "Store a token with a git credential helper that needs no prompt, or use an ssh address."
    } else {
        "Check the network and the address in `git remote -v`. `git fetch` must work there without a prompt."
    };
    check(NAME, Grade::Failed, format!("{remote}: {said}"), Some(fix))
}

/// Makes a commit whose objects go to a scratch folder.
fn try_commit(git: &Git) -> Check {
    const NAME: &str = "git commit";
    if git.text(["var", "GIT_COMMITTER_IDENT"]).is_err() {
        let fix = "Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`.";
        return check(NAME, Grade::Failed, "git does not know who commits", Some(fix));
    }
    if git.text(["config", "--type=bool", "commit.gpgsign"]).as_deref() != Ok("true") {
        return check(NAME, Grade::Ok, "commits are not signed", None);
    }
    let signed = tempfile::tempdir().map_err(|error| Error::file(&std::env::temp_dir(), error)).and_then(|scratch| {
        let git = git.clone().with_env("GIT_OBJECT_DIRECTORY", scratch.path());
        git.text(["commit-tree", "-S", "-m", "A trial of signing", &git.empty_tree()?])
    });
    let fix = match git.text(["config", "gpg.format"]).as_deref() {
        Ok("ssh") => UNLOCK_SSH,
        _ => "Unlock your key in gpg-agent with `echo | gpg --sign >/dev/null`, and raise its default-cache-ttl.",
    };
    match signed {
        Ok(_) => check(NAME, Grade::Ok, "signing works", None),
        Err(error) => check(NAME, Grade::Failed, format!("signing fails: {error}"), Some(fix)),
    }
}
