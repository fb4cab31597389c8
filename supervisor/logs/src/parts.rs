//! The files of a log.

use std::fs::{self, DirBuilder, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

pub struct Parts {
    pub dir: PathBuf,
    name: String,
}

impl Parts {
    pub fn new(dir: &Path, name: &str) -> Self {
        Self { dir: dir.to_owned(), name: name.to_owned() }
    }

    pub fn make_dir(&self) -> io::Result<()> {
        DirBuilder::new().recursive(true).mode(0o700).create(&self.dir)
    }

    pub fn current(&self) -> io::Result<PathBuf> {
        if self.name.is_empty() || self.name.contains('/') {
            return Err(io::Error::new(ErrorKind::InvalidInput, format!("{:?} is not the name of a log", self.name)));
        }
        Ok(self.dir.join(format!("{}.log", self.name)))
    }

    /// Oldest first.
    fn older(&self) -> io::Result<Vec<(u64, PathBuf)>> {
        let prefix = format!("{}.log.", self.name);
        let numbered = |file: String| Some((file.strip_prefix(&prefix)?.parse().ok()?, self.dir.join(file)));
        let mut older: Vec<_> = file_names(&self.dir)?.into_iter().filter_map(numbered).collect();
        older.sort();
        Ok(older)
    }

    /// Retires the current file, and keeps the newest `keep` of the retired.
    pub fn rotate(&self, keep: usize) -> io::Result<()> {
        let older = self.older()?;
        let number = older.last().map_or(1, |(number, _)| number.saturating_add(1));
        for (_, path) in &older[..(older.len() + 1).saturating_sub(keep.max(1))] {
            // Freeing a file takes about as long as writing it, and falls to whoever closes it last.
            let last_user = File::open(path);
            if_present(fs::remove_file(path))?;
            let _ = std::thread::Builder::new().spawn(|| drop(last_user));
        }
        if_present(fs::rename(self.current()?, self.dir.join(format!("{}.log.{number}", self.name)))).map(drop)
    }

    /// Every part, oldest first, with no gap or repeat even if the log rotates meanwhile.
    pub fn open_all(&self) -> io::Result<Vec<File>> {
        let current = if_present(File::open(self.current()?))?;
        let mut files = Vec::new();
        for (_, path) in self.older()? {
            let Some(file) = if_present(File::open(path))? else { continue };
            if current.as_ref().is_some_and(|current| is_same(current, &file)) {
                break;
            }
            files.push(file);
        }
        files.extend(current);
        Ok(files)
    }
}

pub fn is_same(a: &File, b: &File) -> bool {
    let inode = |file: &File| file.metadata().ok().map(|found| found.ino());
    inode(a) == inode(b)
}

/// The logs in a folder, sorted.
pub fn names(dir: &Path) -> io::Result<Vec<String>> {
    let mut names: Vec<_> =
        file_names(dir)?.iter().filter_map(|file| file.strip_suffix(".log")).map(String::from).collect();
    names.sort();
    Ok(names)
}

/// Deletes every part of a log. Drop its [`Writer`](crate::Writer) first.
pub fn remove(dir: &Path, name: &str) -> io::Result<()> {
    let parts = Parts::new(dir, name);
    let current = parts.current()?;
    let mut paths = parts.older()?.into_iter().map(|(_, path)| path).chain([current]);
    paths.try_for_each(|path| if_present(fs::remove_file(path)).map(drop))
}

fn file_names(dir: &Path) -> io::Result<Vec<String>> {
    let entries = if_present(fs::read_dir(dir))?.into_iter().flatten().flatten();
    Ok(entries.filter_map(|entry| entry.file_name().into_string().ok()).collect())
}

fn if_present<T>(attempt: io::Result<T>) -> io::Result<Option<T>> {
    match attempt {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        other => other.map(Some),
    }
}
