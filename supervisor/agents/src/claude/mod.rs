//! Claude Code, over its stream-json protocol.

mod launch;
mod tools;
mod turns;
mod wire;

pub(crate) use launch::launch;
pub use launch::turned_off;

use crate::{Start, driver::Protocol, line, output::Outputs};
use ccr_core::agent::{AgentCommand, AgentEvent, CallId, ConversationId};
use serde_json::json;
use tools::Tools;
use turns::{SIGN_IN, Turns};
use wire::{Block, Envelope, Line, Outcome, Request, Response, Spoken, System};

/// ccr's requests. Each one's id is its subtype and a serial number.
const INITIALIZE: &str = "initialize";
const SETTINGS: &str = "get_settings";
const INTERRUPT: &str = "interrupt";
/// Answered at once, in any state and without the model. `ping` is refused.
const PROBE: &str = "mcp_status";

#[derive(PartialEq)]
enum Phase {
    Opening { signed_out: bool },
    Ready,
    Failed,
}

pub(crate) struct Claude {
    phase: Phase,
    conversation: Option<ConversationId>,
    requests: u64,
    tools: Tools,
    turns: Turns,
}

impl Protocol for Claude {
    fn open(&mut self, out: &mut Outputs) {
        let hooks = json!({"PreToolUse": [{"hookCallbackIds": ["cwd"], "onFailure": "block"}]});
        out.write(wire::request(&format!("{INITIALIZE}-0"), json!({"subtype": INITIALIZE, "hooks": hooks})));
        self.request(SETTINGS, out);
    }

    fn read(&mut self, line: &[u8], out: &mut Outputs) {
        match line::parse(line) {
            Ok(Line::ControlRequest { request_id, request }) => self.requested(request_id, request, out),
            Ok(Line::ControlResponse { response }) => self.answered(response, out),
            Ok(Line::ControlCancelRequest { request_id }) => self.tools.withdrawn(CallId(request_id), out),
            Ok(Line::CommandLifecycle { command_uuid, state }) => self.turns.moved(&command_uuid, state, out),
            Ok(Line::System(system)) => self.noted(system, out),
            Ok(Line::Assistant(spoken)) => self.spoke(spoken, out),
            Ok(Line::User(spoken)) => self.heard(spoken, out),
            Ok(Line::Result(outcome)) => self.ended(&outcome, out),
            Ok(Line::RateLimitEvent { rate_limit_info }) => self.turns.limit_changed(rate_limit_info),
            Ok(Line::Other) => {}
            Err(error) => self.garbled(line, &error, out),
        }
    }

    fn command(&mut self, command: AgentCommand, out: &mut Outputs) {
        match command {
            AgentCommand::Prompt { task, .. } if self.phase != Phase::Ready => {
                out.refuse_prompt(task, "Claude Code is not ready");
            }
            AgentCommand::Prompt { task, uuid, text, attachment } => {
                let (uuid, texts) = (uuid.to_string(), out.prompt(text, attachment));
                out.write(wire::prompt(&uuid, &texts));
                self.turns.sent(task, uuid);
            }
            AgentCommand::Allow { call } => self.tools.allow(&call, out),
            AgentCommand::Deny { call, reason } => self.tools.deny(&call, &reason, out),
            AgentCommand::Answer { call, answers } => self.tools.answer(&call, answers, out),
            AgentCommand::Interrupt => self.request(INTERRUPT, out),
            AgentCommand::Probe => self.request(PROBE, out),
        }
    }
}

impl Claude {
    pub fn new(start: Start) -> Self {
        Self {
            phase: Phase::Opening { signed_out: false },
            conversation: start.resume,
            requests: 0,
            tools: Tools::default(),
            turns: Turns::default(),
        }
    }

    fn request(&mut self, subtype: &str, out: &mut Outputs) {
        self.requests += 1;
        out.write(wire::request(&format!("{subtype}-{}", self.requests), json!({"subtype": subtype})));
    }

    fn fail(&mut self, why: String, out: &mut Outputs) {
        self.phase = Phase::Failed;
        out.unfit(why);
    }

    fn requested(&mut self, id: String, request: Request, out: &mut Outputs) {
        match request {
            Request::CanUseTool(permission) => self.tools.requested(CallId(id), permission, out),
            Request::HookCallback { input } => {
                out.write(wire::success(&id, json!({})));
                self.tools.located(input);
            }
            Request::Other => out.write(wire::failure(&id, "ccr does not support this request")),
        }
    }

    /// Claude Code also echoes ccr's answers, under its own ids.
    fn answered(&mut self, Response { request_id, response, error }: Response, out: &mut Outputs) {
        let subtype = request_id.split('-').next().unwrap_or_default();
        match (subtype, &self.phase, error) {
            (PROBE, ..) => out.event(AgentEvent::Ponged),
            (INITIALIZE | SETTINGS, Phase::Opening { .. }, Some(error)) => {
                self.fail(format!("Claude Code refused {subtype} ({error}). Update it with `claude update`."), out);
            }
            (INITIALIZE, Phase::Opening { .. }, None) => {
                let account = &response["account"];
                let signed_out = account["apiProvider"] == "firstParty"
                    && account["tokenSource"] == "none"
                    && account["apiKeySource"].as_str().is_none_or(|source| source == "none");
                self.phase = Phase::Opening { signed_out };
            }
            (SETTINGS, &Phase::Opening { signed_out }, None) => {
                if let Err(why) = launch::verify(&response) {
                    return self.fail(why, out);
                }
                self.phase = Phase::Ready;
                if let Some(resumed) = &self.conversation {
                    out.event(AgentEvent::Conversed(resumed.clone()));
                }
                out.event(AgentEvent::Readied);
                if signed_out {
                    out.event(AgentEvent::SignedOut { fix: SIGN_IN.to_owned() });
                }
            }
            _ => {}
        }
    }

    fn noted(&mut self, system: System, out: &mut Outputs) {
        match system {
            System::Init { session_id, cwd } => {
                // By now the prompt is on disk. Before the first one, there is nothing to resume.
                let conversation = ConversationId(session_id);
                if self.conversation.replace(conversation.clone()).as_ref() != Some(&conversation) {
                    out.event(AgentEvent::Conversed(conversation));
                }
                self.tools.cwd = cwd;
                self.turns.begin(out);
            }
            System::SessionStateChanged { state } if state == "idle" => self.turns.idled(out),
            System::BackgroundTasksChanged { tasks } => {
                self.tools.set_background(tasks.iter().filter(|task| !task.ambient).count(), out);
            }
            System::ApiRetry { error_status, error } => {
                let error = error.unwrap_or_else(|| "no answer".into()).replace('_', " ");
                let why = error_status.map_or(error.clone(), |status| format!("{error} (HTTP {status})"));
                out.log("retry", &why);
                if self.turns.retried(error_status) {
                    self.request(INTERRUPT, out);
                }
                if self.turns.running() {
                    out.event(AgentEvent::Retried { why });
                }
            }
            System::TaskNotification { summary: Some(summary) } => out.tool_result(false, &summary),
            System::Status => self.turns.progress(out),
            System::SessionStateChanged { .. } | System::TaskNotification { .. } | System::Other => {}
        }
    }

    fn spoke(&mut self, spoken: Spoken, out: &mut Outputs) {
        let main = spoken.parent_tool_use_id.is_none();
        if let Some(error) = spoken.error {
            out.log("error", &spoken.message.content.text());
            if main {
                self.turns.request_failed(error);
            }
            return;
        }
        if main {
            self.turns.begin(out);
        } else {
            self.turns.progress(out);
        }
        for block in spoken.message.content.blocks() {
            match block {
                Block::Text { text } if !text.trim().is_empty() => {
                    out.log(if main { "agent" } else { "subagent" }, &text);
                    if main {
                        self.turns.spoke(Some(text), out);
                    }
                }
                Block::ToolUse { id, name, input } => {
                    if main {
                        self.turns.spoke(None, out);
                    }
                    self.tools.announced(id, &name, &input, out);
                }
                Block::Text { .. } | Block::ToolResult { .. } | Block::Other => {}
            }
        }
    }

    fn heard(&mut self, spoken: Spoken, out: &mut Outputs) {
        if spoken.replayed {
            return self.turns.echoed(&spoken.uuid.unwrap_or_default());
        }
        for block in spoken.message.content.blocks() {
            if let Block::ToolResult { tool_use_id, content, is_error } = block {
                let text = content.map(wire::Content::text).unwrap_or_default();
                self.tools.finished(&tool_use_id, is_error == Some(true), &text, out);
                self.turns.progress(out);
            }
        }
    }

    fn ended(&mut self, outcome: &Outcome, out: &mut Outputs) {
        match self.phase {
            Phase::Ready => {
                self.tools.turn_ended(out);
                self.turns.end(outcome, out);
            }
            Phase::Opening { .. } => self.failed_to_start(outcome, out),
            Phase::Failed => {}
        }
    }

    fn failed_to_start(&mut self, outcome: &Outcome, out: &mut Outputs) {
        let why = outcome.why();
        let event = match outcome.startup_failure_reason.as_deref() {
            // A bad proxy or policy stops a fresh conversation too, and must not cost the old one.
            None | Some("resume_target_not_found" | "worktree_resume_refused") if self.conversation.is_some() => {
                AgentEvent::ResumeFailed { why: why.clone() }
            }
            Some("gateway_signin_required" | "org_signin_ended") => AgentEvent::SignedOut { fix: SIGN_IN.to_owned() },
            _ => return self.fail(format!("Claude Code did not start: {why}"), out),
        };
        self.phase = Phase::Failed;
        out.log("error", &why);
        out.event(event);
    }

    /// Neither side may be left waiting on a line that cannot be read.
    fn garbled(&mut self, line: &[u8], error: &serde_json::Error, out: &mut Outputs) {
        let Ok(Envelope { kind, request_id }) = serde_json::from_slice(line) else { return out.stray(line) };
        let why = format!("ccr could not read Claude Code's {kind}: {error}");
        out.log("error", &why);
        match (kind.as_str(), request_id) {
            ("control_request", Some(id)) => out.write(wire::failure(&id, &why)),
            ("result", _) => self.ended(&Outcome { is_error: true, result: Some(why), ..Outcome::default() }, out),
            _ => {}
        }
    }
}
