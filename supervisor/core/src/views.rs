//! The data that replies carry.

use crate::{AgentName, ApprovalId, AuditId, Chat, ProjectName, SessionId, TaskId, Time, UserName, agent::Question};
use ccr_config::{AgentKind, Phone, TransportKind};
use serde::{Deserialize, Serialize};
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Status {
    pub version: String,
    pub pid: u32,
    pub started_at: Time,
    pub link: LinkView,
    pub sessions: Vec<SessionView>,
    pub approvals: Vec<ApprovalView>,
    /// The dashboard's address, when it is listening.
    pub web: Option<String>,
    /// The agents that `new` can name.
    pub agents: Vec<AgentName>,
    /// What is wrong with the supervisor itself, each with its fix.
    pub problems: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LinkState {
    Off,
    Unpaired,
    Connecting,
    Up,
    Probing,
    Backoff,
    Conflict,
    LoggedOut,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LinkView {
    pub state: LinkState,
    pub transport: TransportKind,
    pub number: Option<Phone>,
    /// When it last came up or went down.
    pub since: Time,
    pub next_attempt: Option<Time>,
    pub reconnects: u32,
    /// Messages that the server has not yet accepted.
    pub outbox: usize,
    pub problem: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SessionState {
    Starting,
    Idle,
    Working,
    Waiting,
    Backoff,
    Limited,
    Parked,
    Stopped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SessionView {
    pub id: SessionId,
    pub state: SessionState,
    pub kind: AgentKind,
    pub project: Option<ProjectName>,
    pub dir: PathBuf,
    /// Whether it is the caller's selected session.
    pub selected: bool,
    pub sandbox: bool,
    /// The root of its process tree.
    pub pid: Option<u32>,
    pub up_since: Option<Time>,
    /// Restarts after a failure. Requested ones do not count.
    pub restarts: u32,
    /// When a backoff or a usage limit ends.
    pub next_attempt: Option<Time>,
    /// The start of the prompt that it is working on.
    pub doing: Option<String>,
    /// Prompts that it has not been given yet.
    pub queued: usize,
    pub problem: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ApprovalView {
    pub id: ApprovalId,
    /// `None` for an agent that the owner runs by hand.
    pub session: Option<SessionId>,
    /// The session, or the agent and its folder.
    pub who: String,
    /// The whole command, question or plan, with secrets masked.
    pub action: String,
    #[serde(flatten)]
    pub ask: Ask,
    pub asked_at: Time,
    pub expires_at: Time,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Ask {
    Action {
        /// Completes "shop wants to ...".
        verb: String,
        reason: String,
        consequences: Vec<String>,
        reversible: bool,
    },
    /// Choices are numbered from 1, straight through all the questions.
    Questions {
        questions: Vec<Question>,
    },
    Plan,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "outcome", rename_all = "snake_case")]
pub enum Settlement {
    Allowed {
        by: UserName,
        always: bool,
    },
    /// Allowed after the agent had restarted, so it may make that one call again.
    Granted {
        by: UserName,
    },
    Denied {
        by: UserName,
    },
    Answered {
        by: UserName,
    },
    Expired,
    Withdrawn,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    Queued,
    Running,
    Done,
    Failed,
    /// Cut off, so some of it may have run. It is never run again.
    Uncertain,
    /// Dropped before the agent saw it.
    Cancelled,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TaskView {
    pub id: TaskId,
    pub session: SessionId,
    pub project: Option<ProjectName>,
    /// `None` when ccr or the agent itself began it.
    pub by: Option<UserName>,
    pub prompt: String,
    pub state: TaskState,
    /// The agent's Markdown when it is done; otherwise what went wrong.
    pub answer: Option<String>,
    pub cost_usd: Option<f64>,
    pub pull_request: Option<String>,
    pub created_at: Time,
    pub ended_at: Option<Time>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Project {
    pub name: ProjectName,
    pub dir: PathBuf,
    /// Where the operator pushes, recorded when the project was added.
    pub url: Option<String>,
    pub default_branch: Option<String>,
    /// Shell commands that the operator's `run_checks` runs.
    pub checks: Vec<String>,
    pub members: Vec<UserName>,
    pub chats: Vec<Chat>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Hit {
    pub path: String,
    pub first_line: u32,
    pub last_line: u32,
    pub snippet: String,
}

/// In rising order of power.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Viewer,
    Developer,
    Admin,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct UserView {
    pub name: UserName,
    pub phone: Option<Phone>,
    pub role: Role,
    pub has_password: bool,
    pub projects: Vec<ProjectName>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum AuditKind {
    Command,
    Tool,
    Decision,
    Restart,
    Eviction,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct AuditEntry {
    pub id: AuditId,
    pub at: Time,
    pub kind: AuditKind,
    /// `None` when ccr or an agent acted.
    pub user: Option<UserName>,
    pub session: Option<SessionId>,
    pub task: Option<TaskId>,
    pub text: String,
    /// The verdict, the decision, or where a command came from.
    pub outcome: String,
}

/// From `at` on, `subject` was in `condition`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Mark {
    pub at: Time,
    pub subject: Subject,
    pub condition: Condition,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Subject {
    /// While it is down, so is everything else.
    Daemon,
    Link,
    Session(SessionId),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Condition {
    Up,
    /// Not running, against the owner's wish.
    Down,
    /// Not running, by choice.
    Off,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub at: Time,
    pub text: String,
}

/// One finding of `doctor`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Check {
    pub name: String,
    pub grade: Grade,
    pub detail: String,
    pub fix: Option<String>,
}

impl Check {
    pub fn ok(name: &str, detail: impl ToString) -> Self {
        Self { name: name.to_owned(), grade: Grade::Ok, detail: detail.to_string(), fix: None }
    }

    pub fn note(name: &str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { grade: Grade::Note, fix: Some(fix.to_string()), ..Self::ok(name, detail) }
    }

    pub fn failed(name: &str, detail: impl ToString, fix: impl ToString) -> Self {
        Self { grade: Grade::Failed, ..Self::note(name, detail, fix) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Grade {
    Ok,
    Note,
    Failed,
}
