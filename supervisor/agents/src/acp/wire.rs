//! The messages of the Agent Client Protocol, version 1, with only the fields that ccr reads.

use serde::Deserialize;
use serde_json::{Value, json};

pub const VERSION: u64 = 1;

pub const AUTH_REQUIRED: i64 = -32000;
/// Codex's.
pub const QUOTA_EXCEEDED: i64 = -32003;
pub const METHOD_NOT_FOUND: i64 = -32601;
pub const INVALID_PARAMS: i64 = -32602;

/// A request has an id and a method, a notification only a method, and a response only an id.
#[derive(Deserialize)]
pub struct Message {
    pub id: Option<Value>,
    pub method: Option<String>,
    #[serde(default)]
    pub params: Value,
    #[serde(default)]
    pub result: Value,
    pub error: Option<Fault>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Fault {
    pub code: i64,
    pub message: String,
    pub data: Value,
}

impl Fault {
    /// The message is often only "Internal error".
    pub fn why(&self) -> String {
        let details = [&self.data, &self.data["details"], &self.data["message"]].into_iter().find_map(Value::as_str);
        match details.filter(|details| !self.message.contains(details)) {
            Some(details) => format!("{}: {details}", self.message),
            None => self.message.clone(),
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub enum Update {
    AgentMessageChunk {
        content: Value,
        #[serde(rename = "messageId")]
        message: Option<String>,
    },
    #[serde(rename = "session_info_update")]
    SessionInfo {
        #[serde(default, rename = "_meta")]
        meta: Value,
    },
    #[serde(alias = "plan")]
    AgentThoughtChunk,
    #[serde(alias = "tool_call_update")]
    ToolCall(Report),
    #[serde(other)]
    Other,
}

/// What is said of a tool call. A field that is left out keeps its earlier value.
#[derive(Clone, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub tool_call_id: String,
    pub title: Option<String>,
    pub kind: Option<Kind>,
    pub status: Option<Status>,
    pub locations: Option<Vec<Value>>,
    pub content: Option<Vec<Value>>,
    pub raw_input: Option<Value>,
    pub raw_output: Option<Value>,
    #[serde(rename = "_meta")]
    pub meta: Option<Value>,
}

impl Report {
    pub fn over(self, earlier: Self) -> Self {
        Self {
            tool_call_id: self.tool_call_id,
            title: self.title.or(earlier.title),
            kind: self.kind.or(earlier.kind),
            status: self.status.or(earlier.status),
            locations: self.locations.or(earlier.locations),
            content: self.content.or(earlier.content),
            raw_input: self.raw_input.or(earlier.raw_input),
            raw_output: self.raw_output.or(earlier.raw_output),
            meta: self.meta.or(earlier.meta),
        }
    }

    pub fn title(&self) -> String {
        self.title.clone().unwrap_or_else(|| "A tool call with no title".to_owned())
    }

    pub fn texts(&self) -> impl Iterator<Item = &str> {
        self.content.iter().flatten().filter_map(|item| item["content"]["text"].as_str())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Read,
    Edit,
    Delete,
    Move,
    Search,
    Execute,
    Fetch,
    #[serde(other)]
    Other,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    InProgress,
    Completed,
    Failed,
    #[serde(other)]
    Pending,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    pub tool_call: Report,
    pub options: Vec<Choice>,
}

/// Ids differ between agents, so a choice is picked by its kind.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Choice {
    pub option_id: String,
    pub kind: ChoiceKind,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ChoiceKind {
    AllowOnce,
    RejectOnce,
    /// Never picked: the agent would remember it, and stop asking.
    #[serde(other)]
    Lasting,
}

pub fn request(id: u64, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "method": method, "params": params})
}

pub fn notification(method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "method": method, "params": params})
}

pub fn success(id: &Value, result: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "result": result})
}

pub fn failure(id: &Value, code: i64, message: &str) -> Value {
    json!({"jsonrpc": "2.0", "id": id, "error": {"code": code, "message": message}})
}
