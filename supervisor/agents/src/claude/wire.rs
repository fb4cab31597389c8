//! The lines of Claude Code's stream-json protocol, with only the fields that ccr reads.

use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::PathBuf};

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Line {
    ControlRequest {
        request_id: String,
        request: Request,
    },
    ControlResponse {
        response: Response,
    },
    ControlCancelRequest {
        request_id: String,
    },
    CommandLifecycle {
        command_uuid: String,
        state: Lifecycle,
    },
    System(System),
    Assistant(Spoken),
    User(Spoken),
    Result(Outcome),
    RateLimitEvent {
        rate_limit_info: RateLimit,
    },
    #[serde(other)]
    Other,
}

/// What can still be read of a line whose body cannot.
#[derive(Deserialize)]
pub struct Envelope {
    #[serde(rename = "type")]
    pub kind: String,
    pub request_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum Request {
    CanUseTool(Permission),
    HookCallback {
        input: HookInput,
    },
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Permission {
    pub tool_name: String,
    pub input: Value,
    pub tool_use_id: Option<String>,
}

#[derive(Deserialize)]
pub struct HookInput {
    pub cwd: PathBuf,
    pub tool_use_id: String,
}

#[derive(Deserialize)]
pub struct Response {
    pub request_id: String,
    #[serde(default)]
    pub response: Value,
    pub error: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifecycle {
    Queued,
    Started,
    Completed,
    /// Cancelled, discarded or refused.
    #[serde(other)]
    Dropped,
}

#[derive(Deserialize)]
#[serde(tag = "subtype", rename_all = "snake_case")]
pub enum System {
    /// Opens every turn.
    Init {
        session_id: String,
        cwd: Option<PathBuf>,
    },
    SessionStateChanged {
        state: String,
    },
    BackgroundTasksChanged {
        tasks: Vec<Background>,
    },
    ApiRetry {
        error_status: Option<u16>,
        error: Option<String>,
    },
    TaskNotification {
        summary: Option<String>,
    },
    #[serde(alias = "thinking_tokens", alias = "task_progress", alias = "compact_boundary")]
    Status,
    #[serde(other)]
    Other,
}

#[derive(Deserialize)]
pub struct Background {
    /// A watcher of Claude Code's own, which is not work.
    #[serde(default)]
    pub ambient: bool,
}

#[derive(Deserialize)]
pub struct Spoken {
    pub message: Message,
    pub uuid: Option<String>,
    /// Set on a subagent's messages.
    pub parent_tool_use_id: Option<String>,
    #[serde(default, rename = "isReplay")]
    pub replayed: bool,
    /// Set when the text is Claude Code's account of a failed request.
    pub error: Option<String>,
}

#[derive(Deserialize)]
pub struct Message {
    pub content: Content,
}

#[derive(Deserialize)]
#[serde(untagged)]
pub enum Content {
    Text(String),
    Blocks(Vec<Block>),
}

impl Content {
    pub fn blocks(self) -> Vec<Block> {
        match self {
            Self::Text(text) => vec![Block::Text { text }],
            Self::Blocks(blocks) => blocks,
        }
    }

    pub fn text(self) -> String {
        let text = |block| if let Block::Text { text } = block { Some(text) } else { None };
        self.blocks().into_iter().filter_map(text).collect::<Vec<_>>().join("\n")
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Text {
        text: String,
    },
    ToolUse {
        id: String,
        name: String,
        input: Value,
    },
    ToolResult {
        tool_use_id: String,
        content: Option<Content>,
        is_error: Option<bool>,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Outcome {
    pub is_error: bool,
    pub result: Option<String>,
    pub errors: Vec<String>,
    pub terminal_reason: Option<String>,
    pub startup_failure_reason: Option<String>,
    pub api_error: Option<String>,
    pub api_error_status: Option<u16>,
    pub user_message_uuids: Vec<String>,
    /// For the whole conversation.
    pub total_cost_usd: Option<f64>,
    pub model_usage_since_last_result: Option<BTreeMap<String, Usage>>,
}

impl Outcome {
    pub fn why(&self) -> String {
        let said = [self.result.clone(), Some(self.errors.join("; ")), self.terminal_reason.clone()];
        said.into_iter().flatten().find(|why| !why.is_empty()).unwrap_or_else(|| "Claude Code gave no reason".into())
    }
}

#[derive(Deserialize)]
pub struct Usage {
    #[serde(default, rename = "costUSD")]
    pub cost_usd: f64,
}

#[derive(Deserialize)]
pub struct RateLimit {
    pub status: String,
    /// Unix seconds.
    #[serde(rename = "resetsAt")]
    pub resets_at: Option<f64>,
}

#[derive(Deserialize)]
pub struct Questions {
    pub questions: Vec<Question>,
}

#[derive(Deserialize)]
pub struct Question {
    pub question: String,
    #[serde(default)]
    pub options: Vec<Choice>,
    #[serde(default, rename = "multiSelect")]
    pub several: bool,
}

#[derive(Deserialize)]
pub struct Choice {
    pub label: String,
    #[serde(default)]
    pub description: String,
}

pub fn request(id: &str, body: Value) -> Value {
    json!({"type": "control_request", "request_id": id, "request": body})
}

pub fn success(id: &str, body: Value) -> Value {
    json!({"type": "control_response", "response": {"subtype": "success", "request_id": id, "response": body}})
}

/// Denies, when the request was for permission.
pub fn failure(id: &str, error: &str) -> Value {
    json!({"type": "control_response", "response": {"subtype": "error", "request_id": id, "error": error}})
}

/// `client_composed` keeps the text from being run as a slash command or from pulling in an `@file` unasked.
pub fn prompt(uuid: &str, texts: &[String]) -> Value {
    let content = match texts {
        [text] => json!(text),
        _ => texts.iter().map(|text| json!({"type": "text", "text": text})).collect(),
    };
    json!({"type": "user", "uuid": uuid, "client_composed": true, "message": {"role": "user", "content": content}})
}
