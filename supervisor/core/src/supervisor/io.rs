//! What the supervisor is told, and what it asks to have done.

use crate::{
    AuditFilter, Generation, JobId, Project, ProjectName, ProjectSource, Refusal, Reply, Request, SessionId, TaskId,
    Ticket, Time, Update,
    access::Scope,
    agent::{AgentCommand, AgentEvent, Attachment, CallId, ConversationId},
    table::Write,
};
use ccr_channel::{Inbound, LinkEvent, Media, Opening, Outbound};
use ccr_config::{AgentSettings, Secret, Settings};
use ccr_guard_hook::{Action, Judgement, hook};
use std::{path::PathBuf, sync::Arc};
use uuid::Uuid;

#[derive(Debug)]
pub enum Input {
    /// The deadline has come.
    Ticked,
    /// The machine woke from suspend, or its clock was set.
    ClockJumped,
    Requested {
        ticket: Ticket,
        origin: Origin,
        request: Request,
    },
    /// A watcher or a waiting hook has gone.
    Left(Ticket),
    Received(Inbound),
    Linked {
        generation: Generation,
        report: LinkReport,
    },
    Ran {
        session: SessionId,
        generation: Generation,
        report: RunReport,
    },
    HookAsked {
        ticket: Ticket,
        question: hook::Question,
        consequences: Vec<String>,
    },
    Worked {
        job: JobId,
        outcome: Result<Outcome, String>,
    },
    Indexed {
        project: ProjectName,
        done: u64,
        total: u64,
    },
    /// The dashboard's address, when it is listening.
    Served(Option<String>),
    /// `None` ends the trouble.
    Troubled {
        trouble: Trouble,
        why: Option<String>,
    },
    Evicted(Vec<String>),
    ExitAsked,
}

/// Stamped by the front that received a request.
#[derive(Clone, Debug)]
pub enum Origin {
    Terminal,
    Web { token: Option<Secret> },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trouble {
    Database,
    Logs,
    Guard,
    Settings,
    Web,
    Alerts,
}

#[derive(Debug)]
pub enum LinkReport {
    Happened(LinkEvent),
    Heard(Time),
    Hunted { evicted: bool },
}

#[derive(Debug)]
pub enum RunReport {
    Spawned {
        pid: u32,
        dir: PathBuf,
    },
    /// Never `ToolRequested`, which comes judged, as `Reviewed`.
    Happened(AgentEvent),
    Reviewed(Box<Review>),
    Weighed {
        bytes: u64,
    },
    /// The whole process tree is gone, or never started. It comes last, and once.
    Ended {
        cause: String,
        output: Vec<String>,
    },
}

/// A tool call with the guard's judgement.
#[derive(Debug)]
pub struct Review {
    pub call: CallId,
    pub action: Action,
    pub input: String,
    pub cwd: PathBuf,
    pub judgement: Judgement,
    /// These two are worked out only for an ask.
    pub consequences: Vec<String>,
    pub commit: Option<String>,
}

/// The result of one input: commit the writes, then carry out the effects in order.
#[derive(Debug, Default)]
pub struct Batch {
    pub writes: Vec<Write>,
    pub effects: Vec<Effect>,
}

#[derive(Debug)]
#[expect(clippy::large_enum_variant, reason = "an effect lives for one step of the hub")]
pub enum Effect {
    Reply {
        ticket: Ticket,
        result: Result<Reply, Refusal>,
    },
    Push {
        ticket: Ticket,
        update: Update,
    },
    /// Ends a watch whose sign-in is no longer good.
    Dismiss(Ticket),
    /// Not to be carried out if it allows and the writes could not be committed.
    Decide {
        ticket: Ticket,
        decision: hook::Decision,
    },
    Launch(Box<Launch>),
    /// `binding` says that a crash must not forget it, so it waits until the writes are committed.
    Tell {
        session: SessionId,
        generation: Generation,
        command: AgentCommand,
        binding: bool,
    },
    Terminate(SessionId),
    Kill(SessionId),
    Link(LinkCommand),
    /// The headline may go anywhere; the text only to the desktop.
    Alert {
        headline: String,
        text: String,
    },
    Work {
        id: JobId,
        job: Job,
    },
    Configure(Arc<Settings>),
    Log(String),
    Exit {
        restart: bool,
    },
}

#[derive(Debug)]
pub enum LinkCommand {
    /// Evicts rivals first.
    Open {
        generation: Generation,
        opening: Opening,
    },
    Close,
    Probe,
    Send(Outbound),
    Hunt,
}

#[derive(Clone, Debug)]
pub struct Launch {
    pub generation: Generation,
    pub workspace: Workspace,
    pub resume: Option<ConversationId>,
    pub fresh: Uuid,
}

/// Where a session works, and what it may see.
#[derive(Clone, Debug)]
pub struct Workspace {
    pub session: SessionId,
    /// Names its own folders. Unlike the id, it is never used again.
    pub key: String,
    pub agent: AgentSettings,
    pub project: Option<Project>,
    pub base: PathBuf,
    /// Another session had `base` first, so this one gets a worktree.
    pub apart: bool,
    /// Where it last ran.
    pub dir: Option<PathBuf>,
    /// For a non-admin's session: the other projects' folders.
    pub foreign: Option<Vec<PathBuf>>,
}

/// Slow work, or work on what is not held in memory.
#[derive(Debug)]
pub enum Job {
    /// Its outcome must come before any other input, so that commands keep their order.
    ReadSettings,
    /// With no session, the supervisor's own.
    ReadLog {
        session: Option<SessionId>,
        lines: usize,
    },
    Query(Query),
    Diff(Workspace),
    Diagnose(Workspace),
    /// Removes what a removed session leaves behind, but never unsaved work.
    Release(Workspace),
    LocateProject {
        name: ProjectName,
        source: ProjectSource,
    },
    Index(Project),
    Search {
        project: Project,
        query: String,
    },
    Fetch {
        key: String,
        task: TaskId,
        media: Media,
    },
    /// Unlinks if connected, closes the connection and removes the pairing.
    Unlink,
    TestAlerts,
    HashPassword(Secret),
    /// With no hash it takes as long, and fails.
    VerifyPassword {
        password: Secret,
        hash: Option<String>,
    },
}

#[derive(Debug)]
pub enum Query {
    Tasks {
        session: Option<SessionId>,
        before: Option<TaskId>,
        scope: Scope,
    },
    Task {
        id: TaskId,
        scope: Scope,
    },
    Audit(AuditFilter),
    /// `sessions` are those that the caller sees.
    Timeline {
        from: Time,
        to: Time,
        sessions: Vec<SessionId>,
    },
}

#[derive(Debug)]
pub enum Outcome {
    Replied(Result<Reply, Refusal>),
    /// `paired` is about the transport of the settings that are now in force.
    SettingsRead {
        settings: Result<Arc<Settings>, String>,
        paired: bool,
    },
    Located {
        dir: PathBuf,
        url: Option<String>,
    },
    Attached(Attachment),
    Transcribed(String),
    Unlinked {
        told_server: bool,
    },
    Hashed(String),
    Verified(bool),
    Released {
        kept: Option<PathBuf>,
    },
}
