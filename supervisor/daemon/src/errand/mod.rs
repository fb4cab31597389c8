//! Work inside an agent's folder. A repository's config is code, so ccrd runs itself behind the walls to do it.

mod inside;

pub use inside::main;

use crate::{
    lines::{Line, Lines, write_json},
    tree::Tree,
};
use anyhow::{Context, Result, anyhow, bail};
use ccr_config::{OperatorSettings, Secret};
use ccr_guard_hook::Finding;
use ccr_operator::search::Progress;
use ccr_sandbox::{Launch, SELF};
use ccr_workspace::Consequences;
use serde::{Deserialize, Serialize, de::DeserializeOwned};
use std::{
    path::{Path, PathBuf},
    process::Stdio,
    time::Duration,
};
use tokio::{sync::watch, time::timeout};

/// The first argument that makes ccrd run one errand from its standard input.
pub const ENTRY: &str = "__errand";
const LONGEST_ANSWER: usize = 32 << 20;

/// Each runs in the folder that it is launched in.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    Consequences {
        cwd: PathBuf,
        findings: Vec<Finding>,
    },
    Place {
        worktree: PathBuf,
        branch: String,
    },
    Release {
        worktree: PathBuf,
    },
    Diff,
    Inspect,
    /// `program` is the agent's, when it has one.
    Diagnose {
        program: Option<String>,
    },
    Clone {
        url: String,
        token: Option<Secret>,
        github_url: String,
    },
    Index {
        db: PathBuf,
        model: OperatorSettings,
    },
    Search {
        db: PathBuf,
        model: OperatorSettings,
        query: String,
    },
}

/// One line of an errand's output.
#[derive(Serialize, Deserialize)]
enum Word<T> {
    Progressed(Progress),
    Finished(Result<T, String>),
}

impl Errand {
    /// How long it may go without a word.
    fn patience(&self) -> Duration {
        match self {
            Self::Consequences { .. } => Duration::from_secs(10),
            Self::Diff | Self::Inspect | Self::Diagnose { .. } => Duration::from_secs(90),
            Self::Place { .. } | Self::Release { .. } | Self::Index { .. } | Self::Search { .. } => {
                Duration::from_mins(10)
            }
            Self::Clone { .. } => Duration::from_hours(1),
        }
    }

    pub async fn run<T: DeserializeOwned>(self, site: Launch) -> Result<T> {
        self.follow(site, &watch::Sender::default()).await
    }

    pub async fn follow<T: DeserializeOwned>(
        self,
        site: Launch,
        progress: &watch::Sender<Option<Progress>>,
    ) -> Result<T> {
        let launch = Launch { command: vec![SELF.to_owned(), ENTRY.to_owned()], lock: None, ..site };
        let mut tree = Tree::start(launch, |command| {
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null());
        })
        .await?;
        let (mut stdin, stdout) = tree.child.stdin.take().zip(tree.child.stdout.take()).context("no pipes")?;
        let mut lines = Lines::new(stdout, LONGEST_ANSWER);
        timeout(self.patience(), write_json(&mut stdin, &self)).await??;
        loop {
            match timeout(self.patience(), lines.next()).await.map_err(|_| anyhow!("It took too long."))? {
                Some(Line::Whole(line)) => match serde_json::from_slice(&line)? {
                    Word::Progressed(done) => drop(progress.send_replace(Some(done))),
                    Word::Finished(result) => return result.map_err(anyhow::Error::msg),
                },
                Some(Line::TooLong) => bail!("The answer is too long."),
                None => bail!(tree.wait().await.err().unwrap_or_else(|| "It gave no answer.".to_owned())),
            }
        }
    }
}

/// Never fails: the owner is asked all the same.
pub async fn consequences(site: Launch, cwd: &Path, findings: &[Finding]) -> Consequences {
    let errand = Errand::Consequences { cwd: cwd.to_owned(), findings: findings.to_vec() };
    errand.run(site).await.unwrap_or_else(|error| Consequences {
        lines: vec![format!("I could not work out what it would do: {error:#}")],
        // Equal to no other, so that no earlier yes covers this call.
        commit: Some(format!("unknown at {:?}", std::time::SystemTime::now())),
    })
}
