//! One run of one agent, whichever protocol it speaks.

use crate::{Output, acp::Acp, claude::Claude, output::Outputs};
use ccr_config::AgentKind;
use ccr_core::agent::{AgentCommand, CallId, ConversationId};
use serde_json::Value;
use std::{collections::BTreeMap, path::PathBuf};
use uuid::Uuid;

#[derive(Clone, Debug)]
pub struct Start {
    /// `Command` has no protocol, and needs no driver.
    pub kind: AgentKind,
    pub command: Vec<String>,
    /// The absolute path of the folder that the process starts in.
    pub dir: PathBuf,
    pub mcp_config: Option<PathBuf>,
    pub resume: Option<ConversationId>,
    /// Names a new conversation. Claude Code refuses one that an earlier launch used.
    pub fresh: Uuid,
    /// Sent as `_meta.ccr` in the parameters of ACP's `initialize`.
    pub meta: Option<Value>,
}

/// How to start the process.
#[derive(Default)]
pub(crate) struct Launch {
    pub argv: Vec<String>,
    pub env: BTreeMap<String, String>,
    pub scrubbed: &'static [&'static str],
}

pub(crate) trait Protocol: Send {
    fn open(&mut self, out: &mut Outputs);
    fn read(&mut self, line: &[u8], out: &mut Outputs);
    fn command(&mut self, command: AgentCommand, out: &mut Outputs);
    fn checked(&mut self, _call: CallId, _checks: Value, _out: &mut Outputs) {}
}

pub struct Driver {
    launch: Launch,
    protocol: Box<dyn Protocol>,
}

impl Driver {
    pub fn new(start: Start) -> Self {
        match start.kind {
            AgentKind::Claude => Self { launch: crate::claude::launch(&start), protocol: Box::new(Claude::new(start)) },
            AgentKind::Acp | AgentKind::Operator | AgentKind::Command => {
                Self { launch: crate::acp::launch(&start), protocol: Box::new(Acp::new(start)) }
            }
        }
    }

    pub fn argv(&self) -> Vec<String> {
        self.launch.argv.clone()
    }

    /// Variables to set, over any of the same name.
    pub fn env(&self) -> BTreeMap<String, String> {
        self.launch.env.clone()
    }

    /// Variables to remove.
    pub fn scrubbed(&self) -> &[&str] {
        self.launch.scrubbed
    }

    /// Call once, when the process has started.
    pub fn open(&mut self) -> Vec<Output> {
        Outputs::collect(|out| self.protocol.open(out))
    }

    /// Takes one whole line of standard output, with or without its newline.
    pub fn read(&mut self, line: &[u8]) -> Vec<Output> {
        Outputs::collect(|out| self.protocol.read(line, out))
    }

    /// An answer to a call that no longer waits does nothing. A prompt before `Readied` fails.
    pub fn command(&mut self, command: AgentCommand) -> Vec<Output> {
        Outputs::collect(|out| self.protocol.command(command, out))
    }

    /// Answers `Output::RunChecks` with `{"checks": [{"command", "passed", "output"}]}`.
    pub fn checked(&mut self, call: CallId, checks: Value) -> Vec<Output> {
        Outputs::collect(|out| self.protocol.checked(call, checks, out))
    }
}
