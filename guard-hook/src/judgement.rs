//! What the guard concludes, and why.

use serde::{Deserialize, Serialize};
use std::{fmt, path::PathBuf};

/// Ordered from the mildest to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    Pass,
    Ask,
    Block,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Pass => "pass",
            Self::Ask => "ask",
            Self::Block => "block",
        })
    }
}

/// A rule's name, such as `git.force-push`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct RuleId(String);

impl RuleId {
    pub fn new(id: impl Into<String>) -> Self {
        Self(id.into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for RuleId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// What a finding is about, for working out its consequences.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Subject {
    /// `args` are the words after `push`.
    Push {
        dir: PathBuf,
        args: Vec<String>,
    },
    /// Absolute paths, with the globs that match anything expanded.
    Delete {
        paths: Vec<PathBuf>,
    },
    Other,
}

/// One rule that one part of an action matched.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub rule: RuleId,
    pub verdict: Verdict,
    /// A sentence for a phone.
    pub reason: String,
    /// Completes "shop wants to ...".
    pub verb: String,
    /// The piece of the command that matched.
    pub part: String,
    /// False for what cannot be undone.
    pub reversible: bool,
    pub subject: Subject,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Judgement {
    pub verdict: Verdict,
    /// The strictest first and, among equals, what cannot be undone. Empty for a plain pass.
    pub findings: Vec<Finding>,
}

impl Judgement {
    pub fn new(mut findings: Vec<Finding>) -> Self {
        findings.sort_by_key(|finding| (std::cmp::Reverse(finding.verdict), finding.reversible));
        Self { verdict: findings.first().map_or(Verdict::Pass, |finding| finding.verdict), findings }
    }

    /// Whether all of the action can be undone.
    pub fn reversible(&self) -> bool {
        self.findings.iter().all(|finding| finding.reversible)
    }
}
