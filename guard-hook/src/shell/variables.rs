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
    /// The entries of the journal at which a running function made a variable its own.
    locals: Vec<usize>,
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
        self.put(name.to_owned(), Some(value.unwrap_or_else(|| derived([]))));
    }

    fn put(&mut self, name: String, value: Option<String>) {
        let old = match value {
            Some(value) => self.values.insert(name.clone(), value),
            None => self.values.remove(&name),
        };
        self.journal.push((name, old));
    }

    /// Puts a variable's value aside until `end_locals`.
    pub fn make_local(&mut self, name: &str) {
        self.locals.push(self.journal.len());
        self.put(name.to_owned(), None);
    }

    /// Brings back the values put aside since `mark`, and gives the bytes copied.
    pub fn end_locals(&mut self, mark: Mark) -> usize {
        let mut copied = 0;
        while let Some(at) = self.locals.pop_if(|at| *at >= mark.0) {
            let (name, outer) = self.journal[at].clone();
            copied += outer.as_ref().map_or(0, String::len);
            self.put(name, outer);
        }
        copied
    }

    pub fn mark(&self) -> Mark {
        Mark(self.journal.len())
    }

    pub fn undo(&mut self, mark: Mark) {
        self.locals.truncate(self.locals.partition_point(|&at| at < mark.0));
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
