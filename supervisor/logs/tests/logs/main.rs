//! Logs, written to and read from real folders.

mod reading;
mod text;
mod writing;

use ccr_logs::{Limits, Window, Writer};
use std::fs;
use std::path::PathBuf;
use tempfile::TempDir;

const NAME: &str = "main";

/// A folder with one log in it.
struct Log(TempDir);

impl Log {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn dir(&self) -> PathBuf {
        self.0.path().join("logs")
    }

    fn file(&self) -> PathBuf {
        self.dir().join("main.log")
    }

    fn writer(&self) -> Writer {
        Writer::open(&self.dir(), NAME)
    }

    fn rotating(&self, file_bytes: u64, older_files: usize) -> Writer {
        Writer::with_limits(&self.dir(), NAME, Limits { file_bytes, older_files })
    }

    fn texts(&self, window: Window) -> Vec<String> {
        ccr_logs::tail(&self.dir(), NAME, window).unwrap().map(|line| line.text).collect()
    }

    fn all(&self) -> Vec<String> {
        self.texts(Window::default())
    }

    fn sizes(&self) -> Vec<u64> {
        fs::read_dir(self.dir()).unwrap().map(|entry| entry.unwrap().metadata().unwrap().len()).collect()
    }
}

fn last(lines: usize) -> Window {
    Window { lines: Some(lines), since: None }
}

fn numbers(range: std::ops::Range<usize>) -> Vec<String> {
    range.map(|number| number.to_string()).collect()
}

fn output_of(lines: &[String]) -> Vec<u8> {
    (lines.join("\n") + "\n").into_bytes()
}
