//! Which prompts a turn of Claude Code answers, and how it ended.

use super::wire::{Lifecycle, Outcome, RateLimit};
use crate::output::Outputs;
use ccr_core::{
    TaskId, Time,
    agent::{AgentEvent, Ending},
};
use std::mem::take;

pub const SIGN_IN: &str = "Run `claude auth login` on the machine, or give the service a valid ANTHROPIC_API_KEY.";

/// Claude Code renews its token after a 401, so one proves nothing. Left alone, it tries for three minutes.
const REFUSALS: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum Stage {
    Sent,
    Queued,
    Started,
    /// Acknowledged without being queued, as a uuid that Claude Code has seen before is.
    Repeated,
}

struct Prompt {
    task: TaskId,
    uuid: String,
    stage: Stage,
}

#[derive(Default)]
struct Turn {
    /// The latest text, held back because it may be the answer.
    text: Option<String>,
    /// The kind of the last failed request.
    error: Option<String>,
    /// Answers of 401 in a row.
    refusals: u32,
}

#[derive(Default)]
pub struct Turns {
    prompts: Vec<Prompt>,
    current: Option<Turn>,
    /// This version reports when it queues and starts a prompt.
    tracked: bool,
    resets_at: Option<Time>,
    overflowed: bool,
    total_cost: f64,
}

impl Turns {
    pub fn sent(&mut self, task: TaskId, uuid: String) {
        self.prompts.push(Prompt { task, uuid, stage: Stage::Sent });
    }

    pub fn echoed(&mut self, uuid: &str) {
        self.advance(uuid, Stage::Sent, Stage::Repeated);
    }

    pub fn moved(&mut self, uuid: &str, state: Lifecycle, out: &mut Outputs) {
        self.tracked = true;
        match state {
            Lifecycle::Queued => self.advance(uuid, Stage::Sent, Stage::Queued),
            Lifecycle::Started => self.advance(uuid, Stage::Queued, Stage::Started),
            Lifecycle::Completed => {}
            // One that started is named by its turn's result.
            Lifecycle::Dropped => {
                for task in self.remove(|prompt| prompt.uuid == uuid && prompt.stage != Stage::Started) {
                    out.refuse_prompt(task, "Claude Code dropped the prompt without running it");
                }
            }
        }
    }

    fn advance(&mut self, uuid: &str, from: Stage, to: Stage) {
        if let Some(prompt) = self.prompts.iter_mut().find(|prompt| prompt.uuid == uuid && prompt.stage == from) {
            prompt.stage = to;
        }
    }

    fn remove(&mut self, ended: impl Fn(&Prompt) -> bool) -> Vec<TaskId> {
        self.prompts.extract_if(.., |prompt| ended(prompt)).map(|prompt| prompt.task).collect()
    }

    pub fn begin(&mut self, out: &mut Outputs) {
        self.current.get_or_insert_default();
        out.event(AgentEvent::Progressed);
    }

    pub fn running(&self) -> bool {
        self.current.is_some()
    }

    /// Outside a turn it is background work, which no result would end.
    pub fn progress(&self, out: &mut Outputs) {
        if self.running() {
            out.event(AgentEvent::Progressed);
        }
    }

    /// The main agent went on with `text` or, if none, a tool call. What it said before was not its answer.
    pub fn spoke(&mut self, text: Option<String>, out: &mut Outputs) {
        let turn = self.current.get_or_insert_default();
        turn.refusals = 0;
        if let Some(earlier) = std::mem::replace(&mut turn.text, text) {
            out.event(AgentEvent::Said(earlier));
        }
    }

    pub fn request_failed(&mut self, error: String) {
        self.current.get_or_insert_default().error = Some(error);
    }

    /// True when the login is now known to be bad, and the turn should be interrupted.
    pub fn retried(&mut self, status: Option<u16>) -> bool {
        let Some(turn) = &mut self.current else { return false };
        turn.refusals = if status == Some(401) { turn.refusals + 1 } else { 0 };
        turn.refusals == REFUSALS
    }

    pub fn limit_changed(&mut self, limit: RateLimit) {
        let resets_at = limit.resets_at.filter(|_| limit.status == "rejected");
        self.resets_at = resets_at.map(|seconds| Time::from_seconds(seconds as i64));
    }

    pub fn end(&mut self, outcome: &Outcome, out: &mut Outputs) {
        let turn = self.current.take().unwrap_or_default();
        let all = !self.tracked && outcome.user_message_uuids.is_empty();
        let tasks = self.remove(|prompt| {
            all || prompt.stage == Stage::Started || outcome.user_message_uuids.contains(&prompt.uuid)
        });
        let ending = self.ending(outcome, &turn);
        if let Some(text) = turn.text.filter(|_| !matches!(ending, Ending::Answered(_))) {
            out.event(AgentEvent::Said(text));
        }
        let cost = self.cost(outcome);
        out.turn_ended(tasks, ending, cost);
    }

    /// Nothing more is coming for the prompts that it has taken.
    pub fn idled(&mut self, out: &mut Outputs) {
        let started = self.remove(|prompt| prompt.stage == Stage::Started);
        if self.current.take().is_some() || !started.is_empty() {
            out.turn_ended(started, Ending::Failed { why: "Claude Code stopped without an answer".into() }, None);
        }
        for task in self.remove(|prompt| prompt.stage == Stage::Repeated) {
            out.refuse_prompt(task, "Claude Code had already received this prompt, and did not run it again");
        }
    }

    fn ending(&mut self, outcome: &Outcome, turn: &Turn) -> Ending {
        let overflowed_before = take(&mut self.overflowed);
        let reason = outcome.terminal_reason.as_deref().unwrap_or_default();
        let error = turn.error.as_deref().unwrap_or_default();
        if !outcome.is_error && !reason.starts_with("aborted") {
            let result = outcome.result.clone().filter(|text| !text.is_empty());
            return Ending::Answered(result.or_else(|| turn.text.clone()).unwrap_or_default());
        }
        let why = outcome.why();
        let status = outcome.api_error_status;
        self.overflowed = reason == "prompt_too_long";
        if turn.refusals >= REFUSALS || status == Some(401) || error == "authentication_failed" {
            Ending::SignedOut { fix: SIGN_IN.to_owned() }
        } else if reason.starts_with("aborted") {
            Ending::Interrupted
        } else if status == Some(429) || error == "rate_limit" {
            Ending::Limited { resets_at: self.resets_at }
        } else if outcome.api_error.as_deref() == Some("tool_history_mismatch")
            // The API names the entry of the history that it refuses.
            || status == Some(400) && why.contains("messages.")
            // Once may be the fault of that prompt alone.
            || self.overflowed && overflowed_before
        {
            Ending::Corrupted { why }
        } else {
            Ending::Failed { why }
        }
    }

    fn cost(&mut self, outcome: &Outcome) -> Option<f64> {
        let total = outcome.total_cost_usd?;
        let before = std::mem::replace(&mut self.total_cost, total);
        Some(match &outcome.model_usage_since_last_result {
            // After a resume the total may include earlier runs.
            Some(models) => models.values().fold(0.0, |sum, usage| sum + usage.cost_usd),
            None => (total - before).max(0.0),
        })
    }
}
