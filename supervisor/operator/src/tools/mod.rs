//! Carries out the model's tool calls. There is no shell, no eval and no free HTTP among them.

mod catalogue;
mod files;
mod project;
mod publish;

pub use catalogue::CATALOGUE;
pub use project::Project;

use crate::acp::{Client, ToolCallId, ToolKind};
use crate::conversation::Call;
use crate::excerpt;
use anyhow::{Result, bail};
use catalogue::{Request, Tool};

const LONGEST_RESULT: usize = 24 << 10;

/// The tools, for one turn.
pub struct Tools<'a> {
    project: &'a Project,
    client: &'a Client,
    /// Summaries that the owner said no to, and is not asked about again in this turn.
    refused: Vec<String>,
    /// The pull requests that this turn opened.
    pub links: Vec<String>,
}

/// The answer, if `calls` is `finish` alone. Beside other calls it would report results that the model has not seen.
pub fn final_answer(calls: &[Call]) -> Option<String> {
    match calls {
        [call] if let Ok(Request::Finish { answer }) = Request::parse(call) => {
            Some(answer).filter(|a| !a.trim().is_empty())
        }
        _ => None,
    }
}

impl<'a> Tools<'a> {
    pub fn new(project: &'a Project, client: &'a Client) -> Self {
        Self { project, client, refused: Vec::new(), links: Vec::new() }
    }

    /// Reports the call to the client, runs it, and gives what the model is told. A tool's failure is such a result.
    pub async fn call(&mut self, call: &Call) -> Result<String> {
        let text = |name: &str| call.arguments.get(name)?.as_str();
        let subject = ["path", "query", "name", "title", "message"].into_iter().find_map(text).unwrap_or_default();
        let title = excerpt::line(&format!("{} {subject}", call.tool), 120);
        let kind = Tool::named(&call.tool).map_or(ToolKind::Other, |tool| tool.kind);
        let path = text("path").map(|path| self.project.workspace.root().join(path));
        let id = self.client.tool_started(&title, kind, path, &call.arguments).await?;
        let outcome = self.dispatch(&id, call).await;
        let succeeded = outcome.is_ok();
        let result = outcome.unwrap_or_else(|error| format!("Error: {error:#}"));
        let result = excerpt::head(&self.project.mask.apply(result), LONGEST_RESULT);
        self.client.tool_ended(&id, succeeded, &result).await;
        Ok(result)
    }

    async fn dispatch(&mut self, id: &ToolCallId, call: &Call) -> Result<String> {
        let project = self.project;
        match Request::parse(call)? {
            Request::SearchCode { query, limit } => project.search(&query, limit.unwrap_or(8).clamp(1, 20)).await,
            Request::ListFiles { path } => project.list(&path.unwrap_or_default()),
            Request::ReadFile { path, first_line, last_line } => project.read(&path, first_line, last_line),
            Request::WriteFile { path, content, delete } => match (content, delete.unwrap_or(false)) {
                (Some(content), false) => project.write(&path, &content),
                (content, true) if content.as_deref().is_none_or(str::is_empty) => project.delete(&path),
                _ => bail!("Give either content, or delete set to true."),
            },
            Request::EditFile { path, old_text, new_text, all } => {
                project.edit(&path, &old_text, &new_text, all.unwrap_or(false))
            }
            Request::CreateBranch { name, existing } => {
                self.create_branch(name.trim(), existing.unwrap_or(false)).await
            }
            Request::RunChecks {} => self.run_checks().await,
            Request::CommitAndPush { message } => self.commit_and_push(id, &message).await,
            Request::CreatePullRequest { title, body, draft } => {
                self.create_pull_request(id, &title, &body.unwrap_or_default(), draft.unwrap_or(false)).await
            }
            Request::SummarizePullRequest { number } => self.summarize_pull_request(number).await,
            Request::ListWorkflowRuns { branch, status, limit } => {
                project.github()?.runs(branch.as_deref(), status.as_deref(), limit.unwrap_or(10).clamp(1, 50)).await
            }
            Request::WorkflowRunDetails { run_id } => project.github()?.run(run_id).await,
            Request::Finish { .. } => {
                bail!("Call finish on its own, with an answer, once you have read the other results.")
            }
        }
    }
}
