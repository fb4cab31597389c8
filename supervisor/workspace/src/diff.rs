//! What a session has changed: its unpushed commits, its edits and its new files.

use crate::{
    changes::{PLAIN_DIFF, Stat, fields, path},
    git::{Error, Git},
    words::{count, size},
};
use ccr_config::{is_secret_path, repository_of};
use serde::{Deserialize, Serialize};
use std::{
    ffi::OsString,
    fs::{self, File},
    io::{self, Read},
    os::unix::fs::PermissionsExt,
    path::Path,
    time::{Duration, Instant},
};

const MAX_PATCH: usize = 4_000_000;
const PATIENCE: Duration = Duration::from_secs(20);
/// The first of these that exists is what the work is measured from.
const BASES: [&str; 6] = ["@{upstream}", "origin/HEAD", "origin/main", "origin/master", "main", "master"];

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diff {
    pub summary: String,
    /// Empty when nothing has changed.
    pub patch: String,
}

pub fn diff(dir: &Path) -> Result<Diff, Error> {
    let real = dir.canonicalize().map_err(|error| Error::file(dir, error))?;
    let top = repository_of(&real).ok_or_else(|| Error::NoRepository(dir.to_owned()))?;
    let deadline = Instant::now() + PATIENCE;
    let git = Git::until(top, deadline);
    let (base, commits) = base(&git)?;
    let mut stat = Stat::since(&git, &base)?;
    let command = [&["diff-index", "--patch"], &PLAIN_DIFF[..], &[&base, "--", "."]].concat();
    let hidden =
        stat.secrets.iter().map(|file| [":(exclude,literal)".as_ref(), file.as_os_str()].into_iter().collect());
    let printed = git.up_to(MAX_PATCH, command.into_iter().map(OsString::from).chain(hidden))?;
    let mut patch = String::from_utf8_lossy(&printed.bytes).into_owned();
    let mut cut = printed.cut;
    let mut uncounted = false;
    for name in fields(&git.bytes(["ls-files", "-z", "--others", "--exclude-standard"])?).map(path) {
        stat.files += 1;
        if is_secret_path(name) {
            stat.secrets.push(name.to_owned());
        } else if patch.len() >= MAX_PATCH || Instant::now() >= deadline {
            uncounted = true;
        } else {
            match add_new_file(top, name, &mut patch) {
                Ok(lines) => stat.added += lines,
                Err(error) => patch += &format!("Not shown: {name:?}: {error}\n"),
            }
        }
    }
    cut |= uncounted || patch.len() > MAX_PATCH;
    if cut {
        patch.truncate(patch[..patch.floor_char_boundary(MAX_PATCH)].rfind('\n').map_or(0, |end| end + 1));
        patch += &format!("Cut here: the rest is over the limit of {}.\n", size(MAX_PATCH as u64));
    }
    patch.extend(stat.secrets.iter().map(|file| format!("Not shown, as it may hold secrets: {file:?}\n")));
    let summary = match (stat.files, commits) {
        (0, 0) => "No changes".to_owned(),
        (_, 0) => stat.to_string(),
        (_, commits) => format!("{stat}, with {}", count(commits, "unpushed commit")),
    };
    Ok(Diff { summary: if cut { summary + " (cut short)" } else { summary }, patch })
}

/// What to compare with, and how many commits have been made since.
fn base(git: &Git) -> Result<(String, usize), Error> {
    let Some(head) = git.resolve("HEAD")? else { return Ok((git.empty_tree()?, 0)) };
    for candidate in BASES {
        if let Some(base) = git.ask(["merge-base", "HEAD", candidate])? {
            let commits = git.text(["rev-list", "--count", &format!("{base}..{head}"), "--"])?;
            return Ok((base, commits.parse().unwrap_or(0)));
        }
    }
    Ok((head, 0))
}

/// Writes an untracked file as git would a new one, and returns its number of lines.
fn add_new_file(top: &Path, name: &Path, patch: &mut String) -> io::Result<usize> {
    let file = top.join(name);
    let metadata = fs::symlink_metadata(&file)?;
    let mut contents = Vec::new();
    let mode = if metadata.is_symlink() {
        contents = fs::read_link(&file)?.into_os_string().into_encoded_bytes();
        "120000"
    } else if metadata.is_file() {
        File::open(&file)?.take(MAX_PATCH as u64).read_to_end(&mut contents)?;
        if metadata.permissions().mode() & 0o100 == 0 { "100644" } else { "100755" }
    } else {
        return Err(io::Error::other("not a plain file"));
    };
    let [old, new] = ["a", "b"].map(|side| {
        let name = format!("{side}/{}", name.display());
        if name.contains(char::is_control) { format!("{name:?}") } else { name }
    });
    *patch += &format!("diff --git {old} {new}\nnew file mode {mode}\n");
    if contents.contains(&0) {
        *patch += &format!("Binary files /dev/null and {new} differ\n");
        return Ok(0);
    }
    let text = String::from_utf8_lossy(&contents);
    let lines = text.split_inclusive('\n').count();
    if lines > 0 {
        *patch += &format!("--- /dev/null\n+++ {new}\n@@ -0,0 +1,{lines} @@\n");
        patch.extend(text.split_inclusive('\n').flat_map(|line| ["+", line]));
        if !text.ends_with('\n') {
            *patch += "\n\\ No newline at end of file\n";
        }
    }
    Ok(lines)
}
