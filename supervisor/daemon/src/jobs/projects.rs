//! Finds or clones a project's folder, and indexes and searches it.

use crate::{
    daemon::Daemon,
    errand::Errand,
    site::{self, Area},
};
use anyhow::{Result, ensure};
use ccr_core::{
    Project, ProjectName, ProjectSource, Reply,
    supervisor::{Input, Outcome},
};
use ccr_operator::search::{Indexed, Progress};
use ccr_workspace::Inspected;
use std::time::Duration;
use tokio::sync::watch;

const PROGRESS_PACE: Duration = Duration::from_millis(200);

pub async fn locate(daemon: &Daemon, name: &ProjectName, source: ProjectSource) -> Result<Outcome> {
    let paths = &daemon.paths;
    let Inspected { dir, url } = match source {
        ProjectSource::Folder(written) => {
            let dir = paths.expand(&written);
            ensure!(dir.is_absolute(), "Give the whole path of {}.", written.display());
            ensure!(dir.is_dir(), "{} is not a folder.", dir.display());
            let dir = dir.canonicalize()?;
            ensure!(paths.workplace(&dir) == dir, "The home and the folders above it cannot be a project.");
            let is_private = paths.private().iter().flat_map(|own| own.canonicalize()).any(|own| dir.starts_with(own));
            ensure!(!is_private, "{} is ccr's own folder.", dir.display());
            Inspected { url: Errand::Inspect.run::<Inspected>(site::anywhere(daemon, &dir)).await?.url, dir }
        }
        ProjectSource::Url(url) => clone(daemon, name, url).await?,
    };
    Ok(Outcome::Located { dir, url })
}

/// A removed project leaves its clone, which may hold work. So each clone gets a folder that is still empty.
async fn clone(daemon: &Daemon, name: &ProjectName, url: String) -> Result<Inspected> {
    let mut dir = Area::Clones.make(&daemon.paths, name.as_str())?;
    for number in 2.. {
        if dir.read_dir()?.next().is_none() {
            break;
        }
        dir = Area::Clones.make(&daemon.paths, &format!("{name}.{number}"))?;
    }
    let settings = daemon.settings();
    let own_token = settings.projects.get(name.as_str()).and_then(|project| project.github_token.as_ref());
    let token = own_token.or(settings.operator.github_token.as_ref()).cloned();
    let errand = Errand::Clone { url, token, github_url: settings.operator.github_url.clone() };
    Ok(Inspected { url: errand.run::<Inspected>(site::anywhere(daemon, &dir)).await?.url, dir })
}

pub async fn index(daemon: &Daemon, project: &Project) -> Result<Reply> {
    let db = site::project_index(&daemon.paths, &project.name)?;
    let errand = Errand::Index { db, model: daemon.settings().operator.clone() };
    let (progress, mut latest) = watch::channel(None);
    let announce = async {
        while latest.changed().await.is_ok() {
            let Some(Progress { done, total }) = *latest.borrow_and_update() else { continue };
            daemon.tell(Input::Indexed { project: project.name.clone(), done: done as u64, total: total as u64 }).await;
            tokio::time::sleep(PROGRESS_PACE).await;
        }
    };
    let Indexed { files, changed, .. } = tokio::select! {
        indexed = errand.follow(site::anywhere(daemon, &project.dir), &progress) => indexed?,
        () = announce => unreachable!("the progress outlasts the errand"),
    };
    Ok(Reply::Indexed { files: files as u64, changed: changed as u64 })
}

pub async fn search(daemon: &Daemon, project: &Project, query: String) -> Result<Reply> {
    let db = site::project_index(&daemon.paths, &project.name)?;
    let errand = Errand::Search { db, model: daemon.settings().operator.clone(), query };
    let (hits, caveat) = errand.run(site::anywhere(daemon, &project.dir)).await?;
    Ok(Reply::Hits { hits, caveat })
}
