//! What chat, ccrctl and the dashboard can ask for.

use crate::{AgentName, ApprovalId, AuditId, AuditKind, Chat, ProjectName, Role, SessionId, TaskId, Time, UserName};
use ccr_config::{Phone, Secret};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

/// The longest prompt, reason or answer, in bytes.
pub const MAX_TEXT: usize = 256 * 1024;
/// The longest encoded request. JSON may spend six bytes on one.
pub const MAX_FRAME: usize = 8 * MAX_TEXT;
/// The entries on a page of the audit log, unless the filter says otherwise.
pub const AUDIT_PAGE: usize = 50;

/// Where `session` is absent, a chat or the dashboard means its selected session.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "verb", rename_all = "snake_case", deny_unknown_fields)]
pub enum Request {
    /// Needs no sign-in, and so tells nothing but whether all is well.
    Health,
    Help,
    /// Everything, or one session.
    Status {
        session: Option<SessionId>,
    },
    Sessions,
    /// Selects a session, or a project of that name.
    Use {
        session: SessionId,
    },
    New {
        project: Option<ProjectName>,
        agent: Option<AgentName>,
        prompt: String,
    },
    Say {
        session: Option<SessionId>,
        project: Option<ProjectName>,
        text: String,
    },
    Start {
        session: Option<SessionId>,
    },
    /// Callers on a socket are answered once the process tree is gone.
    Stop {
        session: Option<SessionId>,
    },
    /// Callers on a socket are answered once the new process runs, or has failed to.
    Restart {
        session: Option<SessionId>,
    },
    Clear {
        session: Option<SessionId>,
    },
    Remove {
        session: SessionId,
    },
    Logs {
        log: Log,
        lines: usize,
    },
    Diff {
        session: Option<SessionId>,
    },
    /// Newest first.
    Tasks {
        session: Option<SessionId>,
        before: Option<TaskId>,
    },
    Task {
        id: TaskId,
    },

    Approvals,
    Allow {
        session: Option<SessionId>,
        id: ApprovalId,
        /// Also allow this very action for the rest of the session.
        #[serde(default)]
        always: bool,
    },
    Deny {
        session: Option<SessionId>,
        id: ApprovalId,
        reason: Option<String>,
    },
    /// Answers an agent's questions or plan: the numbers of the choices, or free text.
    Answer {
        id: ApprovalId,
        text: String,
    },

    /// Starts pairing, which watchers follow as `Update::Pairing`.
    Login {
        phone: Option<Phone>,
    },
    Logout,
    /// Reads the settings again and sends a test by every route.
    TestAlerts,
    RestartLink,
    RestartDaemon,
    /// Makes ccrd exit, so that the service can take over.
    Shutdown,

    Projects,
    AddProject {
        name: ProjectName,
        source: ProjectSource,
        #[serde(default)]
        checks: Vec<String>,
    },
    /// Replaces the parts that are given.
    EditProject {
        name: ProjectName,
        members: Option<Vec<UserName>>,
        chats: Option<Vec<Chat>>,
        checks: Option<Vec<String>>,
        /// Empty text means the remote's own default.
        default_branch: Option<String>,
    },
    /// Allows the chat that this comes from for a project.
    Join {
        project: ProjectName,
    },
    RemoveProject {
        name: ProjectName,
    },
    /// Watchers follow it as `Update::Indexing`.
    IndexProject {
        name: ProjectName,
    },
    SearchProject {
        name: ProjectName,
        query: String,
    },

    Users,
    /// Adds a user, or changes the number and role of one.
    AddUser {
        name: UserName,
        phone: Option<Phone>,
        role: Role,
    },
    RemoveUser {
        name: UserName,
    },
    /// A one-time sign-in link, for the owner or as an invitation.
    WebLink {
        user: Option<UserName>,
    },
    SignIn {
        credential: Credential,
    },
    SignOut,
    WhoAmI,
    SetPassword {
        password: Secret,
    },

    Audit {
        filter: AuditFilter,
    },
    /// The last 24 hours.
    Timeline,
    Settings,
    /// Runs the checks that only the daemon can: those inside its sandbox.
    Diagnose,
    /// Keeps the connection open for `Update`s.
    Watch,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Log {
    Supervisor,
    Selected,
    Session(SessionId),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProjectSource {
    /// Absolute, or starting with `~`.
    Folder(PathBuf),
    Url(String),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Credential {
    /// What follows `#link=` in a sign-in link.
    Link(Secret),
    Password {
        user: UserName,
        password: Secret,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct AuditFilter {
    pub kind: Option<AuditKind>,
    pub session: Option<SessionId>,
    pub user: Option<UserName>,
    pub text: Option<String>,
    pub since: Option<Time>,
    /// The `next` of the page before.
    pub before: Option<AuditId>,
    /// 50 unless given, and at most 1,000.
    pub limit: Option<usize>,
}
