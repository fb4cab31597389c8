//! Saving on a disk that may be full. A reserve of space is given up first; after that, writes wait in memory.

use super::Store;
use ccr_core::{Time, table::Write};
use std::collections::BTreeSet;

/// Past this many waiting writes, the oldest history is dropped. The state never is.
const MOST_WAITING: usize = 20_000;

pub struct Saver {
    store: Store,
    waiting: Vec<Write>,
    trouble: Option<String>,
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
        if self.store.ballast.is_needed() && self.store.ballast.release() {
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
        if self.is_current() {
            match self.store.ballast.restore() {
                Ok(()) => self.trouble = None,
                Err(error) => self.complain(&error),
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
            if self.store.ballast.release() { self.store.commit(&self.waiting) } else { Err(error) }
        });
        if saved.is_ok() {
            self.waiting = Vec::new();
        }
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
