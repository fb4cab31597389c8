//! The current file of a log: it rotates, comes back when deleted, and owns up to what it could not take.

use crate::line::stamp;
use crate::parts::Parts;
use jiff::Timestamp;
use rustix::fs::{FallocateFlags, fallocate};
use std::fs::File;
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt, OpenOptionsExt};

/// The kernel takes a write about three times as fast when it fills whole blocks of this size, on room set aside.
pub const BLOCK: usize = 256 << 10;
const SET_ASIDE: u64 = 16 * BLOCK as u64;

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

pub struct Sink {
    parts: Parts,
    limits: Limits,
    file: Option<File>,
    size: u64,
    set_aside_to: u64,
    checked_second: i64,
    gap: Option<Gap>,
}

struct Gap {
    since: Timestamp,
    bytes: u64,
    cause: String,
}

impl Sink {
    pub fn new(parts: Parts, limits: Limits) -> Self {
        Self { parts, limits, file: None, size: 0, set_aside_to: 0, checked_second: 0, gap: None }
    }

    pub fn failure(&self) -> Option<&str> {
        self.gap.as_ref().map(|gap| gap.cause.as_str())
    }

    /// How many more bytes make the file full.
    pub fn room(&self) -> usize {
        self.limits.file_bytes.saturating_sub(self.size).try_into().unwrap_or(usize::MAX)
    }

    /// An owner who is short of disk may delete or empty the file. If so, the next bytes must start a line.
    pub fn was_removed(&mut self, now: Timestamp) -> bool {
        let is_gone = |file: &mut File| file.metadata().is_ok_and(|it| it.nlink() == 0 || it.len() < self.size);
        std::mem::replace(&mut self.checked_second, now.as_second()) != now.as_second()
            && self.file.take_if(is_gone).is_some()
    }

    /// Takes all of `lines`. After a failure, the next bytes must start a line.
    pub fn store(&mut self, lines: &mut Vec<u8>) -> bool {
        self.store_up_to(lines.len(), lines)
    }

    /// Takes as much of `lines` as ends on a block, or all of it if that fails.
    pub fn store_blocks(&mut self, lines: &mut Vec<u8>) -> bool {
        let end = self.size + lines.len() as u64;
        if let Some(file) = self.file.as_ref().filter(|_| end > self.set_aside_to) {
            self.set_aside_to = (self.size + SET_ASIDE).min(self.limits.file_bytes);
            // Not every file system can, and a full one may still have room for the write.
            let _ = fallocate(file, FallocateFlags::KEEP_SIZE, self.size, self.set_aside_to.saturating_sub(self.size));
        }
        self.store_up_to(lines.len().saturating_sub((end % BLOCK as u64) as usize), lines)
    }

    fn store_up_to(&mut self, end: usize, lines: &mut Vec<u8>) -> bool {
        let mut unwritten = &lines[..end];
        let Err(error) = self.try_store(&mut unwritten) else {
            lines.drain(..end);
            return true;
        };
        let gap = self.gap.get_or_insert_with(|| Gap { since: Timestamp::now(), bytes: 0, cause: error.to_string() });
        gap.bytes += (unwritten.len() + lines.len() - end) as u64;
        lines.clear();
        false
    }

    /// Leaves in `lines` what was not written, and after an error no open file.
    fn try_store(&mut self, lines: &mut &[u8]) -> io::Result<()> {
        let ends_line = lines.ends_with(b"\n");
        let mut file = match self.file.take() {
            Some(file) => file,
            None => self.reopen(lines)?,
        };
        while !lines.is_empty() {
            let written = Some(file.write(lines)?).filter(|n| *n > 0).ok_or(io::ErrorKind::WriteZero)?;
            self.size += written as u64;
            *lines = &lines[written..];
        }
        self.file = Some(if ends_line && self.room() == 0 { self.reopen(&[])? } else { file });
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
        (self.size, self.set_aside_to) = (file.metadata()?.len(), 0);
        let mut last = [b'\n'];
        file.read_at(&mut last, self.size.saturating_sub(1))?;
        let mut preface = if last == [b'\n'] { Vec::new() } else { vec![b'\n'] };
        if let Some(Gap { since, bytes, cause }) = &self.gap {
            // The note takes the stamp of what follows it, so that time never runs backwards in the file.
            preface.extend(next.first_chunk().copied().unwrap_or_else(|| stamp(Timestamp::now())));
            preface.extend(format!("[ccr] {bytes} bytes of this log were lost since {since:.0}: {cause}\n").bytes());
        }
        if let Err(error) = file.write_all(&preface) {
            // Half a note would pile up with each attempt.
            let _ = file.set_len(self.size);
            return Err(error);
        }
        self.size += preface.len() as u64;
        self.gap = None;
        Ok(file)
    }
}
