//! Who may ask for what, whichever interface they use.

use crate::{Chat, Log, Project, ProjectName, Refusal, Request, Role, UserName};
use serde::{Deserialize, Serialize};

/// Where a request came from, and so where its answer goes. Each has its own selected session.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Place {
    Terminal,
    Web(UserName),
    Chat(Chat),
}

impl Place {
    pub fn is_group(&self) -> bool {
        matches!(self, Self::Chat(Chat::Group(_)))
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    pub user: UserName,
    pub role: Role,
    pub place: Place,
}

impl Caller {
    /// Whether it may know of things outside any project: the supervisor, the link and the owner's sessions.
    pub fn sees_all(&self) -> bool {
        self.role == Role::Admin && !self.place.is_group()
    }

    /// A group sees only the projects that allow it, even when an admin asks.
    pub fn sees(&self, project: &Project) -> bool {
        let allowed_here = match &self.place {
            Place::Chat(chat @ Chat::Group(_)) => project.chats.contains(chat),
            Place::Chat(_) | Place::Terminal | Place::Web(_) => true,
        };
        allowed_here && (self.role == Role::Admin || project.members.contains(&self.user))
    }
}

/// The projects that a caller's queries may cover. `None` is everything.
pub type Scope = Option<Vec<ProjectName>>;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    Anywhere,
    /// Not from a group.
    Private,
    /// From a terminal or the dashboard.
    Desk,
    Terminal,
    Web,
    Chat,
}

/// The one gate for every request. `None` is a visitor who has not signed in to the dashboard.
/// What a request names is then looked up only among the things that the caller sees.
pub fn permit(caller: Option<&Caller>, request: &Request) -> Result<(), Refusal> {
    use Request as R;
    let (role, reach) = match request {
        R::Health => return Ok(()),
        R::SignIn { .. } if caller.is_none() => return Ok(()),
        R::SignIn { .. } | R::SignOut | R::SetPassword { .. } => (Role::Viewer, Reach::Web),
        // A group shares one selection, which decides where the others' prompts go.
        R::Use { .. } if caller.is_some_and(|caller| caller.place.is_group()) => (Role::Developer, Reach::Anywhere),
        R::Help | R::Status { .. } | R::Sessions | R::Use { .. } | R::Diff { .. } | R::Approvals | R::Projects => {
            (Role::Viewer, Reach::Anywhere)
        }
        R::Logs { log: Log::Selected | Log::Session(_), .. } => (Role::Viewer, Reach::Private),
        R::Tasks { .. } | R::Task { .. } | R::SearchProject { .. } | R::WhoAmI | R::Timeline | R::Watch => {
            (Role::Viewer, Reach::Desk)
        }
        R::New { .. }
        | R::Say { .. }
        | R::Start { .. }
        | R::Stop { .. }
        | R::Restart { .. }
        | R::Clear { .. }
        | R::Remove { .. }
        | R::Deny { .. }
        | R::Answer { .. } => (Role::Developer, Reach::Anywhere),
        R::Allow { .. } => (Role::Admin, Reach::Anywhere),
        R::Join { .. } => (Role::Admin, Reach::Chat),
        R::Logs { log: Log::Supervisor, .. }
        | R::Login { .. }
        | R::Logout
        | R::TestAlerts
        | R::RestartLink
        | R::RestartDaemon
        | R::AddProject { .. }
        | R::EditProject { .. }
        | R::RemoveProject { .. }
        | R::IndexProject { .. }
        | R::Users
        | R::AddUser { .. }
        | R::RemoveUser { .. }
        | R::WebLink { .. }
        | R::Audit { .. }
        | R::Settings
        | R::Diagnose => (Role::Admin, Reach::Desk),
        R::Shutdown => (Role::Admin, Reach::Terminal),
    };
    let caller = caller.ok_or(Refusal::SignInNeeded)?;
    if caller.role < role {
        return Err(Refusal::forbidden(match role {
            Role::Admin => "Only an admin may do that.",
            Role::Developer | Role::Viewer => "A viewer can only read.",
        }));
    }
    match (reach, &caller.place) {
        (Reach::Anywhere, _)
        | (Reach::Desk, Place::Terminal | Place::Web(_))
        | (Reach::Terminal, Place::Terminal)
        | (Reach::Web, Place::Web(_))
        | (Reach::Chat, Place::Chat(_)) => Ok(()),
        (Reach::Private, place) if !place.is_group() => Ok(()),
        (Reach::Private, _) => Err(Refusal::forbidden("Ask me that in a direct chat.")),
        (Reach::Desk | Reach::Terminal, _) => Err(Refusal::forbidden("That works only through ccrctl.")),
        (Reach::Web, _) => Err(Refusal::forbidden("That works only on the dashboard.")),
        (Reach::Chat, _) => Err(Refusal::forbidden("Send that in the WhatsApp chat that should join.")),
    }
}
