//! A program's standard input. A program that does not read it never holds up the reading of its output.

use std::collections::VecDeque;
use tokio::{io::AsyncWriteExt, process::ChildStdin};

const MOST_UNREAD: usize = 4 << 20;

pub struct Feed {
    stdin: Option<ChildStdin>,
    unread: VecDeque<u8>,
}

impl Feed {
    pub fn new(stdin: Option<ChildStdin>) -> Self {
        Self { stdin, unread: VecDeque::new() }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        if self.stdin.is_some() {
            self.unread.extend(bytes);
        }
    }

    pub fn is_clogged(&self) -> bool {
        self.unread.len() > MOST_UNREAD
    }

    pub fn is_closed(&self) -> bool {
        self.stdin.is_none()
    }

    /// Writes some of what waits. With nothing to write it never returns. Safe to cancel.
    pub async fn pump(&mut self) {
        let Some(stdin) = self.stdin.as_mut().filter(|_| !self.unread.is_empty()) else {
            return std::future::pending().await;
        };
        match stdin.write(self.unread.as_slices().0).await {
            Ok(written) if written == self.unread.len() => self.unread = VecDeque::new(),
            Ok(written) => drop(self.unread.drain(..written)),
            Err(_) => *self = Self::new(None),
        }
    }
}
