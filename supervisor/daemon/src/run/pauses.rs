//! When an agent was between turns. A run lasts for weeks, and what appears in its folder then is the owner's.

use std::{collections::VecDeque, ops::Range, time::SystemTime};

const MOST_KEPT: usize = 256;

pub struct Pauses {
    past: VecDeque<Range<SystemTime>>,
    since: Option<SystemTime>,
}

impl Pauses {
    /// A run starts with a pause.
    pub fn new() -> Self {
        Self { past: VecDeque::new(), since: Some(SystemTime::UNIX_EPOCH) }
    }

    pub fn begin(&mut self) {
        self.since.get_or_insert_with(SystemTime::now);
    }

    pub fn end(&mut self) {
        self.past.extend(self.since.take().map(|since| since..SystemTime::now()));
        // The oldest turn is forgotten, which can only make the guard ask.
        if self.past.len() > MOST_KEPT
            && let Some(oldest) = self.past.pop_front()
        {
            self.past[0].start = oldest.start;
        }
    }

    pub fn past(&self) -> Vec<Range<SystemTime>> {
        self.past.iter().cloned().collect()
    }
}
