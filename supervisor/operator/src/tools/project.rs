//! The project that the operator works on, and what it remembers about it from one conversation to the next.

use crate::git::{Oid, Remote, Repo};
use crate::github::GitHub;
use crate::{Brief, secrets::Mask, state, workspace::Workspace};
use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use tokio::task::JoinHandle;

pub struct Project {
    /// `model.github_token` is the token in force here.
    pub brief: Brief,
    pub workspace: Workspace,
    pub mask: Mask,
    /// Embeds the project behind the searches, which go by words until it is done.
    pub(super) embedding: Mutex<Option<JoinHandle<()>>>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// Files that the model has written since the last commit.
    pub written: BTreeSet<String>,
    /// The last commit that passed the checks.
    pub checked: Option<Oid>,
}

impl Project {
    pub fn new(root: &Path, mut brief: Brief) -> Result<Self> {
        let mask = Mask::new(&brief.model, brief.github_token.as_ref());
        brief.model.github_token = brief.github_token.take().or(brief.model.github_token.take());
        Ok(Self { workspace: Workspace::open(root)?, mask, brief, embedding: Mutex::default() })
    }

    pub(super) async fn repo(&self) -> Result<Repo> {
        Repo::open(self.workspace.root(), &self.brief.state_dir).await
    }

    pub(super) fn remote(&self) -> Result<Remote> {
        let url = self.brief.remote_url.as_deref().context(
            "The project has no recorded URL, so nothing can be pushed or fetched. \
             The owner can add it with `ccrctl project add NAME URL`.",
        )?;
        Remote::new(url, self.brief.model.github_token.as_ref(), &self.brief.model.github_url)
    }

    pub(super) fn github(&self) -> Result<GitHub> {
        let (Remote { url, repository, .. }, settings) = (self.remote()?, &self.brief.model);
        let repository = repository.with_context(|| {
            format!(
                "{url} is not on the GitHub at {}. For GitHub Enterprise, the owner sets github_url.",
                settings.github_url
            )
        })?;
        GitHub::new(&settings.github_url, settings.github_token.as_ref(), repository)
    }

    fn ledger_file(&self) -> PathBuf {
        self.brief.state_dir.join("ledger.json")
    }

    pub(super) fn ledger(&self) -> Result<Ledger> {
        Ok(state::load(&self.ledger_file())?.unwrap_or_default())
    }

    pub(super) fn record(&self, change: impl FnOnce(&mut Ledger)) -> Result<()> {
        let mut ledger = self.ledger()?;
        change(&mut ledger);
        state::save(&self.ledger_file(), &ledger)
    }
}
