//! What comes back: replies, refusals and the updates that watchers get.

use crate::{ApprovalId, ProjectName, SessionId, TaskId, Time, UserName, views::*};
use ccr_config::{Phone, Secret};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// One JSON line from the control socket. Each `Request` line gets one `Replied` or `Refused`, in order.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Frame {
    Replied(Reply),
    Refused(Refusal),
    Updated(Update),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "reply", content = "data", rename_all = "snake_case")]
pub enum Reply {
    Health {
        ok: bool,
    },
    Help,
    Status(Box<Status>),
    Sessions(Vec<SessionView>),
    Selected {
        session: Option<SessionId>,
        project: Option<ProjectName>,
    },
    /// The prompt is stored. `created` says that its session is new.
    Queued {
        session: SessionView,
        task: TaskId,
        created: bool,
    },
    Changed {
        change: Change,
        session: SessionView,
        warning: Option<String>,
    },
    Logs(Vec<LogLine>),
    Diff {
        session: SessionId,
        summary: String,
        patch: String,
    },
    Tasks {
        tasks: Vec<TaskView>,
        next: Option<TaskId>,
    },
    Task {
        task: TaskView,
        steps: Vec<AuditEntry>,
    },
    Approvals(Vec<ApprovalView>),
    Settled {
        id: ApprovalId,
        session: Option<SessionId>,
        settlement: Settlement,
    },
    PairingStarted,
    /// `unlinked` is false when WhatsApp could not be told.
    LoggedOut {
        unlinked: bool,
    },
    AlertsTested(Vec<Check>),
    LinkRestarted {
        warning: Option<String>,
    },
    Restarting,
    ShuttingDown,
    Projects(Vec<Project>),
    Project(Project),
    ProjectRemoved {
        name: ProjectName,
        dir: PathBuf,
    },
    Indexed {
        files: u64,
        changed: u64,
    },
    Hits {
        hits: Vec<Hit>,
        /// Why the embeddings model, though set, had no part in them.
        caveat: Option<String>,
    },
    Users(Vec<UserView>),
    User(UserView),
    UserRemoved {
        name: UserName,
    },
    WebLink {
        url: Secret,
        expires_at: Time,
    },
    SignedIn {
        token: Secret,
        user: UserView,
    },
    SignedOut,
    PasswordSet,
    /// Newest first. A page of a text search can be short or empty and still have a `next`.
    Audit {
        entries: Vec<AuditEntry>,
        next: Option<crate::AuditId>,
    },
    /// Oldest first, led by the state that each subject had when the period began.
    Timeline {
        from: Time,
        to: Time,
        marks: Vec<Mark>,
    },
    /// The settings in force, without secrets.
    Settings {
        file: PathBuf,
        values: Vec<(String, String)>,
    },
    Checks(Vec<Check>),
    Watching,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Started,
    Stopped,
    Restarted,
    Cleared,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "refusal", rename_all = "snake_case")]
pub enum Refusal {
    SignInNeeded,
    WrongCredential,
    TooManyAttempts {
        until: Time,
    },
    Forbidden {
        why: String,
    },
    Unknown {
        noun: Noun,
        name: String,
        suggestion: Option<String>,
    },
    WhichProject {
        choices: Vec<ProjectName>,
    },
    AlreadySettled {
        id: ApprovalId,
        settlement: Settlement,
    },
    /// The action cannot be undone, so a reaction or a bare yes is not enough.
    TypedIdNeeded {
        id: ApprovalId,
    },
    /// The request cannot be carried out as it stands.
    Invalid {
        why: String,
    },
    /// It was tried, and went wrong.
    Failed {
        why: String,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Noun {
    Command,
    Session,
    Project,
    User,
    Agent,
    Request,
    Task,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "update", rename_all = "snake_case")]
pub enum Update {
    /// Something that a page may show has changed: ask again.
    Changed,
    /// What the phone would be sent, worded and safe to print. Only terminals get these.
    Message { text: String },
    /// Only terminals get these.
    TaskEnded { task: TaskView },
    /// Only admins get these.
    Pairing { pairing: Pairing },
    /// Only admins get these.
    Indexing { project: ProjectName, done: u64, total: u64 },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Pairing {
    Qr { payload: String },
    Code { code: String },
    Paired { number: Phone },
    Failed { why: String },
}

impl Refusal {
    pub(crate) fn unknown<'a>(noun: Noun, name: &str, known: impl IntoIterator<Item = &'a str>) -> Self {
        let suggestion = ccr_config::nearest(name, known).map(str::to_owned);
        Self::Unknown { noun, name: crate::text::brief(name, crate::MAX_NAME), suggestion }
    }

    pub(crate) fn invalid(why: impl Into<String>) -> Self {
        Self::Invalid { why: why.into() }
    }

    pub(crate) fn forbidden(why: impl Into<String>) -> Self {
        Self::Forbidden { why: why.into() }
    }
}
