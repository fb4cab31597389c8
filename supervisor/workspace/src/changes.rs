//! Which files differ, and by how much.

use crate::{
    git::{Error, Git},
    words::count,
};
use ccr_config::is_secret_path;
use std::{ffi::OsStr, fmt, os::unix::ffi::OsStrExt, path::Path, path::PathBuf};

/// Plumbing commands take these, so that no setting runs a program or changes the format.
pub const PLAIN_DIFF: [&str; 3] = ["--no-ext-diff", "--no-textconv", "--find-renames"];

#[derive(Default)]
pub struct Stat {
    pub files: usize,
    pub added: usize,
    pub removed: usize,
    /// Those of the files that look like secrets.
    pub secrets: Vec<PathBuf>,
}

impl Stat {
    pub fn between(git: &Git, old: &str, new: &str) -> Result<Self, Error> {
        Self::of(git, "diff-tree", &["-r", old, new])
    }

    /// From `old` to the tracked files of the working tree.
    pub fn since(git: &Git, old: &str) -> Result<Self, Error> {
        Self::of(git, "diff-index", &[old])
    }

    fn of(git: &Git, command: &str, args: &[&str]) -> Result<Self, Error> {
        let listing = git.bytes([&[command, "--numstat", "-z"], &PLAIN_DIFF[..], args, &["--"]].concat())?;
        let mut fields = fields(&listing);
        let mut stat = Self::default();
        while let Some(record) = fields.next() {
            let mut columns = record.splitn(3, |&byte| byte == b'\t');
            let mut number = || str::from_utf8(columns.next()?).ok()?.parse::<usize>().ok();
            stat.files += 1;
            stat.added += number().unwrap_or(0);
            stat.removed += number().unwrap_or(0);
            // A rename has its two names in fields of their own.
            let names: Vec<_> = match columns.next() {
                Some([]) | None => fields.by_ref().take(2).map(path).collect(),
                Some(name) => vec![path(name)],
            };
            if names.iter().any(|name| is_secret_path(name)) {
                stat.secrets.extend(names.into_iter().map(Path::to_owned));
            }
        }
        Ok(stat)
    }
}

impl fmt::Display for Stat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}, +{} -{}", count(self.files, "file"), self.added, self.removed)
    }
}

/// The changed and untracked files among `paths` (all, if none), from the top of the repository.
pub fn uncommitted(git: &Git, paths: &[&OsStr]) -> Result<Vec<PathBuf>, Error> {
    let status = ["--literal-pathspecs", "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--"];
    let listing = git.bytes(status.iter().map(OsStr::new).chain(paths.iter().copied()))?;
    Ok(fields(&listing).filter_map(|entry| entry.get(3..)).map(|name| path(name).to_owned()).collect())
}

/// The parts of what git prints under `-z`.
pub fn fields(listing: &[u8]) -> impl Iterator<Item = &[u8]> {
    listing.split(|&byte| byte == 0).filter(|field| !field.is_empty())
}

pub fn path(bytes: &[u8]) -> &Path {
    Path::new(OsStr::from_bytes(bytes))
}
