//! Shows the state to a caller, and records its changes for the timeline.

use super::{Supervisor, state::Session};
use crate::{
    Condition, LinkState, LinkView, Mark, Refusal, SessionId, SessionState, SessionView, Status, Subject, TaskState,
    access::Caller,
    machines::ladder::{Process, Wish},
    table::Write,
    text,
};

impl Supervisor {
    pub(super) fn status(&self, caller: &Caller, only: Option<&SessionId>) -> Result<Status, Refusal> {
        let mut approvals = self.open_approvals(caller);
        approvals.retain(|approval| only.is_none() || approval.session.as_ref() == only);
        let link = &self.state.link;
        let all = caller.sees_all();
        Ok(Status {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            pid: self.pid,
            started_at: self.started_at,
            link: LinkView {
                state: link.state(&self.settings.whatsapp),
                transport: self.settings.whatsapp.transport,
                number: link.memory.number.clone(),
                since: link.since,
                next_attempt: link.next_attempt(),
                reconnects: link.reconnects,
                outbox: self.state.outbox.len(),
                problem: link.problem().filter(|_| all).map(|problem| self.mask.prose(problem)),
            },
            sessions: match only {
                Some(id) => vec![self.session_view(caller, id)?],
                None => self.session_views(caller),
            },
            approvals,
            web: self.web.clone(),
            agents: self.settings.agents.keys().filter_map(|name| name.parse().ok()).collect(),
            problems: self.troubles.values().filter(|_| all).cloned().collect(),
        })
    }

    pub(super) fn session_views(&self, caller: &Caller) -> Vec<SessionView> {
        let mut views: Vec<_> =
            self.visible_sessions(caller).filter_map(|(id, _)| self.session_view(caller, id).ok()).collect();
        views.sort_by_key(|view| !view.id.is_main());
        views
    }

    pub(super) fn session_view(&self, caller: &Caller, id: &SessionId) -> Result<SessionView, Refusal> {
        let (session, run) = (self.session(caller, id)?, self.runs.get(id));
        let signed_out = session.signed_out.as_ref().filter(|_| run.is_some_and(|run| run.locked_out));
        let problem = signed_out.map(|fix| format!("It is signed out. {fix}")).or_else(|| session.crash.clone());
        let configured =
            || session.confined || self.agent_settings(session.agent.as_ref()).is_ok_and(|agent| agent.sandbox);
        let doing = self.current_task(id).filter(|task| task.view.by.is_some());
        Ok(SessionView {
            id: id.clone(),
            state: self.state_of(id, session),
            kind: session.kind,
            project: session.project.clone(),
            dir: session.dir.clone().unwrap_or_else(|| session.base.clone()),
            selected: self.selected_session(caller).map_or(id.is_main(), |selected| selected == id),
            sandbox: run.map_or_else(configured, |run| run.sandbox),
            pid: run.and_then(|run| run.pid),
            up_since: if let Process::Running { since } = session.ladder.process { Some(since) } else { None },
            restarts: session.ladder.restarts,
            next_attempt: session.ladder.next_attempt.or(session.limited_until),
            doing: doing.map(|task| text::brief(&self.mask.prose(text::head(&task.view.prompt, 1000).0), 100)),
            queued: self.tasks_of(id, TaskState::Queued).count(),
            problem: problem.filter(|_| !caller.place.is_group()),
        })
    }

    fn state_of(&self, id: &SessionId, session: &Session) -> SessionState {
        match (session.ladder.wish, &session.ladder.process, self.runs.get(id)) {
            (Wish::Stopped, ..) => SessionState::Stopped,
            (Wish::Parked, ..) => SessionState::Parked,
            (Wish::Running, Process::Absent, _) => SessionState::Backoff,
            _ if session.limited_until.is_some() => SessionState::Limited,
            (_, Process::Running { .. }, Some(run)) if run.locked_out || self.is_asking(id) => SessionState::Waiting,
            (_, Process::Running { .. }, Some(run)) if run.turn.is_some() => SessionState::Working,
            (_, Process::Running { .. }, Some(run)) if run.ready => SessionState::Idle,
            _ => SessionState::Starting,
        }
    }

    fn link_condition(&self) -> Condition {
        match self.state.link.state(&self.settings.whatsapp) {
            LinkState::Up | LinkState::Probing => Condition::Up,
            LinkState::Off | LinkState::Unpaired => Condition::Off,
            LinkState::Connecting | LinkState::Backoff | LinkState::Conflict | LinkState::LoggedOut => Condition::Down,
        }
    }

    fn condition_of(&self, id: &SessionId, session: &Session) -> Condition {
        match (session.ladder.wish, self.runs.get(id)) {
            (Wish::Stopped | Wish::Parked, _) => Condition::Off,
            // So that a restart on request shows, and not as an outage.
            (Wish::Running, Some(run)) if run.dismissal.is_some() && session.crash.is_none() => Condition::Off,
            (Wish::Running, Some(run)) if !run.locked_out && session.crash.is_none() => Condition::Up,
            (Wish::Running, _) => Condition::Down,
        }
    }

    pub(super) fn is_healthy(&self) -> bool {
        self.can_save() && !self.conditions.values().any(|condition| *condition == Condition::Down)
    }

    pub(super) fn mark_conditions(&mut self) {
        let sessions = self
            .state
            .sessions
            .iter()
            .map(|(id, session)| (Subject::Session(id.clone()), self.condition_of(id, session)));
        let daemon = if self.exiting.is_some() { Condition::Off } else { Condition::Up };
        let present = [(Subject::Daemon, daemon), (Subject::Link, self.link_condition())].into_iter().chain(sessions);
        let changed: Vec<_> =
            present.filter(|(subject, condition)| self.conditions.get(subject) != Some(condition)).collect();
        for (subject, condition) in changed {
            self.conditions.insert(subject.clone(), condition);
            self.batch.writes.push(Write::Mark(Mark { at: self.now, subject, condition }));
        }
        if self.conditions.len() > self.state.sessions.len() + 2 {
            self.conditions
                .retain(|subject, _| !matches!(subject, Subject::Session(id) if !self.state.sessions.contains_key(id)));
        }
    }
}
