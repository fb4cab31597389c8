//! Prompts: stored, given to the agent at most once, and always brought to an end that someone hears of.

use super::{Effect, Job, Outcome, Supervisor, jobs::Purpose, requests::Call, state::Task};
use crate::{
    AgentName, ProjectName, Refusal, Reply, SessionId, TaskId, TaskState, TaskView, Update, UserName, access::Place,
    agent::AgentCommand, notice::Notice, table::Write, text,
};
use ccr_channel::MediaKind;
use ccr_config::AgentKind;

const MOST_QUEUED: usize = 200;
/// The largest file or voice note, in bytes.
pub const MAX_MEDIA: u64 = 25 << 20;
const LONGEST_ANSWER: usize = 1 << 20;
const CARRY_ON: &str = "[ccr] Your usage limit has reset. Carry on with the last request from where you stopped.";
const STORED: &str = "👀";
const DONE: &str = "✅";
const NOT_DONE: &str = "⚠️";

impl Supervisor {
    pub(super) fn begin(
        &mut self,
        call: &Call,
        project: Option<ProjectName>,
        agent: Option<AgentName>,
        prompt: String,
    ) -> Result<Reply, Refusal> {
        self.check_prompt(call, &prompt)?;
        let project = self.project_for(&call.caller, project)?;
        let id = self.create_session(&call.caller, project, agent)?;
        self.accept(call, &id, prompt, true)
    }

    pub(super) fn say(
        &mut self,
        call: &Call,
        session: Option<SessionId>,
        project: Option<ProjectName>,
        text: String,
    ) -> Result<Reply, Refusal> {
        self.check_prompt(call, &text)?;
        let id = if session.is_some() || (project.is_none() && call.quoted.is_some()) {
            self.steered(call, session)?
        } else {
            let project = self.project_for(&call.caller, project)?;
            match self.session_in(&call.caller, project.as_ref()) {
                Some(id) => id,
                None => return self.begin(call, project, None, text),
            }
        };
        if self.tasks_of(&id, TaskState::Queued).count() >= MOST_QUEUED {
            return Err(Refusal::invalid(format!("{id} has {MOST_QUEUED} prompts waiting already.")));
        }
        self.accept(call, &id, text, false)
    }

    fn check_prompt(&self, call: &Call, text: &str) -> Result<(), Refusal> {
        match &call.media {
            None if text.trim().is_empty() => Err(Refusal::invalid("The prompt is empty.")),
            Some(media) if media.bytes.is_some_and(|bytes| bytes > MAX_MEDIA) => {
                Err(Refusal::invalid(format!("That file is over {} MB, so I did not take it.", MAX_MEDIA >> 20)))
            }
            Some(media) if media.kind == MediaKind::Voice && self.settings.transcription.is_none() => {
                Err(Refusal::invalid("Voice notes need a [transcription] endpoint in ccr.toml. Please type it."))
            }
            None | Some(_) => Ok(()),
        }
    }

    fn accept(&mut self, call: &Call, id: &SessionId, prompt: String, created: bool) -> Result<Reply, Refusal> {
        let place = call.caller.place.clone();
        if let (Place::Chat(chat), Some(locator)) = (&place, &call.locator) {
            self.react(chat, locator, STORED);
        }
        self.edit_session(id, |session| session.last_place = Some(place.clone()));
        let task = self.enqueue(id, Some(call.caller.user.clone()), Some(place), prompt);
        if let Some(stored) = self.state.tasks.edit(&task) {
            (stored.locator, stored.media) = (call.locator.clone(), call.media.clone());
        }
        // Claude Code folds a message into the turn at its next tool result, which is how the owner steers it.
        let busy_with_a_tool =
            self.runs.get(id).is_some_and(|run| run.kind == AgentKind::Claude && run.turn.is_some() && run.tools > 0);
        self.deliver_next(id, busy_with_a_tool);
        Ok(Reply::Queued { session: self.session_view(&call.caller, id)?, task, created })
    }

    pub(super) fn enqueue(
        &mut self,
        id: &SessionId,
        by: Option<UserName>,
        place: Option<Place>,
        prompt: String,
    ) -> TaskId {
        let view = TaskView {
            id: self.state.last_task.advance(),
            session: id.clone(),
            project: self.state.sessions.get(id).and_then(|session| session.project.clone()),
            by,
            prompt,
            state: TaskState::Queued,
            answer: None,
            cost_usd: None,
            pull_request: None,
            created_at: self.now,
            ended_at: None,
        };
        let task = view.id;
        self.state.tasks.put(task, Task { view, place, locator: None, media: None, attachment: None, paused: false });
        self.move_task(task, TaskState::Queued);
        self.wake(id);
        task
    }

    pub(super) fn move_task(&mut self, task: TaskId, state: TaskState) {
        if let Some(task) = self.state.tasks.edit(&task) {
            task.view.state = state;
            self.batch
                .writes
                .push(Write::Task(TaskView { prompt: self.mask.prose(&task.view.prompt), ..task.view.clone() }));
        }
    }

    pub(super) fn tasks_of(&self, id: &SessionId, state: TaskState) -> impl Iterator<Item = &Task> {
        self.state.tasks.values().filter(move |task| task.view.state == state && task.view.session == *id)
    }

    pub(super) fn current_task(&self, id: &SessionId) -> Option<&Task> {
        self.state.tasks.values().find(|task| task.view.state == TaskState::Running && task.view.session == *id)
    }

    pub(super) fn deliver_tasks(&mut self) {
        let queued = self.state.tasks.values().filter(|task| task.view.state == TaskState::Queued);
        for id in queued.map(|task| task.view.session.clone()).collect::<std::collections::BTreeSet<_>>() {
            self.deliver_next(&id, false);
        }
    }

    fn deliver_next(&mut self, id: &SessionId, into_running_turn: bool) {
        let Some(task) = self.tasks_of(id, TaskState::Queued).next() else { return };
        let (Some(session), task_id) = (self.state.sessions.get(id), task.view.id) else { return };
        if let Some(media) = task.media.clone() {
            let fetching =
                self.jobs.values().any(|purpose| matches!(purpose, Purpose::Media(task) if *task == task_id));
            if !fetching && self.state.link.is_up() {
                self.assign(Purpose::Media(task_id), Job::Fetch { key: session.key.clone(), task: task_id, media });
            }
            return;
        }
        let able = self.can_save() && self.is_running(id) && session.limited_until.is_none();
        let Some(run) = self.runs.get(id).filter(|run| able && run.ready && !run.locked_out) else { return };
        if run.turn.is_some() && !into_running_turn {
            return self.hurry(id);
        }
        let (text, attachment) = match task.paused {
            true => (CARRY_ON.to_owned(), None),
            false => (task.view.prompt.clone(), task.attachment.clone()),
        };
        let generation = run.generation;
        let command = AgentCommand::Prompt { task: task_id, uuid: self.dice.uuid(), text, attachment };
        self.move_task(task_id, TaskState::Running);
        self.begin_turn(id);
        self.effect(Effect::Tell { session: id.clone(), generation, command, binding: true });
    }

    pub(super) fn media_fetched(&mut self, id: TaskId, outcome: Result<Outcome, String>) {
        let Some(task) = self.state.tasks.edit(&id) else { return };
        match outcome {
            Ok(Outcome::Attached(attachment)) => task.attachment = Some(attachment),
            Ok(Outcome::Transcribed(text)) => {
                task.view.prompt = format!("{}\n{text}", task.view.prompt).trim().to_owned();
                let (place, text) = (task.place.clone(), self.mask.prose(&text));
                self.tell(place.as_ref(), &Notice::Heard { text });
            }
            // It is fetched again when the link is back.
            Err(_) if !self.state.link.is_up() => return,
            outcome => return self.end_task(id, TaskState::Cancelled, &outcome.err().unwrap_or_default(), None, false),
        }
        if let Some(task) = self.state.tasks.edit(&id) {
            task.media = None;
        }
    }

    /// Records the end and tells where the prompt came from; with `failure`, the owner too.
    pub(super) fn end_task(&mut self, id: TaskId, state: TaskState, answer: &str, cost: Option<f64>, failure: bool) {
        let Some((view, place)) = self.close_task(id, state, answer, cost) else { return };
        let notice = Notice::TaskEnded(view);
        if failure {
            self.tell_with_owner(place.as_ref(), &notice);
        } else {
            self.tell(place.as_ref(), &notice);
            self.copy_to_owner(place.as_ref(), &notice);
        }
        self.lapse_grants(id);
    }

    /// Records the end, and says nothing but the reaction.
    pub(super) fn close_task(
        &mut self,
        id: TaskId,
        state: TaskState,
        answer: &str,
        cost: Option<f64>,
    ) -> Option<(TaskView, Option<Place>)> {
        let Task { mut view, place, locator, .. } = self.state.tasks.take(&id)?;
        let answer = self.mask.prose(&match text::head(answer, LONGEST_ANSWER) {
            (whole, 0) => whole.to_owned(),
            (start, more) => format!("{start}\n\n({more} more characters are in the session's log)"),
        });
        view.prompt = self.mask.prose(&view.prompt);
        view.pull_request = pull_request_in(&answer);
        view.cost_usd = [view.cost_usd, cost].into_iter().flatten().reduce(|sum, cost| sum + cost);
        (view.state, view.answer, view.ended_at) = (state, Some(answer), Some(self.now));
        self.batch.writes.push(Write::Task(view.clone()));
        if let (Some(Place::Chat(chat)), Some(locator)) = (&place, &locator) {
            self.react(chat, locator, if state == TaskState::Done { DONE } else { NOT_DONE });
        }
        self.push(&Update::TaskEnded { task: view.clone() }, |caller| caller.place == Place::Terminal);
        Some((view, place))
    }

    pub(super) fn cut_off_tasks(&mut self, id: &SessionId, why: &str, failure: bool) {
        let open = self.state.approvals.values().filter(|approval| approval.settlement.is_none());
        let open = open.filter(|approval| approval.view.session.as_ref() == Some(id));
        let open: String = open.map(|approval| format!(" You can still answer {}.", approval.view.id)).collect();
        for task in self.tasks_of(id, TaskState::Running).map(|task| task.view.id).collect::<Vec<_>>() {
            self.end_task(task, TaskState::Uncertain, &format!("{why}{open}"), None, failure);
        }
    }

    pub(super) fn cancel_tasks(&mut self, id: &SessionId, why: &str) {
        for (task, begun) in
            self.tasks_of(id, TaskState::Queued).map(|task| (task.view.id, task.paused)).collect::<Vec<_>>()
        {
            self.end_task(task, if begun { TaskState::Uncertain } else { TaskState::Cancelled }, why, None, false);
        }
    }
}

fn pull_request_in(answer: &str) -> Option<String> {
    let words = answer.split(|c: char| c.is_whitespace() || "()<>[]*`\"".contains(c));
    let mut links = words.map(|word| word.trim_end_matches(['.', ',', ';', '!'])).filter(|word| {
        let number = word.rsplit_once("/pull/").map(|(_, number)| number);
        (word.starts_with("https://") || word.starts_with("http://"))
            && number.is_some_and(|number| number.parse::<u64>().is_ok())
    });
    links.next_back().map(str::to_owned)
}
