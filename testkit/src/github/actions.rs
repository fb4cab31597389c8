//! Finished workflow runs, their jobs, and the logs that a redirect leads to.

use super::{NAME, State};
use crate::endpoint::{Received, response, with_header};
use axum::response::Response;
use serde_json::{Value, json};

/// A job's id is its run's id times this, plus its place.
const JOBS_A_RUN: usize = 1000;

#[derive(Debug, Clone)]
pub struct Run {
    pub branch: String,
    pub jobs: Vec<Job>,
}

#[derive(Debug, Clone)]
pub struct Job {
    pub name: String,
    pub steps: Vec<Step>,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub name: String,
    pub passed: bool,
    pub output: String,
}

fn conclusion<'a>(steps: impl IntoIterator<Item = &'a Step>) -> &'static str {
    if steps.into_iter().all(|step| step.passed) { "success" } else { "failure" }
}

/// Step `n` runs from minute `n` to the very second in which the next one starts.
fn minute(n: usize) -> String {
    format!("2026-01-05T10:{n:02}:00")
}

impl Job {
    /// As GitHub writes one: a byte order mark, then a time on each line.
    fn log(&self) -> String {
        let mut log = String::from('\u{feff}');
        for (n, step) in self.steps.iter().enumerate() {
            log += &format!("{}.7000000Z ##[group]Run {}\n", minute(n), step.name);
            log.extend(step.output.lines().map(|line| format!("2026-01-05T10:{n:02}:30.0000000Z {line}\n")));
            if !step.passed {
                log += &format!("{}.2000000Z ##[error]Process completed with exit code 1.\n", minute(n + 1));
            }
        }
        log
    }
}

impl State {
    pub(super) fn list_runs(&self, request: &Received) -> Vec<Value> {
        let matches = |run: &Value| {
            request.parameter("branch").is_none_or(|branch| run["head_branch"] == branch)
                && request.parameter("status").is_none_or(|word| run["status"] == word || run["conclusion"] == word)
        };
        (1..=self.runs.len()).rev().filter_map(|id| self.run(request, id)).filter(matches).collect()
    }

    pub(super) fn run(&self, request: &Received, id: usize) -> Option<Value> {
        let run = self.runs.get(id - 1)?;
        let tip = self.repository.git(&["log", "-1", "--format=%H %s", &run.branch, "--"])?;
        let (commit, subject) = tip.split_once(' ')?;
        Some(json!({
            "id": id, "name": "CI", "display_title": subject, "head_branch": run.branch, "head_sha": commit,
            "event": "push", "status": "completed", "conclusion": conclusion(run.jobs.iter().flat_map(|job| &job.steps)),
            "created_at": minute(0) + "Z", "html_url": format!("{}/{NAME}/actions/runs/{id}", request.origin()),
        }))
    }

    pub(super) fn jobs(&self, run: usize) -> Option<Vec<Value>> {
        let step = |(n, step): (usize, &Step)| {
            json!({
                "name": step.name, "number": n + 1, "status": "completed", "conclusion": conclusion([step]),
                "started_at": minute(n) + "Z", "completed_at": minute(n + 1) + "Z",
            })
        };
        let job = |(n, job): (usize, &Job)| {
            json!({
                "id": run * JOBS_A_RUN + n, "run_id": run, "name": job.name, "status": "completed",
                "conclusion": conclusion(&job.steps), "steps": job.steps.iter().enumerate().map(step).collect::<Vec<_>>(),
            })
        };
        Some(self.runs.get(run - 1)?.jobs.iter().enumerate().map(job).collect())
    }

    fn job(&self, id: usize) -> Option<&Job> {
        self.runs.get((id / JOBS_A_RUN).checked_sub(1)?)?.jobs.get(id % JOBS_A_RUN)
    }

    pub(super) fn log_link(&self, job: usize) -> Option<Response> {
        let link = format!("{}/logs?job={job}", self.storage);
        self.job(job).map(|_| with_header(response(302, "text/html", ""), "location", link))
    }

    pub(super) fn stored_log(&self, request: &Received) -> Response {
        match request.parameter("job").and_then(|id| self.job(id.parse().ok()?)) {
            Some(job) => response(200, "text/plain", job.log()),
            None => response(404, "text/plain", "The specified blob does not exist."),
        }
    }
}
