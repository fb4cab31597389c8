//! Slow work that the supervisor hands out. Every job reports back exactly once.

mod media;
mod passwords;
mod projects;
mod sessions;

use crate::{
    alerts,
    daemon::{Daemon, blocking},
    link::Link,
    store,
};
use anyhow::{Context, Result, bail};
use ccr_core::{
    JobId, Reply,
    supervisor::{Input, Job, Outcome},
};
use std::sync::Arc;

pub fn start(daemon: &Arc<Daemon>, link: &mut Link, id: JobId, job: Job) {
    let work = match job {
        Job::Unlink => {
            let unlinked = link.unlink();
            tokio::spawn(async {
                Ok(Outcome::Unlinked { told_server: unlinked.await.context("Cannot remove the pairing")? })
            })
        }
        Job::Fetch { key, task, media } => {
            tokio::spawn(media::fetch(daemon.clone(), link.connection(), key, task, media))
        }
        Job::Release(workspace) => {
            // At once, because a new session may take the name.
            daemon.logs.remove(&ccr_logs::session(&workspace.session));
            tokio::spawn(sessions::release(daemon.clone(), workspace))
        }
        job => tokio::spawn(work(daemon.clone(), job)),
    };
    let daemon = daemon.clone();
    tokio::spawn(async move {
        let outcome = work.await.unwrap_or_else(|panic| Err(panic.into())).map_err(|error| format!("{error:#}"));
        daemon.tell(Input::Worked { job: id, outcome }).await;
    });
}

async fn work(daemon: Arc<Daemon>, job: Job) -> Result<Outcome> {
    let reply = match job {
        Job::ReadLog { session, lines } => {
            let name = session.map_or(ccr_logs::SUPERVISOR.to_owned(), ccr_logs::session);
            Reply::Logs(blocking(move || daemon.logs.tail(&name, lines, None)).await.context("Cannot read the log")?)
        }
        Job::Query(query) => {
            return blocking(move || store::answer(&daemon.paths.database(), query)).await.map(Outcome::Replied);
        }
        Job::Diff(workspace) => sessions::diff(&daemon, workspace).await?,
        Job::Diagnose(workspace) => Reply::Checks(sessions::diagnose(&daemon, &workspace).await?),
        Job::LocateProject { name, source } => return projects::locate(&daemon, &name, source).await,
        Job::Index(project) => projects::index(&daemon, &project).await?,
        Job::Search { project, query } => projects::search(&daemon, &project, query).await?,
        Job::TestAlerts => Reply::AlertsTested(alerts::test(&daemon.settings().alerts).await),
        Job::HashPassword(password) => return passwords::hash(password).await.map(Outcome::Hashed),
        Job::VerifyPassword { password, hash } => {
            return passwords::verify(password, hash).await.map(Outcome::Verified);
        }
        Job::ReadSettings | Job::Unlink | Job::Fetch { .. } | Job::Release(_) => bail!("that job is the hub's own"),
    };
    Ok(Outcome::Replied(Ok(reply)))
}
