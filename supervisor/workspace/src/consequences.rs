//! What would follow from an action, for the owner who must allow it.

use crate::{deletion, git::Git, push::Push};
use ccr_guard_hook::{Finding, Subject};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use std::{
    collections::BTreeSet,
    path::Path,
    time::{Duration, Instant},
};

/// Leaves time to end a git that is still running, within a second and a half.
const PATIENCE: Duration = Duration::from_millis(1300);

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Consequences {
    pub lines: Vec<String>,
    /// HEAD at `cwd`, followed by a digest of any other commits that a push would send.
    pub commit: Option<String>,
}

/// Uses no network, so a remote is as it was at the last fetch.
pub fn consequences(cwd: &Path, findings: &[Finding]) -> Consequences {
    consequences_within(PATIENCE, cwd, findings)
}

/// What is not counted within `patience` is told as unknown, or as "at least".
pub fn consequences_within(patience: Duration, cwd: &Path, findings: &[Finding]) -> Consequences {
    let deadline = Instant::now() + patience;
    let head = Git::until(cwd, deadline).resolve("HEAD").ok().flatten();
    let (mut asked, mut doomed) = (Vec::new(), Vec::new());
    for finding in findings {
        match &finding.subject {
            // One push can match several rules.
            Subject::Push { dir, args } if !asked.contains(&(dir, args)) => asked.push((dir, args)),
            Subject::Delete { paths } => doomed.extend(paths.iter().map(|path| cwd.join(path))),
            Subject::Push { .. } | Subject::Other => {}
        }
    }
    // Every push is resolved before anything slow, so that `commit` does not depend on how far the counting got.
    let pushes: Vec<_> =
        asked.into_iter().map(|(dir, args)| Push::resolve(Git::until(&cwd.join(dir), deadline), args)).collect();
    let others: BTreeSet<&str> =
        pushes.iter().flatten().flat_map(Push::tips).filter(|&tip| Some(tip) != head.as_deref()).collect();
    let commit = if others.is_empty() {
        head.clone()
    } else {
        let digest = Sha256::digest(others.into_iter().collect::<String>());
        Some(format!("{}+{}", head.as_deref().unwrap_or_default(), hex::encode(digest)))
    };
    let mut lines = Vec::new();
    for push in &pushes {
        match push {
            Ok(push) => lines.extend(push.describe(pushes.len() > 1)),
            Err(error) => lines.push(crate::words::short(&format!("Cannot tell what it sends: {error}"))),
        }
    }
    if !doomed.is_empty() {
        lines.extend(deletion::describe(&doomed, deadline));
    }
    Consequences { lines, commit }
}
