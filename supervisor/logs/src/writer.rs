//! Appends to a log, and never fails its caller.

use crate::line::{MAX_TEXT, STAMP, stamp};
use crate::parts::Parts;
use crate::text::{harmless, settled};
use jiff::Timestamp;
use std::fs::File;
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};
use std::path::Path;

/// How much is cleaned, and how much is written, at a time.
const BATCH: usize = 64 * 1024;

/// Starts each further line of one entry, so that text in it cannot pass for a new entry.
const CONTINUED: &str = "\n  | ";

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub file_bytes: u64,
    pub older_files: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { file_bytes: 32 << 20, older_files: 7 }
    }
}

/// The one writer of a log. Everything is in the file by the time that a call returns.
pub struct Writer {
    parts: Parts,
    limits: Limits,
    file: Option<File>,
    size: u64,
    /// The length of the text in a line that has its stamp but not its end.
    column: Option<usize>,
    /// The last few bytes of output, when their meaning depends on the next.
    unsettled: Vec<u8>,
    checked_second: i64,
    gap: Option<Gap>,
}

struct Gap {
    since: Timestamp,
    bytes: u64,
    cause: String,
}

impl Writer {
    pub fn open(dir: &Path, name: &str) -> Self {
        Self::with_limits(dir, name, Limits::default())
    }

    pub fn with_limits(dir: &Path, name: &str, limits: Limits) -> Self {
        let parts = Parts::new(dir, name);
        let mut writer = Self {
            parts,
            limits,
            file: None,
            size: 0,
            column: None,
            unsettled: Vec::new(),
            checked_second: 0,
            gap: None,
        };
        writer.store(&[]);
        writer
    }

    /// Takes a piece of a program's output, cut anywhere.
    pub fn write(&mut self, output: &[u8]) {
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
    }

    /// Ends a line that the program left open. Call it when the program's output ends.
    pub fn end_line(&mut self) {
        let rest = std::mem::take(&mut self.unsettled);
        self.append(&harmless(&rest));
        if self.column.is_some() {
            self.append("\n");
        }
    }

    /// Whether output is being dropped. The next write that succeeds clears it, and so does [`retry`](Self::retry).
    pub fn is_failing(&self) -> bool {
        self.gap.is_some()
    }

    /// Why output is being dropped.
    pub fn failure(&self) -> Option<&str> {
        self.gap.as_ref().map(|gap| gap.cause.as_str())
    }

    /// Lets a failing log heal while it has nothing to write.
    pub fn retry(&mut self) {
        self.store(&[]);
    }

    fn append(&mut self, text: &str) {
        if text.is_empty() {
            return;
        }
        let now = Timestamp::now();
        self.notice_removal(now);
        let stamp = stamp(now);
        let mut out = Vec::with_capacity((2 * text.len()).min(BATCH) + 8 * STAMP);
        let mut start = 0;
        for end in memchr::memchr_iter(b'\n', text.as_bytes()).chain([text.len()]) {
            let (mut piece, ends_line) = (&text[start..end], end < text.len());
            start = end + 1;
            while ends_line || !piece.is_empty() {
                let column = self.column.take().unwrap_or_else(|| {
                    out.extend_from_slice(&stamp);
                    0
                });
                let fitting;
                (fitting, piece) = piece.split_at(piece.floor_char_boundary(MAX_TEXT - column));
                out.extend_from_slice(fitting.as_bytes());
                if piece.is_empty() && !ends_line {
                    self.column = Some(column + fitting.len());
                    break;
                }
                out.push(b'\n');
                if out.len() >= BATCH || self.size + out.len() as u64 >= self.limits.file_bytes {
                    self.store(&out);
                    out.clear();
                }
                if piece.is_empty() {
                    break;
                }
            }
        }
        if !out.is_empty() {
            self.store(&out);
        }
    }

    /// An owner who is short of disk may delete or empty the file.
    fn notice_removal(&mut self, now: Timestamp) {
        if std::mem::replace(&mut self.checked_second, now.as_second()) != now.as_second()
            && let Some(Ok(found)) = self.file.as_ref().map(File::metadata)
            && (found.nlink() == 0 || found.len() < self.size)
        {
            (self.file, self.column) = (None, None);
        }
    }

    fn store(&mut self, mut lines: &[u8]) {
        if let Err(error) = self.try_store(&mut lines) {
            let gap =
                self.gap.get_or_insert_with(|| Gap { since: Timestamp::now(), bytes: 0, cause: error.to_string() });
            gap.bytes += lines.len() as u64;
            (self.file, self.column) = (None, None);
        }
    }

    /// Leaves in `lines` what was not written.
    fn try_store(&mut self, lines: &mut &[u8]) -> io::Result<()> {
        let mut file = match self.file.take() {
            Some(file) => file,
            None => self.reopen(lines)?,
        };
        while !lines.is_empty() {
            let written =
                Some(io::Write::write(&mut file, lines)?).filter(|n| *n > 0).ok_or(io::ErrorKind::WriteZero)?;
            self.size += written as u64;
            *lines = &lines[written..];
        }
        let is_full = self.size >= self.limits.file_bytes && self.column.is_none();
        self.file = Some(if is_full { self.reopen(&[])? } else { file });
        Ok(())
    }

    /// Opens the current file at the start of a line, after rotating a full one and owning up to a gap.
    fn reopen(&mut self, next: &[u8]) -> io::Result<File> {
        let path = self.parts.current()?;
        self.parts.make_dir()?;
        if path.metadata().is_ok_and(|found| found.len() >= self.limits.file_bytes) {
            self.parts.rotate(self.limits.older_files)?;
        }
        let mut file = File::options().read(true).append(true).create(true).mode(0o600).open(path)?;
        self.size = file.metadata()?.len();
        let mut last = [b'\n'];
        file.read_at(&mut last, self.size.saturating_sub(1))?;
        let mut preface = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        if let Some(Gap { since, bytes, cause }) = &self.gap {
            // The note takes the stamp of what follows it, so that time never runs backwards in the file.
            preface.extend(next.first_chunk().copied().unwrap_or_else(|| stamp(Timestamp::now())));
            preface.extend(format!("[ccr] {bytes} bytes of this log were lost since {since:.0}: {cause}\n").bytes());
        }
        if let Err(error) = io::Write::write_all(&mut file, &preface) {
            // Half a note would pile up with each attempt.
            let _ = file.set_len(self.size);
            return Err(error);
        }
        self.size += preface.len() as u64;
        self.gap = None;
        Ok(file)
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
