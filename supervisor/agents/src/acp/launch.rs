//! The launch that makes each known agent ask before it acts. The protocol leaves that to the agent.

use crate::{Start, driver::Launch};
use serde_json::{Value, json};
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

    /// From a command such as `gemini --acp`, `npx @google/gemini-cli@latest --acp` or `/opt/bin/gemini.sh`.
    pub fn run_by(command: &[String]) -> Self {
        let mut words = command.iter().take_while(|word| !matches!(word.as_str(), "acp" | "--acp"));
        let known = |word: &String| match Path::new(word).file_name()?.to_str()?.split(['@', '.']).next()? {
            "codex-acp" => Some(Self::Codex),
            "gemini" | "gemini-cli" => Some(Self::Gemini),
            "opencode" | "opencode-ai" => Some(Self::OpenCode),
            _ => None,
        };
        words.find_map(known).unwrap_or(Self::Other)
    }

    /// The name of its program, if ccr has a launcher for it.
    pub fn program(self) -> Option<&'static str> {
        match self {
            Self::Codex => Some("codex-acp"),
            Self::Gemini => Some("gemini"),
            Self::OpenCode => Some("opencode"),
            Self::Operator | Self::Other => None,
        }
    }

    /// The mode in which it asks the most. A resumed conversation may remember another.
    pub fn mode(self) -> Option<&'static str> {
        match self {
            // It then asks for each edit, and for each command that is to do more than read.
            Self::Codex => Some("read-only"),
            Self::Gemini => Some("default"),
            Self::OpenCode => Some("build"),
            Self::Operator | Self::Other => None,
        }
    }
}

pub(crate) fn launch(start: &Start) -> Launch {
    let dialect = Dialect::run_by(&start.command);
    let launcher = match dialect {
        Dialect::Codex => include_str!("launchers/codex.sh"),
        Dialect::Gemini => include_str!("launchers/gemini.sh"),
        Dialect::OpenCode => include_str!("launchers/opencode.sh"),
        Dialect::Operator | Dialect::Other => return Launch { argv: start.command.clone(), ..Launch::default() },
    };
    // The launcher runs in the session's sandbox, with the session's home.
    let script = [include_str!("launchers/prelude.sh"), launcher].concat();
    let argv = ["/bin/sh", "-c", &script, "ccr"].map(str::to_owned).into_iter().chain(start.command.clone()).collect();
    let env = (dialect == Dialect::Codex).then(|| ("CODEX_CONFIG".to_owned(), codex_settings(&start.dir).to_string()));
    Launch { argv, env: env.into_iter().collect(), scrubbed: &[] }
}

/// Why a launcher would not start its agent, if `line` says so.
pub fn refusal(line: &[u8]) -> Option<String> {
    Some(String::from_utf8_lossy(line.strip_prefix(b"ccr-unfit: ")?).trim_end().to_owned())
}

fn codex_settings(dir: &Path) -> Value {
    // A trusted project's own rules could let commands out unasked. An untrusted one's AGENTS.md is not loaded.
    let untrusted = dir.ancestors().map(|folder| (folder.to_string_lossy(), json!({"trust_level": "untrusted"})));
    json!({
        "projects": untrusted.collect::<Value>(),
        "developer_instructions": CODEX_INSTRUCTIONS,
        "features": {
            // What it types into a shell that was allowed would be a command that the guard cannot read.
            "unified_exec_tty": false,
            // A goal starts turns with no prompt, whose ends the protocol does not report.
            "goals": false,
        },
    })
}

/// Codex's own sandbox cannot start inside ccr's, so there a command runs only if it was asked about.
const CODEX_INSTRUCTIONS: &str = "Your sandbox is unavailable. Run every command, even one that only reads, with \
    sandbox_permissions set to require_escalated. A guard approves routine commands at once, without the user. \
    Before you start, read the project's AGENTS.md if it has one, and follow it.";
