//! What the model answers. The step follows from the request's own history, so a retry or a resumed agent gets the same.

use super::{Entry, Request};
use serde_json::{Value, json};
use std::{collections::BTreeMap, path::Path};

/// The answer when no step is left.
pub const DONE: &str = "Done.";

#[derive(Clone, Debug)]
pub enum Step {
    /// Ends the turn.
    Say(String),
    /// A command, in the shell tool of whichever agent asks.
    Shell(String),
    /// A new file, in the tool of whichever agent asks.
    Write {
        path: String,
        content: String,
    },
    Tool {
        name: String,
        input: Value,
    },
    /// Text, and then a tool call in the same message.
    Remark(String, Box<Step>),
    /// Nothing until `Model::release`, and then the step.
    Held(Box<Step>),
    /// HTTP 429, with the headers of a subscription's limit. `resets_at` is in Unix seconds.
    Limit {
        resets_at: u64,
    },
    Fail {
        status: u16,
        message: String,
    },
}

impl Step {
    pub fn say(text: impl Into<String>) -> Self {
        Self::Say(text.into())
    }

    pub fn shell(command: impl Into<String>) -> Self {
        Self::Shell(command.into())
    }

    pub fn write(path: impl AsRef<Path>, content: &str) -> Self {
        Self::Write { path: path.as_ref().display().to_string(), content: content.to_owned() }
    }

    pub fn tool(name: &str, input: Value) -> Self {
        Self::Tool { name: name.to_owned(), input }
    }

    /// Claude Code's AskUserQuestion, which takes two to four choices.
    pub fn question(text: &str, choices: &[&str]) -> Self {
        let options: Vec<_> = choices.iter().map(|label| json!({"label": label, "description": ""})).collect();
        let question = json!({"question": text, "header": "Choice", "options": options, "multiSelect": false});
        Self::tool("AskUserQuestion", json!({"questions": [question]}))
    }

    /// Claude Code's three calls that put a plan to the user.
    pub fn plan(text: &str) -> [Self; 3] {
        [Self::tool("EnterPlanMode", json!({})), Self::write(PLAN_FILE, text), Self::tool("ExitPlanMode", json!({}))]
    }

    pub fn hang() -> Self {
        Self::say(DONE).held()
    }

    pub fn unauthorized() -> Self {
        Self::Fail { status: 401, message: "invalid API key".into() }
    }

    pub fn held(self) -> Self {
        Self::Held(Box::new(self))
    }

    pub fn after_saying(self, text: &str) -> Self {
        Self::Remark(text.to_owned(), Box::new(self))
    }
}

/// Stands for the file that Claude Code names when it enters plan mode.
const PLAN_FILE: &str = "<plan>";

#[derive(Default)]
pub(super) struct Script {
    rules: BTreeMap<String, Vec<Step>>,
    pub always: Option<Step>,
}

impl Script {
    pub fn set(&mut self, words: &str, steps: Vec<Step>) {
        self.rules.insert(words.to_owned(), steps);
    }

    pub fn next(&self, request: &Request) -> Step {
        self.always.as_ref().or_else(|| self.scripted(request)).cloned().unwrap_or_else(|| Step::say(DONE))
    }

    fn scripted(&self, request: &Request) -> Option<&Step> {
        let (mut calls, mut remark) = (0, false);
        for entry in request.entries.iter().rev() {
            match entry {
                Entry::Called(_) => calls += 1,
                // An earlier turn ended here.
                Entry::Said(_) if !remark => return None,
                Entry::Prompt(text) => {
                    // An agent may join prompts that it could not answer. The last words win, and then the longest.
                    let found =
                        |(words, steps): (&String, _)| Some(((text.rfind(words)? + words.len(), words.len()), steps));
                    if let Some((_, steps)) = self.rules.iter().filter_map(found).max_by_key(|(place, _)| *place) {
                        let steps: &Vec<Step> = steps;
                        return steps.get(calls);
                    }
                }
                Entry::Said(_) | Entry::Context(_) | Entry::Image(_) | Entry::Result(_) => {}
            }
            remark = matches!(entry, Entry::Called(_));
        }
        None
    }
}

/// One message from the model.
#[derive(Default)]
pub(super) struct Message {
    pub text: Option<String>,
    pub call: Option<(String, Value)>,
}

impl Message {
    pub fn call(name: &str, input: Value) -> Self {
        Self { text: None, call: Some((name.to_owned(), input)) }
    }

    pub fn shell(command: &str, request: &Request) -> Self {
        let mut codex = json!({"cmd": command});
        // In Codex's read-only sandbox, a model asks to be let out for whatever makes a change.
        if request.body["input"].to_string().contains("`sandbox_mode` is `read-only`") {
            codex["sandbox_permissions"] = json!("require_escalated");
            codex["justification"] = json!("It makes a change.");
        }
        Self::offered(
            request,
            [
                ("Bash", json!({"command": command})),
                ("bash", json!({"command": command, "description": "Run it"})),
                ("run_shell_command", json!({"command": command})),
                ("exec_command", codex),
            ],
        )
    }

    pub fn write(path: &str, content: &str, request: &Request) -> Self {
        let body = request.body["messages"].to_string();
        let plan = body.split([' ', '\\', '"']).find(|word| word.contains("/plans/") && word.ends_with(".md"));
        let path = plan.filter(|_| path == PLAN_FILE).unwrap_or(path);
        let lines: String = content.lines().map(|line| format!("+{line}\n")).collect();
        let patch = format!("apply_patch <<'EOF'\n*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch\nEOF\n");
        Self::offered(
            request,
            [
                ("Write", json!({"file_path": path, "content": content})),
                ("write", json!({"filePath": path, "content": content})),
                ("write_file", json!({"file_path": path, "content": content})),
                ("exec_command", json!({"cmd": patch})),
            ],
        )
    }

    fn offered(request: &Request, calls: [(&str, Value); 4]) -> Self {
        match calls.into_iter().find(|(name, _)| request.tools.iter().any(|tool| tool == name)) {
            Some((name, input)) => Self::call(name, input),
            None => Self { text: Some(format!("No such tool among {:?}", request.tools)), call: None },
        }
    }
}
