//! What goes between the repository and the project's remote.

use super::{Oid, Remote, Repo};
use anyhow::Result;

/// The remote's view of one branch and of its default.
#[derive(Default)]
pub struct Advertised {
    /// The branch that the remote's `HEAD` names.
    pub default_branch: Option<String>,
    pub tip: Option<Oid>,
}

impl Repo {
    pub async fn advertised(&self, remote: &Remote, branch: &str) -> Result<Advertised> {
        let name = format!("refs/heads/{branch}");
        let listed = self.reach(remote, "read", &["ls-remote", "--symref", "--", &remote.url, "HEAD", &name]).await?;
        let mut advertised = Advertised::default();
        for (value, listed) in listed.lines().filter_map(|line| line.split_once('\t')) {
            match value.strip_prefix("ref: refs/heads/") {
                Some(target) if listed == "HEAD" => advertised.default_branch = Some(target.to_owned()),
                None if listed == name => advertised.tip = Some(Oid(value.to_owned())),
                _ => {}
            }
        }
        Ok(advertised)
    }

    /// Fetches `branch` and gives its tip. No local branch moves.
    pub async fn fetch(&self, remote: &Remote, branch: &str) -> Result<Oid> {
        let name = format!("refs/heads/{branch}");
        self.reach(remote, "fetch from", &["fetch", "--quiet", "--no-tags", "--", &remote.url, &name]).await?;
        let tip = self.resolve("FETCH_HEAD").await?;
        self.track(remote, branch, &tip).await;
        Ok(tip)
    }

    /// Sends `commit` by its hash, so that whatever the branch has become since the owner saw it stays here.
    pub async fn push(&self, remote: &Remote, commit: &Oid, branch: &str) -> Result<()> {
        let target = format!("{}:refs/heads/{branch}", commit.0);
        self.reach(remote, "push to", &["push", "--quiet", "--no-verify", "--", &remote.url, &target]).await?;
        self.track(remote, branch, commit).await;
        Ok(())
    }

    /// Git does this only for a remote that it reaches by name. Without it, pushed work would look unpushed.
    async fn track(&self, remote: &Remote, branch: &str, tip: &Oid) {
        if self.origin.as_ref() == Some(&remote.url) {
            // The transfer has succeeded, and the next fetch mends a ref that could not be moved.
            let _ = self.git(&["update-ref", &format!("refs/remotes/origin/{branch}"), &tip.0]).await;
        }
    }
}
