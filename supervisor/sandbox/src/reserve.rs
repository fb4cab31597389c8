//! Holds the names of start-up files that do not exist, so that a session cannot create them.
//!
//! A mount needs something to sit on, but an empty `~/.bash_profile` would stop bash from reading `~/.profile`.
//! A link to nowhere reads as absent to every program. Each leads into one folder that sessions cannot write, so the
//! owner can still create the file through it.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::fd::OwnedFd;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

const FOLDER: &str = ".local/share/ccr-dotfiles";

pub struct Reserve {
    pub folder: PathBuf,
    /// Shared among running sessions. A home that cannot be written has no reserve.
    lock: Option<File>,
}

impl Reserve {
    pub fn hold(home: &Path) -> io::Result<Self> {
        let folder = home.join(FOLDER);
        if !made(fs::create_dir_all(&folder))? {
            return Ok(Self { folder, lock: None });
        }
        let lock = File::open(&folder)?;
        lock.lock_shared()?;
        Ok(Self { folder: folder.canonicalize()?, lock: Some(lock) })
    }

    /// Whether `path` is now a link into the reserve.
    pub fn take(&self, path: &Path) -> io::Result<bool> {
        match path.file_name() {
            Some(name) if !path.starts_with(&self.folder) => made(symlink(self.folder.join(name), path)),
            _ => Ok(false),
        }
    }

    pub fn into_lock(self) -> Option<OwnedFd> {
        self.lock.map(OwnedFd::from)
    }
}

/// Whether a creation left something there. What this user may not create, a session may not either.
pub fn made(attempt: io::Result<()>) -> io::Result<bool> {
    use ErrorKind::*;
    match attempt {
        Ok(()) => Ok(true),
        Err(error) => match error.kind() {
            AlreadyExists => Ok(true),
            PermissionDenied | ReadOnlyFilesystem | NotFound | NotADirectory => Ok(false),
            _ => Err(error),
        },
    }
}

/// Takes ccr's links out of the home, and puts any file that the owner wrote through one in its place.
/// Does nothing while a session runs. Call it when the daemon stops.
pub fn tidy(paths: &ccr_config::Paths) {
    let Ok(folder) = paths.home.join(FOLDER).canonicalize() else { return };
    let Some(_alone) = File::open(&folder).ok().filter(|lock| lock.try_lock().is_ok()) else { return };
    for link in crate::Walls::standard(paths).reserved_names() {
        if let Some(target) = fs::read_link(&link).ok().filter(|target| target.parent() == Some(&folder)) {
            // A link that stays does no harm.
            let _ = if target.exists() { fs::rename(&target, &link) } else { fs::remove_file(&link) };
        }
    }
}
