//! Prompts: stored, given to the agent at most once, and always brought to an end that someone hears of.

use super::{
    Effect, Job, Outcome, Supervisor,
    jobs::Purpose,
    requests::Call,
    state::{Grant, Task},
};
use crate::{
    AgentName, LinkState, ProjectName, Refusal, Reply, SessionId, TaskId, TaskState, TaskView, Update, UserName,
    access::Place, agent::AgentCommand, notice::Notice, table::Write, text,
};
use ccr_channel::MediaKind;
use ccr_config::AgentKind;
use std::collections::BTreeMap;

const MOST_QUEUED: usize = 200;
/// The largest file or voice note, in bytes.
pub const MAX_MEDIA: u64 = 25 << 20;
const LONGEST_ANSWER: usize = 1 << 20;
const CARRY_ON: &str = "[ccr] Your usage limit has reset. Carry on with the last request from where you stopped.";
const STORED: &str = "👀";
pub(super) const DONE: &str = "✅";
const NOT_DONE: &str = "⚠️";

/// Each prompt that a stop drops gets its own message, up to this many.
const MOST_NAMED: usize = 3;

/// Who gets a message when a task ends. Its reaction and its record do not depend on this.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Audience {
    Nobody,
    Asker,
    AskerAndOwner,
}

impl Task {
    pub(super) fn spend(&mut self, cost: Option<f64>) {
        self.view.cost_usd = [self.view.cost_usd, cost].into_iter().flatten().reduce(|sum, cost| sum + cost);
    }
}

impl Supervisor {
    pub(super) fn start_tasks(&mut self) {
        for (id, task) in self.state.tasks.iter() {
            self.queues.entry(task.view.session.clone()).or_default().insert(*id);
        }
    }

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
        self.state
            .tasks
            .put(task, Task { view, place, locator: None, media: None, attachment: None, paused: false, grant: None });
        self.queues.entry(id.clone()).or_default().insert(task);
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

    /// The session's tasks that have not ended, oldest first.
    pub(super) fn queue(&self, id: &SessionId) -> impl Iterator<Item = &Task> + use<'_> {
        self.queues.get(id).into_iter().flatten().filter_map(|task| self.state.tasks.get(task))
    }

    pub(super) fn tasks_of(&self, id: &SessionId, state: TaskState) -> impl Iterator<Item = &Task> + use<'_> {
        self.queue(id).filter(move |task| task.view.state == state)
    }

    pub(super) fn current_task(&self, id: &SessionId) -> Option<&Task> {
        self.tasks_of(id, TaskState::Running).next()
    }

    pub(super) fn deliver_tasks(&mut self) {
        let waiting = self.queues.keys().filter(|id| self.tasks_of(id, TaskState::Queued).next().is_some());
        for id in waiting.cloned().collect::<Vec<_>>() {
            self.deliver_next(&id, false);
        }
    }

    fn deliver_next(&mut self, id: &SessionId, into_running_turn: bool) {
        let Some(task) = self.tasks_of(id, TaskState::Queued).next() else { return };
        let (Some(session), task_id) = (self.state.sessions.get(id), task.view.id) else { return };
        if let Some(media) = task.media.clone() {
            let link = self.state.link.state(&self.settings.whatsapp);
            if matches!(link, LinkState::Off | LinkState::Unpaired | LinkState::LoggedOut) {
                let why = "WhatsApp was unlinked before I had the file.";
                self.end_task(task_id, TaskState::Cancelled, why, None, Audience::Asker);
                return self.deliver_next(id, false);
            }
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
            Ok(Outcome::Transcribed(text)) if text.trim().is_empty() => {
                return self.end_task(id, TaskState::Cancelled, "I heard no words in it.", None, Audience::Asker);
            }
            Ok(Outcome::Transcribed(text)) => {
                task.view.prompt = format!("{}\n{text}", task.view.prompt).trim().to_owned();
                let (place, text) = (task.place.clone(), self.mask.prose(&text));
                self.tell(place.as_ref(), &Notice::Heard { text });
            }
            // It is fetched again when the link is back.
            Err(_) if !self.state.link.is_up() => return,
            outcome => {
                return self.end_task(
                    id,
                    TaskState::Cancelled,
                    &outcome.err().unwrap_or_default(),
                    None,
                    Audience::Asker,
                );
            }
        }
        if let Some(task) = self.state.tasks.edit(&id) {
            task.media = None;
        }
    }

    pub(super) fn end_task(
        &mut self,
        id: TaskId,
        state: TaskState,
        answer: &str,
        cost: Option<f64>,
        audience: Audience,
    ) {
        let Some(mut task) = self.state.tasks.take(&id) else { return };
        task.spend(cost);
        let Task { mut view, place, locator, grant, .. } = task;
        let session = view.session.clone();
        if self.queues.get_mut(&session).is_some_and(|queue| queue.remove(&id) && queue.is_empty()) {
            self.queues.remove(&session);
        }
        let answer = self.mask.prose(&match text::head(answer, LONGEST_ANSWER) {
            (whole, 0) => whole.to_owned(),
            (start, more) => format!("{start}\n\n({more} more characters are in the session's log)"),
        });
        view.prompt = self.mask.prose(&view.prompt);
        view.pull_request = pull_request_in(&answer);
        (view.state, view.answer, view.ended_at) = (state, Some(answer), Some(self.now));
        self.batch.writes.push(Write::Task(view.clone()));
        if let (Some(Place::Chat(chat)), Some(locator)) = (&place, &locator) {
            self.react(chat, locator, if state == TaskState::Done { DONE } else { NOT_DONE });
        }
        self.push(&Update::TaskEnded { task: view.clone() }, |caller| caller.place == Place::Terminal);
        let notice = Notice::TaskEnded(view);
        match audience {
            Audience::Nobody => {}
            Audience::Asker => {
                self.tell(place.as_ref(), &notice);
                self.copy_to_owner(place.as_ref(), &notice);
            }
            Audience::AskerAndOwner => self.tell_with_owner(place.as_ref(), &notice),
        }
        if let Some(Grant { id, action, .. }) = grant {
            self.tell_owner(&Notice::GrantUnused { id, session, action });
        }
    }

    pub(super) fn cut_off_tasks(&mut self, id: &SessionId, why: &str, audience: Audience) {
        let open = self.state.approvals.values().filter(|approval| approval.view.session.as_ref() == Some(id));
        let open: String = open.map(|approval| format!(" You can still answer {}.", approval.view.id)).collect();
        for task in self.tasks_of(id, TaskState::Running).map(|task| task.view.id).collect::<Vec<_>>() {
            self.end_task(task, TaskState::Uncertain, &format!("{why}{open}"), None, audience);
        }
    }

    /// Ends the tasks that a usage limit broke off, which only their own conversation can carry on.
    pub(super) fn abandon_paused_tasks(&mut self, id: &SessionId, why: &str) {
        let paused = self.tasks_of(id, TaskState::Queued).filter(|task| task.paused);
        for task in paused.map(|task| task.view.id).collect::<Vec<_>>() {
            self.end_task(task, TaskState::Uncertain, why, None, Audience::Asker);
        }
    }

    pub(super) fn cancel_tasks(&mut self, id: &SessionId, why: &str) {
        self.abandon_paused_tasks(id, why);
        let mut counts = BTreeMap::<Option<Place>, usize>::new();
        let waiting = self.tasks_of(id, TaskState::Queued).map(|task| (task.view.id, task.place.clone()));
        for (task, place) in waiting.collect::<Vec<_>>() {
            let count = counts.entry(place).or_default();
            *count += 1;
            let audience = if *count <= MOST_NAMED { Audience::Asker } else { Audience::Nobody };
            self.end_task(task, TaskState::Cancelled, why, None, audience);
        }
        for (place, count) in counts.into_iter().filter(|(_, count)| *count > MOST_NAMED) {
            self.tell(place.as_ref(), &Notice::MoreCancelled { session: id.clone(), prompts: count - MOST_NAMED });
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
