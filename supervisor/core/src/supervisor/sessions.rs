//! The life of sessions: making, starting, stopping and removing them.

use super::{
    Effect, Job, Launch, RunReport, Supervisor, Workspace,
    jobs::Purpose,
    requests::{Call, Handled, ReplyTo},
    state::{Selection, Session},
    turns::Turn,
};
use crate::{
    AgentName, AuditKind, Change, Generation, MAX_NAME, Noun, ProjectName, Refusal, Reply, Role, SessionId, Time,
    access::Caller,
    machines::{
        ladder::{Event, Ladder, Process, Step, Wish},
        vitals::Vitals,
    },
    notice::Notice,
    text,
};
use ccr_config::{AgentKind, AgentSettings};
use std::path::PathBuf;

const MOST_SESSIONS: usize = 200;

/// One run of a session's process, from its launch until its whole tree is gone.
pub(super) struct Run {
    pub generation: Generation,
    pub kind: AgentKind,
    pub sandbox: bool,
    pub pid: Option<u32>,
    pub ready: bool,
    pub vitals: Vitals,
    pub turn: Option<Turn>,
    pub tools: usize,
    /// It has no login, so it gets no prompt.
    pub locked_out: bool,
    /// Its conversation is no longer the session's.
    pub disowned: bool,
    /// Why it was asked to end, for the prompts that this cuts off.
    pub dismissal: Option<&'static str>,
}

pub(super) struct Waiter {
    call: Call,
    session: SessionId,
    change: Change,
    warning: Option<String>,
}

impl Supervisor {
    pub(super) fn start_sessions(&mut self) {
        let main = SessionId::main();
        if !self.state.sessions.contains_key(&main) {
            let session = self.blank_session(main.to_string(), self.default_dir());
            self.state.sessions.put(main, session);
        }
        for id in self.state.sessions.keys_where(|_| true) {
            self.cut_off_tasks(&id, "ccrd went down.", true);
            self.climb(&id, Event::ClockJumped, &[]);
        }
    }

    pub(super) fn end_sessions(&mut self) {
        for id in self.state.sessions.keys_where(|_| true) {
            self.dismiss(&id, "ccrd was stopped.", Event::SupervisorExiting);
        }
    }

    pub(super) fn sessions_clock_jumped(&mut self) {
        for id in self.state.sessions.keys_where(|session| session.ladder.wish == Wish::Running) {
            if let Some(run) = self.runs.get_mut(&id) {
                run.vitals = Vitals::new(self.now);
            }
            self.climb(&id, Event::ClockJumped, &[]);
        }
    }

    pub(super) fn sessions_deadline(&self) -> Option<Time> {
        let stored = self
            .state
            .sessions
            .values()
            .flat_map(|session| [session.ladder.deadline(&self.settings.restart), session.limited_until]);
        stored.chain(self.runs.keys().map(|id| self.run_deadline(id))).flatten().min()
    }

    pub(super) fn tick_sessions(&mut self) {
        let due = |at: Option<Time>| at.is_some_and(|at| at <= self.now);
        let climbing = self.state.sessions.keys_where(|session| due(session.ladder.deadline(&self.settings.restart)));
        let released = self.state.sessions.keys_where(|session| due(session.limited_until));
        let running: Vec<_> = self.runs.keys().filter(|id| due(self.run_deadline(id))).cloned().collect();
        released.iter().for_each(|id| self.edit_session(id, |session| session.limited_until = None));
        running.iter().for_each(|id| self.tick_run(id));
        climbing.iter().for_each(|id| self.climb(id, Event::Ticked, &[]));
    }

    pub(super) fn edit_session(&mut self, id: &SessionId, edit: impl FnOnce(&mut Session)) {
        self.state.sessions.edit(id).map(edit);
    }

    fn default_dir(&self) -> PathBuf {
        self.settings.agent.dir.clone().unwrap_or_default()
    }

    fn blank_session(&self, key: String, base: PathBuf) -> Session {
        Session {
            key,
            agent: None,
            kind: self.settings.agent.kind,
            project: None,
            base,
            apart: false,
            dir: None,
            confined: false,
            created_at: self.now,
            conversation: None,
            ladder: Ladder::default(),
            last_place: None,
            limited_until: None,
            signed_out: None,
            crash: None,
            allowed: Vec::new(),
            removed: false,
        }
    }

    pub(super) fn agent_settings(&self, name: Option<&AgentName>) -> Result<&AgentSettings, Refusal> {
        let Some(name) = name else { return Ok(&self.settings.agent) };
        let found = self.settings.agents.iter().find(|(key, _)| key.to_lowercase() == name.as_str());
        let unknown = || Refusal::unknown(Noun::Agent, name.as_str(), self.settings.agents.keys().map(String::as_str));
        found.map(|(_, agent)| agent).ok_or_else(unknown)
    }

    pub(super) fn create_session(
        &mut self,
        caller: &Caller,
        project: Option<ProjectName>,
        agent: Option<AgentName>,
    ) -> Result<SessionId, Refusal> {
        if self.state.sessions.len() >= MOST_SESSIONS {
            return Err(Refusal::invalid(format!("There are {MOST_SESSIONS} sessions already. Remove some first.")));
        }
        let settings = self.agent_settings(agent.as_ref())?;
        let confined = caller.role != Role::Admin;
        if confined && !settings.sandbox {
            return Err(Refusal::forbidden("That agent runs with no sandbox, so only an admin may start it."));
        }
        let base = match &project {
            Some(name) => self.project(caller, name)?.dir.clone(),
            None => settings.dir.clone().unwrap_or_else(|| self.default_dir()),
        };
        let stem = project.as_ref().map(|name| text::head(name.as_str(), MAX_NAME - 4).0);
        let names = (1..).map(|number| match (stem, number) {
            (Some(stem), 1) => SessionId(stem.to_owned()),
            (Some(stem), _) => SessionId(format!("{stem}-{number}")),
            (None, _) => SessionId(format!("s{}", number + 1)),
        });
        let id = names.into_iter().find(|id| !self.state.sessions.contains_key(id)).unwrap_or_else(SessionId::main);
        let shares = |other: &Session| !other.apart && (other.base.starts_with(&base) || base.starts_with(&other.base));
        let (apart, kind) = (self.state.sessions.values().any(shares), settings.kind);
        let key = format!("{id}-{}", self.dice.approval_id());
        let session = Session { agent, kind, project, apart, confined, ..self.blank_session(key, base) };
        self.state.sessions.put(id.clone(), session);
        self.state.selections.put(caller.place.clone(), Selection::Session(id.clone()));
        self.climb(&id, Event::Wished(Wish::Running), &[]);
        Ok(id)
    }

    pub(super) fn workspace(&self, id: &SessionId) -> Result<Workspace, Refusal> {
        let session = self.state.sessions.get(id).ok_or_else(|| Refusal::unknown(Noun::Session, id.as_str(), []))?;
        let mut agent = self.agent_settings(session.agent.as_ref())?.clone();
        agent.sandbox |= session.confined;
        let project = match &session.project {
            Some(name) => self.state.projects.get(name),
            None => self.state.projects.values().find(|project| project.dir == session.base),
        };
        let foreign = session.confined.then(|| {
            let projects = self.state.projects.values().map(|project| project.dir.clone());
            let owners = self.state.sessions.values().map(|other| other.base.clone());
            let mut dirs: Vec<_> = projects.chain(owners).filter(|dir| *dir != session.base).collect();
            dirs.sort();
            dirs.dedup();
            dirs
        });
        let (key, base, dir) = (session.key.clone(), session.base.clone(), session.dir.clone());
        Ok(Workspace {
            session: id.clone(),
            key,
            agent,
            project: project.cloned(),
            base,
            apart: session.apart,
            dir,
            foreign,
        })
    }

    /// Feeds the session's ladder, and carries out its steps. `output` is for the report of a crash.
    pub(super) fn climb(&mut self, id: &SessionId, event: Event, output: &[String]) {
        let Some(session) = self.state.sessions.edit(id) else { return };
        for step in session.ladder.handle(self.now, event, &self.settings.restart) {
            match step {
                Step::Launch => self.launch(id),
                Step::Terminate => self.effect(Effect::Terminate(id.clone())),
                Step::Kill => self.effect(Effect::Kill(id.clone())),
                Step::ReportCrash { cause, retry_at, first } => {
                    self.audit(AuditKind::Restart, None, Some(id), &cause, "crashed");
                    self.edit_session(id, |session| session.crash = Some(cause.clone()));
                    if first {
                        let output = output.iter().map(|line| self.mask.command(line)).collect();
                        self.tell_owner(&Notice::Crashed { session: id.clone(), cause, output, retry_at });
                    } else {
                        self.effect(Effect::Log(format!("{id} is down again. {cause}")));
                    }
                }
                Step::ReportRecovery => self.tell_owner(&Notice::Recovered { session: id.clone() }),
            }
        }
        if !self.is_running(id) {
            self.release_calls(id);
        }
        if !self.runs.contains_key(id) && self.state.sessions.get(id).is_some_and(|session| session.removed) {
            self.bury(id);
        }
    }

    pub(super) fn is_running(&self, id: &SessionId) -> bool {
        self.state.sessions.get(id).is_some_and(|session| matches!(session.ladder.process, Process::Running { .. }))
    }

    fn launch(&mut self, id: &SessionId) {
        let dir = self.default_dir();
        if id.is_main() {
            self.edit_session(id, |main| main.base = dir);
        }
        let workspace = match self.workspace(id) {
            Ok(workspace) => workspace,
            Err(_) => {
                return self.climb(id, Event::Ended { cause: "Its agent is no longer in ccr.toml.".to_owned() }, &[]);
            }
        };
        let (generation, kind) = (self.last_generation.advance(), workspace.agent.kind);
        let Some(session) = self.state.sessions.edit(id) else { return };
        if std::mem::replace(&mut session.kind, kind) != kind {
            session.conversation = None;
        }
        let run = Run {
            generation,
            kind,
            sandbox: workspace.agent.sandbox,
            pid: None,
            ready: false,
            vitals: Vitals::new(self.now),
            turn: None,
            tools: 0,
            locked_out: false,
            disowned: false,
            dismissal: None,
        };
        self.runs.insert(id.clone(), run);
        let launch = Launch { generation, workspace, resume: session.conversation.clone(), fresh: self.dice.uuid() };
        self.effect(Effect::Launch(Box::new(launch)));
    }

    pub(super) fn ran(&mut self, id: &SessionId, generation: Generation, report: RunReport) {
        let Some(run) = self.runs.get_mut(id).filter(|run| run.generation == generation) else { return };
        match report {
            RunReport::Spawned { pid, dir } => {
                (run.pid, run.vitals) = (Some(pid), Vitals::new(self.now));
                self.effect(Effect::Log(format!("{id} started in {}", dir.display())));
                self.edit_session(id, |session| session.dir = Some(dir));
                self.climb(id, Event::Spawned, &[]);
            }
            RunReport::Happened(event) => self.happened(id, event),
            RunReport::Reviewed(review) => self.reviewed(id, *review),
            RunReport::Weighed { bytes } => {
                if let Some(cap) = self.settings.restart.memory_cap.filter(|&cap| bytes > cap) {
                    self.fault(
                        id,
                        format!("It grew to {} MB, past its memory cap of {} MB.", bytes >> 20, cap >> 20),
                        false,
                    );
                }
            }
            RunReport::Ended { cause, output } => {
                let (cause, dismissal) = (self.mask.prose(&cause), run.dismissal);
                let fault = match self.state.sessions.get(id).map(|session| &session.ladder.process) {
                    Some(Process::Stopping { fault, .. }) => fault.clone(),
                    _ => Some(cause.clone()),
                };
                self.release_calls(id);
                let why = fault.as_deref().or(dismissal).unwrap_or_default();
                self.cut_off_tasks(id, why, fault.is_some() || self.exiting.is_some());
                self.end_turn(id);
                self.runs.remove(id);
                self.climb(id, Event::Ended { cause }, &output);
            }
        }
    }

    pub(super) fn fault(&mut self, id: &SessionId, cause: String, frozen: bool) {
        self.climb(id, Event::Misbehaved { cause, frozen }, &[]);
    }

    /// Ends the process on purpose.
    pub(super) fn dismiss(&mut self, id: &SessionId, why: &'static str, event: Event) {
        if let Some(run) = self.runs.get_mut(id) {
            run.dismissal = Some(why);
        }
        self.climb(id, event, &[]);
    }

    pub(super) fn start_session(&mut self, call: &Call, named: Option<SessionId>) -> Handled {
        let id = self.steered(call, named)?;
        self.edit_session(&id, |session| session.limited_until = None);
        self.wake(&id);
        self.climb(&id, Event::Wished(Wish::Running), &[]);
        self.changed(call, id, Change::Started, None)
    }

    /// Gives a parked or signed-out session another chance.
    pub(super) fn wake(&mut self, id: &SessionId) {
        if self.state.sessions.get(id).is_some_and(|session| session.ladder.wish == Wish::Parked) {
            self.climb(id, Event::Wished(Wish::Running), &[]);
        } else if self.is_running(id) && self.runs.get(id).is_some_and(|run| run.locked_out) {
            self.dismiss(id, "It was signed out.", Event::RestartAsked);
        }
    }

    pub(super) fn stop_session(&mut self, call: &Call, named: Option<SessionId>) -> Handled {
        let id = self.steered(call, named)?;
        self.halt(&id);
        self.changed(call, id, Change::Stopped, None)
    }

    fn halt(&mut self, id: &SessionId) {
        self.withdraw_all(id);
        self.cancel_tasks(id, "The session was stopped.");
        self.edit_session(id, |session| (session.limited_until, session.crash) = (None, None));
        self.dismiss(id, "It was stopped.", Event::Wished(Wish::Stopped));
    }

    pub(super) fn restart_session(
        &mut self,
        call: &Call,
        named: Option<SessionId>,
        warning: Option<String>,
    ) -> Handled {
        let id = self.steered(call, named)?;
        self.audit(AuditKind::Restart, Some(&call.caller.user), Some(&id), "restart", "requested");
        self.edit_session(&id, |session| session.limited_until = None);
        self.dismiss(&id, "It was restarted.", Event::RestartAsked);
        self.changed(call, id, Change::Restarted, warning)
    }

    pub(super) fn clear_session(&mut self, call: &Call, named: Option<SessionId>) -> Handled {
        let id = self.steered(call, named)?;
        self.withdraw_all(&id);
        self.cancel_tasks(&id, "The conversation was cleared.");
        self.forget_conversation(&id);
        self.changed(call, id, Change::Cleared, None)
    }

    pub(super) fn forget_conversation(&mut self, id: &SessionId) {
        self.edit_session(id, |session| (session.conversation, session.allowed) = (None, Vec::new()));
        if let Some(run) = self.runs.get_mut(id) {
            run.disowned = true;
        }
        if self.state.sessions.get(id).is_some_and(|session| session.ladder.wish == Wish::Running) {
            self.dismiss(id, "Its conversation was cleared.", Event::RestartAsked);
        }
    }

    pub(super) fn remove_session(&mut self, call: &Call, id: SessionId) -> Handled {
        let id = self.steered(call, Some(id))?;
        if id.is_main() {
            return Err(Refusal::invalid("main cannot be removed. Stop it or clear it instead."));
        }
        let session = self.session_view(&call.caller, &id)?;
        self.state.selections.discard(|selection| *selection == Selection::Session(id.clone()));
        // A later session may get this name, and must not get replies that quote this one.
        self.state.sent.discard(|sent| sent.topic.session.as_ref() == Some(&id));
        self.edit_session(&id, |session| session.removed = true);
        self.halt(&id);
        Ok(Some(Reply::Changed { change: Change::Removed, session, warning: None }))
    }

    fn bury(&mut self, id: &SessionId) {
        if let Ok(workspace) = self.workspace(id) {
            self.assign(Purpose::Release(id.clone()), Job::Release(workspace));
        }
        self.state.approvals.discard(|approval| approval.view.session.as_ref() == Some(id));
        self.state.sessions.take(id);
    }

    /// A chat is answered at once, in the same commit. A caller on a socket waits for the result.
    fn changed(&mut self, call: &Call, session: SessionId, change: Change, warning: Option<String>) -> Handled {
        if let ReplyTo::Chat(_) = call.reply_to {
            return Ok(Some(Reply::Changed { change, session: self.session_view(&call.caller, &session)?, warning }));
        }
        self.waiting.push(Waiter { call: call.clone(), session, change, warning });
        Ok(None)
    }

    pub(super) fn answer_waiters(&mut self) {
        let sessions = &self.state.sessions;
        let settled =
            |waiter: &mut Waiter| sessions.get(&waiter.session).is_none_or(|session| session.ladder.is_settled());
        for Waiter { call, session, change, warning } in self.waiting.extract_if(.., settled).collect::<Vec<_>>() {
            let view = self.session_view(&call.caller, &session);
            self.respond(&call.reply_to, view.map(|session| Some(Reply::Changed { change, session, warning })));
        }
    }
}
