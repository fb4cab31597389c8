//! Where agents keep their conversations, which quote the files of every project that they have worked on.

use ccr_config::AgentKind;
use std::path::{Path, PathBuf};

/// In Claude Code's folder, beside `projects`.
const CLAUDE: [&str; 4] = ["debug", "file-history", "history.jsonl", "paste-cache"];
/// Those of Codex, Gemini and OpenCode, which need all of theirs in order to resume.
const OTHERS: [&str; 5] =
    [".codex", ".gemini/history", ".gemini/tmp", ".local/share/opencode", ".local/state/opencode"];

/// What a session in one folder does not need of them.
pub struct History {
    pub foreign: Vec<PathBuf>,
    /// Claude Code's conversations in that folder. It lies in one of the foreign paths.
    pub own: PathBuf,
}

impl History {
    /// `claude_dir` is the value of `CLAUDE_CONFIG_DIR`, and `dir` has no links.
    pub fn of(kind: AgentKind, home: &Path, claude_dir: Option<PathBuf>, dir: &Path) -> Self {
        let claude = claude_dir.unwrap_or_else(|| home.join(".claude"));
        let plain = |unit: u16| char::from_u32(unit.into()).filter(char::is_ascii_alphanumeric).unwrap_or('-');
        let own = claude.join("projects").join(dir.to_string_lossy().encode_utf16().map(plain).collect::<String>());
        let others = OTHERS.iter().filter(|_| kind != AgentKind::Acp).map(|path| home.join(path));
        Self { foreign: CLAUDE.iter().chain(&["projects"]).map(|name| claude.join(name)).chain(others).collect(), own }
    }
}
