//! Everything that survives a restart. These types are the stored format: a new field needs a default.

use crate::{
    AgentName, ApprovalId, ApprovalView, Chat, JobId, Project, ProjectName, Request, Role, SessionId, Settlement,
    TaskId, TaskView, Time, UserName,
    access::Place,
    agent::{Attachment, ConversationId},
    machines::{inbox::Inbox, ladder::Ladder, link::Link, outbox::Outbox, unread::Unread},
    table::{Record, Shelf, Slot, Table, Write},
};
use ccr_channel::{Locator, Media, MessageId};
use ccr_config::{AgentKind, Phone};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Debug, Default)]
pub struct State {
    pub(super) sessions: Table<SessionId, Session>,
    /// Only those that have not ended.
    pub(super) tasks: Table<TaskId, Task>,
    pub(super) last_task: Slot<TaskId>,
    /// Only those that are open.
    pub(super) approvals: Table<ApprovalId, Approval>,
    pub(super) settled: Table<ApprovalId, Settled>,
    pub(super) projects: Table<ProjectName, Project>,
    pub(super) users: Table<UserName, User>,
    /// By the digest of their token.
    pub(super) passes: Table<String, Pass>,
    pub(super) selections: Table<Place, Selection>,
    pub(super) sent: Table<MessageId, Sent>,
    pub(super) owed: Table<JobId, Owed>,
    pub(super) inbox: Inbox,
    pub(super) unread: Unread,
    pub(super) outbox: Outbox,
    pub(super) link: Link,
}

#[derive(Debug, thiserror::Error)]
#[error("cannot read the saved {shelf} entry {key}: {cause}")]
pub struct LoadError {
    shelf: String,
    key: String,
    cause: String,
}

impl State {
    fn shelves(&mut self) -> [(&'static str, &mut dyn Shelf); 17] {
        [
            ("sessions", &mut self.sessions),
            ("tasks", &mut self.tasks),
            ("last_task", &mut self.last_task),
            ("approvals", &mut self.approvals),
            ("settled", &mut self.settled),
            ("projects", &mut self.projects),
            ("users", &mut self.users),
            ("passes", &mut self.passes),
            ("selections", &mut self.selections),
            ("sent", &mut self.sent),
            ("owed", &mut self.owed),
            ("receipts", &mut self.inbox.receipts),
            ("floor", &mut self.inbox.floor),
            ("unread", &mut self.unread.messages),
            ("outbox", &mut self.outbox.letters),
            ("losses", &mut self.outbox.losses),
            ("link", &mut self.link.memory),
        ]
    }

    pub fn load(&mut self, record: &Record) -> Result<(), LoadError> {
        let loaded = match self.shelves().into_iter().find(|(name, _)| *name == record.shelf) {
            Some((_, shelf)) => {
                shelf.load(&record.key, record.body.as_deref().unwrap_or_default()).map_err(|error| error.to_string())
            }
            None => Err("it is from a newer ccr".to_owned()),
        };
        loaded.map_err(|cause| LoadError { shelf: record.shelf.clone(), key: record.key.clone(), cause })
    }

    pub(super) fn save(&mut self, writes: &mut Vec<Write>) {
        for (name, shelf) in self.shelves() {
            shelf.save(name, writes);
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Session {
    pub key: String,
    pub agent: Option<AgentName>,
    /// The kind of agent that `conversation` belongs to.
    pub kind: AgentKind,
    pub project: Option<ProjectName>,
    pub base: PathBuf,
    pub apart: bool,
    pub dir: Option<PathBuf>,
    /// Begun by a non-admin, and so blind to other projects.
    pub confined: bool,
    pub created_at: Time,
    pub conversation: Option<ConversationId>,
    pub ladder: Ladder,
    /// Where its latest prompt came from.
    pub last_place: Option<Place>,
    pub limited_until: Option<Time>,
    /// How to sign in, once the owner has been told.
    pub signed_out: Option<String>,
    /// Why it last went down.
    pub crash: Option<String>,
    /// Digests of the actions that are allowed for the rest of the session.
    pub allowed: Vec<String>,
    /// It goes as soon as its processes have.
    pub removed: bool,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Task {
    pub view: TaskView,
    /// `None` means the owner.
    pub place: Option<Place>,
    /// The message to react to.
    pub locator: Option<Locator>,
    /// Still to be downloaded.
    pub media: Option<Media>,
    pub attachment: Option<Attachment>,
    /// The agent has had the prompt, and met its usage limit.
    pub paused: bool,
    pub grant: Option<Grant>,
}

/// A yes that came after its agent had restarted. It is good for one call, until its task ends.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Grant {
    pub id: ApprovalId,
    pub deed: Deed,
    pub action: String,
}

/// What must be equal for two calls to be the same one.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Deed {
    /// Of the input and the folder.
    pub digest: String,
    pub commit: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Approval {
    pub view: ApprovalView,
    /// Where the prompt that led to it came from.
    pub place: Option<Place>,
    /// `None` for a question, a plan or a hook's call.
    pub deed: Option<Deed>,
    pub remind_at: Option<Time>,
}

/// Kept so that a late answer can be told what happened.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Settled {
    pub session: Option<SessionId>,
    pub settlement: Settlement,
    pub at: Time,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct User {
    pub phone: Option<Phone>,
    pub role: Role,
    pub password_hash: Option<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Pass {
    pub user: UserName,
    pub kind: PassKind,
    pub expires_at: Time,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum PassKind {
    /// Good for one sign-in, and nothing else.
    Link,
    Token,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Selection {
    Session(SessionId),
    Project(ProjectName),
}

/// One of ccr's own messages, so that a reply or a reaction to it can be understood.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Sent {
    pub chat: Chat,
    pub topic: Topic,
    pub at: Time,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct Topic {
    pub session: Option<SessionId>,
    pub approval: Option<ApprovalId>,
}

/// A chat command whose answer is being worked out. It is asked again after a crash.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Owed {
    pub user: UserName,
    pub chat: Chat,
    pub request: Request,
}
