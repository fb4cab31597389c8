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
            // Its own sandbox then lets a command only read, and it asks for each one that needs more.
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
    let argv = ["/bin/sh", "-c", launcher, "ccr"].map(str::to_owned).into_iter().chain(start.command.clone()).collect();
    let codex = json!({
        // A trusted project's own rules could let commands out unasked. An untrusted one's AGENTS.md is not loaded.
        "projects": {start.dir.to_string_lossy(): {"trust_level": "untrusted"}},
        "developer_instructions": "Before you start, read the project's AGENTS.md if it has one, and follow it.",
        // What it types into a shell that was allowed would be a command that the guard cannot read.
        "features": {"unified_exec_tty": false},
    });
    let env = (dialect == Dialect::Codex).then(|| ("CODEX_CONFIG".to_owned(), codex.to_string()));
    Launch { argv, env: env.into_iter().collect(), scrubbed: &[] }
}
