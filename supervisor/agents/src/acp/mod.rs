//! Any agent that speaks the Agent Client Protocol: JSON-RPC, one message a line.

mod action;
mod launch;
mod tools;
mod turn;
mod wire;

pub(crate) use launch::launch;

use crate::{Start, driver::Protocol, line, output::Outputs};
use ccr_config::AgentKind;
use ccr_core::agent::{AgentCommand, AgentEvent, CallId, ConversationId};
use launch::Dialect;
use serde::Deserialize;
use serde_json::{Value, json};
use std::collections::BTreeMap;
use tools::Tools;
use turn::Turn;
use wire::{Fault, Message, Permission, Update};

/// ccr's requests.
enum Sent {
    Initialize,
    Load(ConversationId),
    /// `lost` is why the old conversation did not load.
    New {
        lost: Option<String>,
    },
    SetMode(ConversationId),
    Prompt,
    Probe,
}

pub(crate) struct Acp {
    start: Start,
    dialect: Dialect,
    /// Set once it takes prompts.
    session: Option<ConversationId>,
    /// The caller knows the session's id.
    conversed: bool,
    requests: u64,
    sent: BTreeMap<u64, Sent>,
    turn: Option<Turn>,
    tools: Tools,
}

impl Protocol for Acp {
    fn open(&mut self, out: &mut Outputs) {
        // With no files or terminal on offer, the agent does its own work inside its sandbox.
        let mut params = json!({
            "protocolVersion": wire::VERSION,
            "clientCapabilities": {},
            "clientInfo": {"name": "ccr", "version": env!("CARGO_PKG_VERSION")},
        });
        if let Some(meta) = self.start.meta.take() {
            params["_meta"] = json!({"ccr": meta});
        }
        self.request(Sent::Initialize, "initialize", params, out);
    }

    fn read(&mut self, line: &[u8], out: &mut Outputs) {
        match line::parse(line) {
            Ok(Message { id: Some(id), method: Some(method), params, .. }) => self.requested(id, &method, &params, out),
            Ok(Message { method: Some(method), params, .. }) => match method.as_str() {
                "session/update" => self.updated(&params, out),
                "$/cancel_request" => self.tools.withdraw(tools::call_id(&params["requestId"]), out),
                _ => {}
            },
            Ok(Message { id: Some(id), result, error, .. }) => {
                if let Some(sent) = id.as_u64().and_then(|id| self.sent.remove(&id)) {
                    self.answered(sent, error.map_or(Ok(result), Err), out);
                }
            }
            // It could not read a request, and so cannot say which.
            Ok(Message { error: Some(fault), .. }) if self.turn.is_some() => self.stopped(Err(fault), out),
            Ok(_) | Err(_) => match launch::refusal(line).filter(|_| self.session.is_none()) {
                Some(why) => out.unfit(why),
                None => out.stray(line),
            },
        }
    }

    fn command(&mut self, command: AgentCommand, out: &mut Outputs) {
        match command {
            AgentCommand::Prompt { task, .. } if self.session.is_none() => {
                out.refuse_prompt(task, "The agent is not ready")
            }
            AgentCommand::Prompt { task, .. } if self.turn.is_some() => out.refuse_prompt(task, "The agent is busy"),
            AgentCommand::Prompt { task, text, attachment, .. } => {
                self.turn = Some(Turn::new(task));
                self.prompt(turn::blocks(out.prompt(text, attachment.clone()), attachment.as_ref()), out);
            }
            AgentCommand::Allow { call } => self.tools.allow(&call, out),
            AgentCommand::Deny { call, reason } => self.deny(&call, &reason, out),
            AgentCommand::Answer { call, answers } => self.deny(&call, &answers.join("\n"), out),
            AgentCommand::Interrupt => {
                if let Some(turn) = &mut self.turn {
                    turn.interrupted = true;
                    out.write(wire::notification("session/cancel", json!({"sessionId": self.session})));
                    self.tools.withdraw_all(out);
                }
            }
            // The protocol has no ping, but a method that does not exist is refused at once.
            AgentCommand::Probe => self.request(Sent::Probe, "_ccr/ping", json!({}), out),
        }
    }

    fn checked(&mut self, call: CallId, checks: Value, out: &mut Outputs) {
        self.tools.checked(&call, checks, out);
    }
}

impl Acp {
    pub fn new(start: Start) -> Self {
        let dialect =
            if start.kind == AgentKind::Operator { Dialect::Operator } else { Dialect::run_by(&start.command) };
        Self {
            tools: Tools::new(dialect, start.dir.clone()),
            start,
            dialect,
            session: None,
            conversed: false,
            requests: 0,
            sent: BTreeMap::new(),
            turn: None,
        }
    }

    fn request(&mut self, sent: Sent, method: &str, params: Value, out: &mut Outputs) {
        self.requests += 1;
        self.sent.insert(self.requests, sent);
        out.write(wire::request(self.requests, method, params));
    }

    fn prompt(&mut self, blocks: Vec<Value>, out: &mut Outputs) {
        self.request(Sent::Prompt, "session/prompt", json!({"sessionId": self.session, "prompt": blocks}), out);
    }

    fn deny(&mut self, call: &CallId, reason: &str, out: &mut Outputs) {
        // The operator reads the reason from the answer.
        let what = self.tools.deny(call, reason, out).filter(|_| self.dialect != Dialect::Operator);
        if let (Some(what), Some(turn)) = (what, &mut self.turn) {
            turn.refused(&what, reason);
        }
    }

    fn answered(&mut self, sent: Sent, outcome: Result<Value, Fault>, out: &mut Outputs) {
        match (sent, outcome) {
            (Sent::Probe, _) => out.event(AgentEvent::Ponged),
            (Sent::Prompt, outcome) => self.stopped(outcome, out),
            (_, Err(fault)) if fault.code == wire::AUTH_REQUIRED => {
                out.log("error", &fault.why());
                out.event(AgentEvent::SignedOut { fix: turn::sign_in(self.dialect) });
            }
            (Sent::Initialize, Ok(result)) => self.initialized(&result, out),
            (Sent::Load(session), Ok(_)) => self.opened(session, out),
            // What stops a fresh conversation too must not cost the old one.
            (Sent::Load(_), Err(fault)) => self.create(Some(fault.why()), out),
            (Sent::New { lost }, Ok(result)) => {
                let Ok(session) = ConversationId::deserialize(&result["sessionId"]) else {
                    return out.unfit("The agent did not name its new session.".to_owned());
                };
                if let Some(why) = lost {
                    out.log("error", &why);
                    out.event(AgentEvent::ResumeFailed { why });
                }
                self.opened(session, out);
            }
            (Sent::SetMode(session), Ok(_)) => self.ready(session, out),
            (Sent::SetMode(_), Err(fault)) => {
                out.unfit(format!("The agent refused the mode in which it asks before it acts ({}).", fault.why()));
            }
            (Sent::Initialize | Sent::New { .. }, Err(fault)) => {
                out.unfit(format!("The agent did not start: {}", fault.why()))
            }
        }
    }

    fn initialized(&mut self, result: &Value, out: &mut Outputs) {
        if result["protocolVersion"] != wire::VERSION {
            let (theirs, ours) = (&result["protocolVersion"], wire::VERSION);
            return out.unfit(format!(
                "The agent speaks version {theirs} of the Agent Client Protocol, and ccr speaks {ours}."
            ));
        }
        let named = Dialect::named(result["agentInfo"]["name"].as_str().unwrap_or_default());
        if let Some(program) = named.program().filter(|_| named != self.dialect) {
            return out.unfit(format!(
                "The command starts {program} without naming it, so ccr could not make it ask before it acts. \
                 Run {program} itself, or a wrapper of that name that passes its arguments on."
            ));
        }
        match self.start.resume.clone() {
            None => self.create(None, out),
            Some(session) if result["agentCapabilities"]["loadSession"] == true => {
                let params = json!({"sessionId": session, "cwd": self.start.dir.to_string_lossy(), "mcpServers": []});
                self.request(Sent::Load(session), "session/load", params, out);
            }
            Some(_) => self.create(Some("This agent cannot resume a conversation.".to_owned()), out),
        }
    }

    fn create(&mut self, lost: Option<String>, out: &mut Outputs) {
        let params = json!({"cwd": self.start.dir.to_string_lossy(), "mcpServers": []});
        self.request(Sent::New { lost }, "session/new", params, out);
    }

    fn opened(&mut self, session: ConversationId, out: &mut Outputs) {
        let Some(mode) = self.dialect.mode() else { return self.ready(session, out) };
        let params = json!({"sessionId": session, "modeId": mode});
        self.request(Sent::SetMode(session), "session/set_mode", params, out);
    }

    fn ready(&mut self, session: ConversationId, out: &mut Outputs) {
        self.session = Some(session);
        if self.session == self.start.resume {
            self.converse(out);
        }
        out.event(AgentEvent::Readied);
    }

    /// Before an agent has begun its first turn, it may have saved nothing to resume.
    fn converse(&mut self, out: &mut Outputs) {
        if let Some(session) = self.session.as_ref().filter(|_| !self.conversed) {
            self.conversed = true;
            out.event(AgentEvent::Conversed(session.clone()));
        }
    }

    fn requested(&mut self, id: Value, method: &str, params: &Value, out: &mut Outputs) {
        match method {
            "session/request_permission" => match Permission::deserialize(params) {
                Ok(permission) => {
                    self.converse(out);
                    self.turn.iter_mut().for_each(|turn| turn.acted(out));
                    self.tools.requested(id, permission, out);
                }
                Err(error) => {
                    let why = format!("ccr could not read a permission request, and refused it: {error}");
                    out.log("error", &why);
                    out.write(wire::failure(&id, wire::INVALID_PARAMS, &why));
                }
            },
            "_ccr/run_checks" if self.dialect == Dialect::Operator => self.tools.check(&id, out),
            _ => out.write(wire::failure(&id, wire::METHOD_NOT_FOUND, "Method not found")),
        }
    }

    /// Outside a turn an update is history, which `session/load` replays.
    fn updated(&mut self, params: &Value, out: &mut Outputs) {
        let ours = self.session.as_ref().is_some_and(|session| params["sessionId"] == session.0);
        let Some(turn) = self.turn.as_mut().filter(|_| ours) else { return };
        match Update::deserialize(&params["update"]) {
            Ok(Update::AgentMessageChunk { content, message }) => {
                turn.heard(content["text"].as_str().unwrap_or_default(), message, out);
            }
            Ok(Update::SessionInfo { meta }) => return turn::retried(&meta["codex"]["error"], out),
            Ok(Update::AgentThoughtChunk) => {}
            Ok(Update::ToolCall(report)) => {
                if !self.tools.knows(&report) {
                    turn.acted(out);
                }
                self.tools.reported(report, out);
            }
            Ok(Update::Other) => return,
            Err(error) => return out.log("error", &format!("ccr could not read an update: {error}")),
        }
        self.converse(out);
        out.event(AgentEvent::Progressed);
    }

    fn stopped(&mut self, outcome: Result<Value, Fault>, out: &mut Outputs) {
        let Some(mut turn) = self.turn.take() else { return };
        self.converse(out);
        self.tools.turn_ended(out);
        match outcome.is_ok().then(|| turn.sequel(out)).flatten() {
            Some(text) => {
                out.log("ccr", &text);
                self.prompt(turn::blocks(vec![text], None), out);
                self.turn = Some(turn);
            }
            None => turn.end(outcome, self.dialect, out),
        }
    }
}
