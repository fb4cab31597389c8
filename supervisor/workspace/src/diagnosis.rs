//! Whether an agent could commit and push here with nobody at the keyboard.

use crate::git::{Error, Git};
use ccr_config::repository_of;
use ccr_core::Check;
use std::{path::Path, thread, time::Duration};

const PATIENCE: Duration = Duration::from_secs(10);
const UNLOCK_SSH: &str = "Load your key into an ssh-agent with `ssh-add`, then run `ccrctl restart --daemon`.";

pub fn diagnose(dir: &Path) -> Vec<Check> {
    if repository_of(dir).is_none() {
        let fix = "Run `git init` there, so that the agent's changes can be reviewed and undone.";
        return vec![Check::note("git", Error::NoRepository(dir.to_owned()), fix)];
    }
    let git = Git::within(dir, PATIENCE);
    let remotes = match git.text(["remote"]) {
        Ok(remotes) => remotes,
        Err(error) => {
            let fix = "Install git, and see that `git status` works in that folder.";
            return vec![Check::failed("git", error, fix)];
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
        return Check::note(NAME, "there is no remote to push to", "Run `git remote add origin URL`.");
    };
    let Err(error) = git.clone().online().text(["ls-remote", "--", remote, "HEAD"]) else {
        return Check::ok(NAME, format!("{remote} answers"));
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
    Check::failed(NAME, format!("{remote}: {said}"), fix)
}

/// Makes a commit whose objects go to a scratch folder.
fn try_commit(git: &Git) -> Check {
    const NAME: &str = "git commit";
    if git.text(["var", "GIT_COMMITTER_IDENT"]).is_err() {
        let fix = "Run `git config --global user.name NAME` and `git config --global user.email ADDRESS`.";
        return Check::failed(NAME, "git does not know who commits", fix);
    }
    if git.text(["config", "--type=bool", "commit.gpgsign"]).as_deref() != Ok("true") {
        return Check::ok(NAME, "commits are not signed");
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
        Ok(_) => Check::ok(NAME, "signing works"),
        Err(error) => Check::failed(NAME, format!("signing fails: {error}"), fix),
    }
}
