//! The shell's variables, with a journal so that a subshell or a branch is undone in the time it took to make.

use crate::{
    files::LONGEST_PATH,
    text::{derived, listed},
};
use std::collections::BTreeMap;

#[derive(Default)]
pub struct Variables {
    values: BTreeMap<String, String>,
    journal: Vec<(String, Option<String>)>,
}

/// A moment in the journal.
#[derive(Clone, Copy)]
pub struct Mark(usize);

impl Variables {
    pub fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(String::as_str)
    }

    pub fn set(&mut self, name: &str, value: impl Into<String>) {
        // These are copied into every path, and no real folder has so long a name.
        let value = Some(value.into()).filter(|it| it.len() <= LONGEST_PATH || !listed("HOME PWD OLDPWD USER", name));
        let old = self.values.insert(name.to_owned(), value.unwrap_or_else(|| derived([])));
        self.journal.push((name.to_owned(), old));
    }

    pub fn mark(&self) -> Mark {
        Mark(self.journal.len())
    }

    pub fn undo(&mut self, mark: Mark) {
        for (name, old) in self.journal.drain(mark.0.min(self.journal.len())..).rev() {
            match old {
                Some(old) => self.values.insert(name, old),
                None => self.values.remove(&name),
            };
        }
    }

    /// What was changed since `mark` may have either value, and so is unknown.
    pub fn doubt(&mut self, mark: Mark, except: &[&str]) {
        let mut seen = std::collections::BTreeSet::new();
        for (name, old) in
            self.journal.iter().skip(mark.0).filter(|(name, _)| !except.contains(&name.as_str()) && seen.insert(name))
        {
            if let (Some(old), Some(new)) = (old, self.values.get_mut(name))
                && old != new
                && !old.is_empty()
            {
                *new = derived([old.as_str(), new.as_str()]);
            }
        }
    }
}
