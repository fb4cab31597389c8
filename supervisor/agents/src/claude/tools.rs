//! Claude Code's tool calls, from the model's wish through permission to the result.

use super::wire::{self, HookInput, Permission};
use crate::{
    line::fingerprint,
    output::{Gauge, Outputs, excerpt},
};
use ccr_core::agent::{AgentEvent, CallId, Choice, Question, ToolCall};
use ccr_guard_hook::Action;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::PathBuf};

const ASK: &str = "AskUserQuestion";
const PLAN: &str = "ExitPlanMode";

#[derive(Default)]
struct Use {
    title: String,
    cwd: Option<PathBuf>,
    asked: bool,
    running: bool,
}

#[derive(Default)]
pub struct Tools {
    /// By `tool_use_id`, until the result.
    uses: BTreeMap<String, Use>,
    waiting: BTreeMap<CallId, Permission>,
    /// The shell's folder when the turn began.
    pub cwd: Option<PathBuf>,
    background: usize,
    gauge: Gauge,
}

impl Tools {
    pub fn announced(&mut self, id: String, name: &str, input: &Value, out: &mut Outputs) {
        let title = match Action::from_claude(name, input) {
            Action::Harmless { tool } => format!("{tool} {}", excerpt(&input.to_string())),
            action => action.to_string(),
        };
        out.log("tool", &title);
        self.uses.entry(id).or_default().title = title;
    }

    /// A permission request does not say where the call would run, and `cd` lasts. The hook before it does say.
    pub fn located(&mut self, hook: HookInput) {
        self.uses.entry(hook.tool_use_id).or_default().cwd = Some(hook.cwd);
    }

    pub fn requested(&mut self, call: CallId, permission: Permission, out: &mut Outputs) {
        let Permission { tool_name, input, tool_use_id } = &permission;
        let cwd = tool_use_id.as_ref().and_then(|id| {
            let known = self.uses.entry(id.clone()).or_default();
            known.asked = true;
            known.cwd.clone()
        });
        let event = match tool_name.as_str() {
            ASK => match wire::Questions::deserialize(input) {
                Ok(asked) => {
                    let questions = asked.questions.into_iter().map(question).collect();
                    AgentEvent::Questioned { call: call.clone(), questions }
                }
                Err(error) => return out.write(wire::failure(&call.0, &format!("Unreadable questions: {error}"))),
            },
            PLAN => {
                let plan = input["plan"].as_str().unwrap_or("It wrote no plan, and wants to start making changes.");
                AgentEvent::Planned { call: call.clone(), plan: plan.to_owned() }
            }
            _ => {
                let action = Action::from_claude(tool_name, input);
                // To any other tool, a description may be the very thing that it publishes.
                let incidental: &[&str] = if matches!(action, Action::Shell { .. }) {
                    &["description", "timeout", "timeout_ms"]
                } else {
                    &[]
                };
                AgentEvent::ToolRequested(ToolCall {
                    call: call.clone(),
                    action,
                    cwd: cwd.or_else(|| self.cwd.clone()),
                    input: fingerprint(tool_name, input, incidental),
                })
            }
        };
        self.waiting.insert(call, permission);
        out.event(event);
    }

    pub fn allow(&mut self, call: &CallId, out: &mut Outputs) {
        let Some(Permission { tool_name, input, tool_use_id }) = self.waiting.remove(call) else { return };
        let mut answer = json!({"behavior": "allow"});
        answer["updatedInput"] = input;
        if tool_name == PLAN {
            answer["updatedPermissions"] = json!([{"type": "setMode", "mode": "default", "destination": "session"}]);
        }
        out.write(wire::success(&call.0, answer));
        // A subagent reports its own progress and tools. Counting it would hide its stall.
        if let Some(id) = tool_use_id.filter(|_| !matches!(tool_name.as_str(), "Agent" | "Task")) {
            self.uses.entry(id).or_default().running = true;
            self.count(out);
        }
    }

    pub fn deny(&mut self, call: &CallId, reason: &str, out: &mut Outputs) {
        if self.waiting.remove(call).is_some() {
            out.write(wire::success(&call.0, json!({"behavior": "deny", "message": reason})));
        }
    }

    pub fn answer(&mut self, call: &CallId, answers: Vec<String>, out: &mut Outputs) {
        let Some(asked) = self.waiting.get_mut(call).filter(|waiting| waiting.tool_name == ASK) else {
            return self.deny(call, &answers.join("\n"), out);
        };
        let questions = asked.input["questions"].as_array().into_iter().flatten();
        let answers = questions.filter_map(|question| question["question"].as_str()).zip(answers).collect();
        asked.input["answers"] = answers;
        self.allow(call, out);
    }

    pub fn withdrawn(&mut self, call: CallId, out: &mut Outputs) {
        if self.waiting.remove(&call).is_some() {
            out.event(AgentEvent::Withdrew { call });
        }
    }

    pub fn finished(&mut self, id: &str, failed: bool, text: &str, out: &mut Outputs) {
        out.tool_result(failed, text);
        // A call that Claude Code itself refuses fails without asking, and did nothing.
        if let Some(unasked) = self.uses.remove(id).filter(|known| !known.asked && !failed) {
            out.event(AgentEvent::ToolReported { title: unasked.title });
        }
        self.count(out);
    }

    pub fn set_background(&mut self, tasks: usize, out: &mut Outputs) {
        self.background = tasks;
        self.count(out);
    }

    pub fn turn_ended(&mut self, out: &mut Outputs) {
        // A background subagent's calls outlive the turn.
        if self.background == 0 {
            self.uses.clear();
        }
        self.count(out);
    }

    fn count(&mut self, out: &mut Outputs) {
        self.gauge.set(self.background + self.uses.values().filter(|known| known.running).count(), out);
    }
}

fn question(asked: wire::Question) -> Question {
    let choices = asked.options.into_iter().map(|wire::Choice { label, description }| Choice { label, description });
    Question { text: asked.question, choices: choices.collect(), several: asked.several }
}
