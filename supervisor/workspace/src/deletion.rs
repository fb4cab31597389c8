//! What a delete would remove, and whether git could bring it back.

use crate::{
    changes::{fields, path, uncommitted},
    git::{Error, Git, top_of},
    words::{count, size},
};
use std::{
    collections::{BTreeMap, HashSet},
    ffi::OsStr,
    fs::{self, Metadata},
    path::{Path, PathBuf},
    time::Instant,
};

/// Past this many paths, asking about the whole repository is quicker.
const MAX_PATHSPECS: usize = 100;

#[derive(Default)]
struct Tally {
    files: usize,
    bytes: u64,
    committed: usize,
    repositories: usize,
    /// Time ran out, or a folder could not be read.
    partial: bool,
}

pub fn describe(paths: &[PathBuf], deadline: Instant) -> Vec<String> {
    let mut roots: Vec<PathBuf> = paths.iter().filter_map(|path| real(path)).collect();
    roots.sort();
    roots.dedup_by(|inner, outer| inner.starts_with(outer));
    if roots.is_empty() {
        return vec!["Nothing is there as things stand".to_owned()];
    }
    let now = Instant::now();
    let committed = committed(&roots, now + deadline.saturating_duration_since(now) / 2);
    let tally = Tally::of(roots, committed.as_ref().unwrap_or(&HashSet::new()), deadline);
    let amount = format!("{}, {}", count(tally.files, "file"), size(tally.bytes));
    let safety = match (tally.committed, tally.files) {
        _ if tally.repositories > 0 => "Includes a git repository and its history".to_owned(),
        (0, 0) if !tally.partial => return vec!["Only empty folders".to_owned()],
        _ if committed.is_err() => "Cannot tell whether git has them".to_owned(),
        (0, _) if committed.is_ok_and(|all| all.is_empty()) || !tally.partial => "Not saved in git".to_owned(),
        (saved, files) if tally.partial => format!("git has {saved} of the {files} counted"),
        (saved, files) if saved == files => "All saved in git".to_owned(),
        (saved, files) => format!("git has {saved}; {} would be lost", files - saved),
    };
    vec![if tally.partial { format!("At least {amount}") } else { amount }, safety]
}

/// Resolves the folders of a path. A link at its end is what gets deleted, so it stays.
fn real(path: &Path) -> Option<PathBuf> {
    if fs::symlink_metadata(path).ok()?.is_dir() {
        return path.canonicalize().ok();
    }
    Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?))
}

/// The files under `roots` whose present contents are in a commit.
fn committed(roots: &[PathBuf], deadline: Instant) -> Result<HashSet<PathBuf>, Error> {
    let mut repositories = BTreeMap::<&Path, Vec<&OsStr>>::new();
    for root in roots {
        if let Some(top) = root.parent().and_then(top_of) {
            repositories.entry(top).or_default().push(root.as_os_str());
        }
    }
    let mut files = HashSet::new();
    for (top, paths) in repositories {
        let git = Git::until(top, deadline);
        let paths = if paths.len() > MAX_PATHSPECS { &[] } else { &paths[..] };
        let list = ["--literal-pathspecs", "ls-files", "-z", "-v", "--"].map(OsStr::new);
        let tracked = git.bytes(list.iter().chain(paths))?;
        if !tracked.is_empty() {
            // Any other tag marks a file whose changes git has been told to overlook.
            files.extend(fields(&tracked).filter_map(|entry| Some(top.join(path(entry.strip_prefix(b"H ")?)))));
            for changed in uncommitted(&git, paths)? {
                files.remove(&top.join(changed));
            }
        }
    }
    Ok(files)
}

impl Tally {
    fn of(roots: Vec<PathBuf>, committed: &HashSet<PathBuf>, deadline: Instant) -> Self {
        let mut tally = Self::default();
        let mut folders = Vec::new();
        for root in roots {
            let metadata = fs::symlink_metadata(&root).ok();
            folders.extend(tally.add(root, metadata, committed));
        }
        while let Some(folder) = folders.pop() {
            let entries = fs::read_dir(folder);
            tally.partial |= entries.is_err();
            for entry in entries.into_iter().flatten().flatten() {
                if Instant::now() >= deadline {
                    return Self { partial: true, ..tally };
                }
                folders.extend(tally.add(entry.path(), entry.metadata().ok(), committed));
            }
        }
        tally
    }

    /// Hands back a folder, whose contents are still to be counted.
    fn add(&mut self, path: PathBuf, metadata: Option<Metadata>, committed: &HashSet<PathBuf>) -> Option<PathBuf> {
        self.partial |= metadata.is_none();
        let metadata = metadata?;
        if metadata.is_dir() {
            self.repositories += usize::from(path.ends_with(".git"));
            return Some(path);
        }
        self.files += 1;
        self.bytes += metadata.len();
        self.committed += usize::from(committed.contains(&path));
        None
    }
}
