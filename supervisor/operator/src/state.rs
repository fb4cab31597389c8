//! The operator's own files, each replaced whole so that a crash leaves the old one or the new one.

use anyhow::{Result, anyhow};
use serde::{Serialize, de::DeserializeOwned};
use std::io::{ErrorKind, Write};
use std::path::Path;

/// None when there is no such file.
pub fn load<T: DeserializeOwned>(path: &Path) -> Result<Option<T>> {
    let read = match std::fs::read(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        read => read.and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)),
    };
    read.map(Some).map_err(|error| anyhow!("Cannot read {}: {error}. Clear the session.", path.display()))
}

pub fn save(path: &Path, value: &impl Serialize) -> Result<()> {
    let write = || -> std::io::Result<()> {
        let folder = path.parent().unwrap_or(path);
        std::fs::create_dir_all(folder)?;
        let mut draft = tempfile::NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(value)?)?;
        draft.as_file().sync_data()?;
        draft.persist(path)?;
        Ok(())
    };
    write().map_err(|error| anyhow!("Cannot save {}: {error}. Check the disk's free space.", path.display()))
}
