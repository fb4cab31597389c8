//! Projects and the people who work on them.

use super::{
    Job, Supervisor,
    requests::{Call, Handled},
    state::{Selection, User},
};
use crate::{
    Chat, Noun, Project, ProjectName, ProjectSource, Refusal, Reply, Request, Role, UserName, UserView,
    access::{Caller, Place},
    machines::ladder::Event,
};
use ccr_config::Phone;
use std::path::PathBuf;

const MOST_PROJECTS: usize = 500;
const MOST_USERS: usize = 500;

impl Supervisor {
    /// The owner is always there, and is stored only once there is a password to keep.
    pub(super) fn user(&self, name: &UserName) -> Result<User, Refusal> {
        let owner =
            || (*name == UserName::owner()).then_some(User { phone: None, role: Role::Admin, password_hash: None });
        let unknown = || Refusal::unknown(Noun::User, name.as_str(), self.state.users.keys().map(UserName::as_str));
        self.state.users.get(name).cloned().or_else(owner).ok_or_else(unknown)
    }

    pub(super) fn user_with(&self, phone: &Phone) -> Option<UserName> {
        if self.settings.whatsapp.owners.contains(phone) {
            return Some(UserName::owner());
        }
        self.state.users.iter().find(|(_, user)| user.phone.as_ref() == Some(phone)).map(|(name, _)| name.clone())
    }

    pub(super) fn caller_named(&self, user: UserName, place: Place) -> Option<Caller> {
        Some(Caller { role: self.user(&user).ok()?.role, user, place })
    }

    pub(super) fn user_view(&self, name: &UserName) -> Result<UserView, Refusal> {
        let user = self.user(name)?;
        let projects = self.state.projects.values().filter(|project| project.members.contains(name));
        Ok(UserView {
            name: name.clone(),
            phone: user.phone,
            role: user.role,
            has_password: user.password_hash.is_some(),
            projects: projects.map(|project| project.name.clone()).collect(),
        })
    }

    pub(super) fn user_views(&self) -> Vec<UserView> {
        let owner = UserName::owner();
        let others = self.state.users.keys().filter(|name| **name != owner);
        [&owner].into_iter().chain(others).filter_map(|name| self.user_view(name).ok()).collect()
    }

    pub(super) fn add_user(&mut self, name: UserName, phone: Option<Phone>, role: Role) -> Result<Reply, Refusal> {
        if name == UserName::owner() {
            return Err(Refusal::invalid("The owner is always an admin. List their numbers under whatsapp.owners."));
        }
        if let Some(other) = phone.as_ref().and_then(|phone| self.user_with(phone)).filter(|other| *other != name) {
            return Err(Refusal::invalid(format!("That number already belongs to {other}.")));
        }
        if self.state.users.len() >= MOST_USERS && !self.state.users.contains_key(&name) {
            return Err(Refusal::invalid(format!("There are {MOST_USERS} users already.")));
        }
        let password_hash = self.state.users.get(&name).and_then(|user| user.password_hash.clone());
        self.state.users.put(name.clone(), User { phone, role, password_hash });
        self.user_view(&name).map(Reply::User)
    }

    pub(super) fn remove_user(&mut self, name: UserName) -> Result<Reply, Refusal> {
        if name == UserName::owner() {
            return Err(Refusal::invalid("The owner cannot be removed."));
        }
        self.user(&name)?;
        self.state.users.take(&name);
        self.state.passes.discard(|pass| pass.user == name);
        self.state.selections.take(&Place::Web(name.clone()));
        for project in self.state.projects.keys_where(|project| project.members.contains(&name)) {
            if let Some(project) = self.state.projects.edit(&project) {
                project.members.retain(|member| *member != name);
            }
        }
        Ok(Reply::UserRemoved { name })
    }

    fn check_new_project(&self, name: &ProjectName) -> Result<(), Refusal> {
        match self.state.projects.get(name) {
            Some(project) => {
                Err(Refusal::invalid(format!("There is already a project {name}, in {}.", project.dir.display())))
            }
            None if self.state.projects.len() >= MOST_PROJECTS => {
                Err(Refusal::invalid(format!("There are {MOST_PROJECTS} projects already.")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn add_project(
        &mut self,
        call: &Call,
        name: ProjectName,
        source: ProjectSource,
        checks: Vec<String>,
    ) -> Handled {
        self.check_new_project(&name)?;
        let job = Job::LocateProject { name: name.clone(), source: source.clone() };
        self.defer(call, Request::AddProject { name, source, checks }, job)
    }

    pub(super) fn project_located(
        &mut self,
        name: ProjectName,
        dir: PathBuf,
        url: Option<String>,
        checks: Vec<String>,
    ) -> Result<Reply, Refusal> {
        self.check_new_project(&name)?;
        let project = Project {
            name: name.clone(),
            dir,
            url,
            default_branch: None,
            checks,
            members: Vec::new(),
            chats: Vec::new(),
        };
        self.state.projects.put(name, project.clone());
        // A sandbox is built at launch, so the new folder is hidden only from sessions that start again.
        for id in self.state.sessions.keys_where(|session| session.confined) {
            if self.runs.get(&id).is_some_and(|run| run.dismissal.is_none()) {
                self.dismiss(&id, "It was restarted to hide a new project from it.", Event::RenewalNeeded);
            }
        }
        Ok(Reply::Project(project))
    }

    pub(super) fn edit_project(
        &mut self,
        caller: &Caller,
        name: &ProjectName,
        members: Option<Vec<UserName>>,
        chats: Option<Vec<Chat>>,
        checks: Option<Vec<String>>,
        default_branch: Option<String>,
    ) -> Result<Reply, Refusal> {
        let old = self.project(caller, name)?.clone();
        members.iter().flatten().try_for_each(|member| self.user(member).map(drop))?;
        let default_branch = default_branch.map(|branch| branch.trim().to_owned()).or(old.default_branch);
        let project = Project {
            members: members.unwrap_or(old.members),
            chats: chats.unwrap_or(old.chats),
            checks: checks.unwrap_or(old.checks),
            default_branch: default_branch.filter(|branch| !branch.is_empty()),
            ..old
        };
        self.state.projects.put(name.clone(), project.clone());
        Ok(Reply::Project(project))
    }

    pub(super) fn join(&mut self, caller: &Caller, name: &ProjectName) -> Result<Reply, Refusal> {
        // The admin is choosing among all projects, not only those that this chat has already.
        let mut project = self.project(&Caller { place: Place::Terminal, ..caller.clone() }, name)?.clone();
        if let Place::Chat(chat) = &caller.place
            && !project.chats.contains(chat)
        {
            project.chats.push(chat.clone());
        }
        self.state.projects.put(name.clone(), project.clone());
        Ok(Reply::Project(project))
    }

    pub(super) fn remove_project(&mut self, caller: &Caller, name: &ProjectName) -> Result<Reply, Refusal> {
        let dir = self.project(caller, name)?.dir.clone();
        let used = self.state.sessions.keys_where(|session| !session.removed && session.project.as_ref() == Some(name));
        if let Some(session) = used.first() {
            return Err(Refusal::invalid(format!("The session {session} works in {name}. Remove it first.")));
        }
        self.state.projects.take(name);
        self.state.selections.discard(|selection| *selection == Selection::Project(name.clone()));
        Ok(Reply::ProjectRemoved { name: name.clone(), dir })
    }
}
