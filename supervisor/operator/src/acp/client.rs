//! What a turn can tell and ask of the client, in the words of the Agent Client Protocol.

use super::peer::Peer;
use crate::{excerpt, secrets::Mask};
use anyhow::Result;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use std::path::PathBuf;

const REPORTED_BYTES: usize = 2000;

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ToolKind {
    Read,
    Edit,
    Search,
    Execute,
    Fetch,
    Other,
}

#[derive(Clone, Serialize)]
#[serde(transparent)]
pub struct ToolCallId(String);

#[derive(Deserialize)]
pub struct Check {
    pub command: String,
    pub passed: bool,
    #[serde(default)]
    pub output: String,
}

/// A step that leaves the machine, as the owner is shown it.
#[derive(Serialize)]
pub struct Publication {
    /// Names the commit, and is the same when the step is tried again.
    pub summary: String,
    pub details: Vec<String>,
}

pub enum Decision {
    Allowed,
    Refused { reason: Option<String> },
}

#[derive(Clone)]
pub struct Client {
    pub(super) peer: Peer,
    pub(super) session: String,
    pub(super) mask: Mask,
}

impl Client {
    async fn update(&self, update: Value) {
        self.peer.notify("session/update", json!({"sessionId": self.session, "update": update})).await;
    }

    pub(super) async fn chunk(&self, kind: &str, text: &str) {
        self.update(json!({"sessionUpdate": kind, "content": {"type": "text", "text": text}})).await;
    }

    pub async fn say(&self, text: &str) {
        self.chunk("agent_message_chunk", &self.mask.apply(text.to_owned())).await;
    }

    pub async fn tool_started(
        &self,
        title: &str,
        kind: ToolKind,
        path: Option<PathBuf>,
        input: &Map<String, Value>,
    ) -> Result<ToolCallId> {
        let id = ToolCallId(crate::random_id()?);
        let locations: Vec<_> = path.iter().map(|path| json!({"path": path.to_string_lossy()})).collect();
        self.update(json!({
            "sessionUpdate": "tool_call", "toolCallId": id, "title": title, "kind": kind, "status": "in_progress",
            "locations": locations, "rawInput": input,
        }))
        .await;
        Ok(id)
    }

    pub async fn tool_ended(&self, id: &ToolCallId, succeeded: bool, result: &str) {
        let content =
            json!([{"type": "content", "content": {"type": "text", "text": excerpt::head(result, REPORTED_BYTES)}}]);
        let status = if succeeded { "completed" } else { "failed" };
        self.update(
            json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": status, "content": content}),
        )
        .await;
    }

    pub async fn run_checks(&self) -> Result<Vec<Check>> {
        #[derive(Deserialize)]
        struct Answer {
            checks: Vec<Check>,
        }
        Ok(self.peer.request::<Answer>("_ccr/run_checks", json!({"sessionId": self.session})).await?.checks)
    }

    /// Only the choice of the allow option is a yes.
    pub async fn ask(&self, id: &ToolCallId, publication: &Publication) -> Result<Decision> {
        let params = json!({
            "sessionId": self.session,
            "toolCall": {
                "toolCallId": id, "title": publication.summary, "kind": ToolKind::Other,
                "rawInput": {"ccr_publish": publication},
            },
            "options": [
                {"optionId": "allow", "name": "Allow", "kind": "allow_once"},
                {"optionId": "reject", "name": "Deny", "kind": "reject_once"},
            ],
        });
        let answer: Value = self.peer.request("session/request_permission", params).await?;
        let outcome = &answer["outcome"];
        if outcome["outcome"] == "selected" && outcome["optionId"] == "allow" {
            return Ok(Decision::Allowed);
        }
        Ok(Decision::Refused { reason: answer["_meta"]["reason"].as_str().map(str::to_owned) })
    }
}
