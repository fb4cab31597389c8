//! GitHub Actions: which runs there were, and why one failed.

use super::{GitHub, Needs};
use crate::excerpt;
use anyhow::Result;
use jiff::Timestamp;
use serde::Deserialize;

const READ: Needs = Needs("Actions: read");
/// The most that a matrix can make.
const MOST_JOBS: usize = 256;
const MOST_LOGS: usize = 3;
const LOG_BYTES: usize = 15_000;

#[derive(Deserialize)]
struct State {
    status: Option<String>,
    conclusion: Option<String>,
}

#[derive(Deserialize)]
struct Run {
    id: u64,
    name: Option<String>,
    #[serde(default)]
    display_title: String,
    head_branch: Option<String>,
    head_sha: String,
    created_at: String,
    html_url: String,
    #[serde(flatten)]
    state: State,
}

#[derive(Deserialize)]
struct Job {
    id: u64,
    name: String,
    #[serde(default)]
    steps: Vec<Step>,
    #[serde(flatten)]
    state: State,
}

#[derive(Deserialize)]
struct Step {
    name: String,
    started_at: Option<String>,
    completed_at: Option<String>,
    #[serde(flatten)]
    state: State,
}

impl State {
    fn word(&self) -> &str {
        self.conclusion.as_deref().or(self.status.as_deref()).unwrap_or("unknown")
    }

    fn failed(&self) -> bool {
        matches!(self.word(), "failure" | "timed_out")
    }
}

impl Run {
    fn describe(&self) -> String {
        let Self { id, created_at, html_url, .. } = self;
        let (name, branch) =
            (self.name.as_deref().unwrap_or("workflow"), self.head_branch.as_deref().unwrap_or("no branch"));
        let (title, commit) =
            (excerpt::line(&self.display_title, 100), self.head_sha.get(..12).unwrap_or(&self.head_sha));
        format!("Run {id}: {name}, {}, on {branch} ({commit} {title}), {created_at}, {html_url}", self.state.word())
    }
}

impl GitHub {
    pub async fn runs(&self, branch: Option<&str>, status: Option<&str>, limit: usize) -> Result<String> {
        let filters = [("branch", branch), ("status", status)];
        let query: Vec<_> =
            filters.iter().filter_map(|(key, value)| Some((*key, value.filter(|v| !v.is_empty())?))).collect();
        let runs: Vec<Run> = self.list("actions/runs", &query, limit, READ).await?;
        let lines: Vec<_> = runs.iter().map(Run::describe).collect();
        Ok(if lines.is_empty() { "No workflow runs match.".to_owned() } else { lines.join("\n") })
    }

    pub async fn run(&self, id: u64) -> Result<String> {
        let run: Run = self.call(&format!("actions/runs/{id}"), None, READ).await?;
        let mut jobs: Vec<Job> = self.list(&format!("actions/runs/{id}/jobs"), &[], MOST_JOBS, READ).await?;
        jobs.sort_by_key(|job| !job.state.failed());
        let listed: String = jobs.iter().map(|job| format!("\n{}: {}", job.name, job.state.word())).collect();
        let mut parts = vec![run.describe(), format!("Jobs:{}", excerpt::head(&listed, 4000))];
        let failed: Vec<_> = jobs.iter().filter(|job| job.state.failed()).take(MOST_LOGS).collect();
        for job in &failed {
            let step = job.steps.iter().find(|step| step.state.failed());
            let log = match self.send(&self.route(&format!("actions/jobs/{}/logs", job.id), &[])?, None, READ).await {
                Ok(log) => {
                    excerpt::tail(&step_log(&String::from_utf8_lossy(log.body()), step), LOG_BYTES / failed.len())
                }
                Err(error) => format!("Its log cannot be read. {error}"),
            };
            let at = step.map(|step| format!(" at the step {:?}", step.name)).unwrap_or_default();
            parts.push(format!("{} failed{at}:\n{log}", job.name));
        }
        Ok(parts.join("\n\n"))
    }
}

/// A job has one log, with a time on each line, and a step's times are whole seconds. So the step is the lines within
/// its times, up to the last error among them: what follows in that second is the next step's.
fn step_log(log: &str, step: Option<&Step>) -> String {
    let second = |time: &str| Some(time.parse::<Timestamp>().ok()?.as_second());
    let times =
        step.and_then(|step| Some(second(step.started_at.as_deref()?)?..=second(step.completed_at.as_deref()?)?));
    let (mut all, mut within, mut now) = (Vec::new(), Vec::new(), 0);
    for line in log.trim_start_matches('\u{feff}').lines() {
        let text;
        (now, text) = line.split_once(' ').and_then(|(time, text)| Some((second(time)?, text))).unwrap_or((now, line));
        all.push(text);
        within.extend(times.as_ref().is_some_and(|times| times.contains(&now)).then_some(text));
    }
    let lines = if within.is_empty() { all } else { within };
    let end = lines.iter().rposition(|line| line.starts_with("##[error]")).map_or(lines.len(), |last| last + 1);
    without_colours(&lines[..end].join("\n"))
}

fn without_colours(text: &str) -> String {
    let mut parts = text.split("\x1b[");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| part.split_once(|c: char| c.is_ascii_alphabetic()).map_or("", |(_, text)| text));
    std::iter::once(first).chain(rest).collect()
}
