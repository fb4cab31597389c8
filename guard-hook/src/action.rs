//! What a tool call does, whichever agent makes it.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::{fmt, path::PathBuf};

/// A relative path is taken from the context's working folder.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Action {
    Shell {
        command: String,
    },
    /// Shows a file's contents, or searches those of a folder.
    Read {
        path: PathBuf,
    },
    /// Creates, edits or replaces a file.
    Write {
        path: PathBuf,
    },
    Delete {
        path: PathBuf,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
    Fetch {
        url: String,
    },
    /// Planning, searching the web, listing names, starting a subagent.
    Harmless {
        tool: String,
    },
    /// `input` is the call's JSON, for the owner to read.
    Mcp {
        server: String,
        tool: String,
        input: String,
    },
    Unknown {
        tool: String,
        input: String,
    },
    /// The built-in operator's push or pull request.
    Publish {
        summary: String,
        details: Vec<String>,
    },
    /// A call whose agent did not say what it does.
    Unreadable {
        title: String,
    },
    /// One call with several effects, such as a patch.
    Several {
        actions: Vec<Action>,
    },
}

/// Claude Code's tools that plan, search, talk to the owner or start work whose own calls are judged.
const HARMLESS: &str = "Agent Task AskUserQuestion CronCreate CronDelete CronList EnterPlanMode ExitPlanMode \
    EnterWorktree ListAgents ReportFindings ScheduleWakeup SendMessage Skill SlashCommand TaskStop TaskOutput \
    TaskCreate TaskGet TaskList TaskUpdate TeamCreate TeamDelete TodoRead TodoWrite ToolSearch WebSearch Workflow \
    Glob LS LSP BashOutput KillBash KillShell PushNotification ListMcpResourcesTool WaitForMcpServers \
    StructuredOutput";

impl Action {
    /// The action behind one of Claude Code's tool calls.
    pub fn from_claude(tool: &str, input: &Value) -> Self {
        let text = |key: &str| input.get(key).and_then(Value::as_str).map(str::to_owned);
        let path = |key: &str| text(key).map(PathBuf::from);
        let unknown = || Self::Unknown { tool: tool.to_owned(), input: input.to_string() };
        let action = match tool {
            "Bash" | "Monitor" => text("command").map(|command| Self::Shell { command }),
            "Read" => path("file_path").map(|path| Self::Read { path }),
            "NotebookRead" => path("notebook_path").map(|path| Self::Read { path }),
            "Grep" => Some(Self::search(path("path"), text("glob"))),
            "Write" | "Edit" | "MultiEdit" => path("file_path").map(|path| Self::Write { path }),
            "NotebookEdit" => path("notebook_path").map(|path| Self::Write { path }),
            "WebFetch" => text("url").map(|url| Self::Fetch { url }),
            // These two are harmless unless they outlive the session or throw work away.
            "CronCreate" if input["durable"] == true => Some(unknown()),
            "ExitWorktree" if input["discard_changes"] == true => Some(unknown()),
            "ExitWorktree" => Some(Self::Harmless { tool: tool.to_owned() }),
            _ if HARMLESS.split(' ').any(|name| name == tool) => Some(Self::Harmless { tool: tool.to_owned() }),
            _ => Some(Self::mcp(tool, input).unwrap_or_else(unknown)),
        };
        action.unwrap_or_else(|| Self::Unreadable { title: format!("{tool} {input}") })
    }

    /// The files that a patch in Codex's format would change.
    pub fn from_patch(patch: &str) -> Self {
        let mut actions = Vec::new();
        for (header, path) in patch.lines().filter_map(|line| line.trim().strip_prefix("*** ")?.split_once(": ")) {
            let path = PathBuf::from(path.trim());
            actions.extend(match (header, actions.last()) {
                ("Add File" | "Update File", _) => Some(Self::Write { path }),
                ("Delete File", _) => Some(Self::Delete { path }),
                ("Move to", Some(Self::Write { path: from })) => Some(Self::Move { from: from.clone(), to: path }),
                _ => None,
            });
        }
        Self::Several { actions }
    }

    /// A search of contents under `folder`, narrowed to the names that match `glob`.
    pub(crate) fn search(folder: Option<PathBuf>, glob: Option<String>) -> Self {
        let folder = folder.unwrap_or_else(|| ".".into());
        match glob {
            Some(glob) => {
                let named = Self::Read { path: folder.join(glob.trim_start_matches("**/")) };
                Self::Several { actions: vec![Self::Read { path: folder }, named] }
            }
            None => Self::Read { path: folder },
        }
    }

    fn mcp(name: &str, input: &Value) -> Option<Self> {
        let (server, tool) = name.strip_prefix("mcp__")?.split_once("__")?;
        Some(Self::Mcp { server: server.to_owned(), tool: tool.to_owned(), input: input.to_string() })
    }
}

impl fmt::Display for Action {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Shell { command } => f.write_str(command),
            Self::Read { path } => write!(f, "Read {}", path.display()),
            Self::Write { path } => write!(f, "Write {}", path.display()),
            Self::Delete { path } => write!(f, "Delete {}", path.display()),
            Self::Move { from, to } => write!(f, "Move {} to {}", from.display(), to.display()),
            Self::Fetch { url } => write!(f, "Fetch {url}"),
            Self::Harmless { tool } => f.write_str(tool),
            Self::Mcp { server, tool, input } => write!(f, "{server}: {tool} {input}"),
            Self::Unknown { tool, input } => write!(f, "{tool} {input}"),
            Self::Publish { summary, .. } => f.write_str(summary),
            Self::Unreadable { title } => f.write_str(title),
            Self::Several { actions } => {
                f.write_str(&actions.iter().map(Self::to_string).collect::<Vec<_>>().join("\n"))
            }
        }
    }
}
