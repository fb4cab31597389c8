//! What passes between the supervisor and any agent, whatever protocol carries it.

use crate::{TaskId, Time};
use ccr_guard_hook::Action;
use serde::{Deserialize, Serialize};
use std::path::PathBuf;
use uuid::Uuid;

/// The agent's own name for a conversation that it can resume.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct ConversationId(pub String);

/// A question or tool call that waits for an answer. It means something only to one run of one agent.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct CallId(pub String);

#[derive(Clone, Debug, PartialEq)]
pub enum AgentCommand {
    /// Only Claude Code is sent one while a turn is running.
    Prompt {
        task: TaskId,
        uuid: Uuid,
        text: String,
        attachment: Option<Attachment>,
    },
    Allow {
        call: CallId,
    },
    Deny {
        call: CallId,
        reason: String,
    },
    /// One answer for each question, in order: the chosen labels joined by ", ", or free text.
    Answer {
        call: CallId,
        answers: Vec<String>,
    },
    Interrupt,
    /// Anything that the agent says afterwards counts as its answer.
    Probe,
}

/// A file that the agent can read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attachment {
    pub path: PathBuf,
    pub mime: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum AgentEvent {
    /// It is known to fail closed, and takes prompts.
    Readied,
    /// From now on this id resumes the conversation.
    Conversed(ConversationId),
    /// The old conversation is lost. The next launch must start a fresh one, unless `Readied` follows.
    ResumeFailed {
        why: String,
    },
    /// It must not be used: the guard would not see its calls, or its protocol broke.
    Unfit {
        why: String,
    },
    /// It has no login. May follow `Readied` before any prompt.
    SignedOut {
        fix: String,
    },
    /// It answered a probe, which shows only that its event loop runs.
    Ponged,
    /// A turn is making progress, or has begun with no prompt.
    Progressed,
    /// Its provider refused a request, and it will try again.
    Retried {
        why: String,
    },
    /// Text in the middle of a turn.
    Said(String),
    ToolRequested(ToolCall),
    /// A call that the agent made without asking, for the audit.
    ToolReported {
        title: String,
    },
    /// How many tools are running now.
    ToolsChanged {
        running: usize,
    },
    Questioned {
        call: CallId,
        questions: Vec<Question>,
    },
    /// Answered with `Allow` or `Deny`.
    Planned {
        call: CallId,
        plan: String,
    },
    /// It no longer waits for an answer.
    Withdrew {
        call: CallId,
    },
    /// `tasks` is empty for a turn that no prompt began. `cost_usd` is for this turn alone.
    TurnEnded {
        tasks: Vec<TaskId>,
        ending: Ending,
        cost_usd: Option<f64>,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct ToolCall {
    pub call: CallId,
    pub action: Action,
    /// Where it would run, if the agent says.
    pub cwd: Option<PathBuf>,
    /// Equal for two calls exactly when they do the same: the input without its description or time limit.
    pub input: String,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Ending {
    Answered(String),
    Interrupted,
    Limited {
        resets_at: Option<Time>,
    },
    SignedOut {
        fix: String,
    },
    /// The provider refuses this conversation's history, so every turn would fail.
    Corrupted {
        why: String,
    },
    Failed {
        why: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Question {
    pub text: String,
    pub choices: Vec<Choice>,
    /// More than one choice may be picked.
    pub several: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Choice {
    pub label: String,
    pub description: String,
}
