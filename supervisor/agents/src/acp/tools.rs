//! An agent's tool calls, from the first report through permission to the result.

use super::{
    action,
    launch::Dialect,
    wire::{self, Choice, ChoiceKind, Permission, Report, Status},
};
use crate::output::{Gauge, Output, Outputs};
use ccr_core::agent::{AgentEvent, CallId};
use serde_json::{Value, json};
use std::{
    collections::{BTreeMap, BTreeSet},
    mem::take,
    path::PathBuf,
};

#[derive(Default)]
struct Use {
    report: Report,
    asked: bool,
    allowed: bool,
    /// A request that came before the call's input.
    early: Option<(Value, Permission)>,
}

struct Waiting {
    request: Value,
    tool: String,
    what: String,
    choices: Vec<Choice>,
}

pub struct Tools {
    dialect: Dialect,
    dir: PathBuf,
    /// By `toolCallId`, until the result.
    uses: BTreeMap<String, Use>,
    waiting: BTreeMap<CallId, Waiting>,
    /// The operator's requests to run the project's checks.
    checks: BTreeSet<CallId>,
    gauge: Gauge,
}

/// A request's id is a number or a string, which its JSON tells apart.
pub fn call_id(request: &Value) -> CallId {
    CallId(request.to_string())
}

impl Tools {
    pub fn new(dialect: Dialect, dir: PathBuf) -> Self {
        Self {
            dialect,
            dir,
            uses: BTreeMap::new(),
            waiting: BTreeMap::new(),
            checks: BTreeSet::new(),
            gauge: Gauge::default(),
        }
    }

    pub fn knows(&self, report: &Report) -> bool {
        self.uses.contains_key(&report.tool_call_id)
    }

    pub fn reported(&mut self, report: Report, out: &mut Outputs) {
        let id = report.tool_call_id.clone();
        let output = report.raw_output.as_ref().and_then(|output| output["formatted_output"].as_str());
        let result = output.map_or_else(|| report.texts().collect(), str::to_owned);
        let mut known = self.uses.remove(&id).unwrap_or_default();
        known.report = report.over(known.report);
        match known.report.status {
            Some(status @ (Status::Completed | Status::Failed)) => {
                if !known.asked {
                    // Even one that failed may have done something first.
                    out.log("tool", &known.report.title());
                    out.event(AgentEvent::ToolReported { title: known.report.title() });
                }
                out.tool_result(status == Status::Failed, &result);
            }
            _ => {
                let early = known.early.take();
                self.uses.insert(id, known);
                if let Some((request, permission)) = early {
                    self.requested(request, permission, out);
                }
            }
        }
        self.count(out);
    }

    pub fn requested(&mut self, request: Value, permission: Permission, out: &mut Outputs) {
        let tool = permission.tool_call.tool_call_id.clone();
        let known = self.uses.entry(tool.clone()).or_default();
        // OpenCode may ask before it has reported the input. A request that is about no call has an id of its own.
        if self.dialect == Dialect::OpenCode && !known.asked && !known.is_running() && !tool.starts_with("per_") {
            known.early = Some((request, permission));
            return;
        }
        let Permission { tool_call: mut report, options: choices } = permission;
        // OpenCode's request holds only part of the input, and an empty list where it knows no paths.
        if let (Some(Value::Object(asked)), Some(Value::Object(mut whole))) =
            (&mut report.raw_input, known.report.raw_input.take())
        {
            whole.append(asked);
            *asked = whole;
        }
        report.locations.take_if(|paths| paths.is_empty());
        *known = Use { report: report.over(take(&mut known.report)), asked: true, ..Use::default() };
        let call = action::tool_call(call_id(&request), &known.report, self.dialect, &self.dir);
        let what = call.action.to_string();
        out.log("tool", &what);
        self.waiting.insert(call.call.clone(), Waiting { request, tool, what, choices });
        out.event(AgentEvent::ToolRequested(call));
        self.count(out);
    }

    pub fn allow(&mut self, call: &CallId, out: &mut Outputs) {
        let Some(waiting) = self.waiting.remove(call) else { return };
        let outcome = waiting.outcome(ChoiceKind::AllowOnce);
        if outcome["outcome"] == "cancelled" {
            out.log("error", "The agent offers no way to allow this call only once, so it was refused.");
        } else if let Some(known) = self.uses.get_mut(&waiting.tool) {
            known.allowed = true;
        }
        out.write(wire::success(&waiting.request, json!({"outcome": outcome})));
        self.count(out);
    }

    /// Gives the call in words, if it was waiting.
    pub fn deny(&mut self, call: &CallId, reason: &str, out: &mut Outputs) -> Option<String> {
        let waiting = self.waiting.remove(call)?;
        let answer = json!({"outcome": waiting.outcome(ChoiceKind::RejectOnce), "_meta": {"reason": reason}});
        out.write(wire::success(&waiting.request, answer));
        Some(waiting.what)
    }

    pub fn withdraw(&mut self, call: CallId, out: &mut Outputs) {
        if let Some(waiting) = self.waiting.remove(&call) {
            out.write(wire::success(&waiting.request, json!({"outcome": {"outcome": "cancelled"}})));
            out.event(AgentEvent::Withdrew { call });
        }
    }

    pub fn withdraw_all(&mut self, out: &mut Outputs) {
        for (request, _) in self.uses.values_mut().filter_map(|known| known.early.take()) {
            out.write(wire::success(&request, json!({"outcome": {"outcome": "cancelled"}})));
        }
        for call in self.waiting.keys().cloned().collect::<Vec<_>>() {
            self.withdraw(call, out);
        }
    }

    pub fn check(&mut self, request: &Value, out: &mut Outputs) {
        self.checks.insert(call_id(request));
        out.push(Output::RunChecks(call_id(request)));
    }

    pub fn checked(&mut self, call: &CallId, checks: Value, out: &mut Outputs) {
        if let (true, Ok(request)) = (self.checks.remove(call), call.0.parse()) {
            out.write(wire::success(&request, checks));
        }
    }

    pub fn turn_ended(&mut self, out: &mut Outputs) {
        self.withdraw_all(out);
        // Codex leaves a long command running in the background.
        for known in take(&mut self.uses).into_values().filter(|known| !known.asked && known.is_running()) {
            out.log("tool", &known.report.title());
            out.event(AgentEvent::ToolReported { title: known.report.title() });
        }
        self.count(out);
    }

    fn count(&mut self, out: &mut Outputs) {
        self.gauge.set(self.uses.values().filter(|known| known.is_running()).count(), out);
    }
}

impl Use {
    fn is_running(&self) -> bool {
        if self.asked { self.allowed } else { self.report.status == Some(Status::InProgress) }
    }
}

impl Waiting {
    fn outcome(&self, kind: ChoiceKind) -> Value {
        match self.choices.iter().find(|choice| choice.kind == kind) {
            Some(choice) => json!({"outcome": "selected", "optionId": choice.option_id}),
            None => json!({"outcome": "cancelled"}),
        }
    }
}
