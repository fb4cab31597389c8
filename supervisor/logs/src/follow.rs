//! Reads a log as it grows, across rotations.

use crate::line::Line;
use crate::parts::{Parts, is_same};
use crate::tail::{Cursor, Window, unreadable};
use rustix::fs::inotify::{self, CreateFlags, WatchFlags};
use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

/// The lines in a window, and then each new one. `next` blocks until there is one. The log need not exist yet.
pub fn follow(dir: &Path, name: &str, window: Window) -> io::Result<Follow> {
    let parts = Parts::new(dir, name);
    let changes = File::from(inotify::init(CreateFlags::CLOEXEC)?);
    let cursor = Cursor::at(&parts, window)?.0;
    Ok(Follow { parts, cursor, changes, has_failed: false })
}

pub struct Follow {
    parts: Parts,
    cursor: Cursor,
    changes: File,
    has_failed: bool,
}

impl Follow {
    /// The next line if it is there already.
    pub fn try_next(&mut self) -> io::Result<Option<Line>> {
        if let Some(line) = self.cursor.whole_line()? {
            return Ok(Some(line));
        }
        // Watching comes before looking, so that no change falls between the two. The folder may be a new one.
        self.parts.make_dir()?;
        inotify::add_watch(&self.changes, &self.parts.dir, WatchFlags::MODIFY | WatchFlags::DELETE_SELF)?;
        let mut files = self.parts.open_all()?;
        if let Some(reader) = &mut self.cursor.reader {
            let own = reader.get_ref().metadata()?;
            if reader.stream_position()? > own.len() {
                reader.rewind()?;
            }
            match files.iter().position(|file| is_same(file, reader.get_ref())) {
                Some(at) => drop(files.drain(..=at)),
                // It was deleted, by rotation or by hand.
                None => files.retain(|file| file.metadata().and_then(|it| it.modified()).ok() >= own.modified().ok()),
            }
        }
        self.cursor.later = files.into();
        self.cursor.whole_line()
    }

    fn wait_for_line(&mut self) -> io::Result<Line> {
        loop {
            if let Some(line) = self.try_next()? {
                return Ok(line);
            }
            match self.changes.read(&mut [0; 4096]) {
                Err(error) if error.kind() != io::ErrorKind::Interrupted => return Err(error),
                _ => {}
            }
        }
    }
}

impl Iterator for Follow {
    type Item = Line;

    fn next(&mut self) -> Option<Line> {
        if self.has_failed {
            return None;
        }
        let line = self.wait_for_line();
        self.has_failed = line.is_err();
        Some(line.unwrap_or_else(|error| unreadable(&error)))
    }
}
