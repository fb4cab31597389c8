//! The owner's rules.

use crate::{RuleId, Verdict};
use ccr_config::Paths;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug)]
pub struct Policy {
    pub(crate) paths: Paths,
}

/// A mistake in `guard.toml`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{}:{line}: {message}", file.display())]
pub struct PolicyError {
    pub file: PathBuf,
    pub line: usize,
    pub message: String,
}

/// A rule, as `guard rules` lists it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct RuleInfo {
    pub id: RuleId,
    pub family: String,
    pub verdict: Verdict,
    pub reason: String,
}

impl Policy {
    /// The built-in rules alone.
    pub fn builtin(paths: &Paths) -> Self {
        Self { paths: paths.clone() }
    }

    pub fn load(paths: &Paths) -> Result<Self, PolicyError> {
        Ok(Self::builtin(paths))
    }

    pub fn rules(&self) -> Vec<RuleInfo> {
        Vec::new()
    }
}
