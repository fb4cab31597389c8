//! Turns output into stamped lines, and never fails its caller.

use crate::line::{MAX_TEXT, STAMP, stamp};
use crate::parts::Parts;
use crate::sink::{BLOCK, Limits, Sink};
use crate::text::{harmless, settled};
use jiff::Timestamp;
use std::io;
use std::path::Path;

/// How much is cleaned at a time.
const BATCH: usize = 64 * 1024;

/// Starts each further line of one entry, so that text in it cannot pass for a new entry.
const CONTINUED: &str = "\n  | ";

/// The one writer of a log. Everything is in the file by the time that a call returns.
pub struct Writer {
    sink: Sink,
    /// Stamped lines on their way to the file.
    lines: Vec<u8>,
    /// The length of the text in a line that has its stamp but not its end.
    column: Option<usize>,
    /// The last few bytes of output, when their meaning depends on the next.
    unsettled: Vec<u8>,
}

impl Writer {
    pub fn open(dir: &Path, name: &str) -> Self {
        Self::with_limits(dir, name, Limits::default())
    }

    pub fn with_limits(dir: &Path, name: &str, limits: Limits) -> Self {
        let sink = Sink::new(Parts::new(dir, name), limits);
        let mut writer = Self { sink, lines: Vec::new(), column: None, unsettled: Vec::new() };
        writer.retry();
        writer
    }

    /// Takes a piece of a program's output, cut anywhere.
    pub fn write(&mut self, output: &[u8]) {
        self.pour(|take| take(output));
    }

    /// Takes the pieces that `source` gives, and so writes a flood in large blocks.
    pub fn pour(&mut self, source: impl FnOnce(&mut dyn FnMut(&[u8]))) {
        source(&mut |output| self.gather(output));
        self.finish();
    }

    fn gather(&mut self, output: &[u8]) {
        for batch in output.chunks(BATCH) {
            let mut joined = std::mem::take(&mut self.unsettled);
            let raw = if joined.is_empty() {
                batch
            } else {
                joined.extend_from_slice(batch);
                &joined
            };
            let (now, later) = raw.split_at(settled(raw));
            self.unsettled = later.to_vec();
            self.append(&harmless(now));
        }
    }

    /// Writes one whole entry, which may have several lines.
    pub fn line(&mut self, entry: &str) {
        self.end_line();
        let entry = harmless(entry.as_bytes()).trim_end_matches('\n').replace('\n', CONTINUED);
        self.append(&(entry + "\n"));
        self.finish();
    }

    /// Ends a line that the program left open. Call it when the program's output ends.
    pub fn end_line(&mut self) {
        let rest = std::mem::take(&mut self.unsettled);
        self.append(&harmless(&rest));
        if self.column.is_some() {
            self.append("\n");
        }
        self.finish();
    }

    /// Whether output is being dropped. The next write that succeeds clears it, and so does [`retry`](Self::retry).
    pub fn is_failing(&self) -> bool {
        self.failure().is_some()
    }

    /// Why output is being dropped.
    pub fn failure(&self) -> Option<&str> {
        self.sink.failure()
    }

    /// Lets a failing log heal while it has nothing to write.
    pub fn retry(&mut self) {
        self.store(Sink::store);
    }

    fn append(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let now = Timestamp::now();
        if self.lines.is_empty() && self.sink.was_removed(now) {
            self.column = None;
        }
        let stamp = stamp(now);
        self.lines.reserve(2 * text.len().min(BATCH) + STAMP);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            let (mut piece, ends_line) = (&text[start..end], end < text.len());
            start = end + 1;
            while ends_line || !piece.is_empty() {
                let column = self.column.take().unwrap_or_else(|| {
                    self.lines.extend_from_slice(&stamp);
                    0
                });
                let fitting;
                (fitting, piece) = piece.split_at(piece.floor_char_boundary(MAX_TEXT - column));
                self.lines.extend_from_slice(fitting.as_bytes());
                if piece.is_empty() && !ends_line {
                    self.column = Some(column + fitting.len());
                    break;
                }
                self.lines.push(b'\n');
                if self.lines.len() >= self.sink.room() {
                    self.store(Sink::store);
                } else if self.lines.len() >= BLOCK {
                    self.store(Sink::store_blocks);
                }
                if piece.is_empty() {
                    break;
                }
            }
        }
    }

    fn finish(&mut self) {
        if !self.lines.is_empty() {
            self.store(Sink::store);
        }
        self.lines = Vec::new();
    }

    fn store(&mut self, how: fn(&mut Sink, &mut Vec<u8>) -> bool) {
        if !how(&mut self.sink, &mut self.lines) {
            self.column = None;
        }
    }
}

/// For `tracing`, which hands over one event a call: each call is one entry.
impl io::Write for Writer {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        self.line(&harmless(entry));
        Ok(entry.len())
    }

    fn write_fmt(&mut self, entry: std::fmt::Arguments<'_>) -> io::Result<()> {
        self.line(&entry.to_string());
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        self.end_line();
    }
}
