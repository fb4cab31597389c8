//! The contents of `ccr.toml`, and the default of each key.

use crate::{Phone, Secret, values};
use serde::{Deserialize, Serialize};
use std::{collections::BTreeMap, net::SocketAddr, path::PathBuf, time::Duration};

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    pub agent: AgentSettings,
    /// The choices for `new --agent NAME`.
    pub agents: BTreeMap<String, AgentSettings>,
    pub restart: RestartSettings,
    pub whatsapp: WhatsAppSettings,
    pub approvals: ApprovalSettings,
    pub alerts: AlertSettings,
    pub operator: OperatorSettings,
    pub projects: BTreeMap<String, ProjectSettings>,
    pub transcription: Option<TranscriptionSettings>,
    pub web: WebSettings,
    pub audit: AuditSettings,
    /// The files that `<key>_file` named. Sessions must not see them.
    #[serde(skip)]
    pub secret_files: Vec<PathBuf>,
}

impl Settings {
    /// Every configured secret, for masking.
    pub fn secrets(&self) -> Vec<&Secret> {
        let waha = self.whatsapp.waha.iter().flat_map(|waha| [&waha.api_key, &waha.hmac_key]);
        let projects = self.projects.values().filter_map(|project| project.github_token.as_ref());
        let transcription = self.transcription.iter().filter_map(|service| service.api_key.as_ref());
        waha.chain(projects)
            .chain(transcription)
            .chain(&self.operator.api_key)
            .chain(&self.operator.github_token)
            .chain(&self.alerts.ntfy)
            .collect()
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AgentKind {
    #[default]
    Claude,
    Acp,
    Operator,
    Command,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AgentSettings {
    pub kind: AgentKind,
    /// Once loaded, empty only for the operator.
    #[serde(deserialize_with = "values::command")]
    pub command: Vec<String>,
    pub dir: Option<PathBuf>,
    pub env: BTreeMap<String, String>,
    pub sandbox: bool,
    /// Paths that the sandbox would hide or make read-only, and should not.
    pub open: Vec<PathBuf>,
    pub mcp_config: Option<PathBuf>,
}

impl Default for AgentSettings {
    fn default() -> Self {
        Self {
            kind: AgentKind::Claude,
            command: Vec::new(),
            dir: None,
            env: BTreeMap::new(),
            sandbox: true,
            open: Vec::new(),
            mcp_config: None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct RestartSettings {
    /// Never empty.
    #[serde(deserialize_with = "values::ladder")]
    pub backoff: Vec<Duration>,
    #[serde(deserialize_with = "values::period")]
    pub stable_after: Duration,
    #[serde(deserialize_with = "values::period")]
    pub stop_grace: Duration,
    #[serde(deserialize_with = "values::period")]
    pub frozen_after: Duration,
    #[serde(deserialize_with = "values::period")]
    pub stalled_after: Duration,
    #[serde(deserialize_with = "values::period")]
    pub park_after: Duration,
    /// Bytes. `None` is half the RAM.
    #[serde(deserialize_with = "values::size")]
    pub memory_cap: Option<u64>,
}

impl Default for RestartSettings {
    fn default() -> Self {
        Self {
            backoff: [5, 30, 120, 600].map(Duration::from_secs).into(),
            stable_after: Duration::from_mins(5),
            stop_grace: Duration::from_secs(10),
            frozen_after: Duration::from_secs(40),
            stalled_after: Duration::from_mins(10),
            park_after: Duration::from_mins(30),
            memory_cap: None,
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TransportKind {
    #[default]
    Native,
    Waha,
    Off,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WhatsAppSettings {
    pub transport: TransportKind,
    pub owners: Vec<Phone>,
    pub spare_number: bool,
    pub notifications: bool,
    #[serde(deserialize_with = "values::period")]
    pub probe_after: Duration,
    #[serde(deserialize_with = "values::period")]
    pub probe_timeout: Duration,
    #[serde(deserialize_with = "values::period")]
    pub connect_timeout: Duration,
    /// The gap between messages, once a burst is spent.
    #[serde(deserialize_with = "values::period")]
    pub pace: Duration,
    pub rivals: Vec<RivalRule>,
    /// Present whenever `transport` is WAHA.
    pub waha: Option<WahaSettings>,
}

impl Default for WhatsAppSettings {
    fn default() -> Self {
        Self {
            transport: TransportKind::Native,
            owners: Vec::new(),
            spare_number: false,
            notifications: false,
            probe_after: Duration::from_secs(15),
            probe_timeout: Duration::from_secs(10),
            connect_timeout: Duration::from_secs(90),
            pace: Duration::from_secs(1),
            rivals: Vec::new(),
            waha: None,
        }
    }
}

/// A process that the owner declares a rival for the pairing.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RivalRule {
    /// The executable's file name or full path.
    pub program: String,
    /// Each must appear in the command line. A name alone never evicts, so there is at least one.
    #[serde(deserialize_with = "values::words")]
    pub args: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct WahaSettings {
    #[serde(default = "waha_url", deserialize_with = "values::url")]
    pub url: String,
    #[serde(default = "waha_session")]
    pub session: String,
    pub api_key: Secret,
    #[serde(default = "waha_listen", deserialize_with = "values::address")]
    pub listen: SocketAddr,
    pub hmac_key: Secret,
}

fn waha_url() -> String {
    "http://127.0.0.1:3000".to_owned()
}

fn waha_session() -> String {
    "default".to_owned()
}

fn waha_listen() -> SocketAddr {
    ([127, 0, 0, 1], 8000).into()
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ApprovalSettings {
    #[serde(deserialize_with = "values::period")]
    pub timeout: Duration,
}

impl Default for ApprovalSettings {
    fn default() -> Self {
        Self { timeout: Duration::from_hours(12) }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AlertSettings {
    pub desktop: bool,
    /// Whoever has a topic's address can read it and post to it.
    #[serde(deserialize_with = "values::secret_url")]
    pub ntfy: Option<Secret>,
}

impl Default for AlertSettings {
    fn default() -> Self {
        Self { desktop: true, ntfy: None }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolProtocol {
    #[default]
    Auto,
    Native,
    Json,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OperatorSettings {
    #[serde(deserialize_with = "values::some_url")]
    pub base_url: Option<String>,
    pub model: Option<String>,
    pub api_key: Option<Secret>,
    /// Set only for Azure OpenAI.
    pub api_version: Option<String>,
    pub embeddings_model: Option<String>,
    pub tool_protocol: ToolProtocol,
    pub max_steps: u32,
    #[serde(deserialize_with = "values::url")]
    pub github_url: String,
    pub github_token: Option<Secret>,
}

impl Default for OperatorSettings {
    fn default() -> Self {
        Self {
            base_url: None,
            model: None,
            api_key: None,
            api_version: None,
            embeddings_model: None,
            tool_protocol: ToolProtocol::Auto,
            max_steps: 40,
            github_url: "https://api.github.com".to_owned(),
            github_token: None,
        }
    }
}

/// The secrets of one project. The rest of it is in the database.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ProjectSettings {
    pub github_token: Option<Secret>,
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TranscriptionSettings {
    #[serde(deserialize_with = "values::url")]
    pub base_url: String,
    #[serde(default = "transcription_model")]
    pub model: String,
    pub api_key: Option<Secret>,
}

fn transcription_model() -> String {
    "whisper-1".to_owned()
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WebSettings {
    /// `None` is "off".
    #[serde(deserialize_with = "values::address_or_off")]
    pub listen: Option<SocketAddr>,
    /// Where a tunnel or reverse proxy shows the dashboard.
    #[serde(deserialize_with = "values::some_url")]
    pub public_url: Option<String>,
}

impl Default for WebSettings {
    fn default() -> Self {
        Self { listen: Some(([127, 0, 0, 1], 8088).into()), public_url: None }
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditSettings {
    #[serde(deserialize_with = "values::period")]
    pub retention: Duration,
}

impl Default for AuditSettings {
    fn default() -> Self {
        Self { retention: Duration::from_hours(24 * 365) }
    }
}
