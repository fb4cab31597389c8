//! Follows what a running agent does, and steps in when it stops making sense.

use super::{Effect, Supervisor, runs::Run, tasks::Audience};
use crate::{
    Ask, AuditKind, Chat, SessionId, TaskId, TaskState, Time,
    access::Place,
    agent::{AgentCommand, AgentEvent, Ending, Question},
    machines::{
        ladder::{Event, Wish},
        vitals::{Alarm, Duty},
    },
    notice::Notice,
    text,
    wording::span,
};
use ccr_channel::MessageId;
use ccr_config::AgentKind;
use std::{collections::BTreeSet, time::Duration};

/// The status message comes, and is edited, this many times `pace` apart.
const PROGRESS_PACES: u32 = 30;
const SHORTEST_PROGRESS_GAP: Duration = Duration::from_secs(3);
/// WhatsApp takes edits for 15 minutes.
const EDITABLE_FOR: Duration = Duration::from_mins(13);
/// How long to wait when a provider gives no time for its limit to reset, and the least when it does.
const UNKNOWN_LIMIT: Duration = Duration::from_mins(15);
const SHORTEST_LIMIT: Duration = Duration::from_secs(5);

pub(super) struct Turn {
    began: Time,
    steps: u32,
    latest: Option<String>,
    report_at: Option<Time>,
    status: Option<StatusMessage>,
    hurried: bool,
}

struct StatusMessage {
    chat: Chat,
    id: MessageId,
    posted_at: Time,
    /// Until then there is nothing to edit.
    accepted: bool,
}

impl Supervisor {
    pub(super) fn command(&mut self, id: &SessionId, command: AgentCommand, binding: bool) {
        if let Some(run) = self.runs.get(id) {
            self.effect(Effect::Tell { session: id.clone(), generation: run.generation, command, binding });
        }
    }

    pub(super) fn begin_turn(&mut self, id: &SessionId) {
        let report_at = Some(self.next_report());
        if let Some(run) = self.runs.get_mut(id) {
            run.vitals.progressed(self.now);
            self.stirred |= run.turn.is_none();
            run.turn.get_or_insert(Turn {
                began: self.now,
                steps: 0,
                latest: None,
                report_at,
                status: None,
                hurried: false,
            });
        }
    }

    /// The wait for an answer was neither a stall nor work, and its call may never run.
    pub(super) fn resume_turn(&mut self, id: &SessionId, waited: Duration) {
        let Some(run) = self.runs.get_mut(id) else { return };
        run.vitals.progressed(self.now);
        let Some(turn) = &mut run.turn else { return };
        (turn.began, turn.latest) = (self.now.min(turn.began + waited), None);
        if turn.status.is_none() {
            turn.report_at = Some(self.now + self.settings.whatsapp.pace * PROGRESS_PACES);
        }
    }

    pub(super) fn end_turn(&mut self, id: &SessionId) {
        let Some(turn) = self.runs.get_mut(id).and_then(|run| run.turn.take()) else { return };
        self.stirred = true;
        if let Some(status) = turn.status.filter(|status| status.accepted && turn.report_at.is_some()) {
            let notice =
                Notice::ProgressEnded { session: id.clone(), elapsed: self.now.since(turn.began), steps: turn.steps };
            self.post_progress(&status.chat, Some(status.id), &notice);
        }
    }

    /// A plain program may never answer, so it is told when another prompt waits.
    pub(super) fn hurry(&mut self, id: &SessionId) {
        if let Some(Run { kind: AgentKind::Command, turn: Some(turn), .. }) = self.runs.get_mut(id)
            && !std::mem::replace(&mut turn.hurried, true)
        {
            self.command(id, AgentCommand::Interrupt, false);
        }
    }

    /// Notes a tool call for the audit log, the status message and the owner's notifications.
    pub(super) fn stepped(&mut self, id: &SessionId, action: &str, verdict: &str) {
        self.audit(AuditKind::Tool, None, Some(id), action, verdict);
        let mut shown = self.mask.command(text::head(action, 1000).0);
        // On a phone, the folder's path would crowd out the file's name.
        if let Some(dir) = self.state.sessions.get(id).and_then(|session| session.dir.as_ref()) {
            shown = shown.replace(&format!(" {}/", dir.display()), " ");
        }
        let brief = text::brief(&shown, 200);
        if let Some(turn) = self.runs.get_mut(id).and_then(|run| run.turn.as_mut()) {
            (turn.steps, turn.latest) = (turn.steps + 1, Some(brief.clone()));
        }
        self.note_activity(id, brief);
    }

    pub(super) fn happened(&mut self, id: &SessionId, event: AgentEvent) {
        let running = self.is_running(id);
        let Some(run) = self.runs.get_mut(id) else { return };
        run.vitals.heard(self.now);
        if event != AgentEvent::Ponged {
            run.vitals.progressed(self.now);
        }
        match event {
            AgentEvent::Ponged => {}
            AgentEvent::Conversed(_) if run.disowned => {}
            AgentEvent::Conversed(conversation) => {
                self.edit_session(id, |session| session.conversation = Some(conversation))
            }
            AgentEvent::TurnEnded { tasks, ending, cost_usd } => self.turn_ended(id, &tasks, ending, cost_usd),
            // An agent on its way out is asked nothing and allowed nothing.
            _ if !running => {}
            AgentEvent::Readied => {
                run.ready = true;
                self.edit_session(id, |session| session.crash = None);
            }
            AgentEvent::ResumeFailed { why } => self.lose_conversation(id, why),
            AgentEvent::Unfit { why } => self.fault(id, self.mask.prose(&why), false),
            AgentEvent::SignedOut { fix } => self.lock_out(id, fix),
            AgentEvent::Progressed => self.begin_turn(id),
            AgentEvent::Retried { why } => {
                if let Some(turn) = &mut run.turn {
                    turn.latest = Some(format!("retrying: {}", self.mask.prose(&why)));
                }
            }
            AgentEvent::Said(text) => self.note_activity(id, self.mask.prose(&text)),
            AgentEvent::ToolReported { title } => self.stepped(id, &title, "not asked"),
            AgentEvent::ToolsChanged { running } => run.tools = running,
            AgentEvent::ToolRequested(tool) => {
                self.command(
                    id,
                    AgentCommand::Deny { call: tool.call, reason: "The guard did not see this call.".into() },
                    false,
                );
            }
            AgentEvent::Questioned { call, mut questions } => {
                for Question { text, choices, .. } in &mut questions {
                    let choices = choices.iter_mut().flat_map(|choice| [&mut choice.label, &mut choice.description]);
                    choices.chain([text]).for_each(|text| *text = self.mask.prose(text));
                }
                let text = questions.iter().map(|question| question.text.as_str()).collect::<Vec<_>>().join("\n");
                self.consult(id, call, &text, Ask::Questions { questions });
            }
            AgentEvent::Planned { call, plan } => self.consult(id, call, &plan, Ask::Plan),
            AgentEvent::Withdrew { call } => self.call_withdrawn(id, &call),
        }
    }

    fn lose_conversation(&mut self, id: &SessionId, why: String) {
        self.tell_owner(&Notice::ConversationLost { session: id.clone(), why: self.mask.prose(&why) });
        self.abandon_paused_tasks(id, "Its conversation was lost.");
        self.forget_conversation(id);
        self.dismiss(id, "Its conversation was lost.", Event::RenewalNeeded);
    }

    fn lock_out(&mut self, id: &SessionId, fix: String) {
        if self.runs.get_mut(id).is_none_or(|run| std::mem::replace(&mut run.locked_out, true)) {
            return;
        }
        let told = self.state.sessions.edit(id).and_then(|session| session.signed_out.replace(fix.clone()));
        if told.is_none() {
            return self.tell_owner(&Notice::SignedOut { session: id.clone(), fix });
        }
        // In a crash loop it would be said at every attempt.
        if self.state.sessions.get(id).is_some_and(|session| session.ladder.step == 0) {
            let places: BTreeSet<_> = self.tasks_of(id, TaskState::Queued).map(|task| task.place.clone()).collect();
            for place in places {
                self.tell(place.as_ref(), &Notice::StillSignedOut { session: id.clone() });
            }
        }
    }

    fn turn_ended(&mut self, id: &SessionId, tasks: &[TaskId], ending: Ending, cost: Option<f64>) {
        let mut tasks: Vec<TaskId> = self
            .tasks_of(id, TaskState::Running)
            .map(|task| task.view.id)
            .filter(|task| tasks.contains(task))
            .collect();
        let stalled = self.runs.get(id).is_some_and(|run| run.vitals.was_interrupted());
        match &ending {
            Ending::Answered(_) => {}
            // What it had been doing is reported as cut off once the process is gone.
            _ if stalled || !self.is_running(id) => return self.give_up_if(stalled, id),
            _ => {}
        }
        if tasks.is_empty() && !matches!(&ending, Ending::Answered(text) if text.trim().is_empty()) {
            let place = self.state.sessions.get(id).and_then(|session| session.last_place.clone());
            tasks.push(self.enqueue(id, None, place, String::new()));
        }
        match ending {
            Ending::Answered(text) => {
                self.edit_session(id, |session| session.signed_out = None);
                self.answered(&tasks, &text, cost);
            }
            Ending::Limited { resets_at } => self.limited(id, &tasks, resets_at, cost),
            Ending::Interrupted => self.fail(&tasks, TaskState::Uncertain, "It was interrupted.", cost),
            Ending::Failed { why } => self.fail(&tasks, TaskState::Failed, &why, cost),
            Ending::SignedOut { fix } => {
                for &task in &tasks {
                    self.end_task(task, TaskState::Failed, "It is signed out.", None, Audience::Asker);
                }
                self.lock_out(id, fix);
            }
            Ending::Corrupted { why } => {
                self.fail(&tasks, TaskState::Failed, "Its conversation is damaged; send that again.", cost);
                self.lose_conversation(id, why);
            }
        }
        if self.current_task(id).is_none() {
            self.end_turn(id);
        }
        self.give_up_if(stalled, id);
    }

    /// Prompts that shared a turn share its answer, which each place hears once.
    fn answered(&mut self, tasks: &[TaskId], text: &str, mut cost: Option<f64>) {
        let mut told = BTreeSet::new();
        for &task in tasks {
            let place = self.state.tasks.get(&task).and_then(|task| task.place.clone());
            let audience = if told.insert(place) { Audience::Asker } else { Audience::Nobody };
            self.end_task(task, TaskState::Done, text, cost.take(), audience);
        }
    }

    fn fail(&mut self, tasks: &[TaskId], state: TaskState, why: &str, mut cost: Option<f64>) {
        for &task in tasks {
            self.end_task(task, state, why, cost.take(), Audience::AskerAndOwner);
        }
    }

    fn limited(&mut self, id: &SessionId, tasks: &[TaskId], resets_at: Option<Time>, mut cost: Option<f64>) {
        let first = tasks.first().and_then(|task| self.state.tasks.get(task));
        let (place, again) = first.map(|task| (task.place.clone(), task.paused)).unwrap_or_default();
        // A time that has passed while the limit holds is no better than none.
        let resets_at = resets_at.filter(|&at| !again || at > self.now);
        let until = resets_at.unwrap_or(self.now + UNKNOWN_LIMIT).max(self.now + SHORTEST_LIMIT);
        for task in tasks {
            if let Some(task) = self.state.tasks.edit(task) {
                task.paused = true;
                task.spend(cost.take());
            }
            self.move_task(*task, TaskState::Queued);
        }
        self.edit_session(id, |session| session.limited_until = Some(until));
        if resets_at.is_some() || !again {
            let notice = Notice::Limited { session: id.clone(), until, known: resets_at.is_some() };
            self.tell_with_owner(place.as_ref(), &notice);
        }
    }

    fn give_up_if(&mut self, stalled: bool, id: &SessionId) {
        if stalled {
            let silence = span(self.settings.restart.stalled_after);
            self.fault(id, format!("It made no progress for {silence}, so I interrupted it."), false);
        }
    }

    /// `None` for a plain program, whose silence means nothing.
    fn duty(&self, id: &SessionId, run: &Run) -> Option<Duty> {
        let occupied = run.tools > 0 || self.is_asking(id);
        let spare = || !id.is_main() && self.tasks_of(id, TaskState::Queued).next().is_none();
        (run.kind != AgentKind::Command && self.is_running(id)).then(|| match (&run.turn, occupied) {
            _ if !run.ready && !run.locked_out => Duty::Starting,
            (Some(_), false) => Duty::Thinking,
            (None, false) if spare() => Duty::Spare,
            _ => Duty::Unhurried,
        })
    }

    pub(super) fn run_deadline(&self, id: &SessionId) -> Option<Time> {
        let run = self.runs.get(id)?;
        let vitals = self.duty(id, run).map(|duty| run.vitals.deadline(duty, &self.settings.restart));
        [vitals, run.turn.as_ref().and_then(|turn| turn.report_at)].into_iter().flatten().min()
    }

    pub(super) fn tick_run(&mut self, id: &SessionId) {
        self.report_progress(id);
        while let Some(duty) = self.runs.get(id).and_then(|run| self.duty(id, run))
            && let Some(run) = self.runs.get_mut(id)
            && let Some(alarm) = run.vitals.tick(self.now, duty, &self.settings.restart)
        {
            self.raise(id, alarm);
        }
    }

    fn raise(&mut self, id: &SessionId, alarm: Alarm) {
        let restart = &self.settings.restart;
        match alarm {
            Alarm::Probe => self.command(id, AgentCommand::Probe, false),
            Alarm::Interrupt => self.command(id, AgentCommand::Interrupt, false),
            Alarm::Stalled => self.give_up_if(true, id),
            Alarm::Frozen => {
                self.fault(id, format!("It froze: no sign of life for {}.", span(restart.frozen_after)), true)
            }
            Alarm::NeverStarted => self.fault(id, "It started but never became ready.".to_owned(), true),
            Alarm::Park => self.dismiss(id, "It was parked.", Event::Wished(Wish::Parked)),
        }
    }

    fn next_report(&self) -> Time {
        self.now + (self.settings.whatsapp.pace * PROGRESS_PACES).max(SHORTEST_PROGRESS_GAP)
    }

    fn report_progress(&mut self, id: &SessionId) {
        let (now, next, quiet) = (self.now, self.next_report(), self.is_asking(id) || !self.state.link.is_up());
        let place = self.current_task(id).and_then(|task| task.place.clone());
        let Some(turn) = self.runs.get_mut(id).and_then(|run| run.turn.as_mut()) else { return };
        if turn.report_at.is_none_or(|at| at > now) {
            return;
        }
        let last = turn.status.as_ref().is_some_and(|status| now.since(status.posted_at) >= EDITABLE_FOR);
        let Some(Place::Chat(chat)) = place else { return turn.report_at = None };
        turn.report_at = (!last).then_some(next);
        let (elapsed, steps, latest) = (now.since(turn.began), turn.steps, turn.latest.clone());
        let notice = Notice::Progress { session: id.clone(), elapsed, steps, latest, last };
        match &turn.status {
            _ if quiet && !last => {}
            Some(StatusMessage { accepted: false, .. }) => {}
            Some(status) => {
                let of = status.id.clone();
                self.post_progress(&chat, Some(of), &notice);
            }
            None => {
                let message = self.post_progress(&chat, None, &notice);
                if let Some(turn) = self.runs.get_mut(id).and_then(|run| run.turn.as_mut()) {
                    turn.status = message.map(|id| StatusMessage { chat, id, posted_at: now, accepted: false });
                }
            }
        }
    }

    pub(super) fn status_accepted(&mut self, id: &MessageId, wire_id: &MessageId) {
        let mut statuses = self.runs.values_mut().filter_map(|run| run.turn.as_mut()?.status.as_mut());
        if let Some(status) = statuses.find(|status| status.id == *id) {
            (status.id, status.accepted) = (wire_id.clone(), true);
        }
    }
}
