//! Git's index, read directly since the guard runs no program. The format is that of gitformat-index(5).

use super::disk::{read_text, shared_git_folder};
use sha1::{Digest, Sha1};
use std::{collections::BTreeMap, fs, ops::Bound, os::unix::fs::MetadataExt};

const STAT_BYTES: usize = 40;
const LARGEST_HASHED: u64 = 4 << 20;
const EXTENDED: u16 = 0x4000;
const INTENT_TO_ADD: u16 = 0x2000;

#[derive(Default)]
pub struct Index(BTreeMap<String, Entry>);

struct Entry {
    modified: (u32, u32),
    size: u32,
    hash: [u8; 20],
}

impl Index {
    /// An index that is missing or cannot be read tracks nothing.
    pub fn of(git_folder: &str) -> Self {
        let config = read_text(&format!("{}/config", shared_git_folder(git_folder)));
        let is_sha256 = config.is_some_and(|it| it.contains("= sha256"));
        let path = format!("{git_folder}/index");
        let bytes = fs::metadata(&path).is_ok_and(|meta| meta.is_file()).then(|| fs::read(path).ok()).flatten();
        bytes.and_then(|bytes| Self::parse(&bytes, if is_sha256 { 32 } else { 20 })).unwrap_or_default()
    }

    fn parse(bytes: &[u8], hash_bytes: usize) -> Option<Self> {
        let long = |at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        let short = |at: usize| Some(u16::from_be_bytes(*bytes.get(at..)?.first_chunk()?));
        let version = long(4).filter(|version| bytes.starts_with(b"DIRC") && (2..=4).contains(version))?;
        let (mut entries, mut name, mut start) = (BTreeMap::new(), Vec::new(), 12);
        for _ in 0..long(8)? {
            let mut at = start + STAT_BYTES + hash_bytes + 2;
            let is_extended = short(at - 2)? & EXTENDED != 0;
            let is_stored = !is_extended || short(at)? & INTENT_TO_ADD == 0;
            at += 2 * usize::from(is_extended);
            // Version 4 gives each name as an edit of the one before.
            let dropped = if version == 4 { offset(bytes, &mut at)? } else { name.len() };
            name.truncate(name.len().checked_sub(dropped)?);
            let length = bytes.get(at..)?.iter().position(|&byte| byte == 0)?;
            name.extend_from_slice(&bytes[at..at + length]);
            let entry = Entry {
                modified: (long(start + 8)?, long(start + 12)?),
                size: long(start + 36)?,
                hash: *bytes.get(start + STAT_BYTES..)?.first_chunk()?,
            };
            if is_stored {
                entries.insert(String::from_utf8_lossy(&name).into_owned(), entry);
            }
            start = if version == 4 { at + length + 1 } else { start + (at + length - start + 8) / 8 * 8 };
        }
        Some(Self(entries))
    }

    pub fn tracks(&self, path: &str) -> bool {
        let below = format!("{path}/");
        let mut from_below = self.0.range::<str, _>((Bound::Included(below.as_str()), Bound::Unbounded));
        self.0.contains_key(path) || from_below.next().is_some_and(|(name, _)| name.starts_with(&below))
    }

    /// Whether `file`, which git knows as `name`, is as git stored it: by its size and time, or else its contents.
    pub fn can_restore(&self, name: &str, file: &str, meta: &fs::Metadata) -> bool {
        let Some(entry) = self.0.get(name).filter(|entry| entry.size == meta.len() as u32) else { return false };
        let has_same_hash = || {
            let blob = Sha1::new_with_prefix(format!("blob {}\0", meta.len()));
            fs::read(file).is_ok_and(|bytes| blob.chain_update(bytes).finalize()[..] == entry.hash)
        };
        entry.modified == (meta.mtime() as u32, meta.mtime_nsec() as u32)
            || (meta.len() <= LARGEST_HASHED && has_same_hash())
    }
}

fn offset(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut value = 0usize;
    loop {
        let byte = *bytes.get(*at)?;
        *at += 1;
        value |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(value);
        }
        value = value.checked_add(1)?.checked_mul(128)?;
    }
}
