//! The life of sessions: making, starting, stopping and removing them.

use super::{
    Job, Supervisor, Workspace,
    jobs::Purpose,
    requests::{Call, Handled, ReplyTo},
    state::{Selection, Session},
    tasks::Audience,
};
use crate::{
    AgentName, AuditKind, Change, MAX_NAME, Noun, ProjectName, Refusal, Reply, Role, SessionId,
    access::Caller,
    machines::ladder::{Event, Ladder, Wish},
    text,
};
use ccr_config::AgentSettings;
use std::path::PathBuf;

const MOST_SESSIONS: usize = 200;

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
            self.cut_off_tasks(&id, "ccrd went down.", Audience::AskerAndOwner);
            self.climb(&id, Event::ClockJumped, &[]);
        }
    }

    pub(super) fn end_sessions(&mut self) {
        for id in self.state.sessions.keys_where(|_| true) {
            self.dismiss(&id, "ccrd was stopped.", Event::SupervisorExiting);
        }
    }

    pub(super) fn edit_session(&mut self, id: &SessionId, edit: impl FnOnce(&mut Session)) {
        self.state.sessions.edit(id).map(edit);
    }

    pub(super) fn default_dir(&self) -> PathBuf {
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
        self.climb(
            &id,
            if self.exiting.is_some() { Event::SupervisorExiting } else { Event::Wished(Wish::Running) },
            &[],
        );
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
            self.dismiss(id, "It was signed out.", Event::RenewalNeeded);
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
        let warning = warning.filter(|_| call.caller.sees_all());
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
        if self.state.sessions.get(&id).is_some_and(|session| session.ladder.wish == Wish::Running) {
            self.dismiss(&id, "Its conversation was cleared.", Event::RestartAsked);
        }
        self.changed(call, id, Change::Cleared, None)
    }

    pub(super) fn forget_conversation(&mut self, id: &SessionId) {
        self.edit_session(id, |session| (session.conversation, session.allowed) = (None, Vec::new()));
        if let Some(run) = self.runs.get_mut(id) {
            run.disowned = true;
        }
    }

    pub(super) fn remove_session(&mut self, call: &Call, id: SessionId) -> Handled {
        let id = self.steered(call, Some(id))?;
        if id.is_main() {
            return Err(Refusal::invalid("main cannot be removed. Stop it or clear it instead."));
        }
        let session = self.session_view(&call.caller, &id)?;
        self.state.selections.discard(|selection| *selection == Selection::Session(id.clone()));
        self.edit_session(&id, |session| session.removed = true);
        self.halt(&id);
        Ok(Some(Reply::Changed { change: Change::Removed, session, warning: None }))
    }

    pub(super) fn bury(&mut self, id: &SessionId) {
        if let Ok(workspace) = self.workspace(id) {
            self.assign(Purpose::Release(id.clone()), Job::Release(workspace));
        }
        // A later session may get this name, and must not get replies that quote this one.
        self.state.sent.discard(|sent| sent.topic.session.as_ref() == Some(id));
        self.state.settled.discard(|settled| settled.session.as_ref() == Some(id));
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
