//! The launch that makes each known agent ask before it acts. The protocol leaves that to the agent.

use crate::{Start, driver::Launch};
use serde_json::json;
use std::path::Path;

/// The agents whose ways ccr knows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Codex,
    Gemini,
    OpenCode,
    Operator,
    Other,
}

impl Dialect {
    /// From the name that an agent gives itself in `initialize`.
    pub fn named(name: &str) -> Self {
        match name {
            "@agentclientprotocol/codex-acp" | "codex-acp" => Self::Codex,
            "gemini-cli" => Self::Gemini,
            "OpenCode" => Self::OpenCode,
            _ => Self::Other,
        }
    }

    /// The mode in which it asks the most. A resumed conversation may remember another.
    pub fn mode(self) -> Option<&'static str> {
        match self {
            Self::Codex => Some(CODEX_MODE),
            Self::Gemini => Some("default"),
            Self::OpenCode => Some("build"),
            Self::Operator | Self::Other => None,
        }
    }
}

/// Codex's own sandbox then lets a command only read, and it asks for each one that needs more.
const CODEX_MODE: &str = "read-only";

/// An administrator's rules outrank every allow rule. A subagent has no way to ask, so there are none.
const GEMINI_POLICY: &str = r#"[[rule]]
toolName = "*"
decision = "ask_user"
priority = 998

[[rule]]
toolName = ["glob", "list_directory", "google_web_search", "get_internal_docs", "update_topic", "write_todos"]
decision = "allow"
priority = 999

[[rule]]
toolName = ["invoke_agent", "ask_user", "enter_plan_mode"]
decision = "deny"
priority = 999
"#;

/// Gemini CLI takes a policy only as a file, and starts without a word if that is missing or overruled. The file is
/// written afresh by each launch, and renamed into place because sessions start side by side.
const GEMINI_LAUNCHER: &str = r#"set -e
for theirs in /etc/gemini-cli/policies/*.toml; do
    [ ! -e "$theirs" ] || { echo "$theirs overrules ccr's policy, so Gemini CLI could run tools unasked." >&2; exit 1; }
done
folder="${GEMINI_CLI_HOME:-$HOME}/.gemini"
mkdir -p "$folder"
draft=$(mktemp "$folder/ccr-policy.XXXXXX")
printf %s "$CCR_GEMINI_POLICY" >"$draft"
mv -f "$draft" "$folder/ccr-policy.toml"
exec "$@" --admin-policy "$folder/ccr-policy.toml""#;

/// Gemini CLI needs a flag, which any other agent would refuse.
pub fn runs_gemini(command: &[String]) -> bool {
    let names = command.iter().take_while(|word| *word != "--acp").filter_map(|word| Path::new(word).file_name());
    names
        .filter_map(|name| name.to_str())
        .any(|name| matches!(name.split(['@', '.']).next(), Some("gemini" | "gemini-cli")))
}

/// Variables are set whatever the command is, so they reach an agent behind a wrapper too.
pub(crate) fn launch(start: &Start) -> Launch {
    // The last rule that matches wins, and only a key that the owner's settings lack is merged in last. A subagent's
    // requests never reach the client. A file outside the project is asked about by the tool that touches it.
    let rules = r#"{"**":"ask","external_directory*":"allow","glob*":"allow","question*":"deny","task*":"deny","todo*":"allow"}"#;
    let codex = json!({"projects": {start.dir.to_string_lossy(): {"trust_level": "untrusted"}}});
    let mut env = vec![
        ("INITIAL_AGENT_MODE", CODEX_MODE.to_owned()),
        // A trusted project's own rules could let commands out of Codex's sandbox unasked.
        ("CODEX_CONFIG", codex.to_string()),
        ("OPENCODE_CONFIG_CONTENT", format!(r#"{{"agent":{{"build":{{"disable":false,"permission":{rules}}}}}}}"#)),
    ];
    let mut argv = start.command.clone();
    if runs_gemini(&argv) {
        argv.splice(..0, ["/bin/sh", "-c", GEMINI_LAUNCHER, "ccr"].map(str::to_owned));
        env.push(("CCR_GEMINI_POLICY", GEMINI_POLICY.to_owned()));
    }
    Launch { argv, env: env.into_iter().map(|(name, value)| (name.to_owned(), value)).collect(), scrubbed: &[] }
}
