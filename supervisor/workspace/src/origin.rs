//! A project's folder, and where it pushes.

use crate::git::{Error, Git};
use ccr_config::repository_of;
use serde::{Deserialize, Serialize};
use std::{
    path::{Path, PathBuf},
    time::Duration,
};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Inspected {
    /// Canonical.
    pub dir: PathBuf,
    /// The address of `origin`, without credentials.
    pub url: Option<String>,
}

pub fn inspect(dir: &Path) -> Result<Inspected, Error> {
    let real = dir.canonicalize().map_err(|error| Error::file(dir, error))?;
    if !real.is_dir() {
        return Err(Error::file(dir, "not a folder"));
    }
    let url = match repository_of(&real) {
        Some(_) => Git::within(&real, Duration::from_secs(10)).ask(["config", "--get", "remote.origin.url"])?,
        None => None,
    };
    Ok(Inspected { dir: real, url: url.as_deref().map(without_credentials) })
}

/// An ssh login name stays. Over HTTP the name itself can be a token.
pub(crate) fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else { return url.to_owned() };
    let authority = rest.split('/').next().unwrap_or_default();
    let Some((login, _)) = authority.rsplit_once('@') else { return url.to_owned() };
    let place = &rest[login.len() + 1..];
    match login.split(':').next() {
        Some(name) if scheme.contains("ssh") => format!("{scheme}://{name}@{place}"),
        _ => format!("{scheme}://{place}"),
    }
}
