//! What the supervisor tells the operator when it starts.

use ccr_config::{OperatorSettings, Secret};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// Sent as `params._meta.ccr` of `initialize`, which keeps its secrets out of files, arguments and the environment.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Brief {
    pub model: OperatorSettings,
    /// The project's own token. Without one, `model.github_token` is used.
    pub github_token: Option<Secret>,
    /// The project's recorded URL: the only place that anything is pushed to.
    pub remote_url: Option<String>,
    /// Without one, the remote's `HEAD` names it.
    pub default_branch: Option<String>,
    pub has_checks: bool,
    /// A writable folder of this session's own, for the conversation.
    pub state_dir: PathBuf,
    /// The search database for this workspace.
    pub index: PathBuf,
}
