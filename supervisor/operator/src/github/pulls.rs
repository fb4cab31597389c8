//! Pull requests: opening one, and describing one to the model.

use super::{GitHub, Needs};
use crate::excerpt::{self, count};
use crate::secrets::holds_private_key;
use anyhow::Result;
use ccr_config::is_secret_path;
use serde::Deserialize;
use serde_json::json;
use std::path::Path;

const READ: Needs = Needs("Pull requests: read");
const WRITE: Needs = Needs("Pull requests: read and write");
const MOST_FILES: usize = 300;
const MOST_REMARKS: usize = 300;
const SECTION_BYTES: usize = 6000;
const DIFF_BYTES: usize = 9000;

#[derive(Deserialize)]
pub struct PullLink {
    pub number: u64,
    pub html_url: String,
}

#[derive(Deserialize)]
struct Pull {
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    #[serde(default)]
    draft: bool,
    merged: bool,
    mergeable: Option<bool>,
    user: Option<User>,
    head: Branch,
    base: Branch,
    commits: usize,
    changed_files: usize,
    additions: u64,
    deletions: u64,
}

#[derive(Deserialize)]
struct User {
    login: String,
}

#[derive(Deserialize)]
struct Branch {
    #[serde(rename = "ref")]
    name: String,
}

#[derive(Deserialize)]
struct File {
    filename: String,
    status: String,
    additions: u64,
    deletions: u64,
    patch: Option<String>,
}

/// A review, which has a state, a comment on a line, which has a path, or a plain comment.
#[derive(Deserialize)]
struct Remark {
    user: Option<User>,
    body: Option<String>,
    state: Option<String>,
    path: Option<String>,
    line: Option<u64>,
}

fn login(user: &Option<User>) -> &str {
    user.as_ref().map_or("a deleted user", |user| &user.login)
}

impl GitHub {
    pub async fn open_pull(&self, branch: &str) -> Result<Option<PullLink>> {
        let head = format!("{}:{branch}", self.repository.split('/').next().unwrap_or_default());
        Ok(self.list("pulls", &[("head", &head), ("state", "open")], 1, READ).await?.pop())
    }

    pub async fn create_pull(&self, head: &str, base: &str, title: &str, body: &str, draft: bool) -> Result<PullLink> {
        let request = json!({"head": head, "base": base, "title": title, "body": body, "draft": draft});
        self.call("pulls", Some(&request), WRITE).await
    }

    pub async fn pull(&self, number: u64) -> Result<String> {
        let pull: Pull = self.call(&format!("pulls/{number}"), None, READ).await?;
        let state = match &pull {
            Pull { merged: true, .. } => "merged",
            Pull { state, .. } if state != "open" => state,
            Pull { draft: true, .. } => "draft",
            Pull { mergeable: Some(false), .. } => "open, with conflicts",
            _ => "open",
        };
        let Pull { title, html_url, head, base, additions, deletions, .. } = &pull;
        let mut parts = vec![
            format!(
                "#{number} {title} ({state})\n{html_url}\nBy {}, from {} into {}",
                login(&pull.user),
                head.name,
                base.name
            ),
            format!(
                "{}, {}, +{additions} -{deletions}",
                count(pull.commits, "commit"),
                count(pull.changed_files, "file")
            ),
            excerpt::head(pull.body.as_deref().unwrap_or("No description."), SECTION_BYTES / 2),
        ];
        for (heading, path) in [
            ("Reviews", format!("pulls/{number}/reviews")),
            ("Comments on lines", format!("pulls/{number}/comments")),
            ("Comments", format!("issues/{number}/comments")),
        ] {
            let remarks: Vec<Remark> = self.list(&path, &[], MOST_REMARKS, READ).await?;
            if !remarks.is_empty() {
                let remarks: Vec<_> = remarks.iter().map(Remark::describe).collect();
                parts.push(format!("{heading}:\n{}", excerpt::tail(&remarks.join("\n"), SECTION_BYTES / 3)));
            }
        }
        let files: Vec<File> = self.list(&format!("pulls/{number}/files"), &[], MOST_FILES, READ).await?;
        let names: String =
            files.iter().map(|f| format!("\n{} {} +{} -{}", f.status, f.filename, f.additions, f.deletions)).collect();
        parts.push(format!("Files:{}", excerpt::head(&names, SECTION_BYTES)));
        let each = (DIFF_BYTES / files.len().max(1)).max(1000);
        let diff: String = files.iter().filter_map(|file| file.diff(each)).collect();
        parts.push(format!("Diff:{}", excerpt::head(&diff, DIFF_BYTES)));
        Ok(parts.join("\n\n"))
    }
}

impl File {
    fn diff(&self, bytes: usize) -> Option<String> {
        let patch = self.patch.as_deref()?;
        let unmarked = patch.replace("\n+", "\n").replace("\n-", "\n");
        let secret = is_secret_path(Path::new(&self.filename)) || holds_private_key(&unmarked);
        Some(format!(
            "\n--- {}\n{}",
            self.filename,
            if secret { "[holds secrets]".into() } else { excerpt::head(patch, bytes) }
        ))
    }
}

impl Remark {
    fn describe(&self) -> String {
        let about = match (&self.state, &self.path, self.line) {
            (Some(state), ..) => format!(" ({})", state.to_lowercase().replace('_', " ")),
            (None, Some(path), Some(line)) => format!(" on {path}:{line}"),
            (None, Some(path), None) => format!(" on {path}"),
            (None, None, _) => String::new(),
        };
        format!("{}{about}: {}", login(&self.user), excerpt::line(self.body.as_deref().unwrap_or_default(), 600))
    }
}
