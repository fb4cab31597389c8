//! Carries out each session's ladder: launches its process, and follows it until its whole tree is gone.

use super::{Effect, Launch, RunReport, Supervisor, tasks::Audience, turns::Turn};
use crate::{
    AuditKind, Generation, SessionId, Time,
    machines::{
        ladder::{Event, Process, Step},
        vitals::Vitals,
    },
    notice::Notice,
};
use ccr_config::AgentKind;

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

impl Supervisor {
    pub(super) fn sessions_clock_jumped(&mut self) {
        for id in self.state.sessions.keys_where(|_| true) {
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

    /// Feeds the session's ladder, and carries out its steps. `output` is for the report of a crash.
    pub(super) fn climb(&mut self, id: &SessionId, event: Event, output: &[String]) {
        let Some(session) = self.state.sessions.edit(id) else { return };
        for step in session.ladder.handle(self.now, event, &self.settings.restart) {
            match step {
                Step::Launch => self.launch(id),
                Step::Terminate => self.effect(Effect::Terminate(id.clone())),
                Step::Kill => self.effect(Effect::Kill(id.clone())),
                Step::ReportCrash { cause, retry_at, news } => {
                    self.audit(AuditKind::Restart, None, Some(id), &cause, "crashed");
                    self.edit_session(id, |session| session.crash = Some(cause.clone()));
                    if news {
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
            RunReport::Reviewed(review) => {
                run.vitals.heard(self.now);
                run.vitals.progressed(self.now);
                self.reviewed(id, *review);
            }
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
                let unasked = fault.is_some() || self.exiting.is_some();
                self.cut_off_tasks(id, why, if unasked { Audience::AskerAndOwner } else { Audience::Asker });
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
}
