//! Finds the project and session that a request means, among those that its caller may see.

use super::{
    Supervisor,
    requests::Call,
    state::{Selection, Session},
};
use crate::{
    Noun, Project, ProjectName, Refusal, Reply, Role, SessionId, UserName,
    access::{Caller, Place, Scope},
};

impl Supervisor {
    pub(super) fn visible_projects(&self, caller: &Caller) -> impl Iterator<Item = &Project> {
        self.state.projects.values().filter(move |project| caller.sees(project))
    }

    pub(super) fn scope(&self, caller: &Caller) -> Scope {
        (!caller.sees_all()).then(|| self.visible_projects(caller).map(|project| project.name.clone()).collect())
    }

    pub(super) fn project(&self, caller: &Caller, name: &ProjectName) -> Result<&Project, Refusal> {
        self.state.projects.get(name).filter(|project| caller.sees(project)).ok_or_else(|| {
            Refusal::unknown(
                Noun::Project,
                name.as_str(),
                self.visible_projects(caller).map(|project| project.name.as_str()),
            )
        })
    }

    pub(super) fn sees(&self, caller: &Caller, session: &Session) -> bool {
        let project = session.project.as_ref().and_then(|name| self.state.projects.get(name));
        !session.removed && (caller.sees_all() || project.is_some_and(|project| caller.sees(project)))
    }

    pub(super) fn visible_sessions(&self, caller: &Caller) -> impl Iterator<Item = (&SessionId, &Session)> {
        self.state.sessions.iter().filter(move |(_, session)| self.sees(caller, session))
    }

    pub(super) fn session(&self, caller: &Caller, id: &SessionId) -> Result<&Session, Refusal> {
        self.state.sessions.get(id).filter(|session| self.sees(caller, session)).ok_or_else(|| {
            Refusal::unknown(Noun::Session, id.as_str(), self.visible_sessions(caller).map(|(id, _)| id.as_str()))
        })
    }

    pub(super) fn selected_session(&self, caller: &Caller) -> Option<&SessionId> {
        match self.state.selections.get(&caller.place)? {
            Selection::Session(id) => self.session(caller, id).is_ok().then_some(id),
            Selection::Project(_) => None,
        }
    }

    pub(super) fn select(&mut self, caller: &Caller, id: &SessionId) -> Result<Reply, Refusal> {
        let project = self.visible_projects(caller).find(|project| project.name.as_str() == id.as_str());
        let (selection, reply) = match (self.session(caller, id), project) {
            (Ok(session), _) => (
                Selection::Session(id.clone()),
                Reply::Selected { session: Some(id.clone()), project: session.project.clone() },
            ),
            (Err(_), Some(Project { name, .. })) => {
                (Selection::Project(name.clone()), Reply::Selected { session: None, project: Some(name.clone()) })
            }
            (Err(refusal), None) => return Err(refusal),
        };
        self.state.selections.put(caller.place.clone(), selection);
        Ok(reply)
    }

    /// The named project; the selected one; the chat's only one; the sender's only one. `None` is the owner's folder.
    pub(super) fn project_for(
        &self,
        caller: &Caller,
        named: Option<ProjectName>,
    ) -> Result<Option<ProjectName>, Refusal> {
        if let Some(name) = named {
            return self.project(caller, &name).map(|_| Some(name));
        }
        match self.state.selections.get(&caller.place) {
            Some(Selection::Project(name)) if self.project(caller, name).is_ok() => return Ok(Some(name.clone())),
            Some(Selection::Session(id)) if let Ok(session) = self.session(caller, id) => {
                return Ok(session.project.clone());
            }
            Some(_) | None => {}
        }
        let names = |wanted: &dyn Fn(&Project) -> bool| -> Vec<ProjectName> {
            self.visible_projects(caller)
                .filter(|project| wanted(project))
                .map(|project| project.name.clone())
                .collect()
        };
        let of_chat = names(&|project| matches!(&caller.place, Place::Chat(chat) if project.chats.contains(chat)));
        let of_sender = names(&|project| project.members.contains(&caller.user));
        match (of_chat.as_slice(), of_sender.as_slice()) {
            ([only], _) | (_, [only]) => Ok(Some(only.clone())),
            ([], _) if caller.sees_all() && (of_sender.is_empty() || caller.user == UserName::owner()) => Ok(None),
            _ => Err(Refusal::WhichProject { choices: names(&|_| true) }),
        }
    }

    /// A non-admin could read other projects through a session that is not confined.
    pub(super) fn may_steer(caller: &Caller, session: &Session) -> bool {
        caller.role == Role::Admin || session.confined
    }

    /// The session to use in a project: the selected one if it is there, or else the newest.
    pub(super) fn session_in(&self, caller: &Caller, project: Option<&ProjectName>) -> Option<SessionId> {
        let fits = |session: &Session| {
            session.project.as_ref() == project && (caller.role == Role::Viewer || Self::may_steer(caller, session))
        };
        let selected = self.selected_session(caller).filter(|id| self.state.sessions.get(id).is_some_and(fits));
        let newest = || {
            self.visible_sessions(caller)
                .filter(|(_, session)| fits(session))
                .max_by_key(|(_, session)| session.created_at)
        };
        match (selected, project) {
            (Some(id), _) => Some(id.clone()),
            (None, None) => Some(SessionId::main()),
            (None, Some(_)) => newest().map(|(id, _)| id.clone()),
        }
    }

    /// The named session; the one whose message is quoted; the selected one; the one in the caller's project.
    pub(super) fn addressed(&self, call: &Call, named: Option<SessionId>) -> Result<SessionId, Refusal> {
        let caller = &call.caller;
        if let Some(id) = named.or_else(|| call.quoted.clone()).or_else(|| self.selected_session(caller).cloned()) {
            return self.session(caller, &id).map(|_| id);
        }
        let project = self.project_for(caller, None)?;
        self.session_in(caller, project.as_ref())
            .ok_or_else(|| Refusal::invalid("There is no session here yet. Start one with new."))
    }

    pub(super) fn steered(&self, call: &Call, named: Option<SessionId>) -> Result<SessionId, Refusal> {
        let id = self.addressed(call, named)?;
        if Self::may_steer(&call.caller, self.session(&call.caller, &id)?) {
            Ok(id)
        } else {
            Err(Refusal::forbidden(format!("{id} is an admin's session. Start your own with new.")))
        }
    }
}
