//! One prompt's turn: what the agent says in it, and how it ends.

use super::{
    launch::Dialect,
    wire::{self, Fault},
};
use crate::output::{Outputs, excerpt};
use ccr_core::{
    TaskId, Time,
    agent::{AgentEvent, Attachment, Ending},
};
use serde_json::{Value, json};
use std::mem::take;

/// How often one turn is taken up again to give the reasons for refusals. A model may try a blocked call for ever.
const SEQUELS: u32 = 5;

/// Far more than a model writes at once. Past it, the text so far goes to the log and is no part of the answer.
const LONGEST_TEXT: usize = 4 << 20;

pub struct Turn {
    task: TaskId,
    pub interrupted: bool,
    /// Since the last tool call. It may be the answer.
    text: String,
    /// The id of the latest message.
    message: Option<String>,
    /// What it answered before it heard why a call was refused.
    answers: Vec<String>,
    /// The protocol has no place for a refusal's reason, so these follow as a prompt.
    refusals: Vec<String>,
    sequels: u32,
}

impl Turn {
    pub fn new(task: TaskId) -> Self {
        Self {
            task,
            interrupted: false,
            text: String::new(),
            message: None,
            answers: Vec::new(),
            refusals: Vec::new(),
            sequels: 0,
        }
    }

    pub fn heard(&mut self, chunk: &str, message: Option<String>, out: &mut Outputs) {
        match (&self.message, &message) {
            // Codex's own warnings come before the model's words, and have no id.
            (None, Some(_)) => self.acted(out),
            _ if self.message != message => self.text.push_str("\n\n"),
            _ => {}
        }
        self.message = message;
        if self.text.len() > LONGEST_TEXT {
            self.acted(out);
        }
        self.text.push_str(chunk);
    }

    /// It went on with a tool call, so what it said before was not its answer.
    pub fn acted(&mut self, out: &mut Outputs) {
        if let Some(text) = self.said(out) {
            out.event(AgentEvent::Said(text));
        }
    }

    fn said(&mut self, out: &mut Outputs) -> Option<String> {
        Some(take(&mut self.text).trim().to_owned())
            .filter(|text| !text.is_empty())
            .inspect(|text| out.log("agent", text))
    }

    pub fn refused(&mut self, what: &str, reason: &str) {
        self.refusals.push(format!("This call was refused and did not run: {}\nThe reason: {reason}", excerpt(what)));
    }

    /// The prompt that takes the turn up again, now that the agent has stopped. Codex and OpenCode stop at a refusal.
    pub fn sequel(&mut self, out: &mut Outputs) -> Option<String> {
        if self.interrupted || self.refusals.is_empty() || self.sequels == SEQUELS {
            return None;
        }
        self.sequels += 1;
        let answer = self.said(out);
        self.answers.extend(answer);
        Some(format!("{}\n\nGo on with what can be done without it.", take(&mut self.refusals).join("\n\n")))
    }

    pub fn end(mut self, outcome: Result<Value, Fault>, dialect: Dialect, out: &mut Outputs) {
        let last = self.said(out);
        let said = self.answers.into_iter().chain(last).collect::<Vec<_>>().join("\n\n");
        let failed = |why: &str| Ending::Failed { why: why.to_owned() };
        let ending = match outcome.as_ref().map(|result| result["stopReason"].as_str().unwrap_or_default()) {
            // OpenCode calls any stop the end of its turn.
            _ if self.interrupted => Ending::Interrupted,
            Ok("end_turn" | "cancelled") if !self.refusals.is_empty() && said.is_empty() => {
                failed("It stopped because its calls kept being refused.")
            }
            Ok("end_turn") => return out.turn_ended(vec![self.task], Ending::Answered(said), None),
            Ok("cancelled") => Ending::Interrupted,
            Ok(reason) => failed(format!("{}\n\n{said}", stopped(reason)).trim_end()),
            Err(fault) => failure(fault, dialect),
        };
        if !said.is_empty() {
            out.event(AgentEvent::Said(said));
        }
        out.turn_ended(vec![self.task], ending, None);
    }
}

/// Takes Codex's account of a failed request.
pub fn retried(error: &Value, out: &mut Outputs) {
    let why = error["additionalDetails"].as_str().or(error["message"].as_str());
    if let Some(why) = why.filter(|_| error["willRetry"] == true) {
        out.log("retry", why);
        out.event(AgentEvent::Retried { why: why.to_owned() });
    }
}

fn stopped(reason: &str) -> String {
    match reason {
        "max_tokens" => "It ran out of tokens. If the conversation is too long, clear it.".to_owned(),
        "max_turn_requests" => "It reached its limit of steps for one prompt.".to_owned(),
        "refusal" => "The model refused.".to_owned(),
        _ => format!("It stopped for a reason that ccr does not know: {reason:?}."),
    }
}

fn failure(fault: &Fault, dialect: Dialect) -> Ending {
    match fault.code {
        // Gemini CLI passes its provider's HTTP status on.
        wire::AUTH_REQUIRED | 401 => Ending::SignedOut { fix: sign_in(dialect) },
        400 if fault.message.contains("API_KEY_INVALID") => Ending::SignedOut { fix: sign_in(dialect) },
        wire::QUOTA_EXCEEDED | 429 => {
            let resets_at = fault.data["resetsAt"].as_str().and_then(|at| at.parse::<jiff::Timestamp>().ok());
            Ending::Limited { resets_at: resets_at.map(|at| Time::from_seconds(at.as_second())) }
        }
        _ => Ending::Failed { why: fault.why() },
    }
}

pub fn sign_in(dialect: Dialect) -> String {
    match dialect {
        Dialect::Codex => "Run `codex login` on the machine.",
        Dialect::Gemini => "Run `gemini` on the machine and sign in, or give the agent a valid GEMINI_API_KEY.",
        Dialect::OpenCode => "Run `opencode auth login` on the machine.",
        Dialect::Operator | Dialect::Other => "Sign the agent in on the machine.",
    }
    .to_owned()
}

pub fn blocks(mut texts: Vec<String>, attachment: Option<&Attachment>) -> Vec<Value> {
    // Agents take these for commands of their own, such as /logout, which no guard would see.
    if texts.first().is_some_and(|text| text.trim_start().starts_with(['/', '$'])) {
        texts.insert(0, "The user wrote:\n".to_owned());
    }
    let link = attachment.map(|Attachment { path, mime }| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        json!({"type": "resource_link", "uri": format!("file://{}", path.display()), "name": name, "mimeType": mime})
    });
    texts.into_iter().map(|text| json!({"type": "text", "text": text})).chain(link).collect()
}
