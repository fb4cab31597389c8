//! The open logs. Each keeps its writer from run to run, so a gap is owned up to once the disk has room.

use ccr_core::{LogLine, Time};
use ccr_logs::{Window, Writer};
use std::{
    collections::BTreeMap,
    io::{self, Write},
    path::PathBuf,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::SystemTime,
};
use tracing::Level;
use tracing_appender::non_blocking::{NonBlocking, NonBlockingBuilder, WorkerGuard};
use tracing_subscriber::{filter::Targets, fmt::writer::MakeWriterExt, layer::SubscriberExt, util::SubscriberInitExt};

/// The target of an event that has been printed already.
pub const FILE_ONLY: &str = "ccr_file";
/// Past this many lines, a stalled terminal loses its copy. The file has them all.
const ECHO_QUEUE: usize = 256;

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

#[derive(Clone)]
pub struct Log(Arc<Mutex<Writer>>);

impl Log {
    /// True when this write is the first to be dropped.
    pub fn with(&self, write: impl FnOnce(&mut Writer)) -> bool {
        let mut writer = locked(&self.0);
        let was_failing = writer.is_failing();
        write(&mut writer);
        writer.is_failing() && !was_failing
    }
}

impl Write for Log {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        Write::write(&mut *locked(&self.0), entry)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Standard error, which may be a terminal.
struct Echo(NonBlocking);

impl Write for Echo {
    fn write(&mut self, entry: &[u8]) -> io::Result<usize> {
        self.0.write_all(ccr_logs::harmless(entry).as_bytes()).map(|()| entry.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub struct Logs {
    dir: PathBuf,
    open: Mutex<BTreeMap<String, Log>>,
}

impl Logs {
    pub fn new(dir: PathBuf) -> Self {
        Self { dir, open: Mutex::default() }
    }

    pub fn open(&self, name: &str) -> Log {
        let fresh = || Log(Arc::new(Mutex::new(Writer::open(&self.dir, name))));
        locked(&self.open).entry(name.to_owned()).or_insert_with(fresh).clone()
    }

    /// Sends ccr's own events to the supervisor's log and to standard error. A library's events may hold messages.
    pub fn take_tracing(&self) -> WorkerGuard {
        let (echo, guard) = NonBlockingBuilder::default().buffered_lines_limit(ECHO_QUEUE).finish(io::stderr());
        let echo = (move || Echo(echo.clone())).with_filter(|event| event.target() != FILE_ONLY);
        let log = self.open(ccr_logs::SUPERVISOR);
        let format = tracing_subscriber::fmt().without_time().with_level(false).with_target(false);
        let subscriber = format.with_writer((move || log.clone()).and(echo)).finish();
        subscriber.with(Targets::new().with_target("ccr", Level::INFO)).init();
        guard
    }

    /// Tries each failing log again, and says why one still drops output.
    pub fn mend(&self) -> Option<String> {
        let retried = |log: &Log| {
            let mut writer = locked(&log.0);
            writer.retry();
            writer.failure().map(str::to_owned)
        };
        locked(&self.open).values().filter_map(retried).min()
    }

    pub fn tail(&self, name: &str, lines: usize, since: Option<SystemTime>) -> io::Result<Vec<LogLine>> {
        // Stamps are whole milliseconds.
        let since = since.and_then(|at| jiff::Timestamp::from_millisecond(crate::clock::time_of(at).0).ok());
        let tail = ccr_logs::tail(&self.dir, name, Window { lines: Some(lines), since })?;
        Ok(tail.map(|line| LogLine { at: Time(line.at.as_millisecond()), text: line.text }).collect())
    }

    pub fn remove(&self, name: &str) {
        locked(&self.open).remove(name);
        if let Err(error) = ccr_logs::remove(&self.dir, name) {
            tracing::warn!("Cannot remove the log {name}: {error}");
        }
    }
}
