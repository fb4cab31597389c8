//! The tools that lead to a pull request. Each checks, then asks the owner, and only then sends.

use super::Tools;
use crate::acp::{Check, Decision, Publication, ToolCallId};
use crate::excerpt::{self, count};
use crate::git::{Changes, Oid, Remote, Repo};
use anyhow::{Context, Result, bail, ensure};

const CHECKS_OUTPUT: usize = 12 << 10;
const PASSED: &str = "Checks passed";
const NO_CHECKS: &str = "No checks are set for this project";

/// A branch other than the default, as the remote has it now.
struct Target {
    remote: Remote,
    branch: String,
    pushed: Option<Oid>,
    default_branch: String,
    default_tip: Oid,
}

impl Tools<'_> {
    async fn target(&self, repo: &Repo, branch: &str) -> Result<Target> {
        let remote = self.project.remote()?;
        let advertised = repo.advertised(&remote, branch).await?;
        let defaults = [self.project.brief.default_branch.clone(), advertised.default_branch];
        ensure!(
            !defaults.iter().flatten().any(|default| default == branch),
            "{branch} is the default branch, which is never pushed to. Call create_branch with a new name."
        );
        let default_branch = defaults.into_iter().flatten().next();
        let default_branch =
            default_branch.context("The remote has no default branch. The owner must push one first.")?;
        let default_tip = repo.fetch(&remote, &default_branch).await?;
        let pushed = match advertised.tip {
            Some(_) => Some(repo.fetch(&remote, branch).await?),
            None => None,
        };
        Ok(Target { remote, branch: branch.to_owned(), pushed, default_branch, default_tip })
    }

    async fn current_target(&self, repo: &Repo) -> Result<Target> {
        self.target(repo, &current_branch(repo).await?).await
    }

    pub(super) async fn create_branch(&self, name: &str, existing: bool) -> Result<String> {
        let repo = self.project.repo().await?;
        repo.check_name(name).await?;
        let (base, start, pushed) = match (&self.project.brief.remote_url, &self.project.brief.default_branch) {
            (Some(_), _) => self.target(&repo, name).await.map(|t| (t.default_branch, t.default_tip, t.pushed))?,
            (None, Some(base)) => {
                (base.clone(), repo.tip(base).await.context("The default branch does not exist.")?, None)
            }
            (None, None) => ("the current commit".to_owned(), repo.head().await?, None),
        };
        let local = repo.tip(name).await;
        let is_current = repo.branch().await?.as_deref() == Some(name);
        if local.is_none() && pushed.is_none() {
            ensure!(!existing, "There is no branch {name}. Check the name, or leave out existing to create it.");
            repo.switch(name, Some(&start)).await?;
            return Ok(format!("On the new branch {name}, from {base} ({}).", start.short()));
        }
        ensure!(existing || is_current, "{name} exists already. Choose another name, or set existing to continue it.");
        if !is_current {
            repo.switch(name, pushed.as_ref().filter(|_| local.is_none())).await?;
        }
        if let Some((local, pushed)) = local.zip(pushed)
            && repo.contains(&pushed, &local).await
        {
            repo.advance(&pushed).await?;
        }
        Ok(format!("On the existing branch {name} ({}).", repo.head().await?.short()))
    }

    /// Fails when a check does.
    pub(super) async fn run_checks(&self) -> Result<String> {
        Ok(match &self.passing_checks().await?[..] {
            [] => format!("{NO_CHECKS}, so nothing was tested. Say so in your answer."),
            checks => format!("{PASSED}: {}", checks.iter().map(|c| c.command.as_str()).collect::<Vec<_>>().join("; ")),
        })
    }

    async fn passing_checks(&self) -> Result<Vec<Check>> {
        let checks = if self.project.brief.has_checks { self.client.run_checks().await? } else { Vec::new() };
        let failed: Vec<_> = checks.iter().filter(|check| !check.passed).collect();
        let describe = |check: &&Check| {
            format!("\n\n$ {}\n{}", check.command, excerpt::tail(&check.output, CHECKS_OUTPUT / failed.len()))
        };
        let report: String = failed.iter().map(describe).collect();
        ensure!(failed.is_empty(), "Checks failed, and nothing can be pushed until they pass. Fix the cause.{report}");
        Ok(checks)
    }

    pub(super) async fn commit_and_push(&mut self, id: &ToolCallId, message: &str) -> Result<String> {
        ensure!(!message.trim().is_empty(), "Give a commit message.");
        let repo = self.project.repo().await?;
        let Target { remote, branch, pushed, default_tip, .. } = self.current_target(&repo).await?;
        if let Some(pushed) = &pushed {
            ensure!(
                repo.contains(&repo.head().await?, pushed).await,
                "The remote's {branch} has commits that are not here, and a push is never forced. \
                 Call create_branch with existing to catch up, or with a new name."
            );
        }
        let written = self.project.ledger()?.written;
        let snapshot = repo.snapshot(&written).await?;
        let checked = !self.passing_checks().await?.is_empty();
        ensure!(
            !checked || repo.snapshot(&written).await?.tree == snapshot.tree,
            "Files changed while the checks ran, as they do under a formatter. Call commit_and_push again."
        );
        ensure!(
            current_branch(&repo).await? == branch,
            "The branch changed while the checks ran. Nothing was committed."
        );
        let commit = repo.commit(&snapshot, message).await?;
        self.project.record(|ledger| {
            ledger.written.clear();
            ledger.checked = checked.then(|| commit.clone());
        })?;

        let left_out =
            (!snapshot.left_out.is_empty()).then(|| format!("Not committed: {}", list(&snapshot.left_out, ", ")));
        let note = left_out.as_ref().map(|left_out| format!("\n{left_out}")).unwrap_or_default();
        if pushed.as_ref() == Some(&commit) {
            return Ok(format!(
                "{branch} ({}) is pushed already, and nothing has changed since.{note}",
                commit.short()
            ));
        }
        let changes = repo.changes(pushed.as_ref().unwrap_or(&default_tip), &commit).await?;
        ensure!(!changes.subjects.is_empty(), "There is nothing to push: no file has changed.{note}");
        let mut details = describe(&changes, if checked { PASSED } else { NO_CHECKS });
        details.extend(left_out);
        let summary = format!("push {branch} ({}) to {}", commit.short(), remote.url);
        self.ask(id, Publication { summary, details }).await?;
        repo.push(&remote, &commit, &branch).await?;
        Ok(format!("Pushed {branch} ({}) to {}.{note}", commit.short(), remote.url))
    }

    pub(super) async fn create_pull_request(
        &mut self,
        id: &ToolCallId,
        title: &str,
        body: &str,
        draft: bool,
    ) -> Result<String> {
        let title = excerpt::line(title, 250);
        ensure!(!title.is_empty(), "Give a title.");
        let (github, repo) = (self.project.github()?, self.project.repo().await?);
        let Target { remote, branch, pushed, default_branch, default_tip } = self.current_target(&repo).await?;
        let commit = repo.head().await?;
        ensure!(pushed.as_ref() == Some(&commit), "{branch} is not pushed as it is here. Call commit_and_push first.");
        if let Some(open) = github.open_pull(&branch).await? {
            self.links.push(open.html_url.clone());
            return Ok(format!("{branch} has an open pull request already: {}", open.html_url));
        }
        github.require_token()?;
        let changes = repo.changes(&default_tip, &commit).await?;
        ensure!(!changes.subjects.is_empty(), "{branch} has no commits that {default_branch} lacks.");
        let checks = match self.project.ledger()?.checked {
            Some(checked) if checked == commit => PASSED,
            _ if self.project.brief.has_checks => "Checks were not run on this commit",
            _ => NO_CHECKS,
        };
        let mut details = describe(&changes, checks);
        details.push(format!("Title: {title}"));
        details.extend((!body.trim().is_empty()).then(|| format!("Description: {}", excerpt::line(body, 1000))));
        // The title stays out of the summary, since a model words it anew when it tries again.
        let kind = if draft { "a draft pull request" } else { "a pull request" };
        let summary =
            format!("open {kind} from {branch} ({}) into {default_branch} of {}", commit.short(), github.repository);
        self.ask(id, Publication { summary, details }).await?;
        ensure!(
            repo.advertised(&remote, &branch).await?.tip == pushed,
            "{branch} changed on the remote while the owner was deciding, so no pull request was opened."
        );
        let pull = github.create_pull(&branch, &default_branch, &title, body, draft).await?;
        self.links.push(pull.html_url.clone());
        Ok(format!("Opened pull request #{}: {}", pull.number, pull.html_url))
    }

    pub(super) async fn summarize_pull_request(&self, number: Option<u64>) -> Result<String> {
        let github = self.project.github()?;
        let number = match number {
            Some(number) => number,
            None => {
                let branch = current_branch(&self.project.repo().await?).await?;
                github
                    .open_pull(&branch)
                    .await?
                    .with_context(|| format!("{branch} has no open pull request. Give a number."))?
                    .number
            }
        };
        github.pull(number).await
    }

    /// Succeeds only on the owner's yes.
    async fn ask(&mut self, id: &ToolCallId, publication: Publication) -> Result<()> {
        ensure!(!self.refused.contains(&publication.summary), "The owner has said no to this already. Call finish.");
        match self.client.ask(id, &publication).await? {
            Decision::Allowed => Ok(()),
            Decision::Refused { reason } => {
                self.refused.push(publication.summary);
                let reason = reason.map(|reason| format!(" The reason: {reason}")).unwrap_or_default();
                bail!("The owner did not allow it, and nothing was sent. Do not try it again unchanged.{reason}")
            }
        }
    }
}

async fn current_branch(repo: &Repo) -> Result<String> {
    repo.branch().await?.context("The workspace is on no branch. Call create_branch first.")
}

fn describe(changes: &Changes, checks: &str) -> Vec<String> {
    vec![
        format!("{}: {}", count(changes.subjects.len(), "commit"), list(&changes.subjects, "; ")),
        format!("{}, +{} -{}", count(changes.paths.len(), "file"), changes.added, changes.removed),
        checks.to_owned(),
        format!("Files: {}", list(&changes.paths, ", ")),
    ]
}

fn list(items: &[String], separator: &str) -> String {
    const SHOWN: usize = 10;
    let shown: Vec<_> = items.iter().take(SHOWN).map(|item| excerpt::line(item, 100)).collect();
    let more = if items.len() > SHOWN { format!(" and {} more", items.len() - SHOWN) } else { String::new() };
    shown.join(separator) + &more
}
