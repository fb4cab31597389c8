//! Reads the end of a log. The cost follows the size of the answer, not of the log.

use crate::line::{Line, MAX_TEXT, STAMP, stamp_of};
use crate::parts::Parts;
use jiff::Timestamp;
use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::path::Path;

const BLOCK: u64 = 16 * 1024;
const MAX_LINE: usize = STAMP + MAX_TEXT + 1;

/// The last `lines` lines of those written at or after `since`. The default is the whole log.
#[derive(Clone, Copy, Debug, Default)]
pub struct Window {
    pub lines: Option<usize>,
    pub since: Option<Timestamp>,
}

/// The lines in a window, oldest first. A log that does not exist has none.
pub fn tail(dir: &Path, name: &str, window: Window) -> io::Result<Tail> {
    let (cursor, left) = Cursor::at(&Parts::new(dir, name), window)?;
    Ok(Tail { cursor, left })
}

pub struct Tail {
    cursor: Cursor,
    /// Bytes, so that a flood that is still running does not stretch the window.
    left: u64,
}

impl Iterator for Tail {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        if self.cursor.consumed >= self.left {
            return None;
        }
        match self.cursor.whole_line() {
            Ok(line) => line.or_else(|| self.cursor.take_line()),
            Err(error) => {
                self.left = 0;
                Some(unreadable(&error))
            }
        }
    }
}

pub fn unreadable(error: &io::Error) -> Line {
    Line { at: Timestamp::now(), text: format!("[ccr] the rest of this log could not be read: {error}") }
}

/// A place in a log's open parts.
#[derive(Default)]
pub struct Cursor {
    pub reader: Option<BufReader<File>>,
    pub later: VecDeque<File>,
    unfinished: Vec<u8>,
    last_stamp: Timestamp,
    consumed: u64,
}

impl Cursor {
    /// The start of a window, and its length in bytes.
    pub fn at(parts: &Parts, mut window: Window) -> io::Result<(Self, u64)> {
        // Stamps are cut to the millisecond.
        window.since = window.since.map(|since| Timestamp::from_millisecond(since.as_millisecond()).unwrap_or(since));
        let (mut cursor, mut length) = (Self::default(), 0);
        for mut file in parts.open_all()?.into_iter().rev() {
            let size = file.metadata()?.len();
            let start = find_start(&file, size, &mut window)?;
            length += size - file.seek(SeekFrom::Start(start))?;
            cursor.later.push_front(file);
            if start > 0 {
                break;
            }
        }
        Ok((cursor, length))
    }

    /// The next line, unless the writer has yet to end it.
    pub fn whole_line(&mut self) -> io::Result<Option<Line>> {
        loop {
            if let Some(reader) = &mut self.reader {
                let room = MAX_LINE - self.unfinished.len();
                self.consumed += reader.take(room as u64).read_until(b'\n', &mut self.unfinished)? as u64;
                let is_over = self.unfinished.len() == MAX_LINE || !self.later.is_empty();
                if (is_over || self.unfinished.ends_with(b"\n"))
                    && let Some(line) = self.take_line()
                {
                    return Ok(Some(line));
                }
            }
            let Some(next) = self.later.pop_front() else { return Ok(None) };
            self.reader = Some(BufReader::new(next));
        }
    }

    fn take_line(&mut self) -> Option<Line> {
        let line = (!self.unfinished.is_empty()).then(|| Line::parse(&self.unfinished, self.last_stamp))?;
        self.unfinished.clear();
        self.last_stamp = line.at;
        Some(line)
    }
}

/// Walks back over the lines of one file while the window admits them, and counts them off it.
fn find_start(file: &File, size: u64, window: &mut Window) -> io::Result<u64> {
    if window.lines.is_none() && window.since.is_none() {
        return Ok(0);
    }
    let (mut start, mut end, mut block) = (size, size, Vec::new());
    while end > 0 {
        let from = end.saturating_sub(BLOCK);
        // The overlap holds the stamp of a line that starts at the block's edge.
        block.resize((size.min(end + STAMP as u64) - from) as usize, 0);
        file.read_exact_at(&mut block, from)?;
        let after_newlines = memchr::memrchr_iter(b'\n', &block[..(end - from) as usize]).map(|at| at + 1);
        for at in after_newlines.chain((from == 0).then_some(0)).filter(|&at| from + (at as u64) < size) {
            let is_too_old = window.since.is_some_and(|since| stamp_of(&block[at..]).is_some_and(|at| at < since));
            if is_too_old || window.lines == Some(0) {
                return Ok(start);
            }
            window.lines = window.lines.map(|lines| lines - 1);
            start = from + at as u64;
        }
        end = from;
    }
    Ok(start)
}
