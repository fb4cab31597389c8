//! Saving on a disk that may be full. A reserve of space is given up first; after that, writes wait in memory.

use super::Store;
use ccr_core::{Time, table::Write};
use std::{
    collections::BTreeSet,
    fs::{self, File},
    io,
    path::{Path, PathBuf},
};

const BALLAST_BYTES: u32 = 2 << 20;
/// With less room than this the disk counts as full, since the pairing's store needs some to take a message in.
const LEAST_ROOM: u64 = 256 << 10;
/// Past this many waiting writes, the oldest history is dropped. The state never is.
const MOST_WAITING: usize = 20_000;

pub struct Saver {
    store: Store,
    waiting: Vec<Write>,
    trouble: Option<String>,
}

fn ballast(database: &Path) -> PathBuf {
    database.with_file_name("ballast")
}

/// True if there was one.
pub(super) fn drop_ballast(database: &Path) -> bool {
    fs::remove_file(ballast(database)).is_ok()
}

impl Saver {
    pub fn new(store: Store) -> Self {
        let mut saver = Self { store, waiting: Vec::new(), trouble: None };
        saver.mend();
        saver
    }

    /// Why nothing new should be begun.
    pub fn trouble(&self) -> Option<&String> {
        self.trouble.as_ref()
    }

    /// Whether every write so far is committed.
    pub fn is_current(&self) -> bool {
        self.waiting.is_empty()
    }

    pub fn save(&mut self, writes: Vec<Write>) {
        if self.trouble.is_none() && self.room() < LEAST_ROOM {
            drop_ballast(&self.store.path);
            self.complain(&"the disk is full");
        }
        let was_current = self.is_current();
        self.waiting.extend(writes);
        if was_current {
            self.flush();
        } else if self.waiting.len() > MOST_WAITING {
            self.thin();
        }
    }

    /// The trouble ends once all is committed and there is room for the reserve again.
    pub fn mend(&mut self) {
        self.flush();
        if !self.is_current() {
            return;
        }
        if self.trouble.is_some() && self.room() < u64::from(BALLAST_BYTES) + 2 * LEAST_ROOM {
            return;
        }
        let reserve = |file| nix::fcntl::posix_fallocate(file, 0, BALLAST_BYTES.into()).map_err(io::Error::from);
        match File::options().append(true).create(true).open(ballast(&self.store.path)).and_then(reserve) {
            Ok(()) => self.trouble = None,
            Err(error) => {
                drop_ballast(&self.store.path);
                self.complain(&error);
            }
        }
    }

    /// Says whether there may be more to remove.
    pub fn prune(&mut self, horizon: Time) -> bool {
        // It is tried again within the hour.
        self.store.prune(horizon).unwrap_or(false)
    }

    fn flush(&mut self) {
        if self.is_current() {
            return;
        }
        let saved = self.store.commit(&self.waiting).or_else(|error| {
            self.complain(&error);
            if drop_ballast(&self.store.path) { self.store.commit(&self.waiting) } else { Err(error) }
        });
        if saved.is_ok() {
            self.waiting = Vec::new();
        }
    }

    fn room(&self) -> u64 {
        let disk = rustix::fs::statvfs(&self.store.path).ok().filter(|disk| disk.f_blocks > 0);
        // Root may use the blocks that are kept from everyone else.
        let root = rustix::process::geteuid().is_root();
        disk.map_or(u64::MAX, |disk| disk.f_frsize.saturating_mul(if root { disk.f_bfree } else { disk.f_bavail }))
    }

    fn complain(&mut self, error: &dyn std::fmt::Display) {
        let path = self.store.path.display();
        self.trouble.get_or_insert_with(|| format!("I cannot write {path}: {error}. Free some disk space."));
    }

    /// Keeps the latest of each record and task, and the latest history.
    fn thin(&mut self) {
        let (mut records, mut tasks, mut history) = (BTreeSet::new(), BTreeSet::new(), 0);
        self.waiting.reverse();
        self.waiting.retain(|write| match write {
            Write::Record(record) => records.insert((record.shelf.clone(), record.key.clone())),
            Write::Task(task) => tasks.insert(task.id),
            Write::Audit(_) | Write::Mark(_) => {
                history += 1;
                history <= MOST_WAITING / 4
            }
        });
        self.waiting.reverse();
    }
}
