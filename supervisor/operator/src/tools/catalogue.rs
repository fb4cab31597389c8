//! The tools as the model sees them, and the typed request that a call becomes.

use crate::acp::ToolKind;
use crate::conversation::Call;
use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Map, Value, json};

#[derive(Deserialize)]
#[serde(tag = "tool", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
#[expect(clippy::enum_variant_names, reason = "the variants are the names of the tools")]
pub enum Request {
    SearchCode { query: String, limit: Option<usize> },
    ListFiles { path: Option<String> },
    ReadFile { path: String, first_line: Option<usize>, last_line: Option<usize> },
    WriteFile { path: String, content: Option<String>, delete: Option<bool> },
    EditFile { path: String, old_text: String, new_text: String, all: Option<bool> },
    CreateBranch { name: String, existing: Option<bool> },
    RunChecks {},
    CommitAndPush { message: String },
    CreatePullRequest { title: String, body: Option<String>, draft: Option<bool> },
    SummarizePullRequest { number: Option<u64> },
    ListWorkflowRuns { branch: Option<String>, status: Option<String>, limit: Option<usize> },
    WorkflowRunDetails { run_id: u64 },
    Finish { answer: String },
}

#[derive(Clone, Copy, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
enum Type {
    String,
    Integer,
    Boolean,
}

struct Parameter {
    name: &'static str,
    kind: Type,
    required: bool,
    about: &'static str,
}

const fn needs(name: &'static str, kind: Type, about: &'static str) -> Parameter {
    Parameter { name, kind, required: true, about }
}

const fn takes(name: &'static str, kind: Type, about: &'static str) -> Parameter {
    Parameter { name, kind, required: false, about }
}

pub struct Tool {
    pub name: &'static str,
    pub kind: ToolKind,
    pub about: &'static str,
    parameters: &'static [Parameter],
}

const FILE: Parameter = needs("path", Type::String, "From the project's root");

pub const CATALOGUE: &[Tool] = &[
    Tool {
        name: "search_code",
        kind: ToolKind::Search,
        about: "Find code by names or plain words. Gives paths, line numbers and snippets, best first.",
        parameters: &[
            needs("query", Type::String, "Not a regex"),
            takes("limit", Type::Integer, "Default 8, at most 20"),
        ],
    },
    Tool {
        name: "list_files",
        kind: ToolKind::Read,
        about: "List the files under a folder. A large folder is listed one level deep.",
        parameters: &[takes("path", Type::String, "Default: the project's root")],
    },
    Tool {
        name: "read_file",
        kind: ToolKind::Read,
        about: "Read a text file. Each line comes after its number and a tab.",
        parameters: &[
            FILE,
            takes("first_line", Type::Integer, "From 1"),
            takes("last_line", Type::Integer, "Inclusive"),
        ],
    },
    Tool {
        name: "write_file",
        kind: ToolKind::Edit,
        about: "Create, replace or delete a whole file. To change part of one, use edit_file.",
        parameters: &[
            FILE,
            takes("content", Type::String, "The whole text. Needed unless delete is true"),
            takes("delete", Type::Boolean, "Delete the file instead"),
        ],
    },
    Tool {
        name: "edit_file",
        kind: ToolKind::Edit,
        about: "Replace exact text in a file.",
        parameters: &[
            FILE,
            needs("old_text", Type::String, "As in the file, without line numbers. Must occur once"),
            needs("new_text", Type::String, "What takes its place"),
            takes("all", Type::Boolean, "Replace every occurrence"),
        ],
    },
    Tool {
        name: "create_branch",
        kind: ToolKind::Other,
        about: "Start a branch from the latest default branch and move to it. Uncommitted edits come along.",
        parameters: &[
            needs("name", Type::String, "Such as fix/token-refresh"),
            takes("existing", Type::Boolean, "Continue a branch that exists, such as a pull request's"),
        ],
    },
    Tool {
        name: "run_checks",
        kind: ToolKind::Execute,
        about: "Run the tests and linters that the owner set for this project.",
        parameters: &[],
    },
    Tool {
        name: "commit_and_push",
        kind: ToolKind::Other,
        about: "Run the checks, commit the changes, ask the owner, and push the current branch.",
        parameters: &[needs("message", Type::String, "The commit message")],
    },
    Tool {
        name: "create_pull_request",
        kind: ToolKind::Other,
        about: "Ask the owner, then open a pull request from the current branch, which must be pushed.",
        parameters: &[
            needs("title", Type::String, "One line"),
            takes("body", Type::String, "What changed and why, in Markdown"),
            takes("draft", Type::Boolean, "Open it as a draft"),
        ],
    },
    Tool {
        name: "summarize_pull_request",
        kind: ToolKind::Fetch,
        about: "Get a pull request's description, state, reviews, comments and diff.",
        parameters: &[takes("number", Type::Integer, "Default: the current branch's")],
    },
    Tool {
        name: "list_workflow_runs",
        kind: ToolKind::Fetch,
        about: "List GitHub Actions runs, newest first.",
        parameters: &[
            takes("branch", Type::String, "Default: every branch"),
            takes("status", Type::String, "Such as failure, success or in_progress"),
            takes("limit", Type::Integer, "Default 10, at most 50"),
        ],
    },
    Tool {
        name: "workflow_run_details",
        kind: ToolKind::Fetch,
        about: "Get a run's jobs, and the log of each step that failed.",
        parameters: &[needs("run_id", Type::Integer, "From list_workflow_runs")],
    },
    Tool {
        name: "finish",
        kind: ToolKind::Other,
        about: "End the turn with your answer to the owner.",
        parameters: &[needs("answer", Type::String, "Short, for a phone")],
    },
];

impl Tool {
    pub fn named(name: &str) -> Option<&'static Tool> {
        CATALOGUE.iter().find(|tool| tool.name == name)
    }

    pub fn schema(&self) -> Value {
        let property = |p: &Parameter| (p.name.to_owned(), json!({"type": p.kind, "description": p.about}));
        let properties: Map<_, _> = self.parameters.iter().map(property).collect();
        let required: Vec<_> = self.parameters.iter().filter(|p| p.required).map(|p| p.name).collect();
        json!({"type": "object", "properties": properties, "required": required})
    }
}

impl Request {
    pub fn parse(call: &Call) -> Result<Self> {
        let tool = Tool::named(&call.tool).ok_or_else(|| {
            let names: Vec<_> = CATALOGUE.iter().map(|tool| tool.name).collect();
            anyhow!("There is no tool {:?}. The tools are {}.", call.tool, names.join(", "))
        })?;
        let mut arguments = call.arguments.clone();
        // Small models put quotes around numbers and booleans.
        for parameter in tool.parameters.iter().filter(|parameter| parameter.kind != Type::String) {
            if let Some(value) = arguments.get_mut(parameter.name)
                && let Some(unquoted) = value.as_str().and_then(|text| text.parse().ok())
            {
                *value = unquoted;
            }
        }
        serde_json::from_value(json!({"tool": tool.name, "arguments": arguments}))
            .map_err(|error| anyhow!("Bad arguments: {error}. {} takes {}", tool.name, tool.schema()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_schema_describes_the_request_that_is_parsed() {
        for tool in CATALOGUE {
            let parses = |keep: &dyn Fn(&Parameter) -> bool| {
                let sample =
                    |p: &Parameter| (p.name.to_owned(), json!(if p.kind == Type::Boolean { "true" } else { "1" }));
                let arguments = tool.parameters.iter().filter(|p| keep(p)).map(sample).collect();
                Request::parse(&Call { tool: tool.name.to_owned(), arguments, ..Call::default() }).is_ok()
            };
            assert!(parses(&|_| true), "{}", tool.name);
            for left_out in tool.parameters {
                assert_eq!(parses(&|p| p.name != left_out.name), !left_out.required, "{} {}", tool.name, left_out.name);
            }
        }
    }
}
