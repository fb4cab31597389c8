//! What ccr says without being asked.

use crate::{ApprovalId, ApprovalView, SessionId, TaskView, Time};
use std::time::Duration;

#[derive(Clone, Debug, PartialEq)]
pub enum Notice {
    Asked(ApprovalView),
    Reminded(ApprovalView),
    /// For whoever gave the prompt but may not approve.
    AwaitsAdmin(ApprovalView),
    Expired(ApprovalView),
    GrantUnused {
        id: ApprovalId,
        session: SessionId,
        action: String,
    },
    TaskEnded(TaskView),
    MoreCancelled {
        session: SessionId,
        prompts: usize,
    },
    Crashed {
        session: SessionId,
        cause: String,
        output: Vec<String>,
        retry_at: Time,
    },
    Recovered {
        session: SessionId,
    },
    /// `known` is false when the provider did not say when the limit resets.
    Limited {
        session: SessionId,
        until: Time,
        known: bool,
    },
    SignedOut {
        session: SessionId,
        fix: String,
    },
    /// For whoever gave a prompt that has to wait for the login.
    StillSignedOut {
        session: SessionId,
    },
    ConversationLost {
        session: SessionId,
        why: String,
    },
    /// `last` says that WhatsApp will take no more edits of this message.
    Progress {
        session: SessionId,
        elapsed: Duration,
        steps: u32,
        latest: Option<String>,
        last: bool,
    },
    ProgressEnded {
        session: SessionId,
        elapsed: Duration,
        steps: u32,
    },
    Activity {
        session: SessionId,
        text: String,
    },
    Heard {
        text: String,
    },
    Gap {
        away: Duration,
    },
    Stale(Staleness),
    Unreadable,
    Dropped {
        activity: u32,
        replies: u32,
    },
    Undelivered {
        to: String,
        reason: String,
    },
    Evicted {
        rivals: Vec<String>,
    },
    LinkDown {
        why: String,
    },
    LinkBack {
        away: Duration,
    },
    /// Something is wrong with the supervisor itself.
    Troubled {
        why: String,
    },
    DiskHealed,
    Remarked {
        text: String,
    },
    Test,
}

/// Why a command's time makes it unsafe to run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Staleness {
    NoTime,
    TooOld,
    InTheFuture,
    /// Its receipt, if it ever had one, has been pruned.
    BelowFloor,
}
