//! What a driver asks of its caller, and the look of a session's log.

use ccr_core::{
    TaskId,
    agent::{AgentEvent, Attachment, CallId, Ending},
};
use serde_json::Value;

/// Characters of a tool's result that the log keeps.
const EXCERPT: usize = 300;

#[derive(Clone, Debug, PartialEq)]
pub enum Output {
    /// A whole line for standard input, with its newline.
    Write(Vec<u8>),
    Event(AgentEvent),
    /// One entry of the session's log. It may hold newlines, and is the agent's text: not yet safe for a terminal.
    Log(String),
    /// The operator waits for `Driver::checked`.
    RunChecks(CallId),
}

pub(crate) struct Outputs(Vec<Output>);

impl Outputs {
    pub fn collect(fill: impl FnOnce(&mut Self)) -> Vec<Output> {
        let mut outputs = Self(Vec::new());
        fill(&mut outputs);
        outputs.0
    }

    pub fn push(&mut self, output: Output) {
        self.0.push(output);
    }

    pub fn write(&mut self, message: Value) {
        self.push(Output::Write(format!("{message}\n").into_bytes()));
    }

    pub fn event(&mut self, event: AgentEvent) {
        self.push(Output::Event(event));
    }

    pub fn log(&mut self, who: &str, text: &str) {
        self.push(Output::Log(format!("{who}: {text}")));
    }

    /// Logs a line that is no part of the protocol.
    pub fn stray(&mut self, line: &[u8]) {
        if !line.trim_ascii().is_empty() {
            self.push(Output::Log(String::from_utf8_lossy(line.trim_ascii_end()).into_owned()));
        }
    }

    pub fn tool_result(&mut self, failed: bool, text: &str) {
        self.log(if failed { "  failed" } else { "  result" }, &excerpt(text));
    }

    pub fn unfit(&mut self, why: String) {
        self.log("error", &why);
        self.event(AgentEvent::Unfit { why });
    }

    /// Logs a prompt, and gives the texts that carry it. Its own text is the first, unchanged.
    pub fn prompt(&mut self, text: String, attachment: Option<Attachment>) -> Vec<String> {
        let note = attachment.map(|file| format!("The user attached a file ({}): {}", file.mime, file.path.display()));
        // Providers refuse an empty block, which a picture with no caption would make.
        let text = Some(text).filter(|text| note.is_none() || !text.trim().is_empty());
        text.into_iter().chain(note).inspect(|text| self.log("you", text)).collect()
    }

    pub fn refuse_prompt(&mut self, task: TaskId, why: &str) {
        self.turn_ended(vec![task], Ending::Failed { why: why.to_owned() }, None);
    }

    pub fn turn_ended(&mut self, tasks: Vec<TaskId>, ending: Ending, cost_usd: Option<f64>) {
        match &ending {
            Ending::Answered(_) => {}
            Ending::Interrupted => self.log("ended", "interrupted"),
            Ending::Limited { .. } => self.log("ended", "usage limit"),
            Ending::SignedOut { fix } => self.log("ended", &format!("signed out. {fix}")),
            Ending::Corrupted { why } | Ending::Failed { why } => self.log("ended", why),
        }
        self.event(AgentEvent::TurnEnded { tasks, ending, cost_usd });
    }
}

/// The start of `text`, on one line.
pub(crate) fn excerpt(text: &str) -> String {
    let text = text.trim();
    let end = text.char_indices().nth(EXCERPT).map_or(text.len(), |(at, _)| at);
    let start = text[..end].split_whitespace().collect::<Vec<_>>().join(" ");
    if end < text.len() { format!("{start}… ({} bytes)", text.len()) } else { start }
}

/// The count of running tools, reported only when it changes.
#[derive(Default)]
pub(crate) struct Gauge(usize);

impl Gauge {
    pub fn set(&mut self, running: usize, out: &mut Outputs) {
        if std::mem::replace(&mut self.0, running) != running {
            out.event(AgentEvent::ToolsChanged { running });
        }
    }
}
