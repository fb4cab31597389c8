//! The search database. It is a cache of the workspace, so an old or damaged one is rebuilt.

use super::{chunk, words};
use crate::{secrets::Mask, workspace::Workspace};
use anyhow::Result;
use rusqlite::{Connection, ErrorCode, OptionalExtension, TransactionBehavior::Immediate, params};
use sha2::{Digest, Sha256};
use std::collections::HashMap;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::Duration;

/// Raise it when the schema, the chunks or the words change.
const VERSION: i64 = 1;

const SCHEMA: &str = "
    DROP TABLE IF EXISTS files; DROP TABLE IF EXISTS chunks; DROP TABLE IF EXISTS words;
    DROP TABLE IF EXISTS vectors; DROP TABLE IF EXISTS model;
    CREATE TABLE files (path TEXT PRIMARY KEY, stamp TEXT NOT NULL, digest INTEGER) WITHOUT ROWID;
    CREATE TABLE chunks (id INTEGER PRIMARY KEY, path TEXT NOT NULL, first_line INTEGER NOT NULL,
                         last_line INTEGER NOT NULL, digest INTEGER NOT NULL);
    CREATE INDEX chunks_by_path ON chunks (path);
    CREATE INDEX chunks_by_digest ON chunks (digest);
    CREATE VIRTUAL TABLE words USING fts5 (path, names, body, content = '', contentless_delete = 1,
                                           tokenize = 'porter unicode61 remove_diacritics 2');
    CREATE TABLE vectors (digest INTEGER PRIMARY KEY, vector BLOB NOT NULL);
    CREATE TABLE model (name TEXT NOT NULL);";

pub struct Store {
    pub(super) db: Connection,
    workspace: Workspace,
    mask: Mask,
}

/// A file that may differ from what is indexed. It has no stamp when it is gone.
pub struct Stale {
    path: String,
    stamp: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ChunkId(pub(super) i64);

pub struct Span {
    pub path: String,
    pub first_line: u32,
    pub last_line: u32,
}

impl Store {
    pub fn open(workspace: Workspace, path: &Path, mask: Mask) -> Result<Self> {
        if let Some(folder) = path.parent() {
            std::fs::create_dir_all(folder)?;
        }
        Ok(Self { db: connect(path)?, workspace, mask })
    }

    pub fn stale(&self) -> Result<Vec<Stale>> {
        let mut known: HashMap<String, String> = (self.db.prepare("SELECT path, stamp FROM files")?)
            .query_map([], |row| Ok((row.get(0)?, row.get(1)?)))?
            .collect::<Result<_, _>>()?;
        let now = jiff::Timestamp::now().as_millisecond();
        let mut stale = Vec::new();
        for (path, entry) in self.workspace.files() {
            let Ok(file) = entry.metadata() else { continue };
            let stamp = format!("{} {} {}.{}", file.len(), file.mtime(), file.ctime(), file.ctime_nsec());
            if known.remove(&path).as_ref() != Some(&stamp) {
                // A second write within one tick of the file clock would leave the same stamp, so look again next time.
                let settled = (now - (file.ctime() * 1000 + file.ctime_nsec() / 1_000_000)).abs() > 50;
                stale.push(Stale { path, stamp: Some(if settled { stamp } else { String::new() }) });
            }
        }
        stale.extend(known.into_keys().map(|path| Stale { path, stamp: None }));
        Ok(stale)
    }

    /// Brings `files` up to date in one transaction, and counts those whose text had changed.
    pub fn refresh(&mut self, files: &[Stale]) -> Result<usize> {
        let texts: Vec<_> = files.iter().map(|file| file.stamp.as_ref().and_then(|_| self.text(&file.path))).collect();
        let db = self.db.transaction_with_behavior(Immediate)?;
        let mut changed = 0;
        for (Stale { path, stamp }, text) in files.iter().zip(texts) {
            let now = text.as_deref().map(|text| digest(path, text));
            let mut known = db.prepare_cached("SELECT digest FROM files WHERE path = ?")?;
            let before: Option<i64> = known.query_row([path], |row| row.get(0)).optional()?.flatten();
            match stamp {
                Some(stamp) => {
                    db.prepare_cached("REPLACE INTO files VALUES (?, ?, ?)")?.execute(params![path, stamp, now])?
                }
                None => db.execute("DELETE FROM files WHERE path = ?", [path])?,
            };
            if now != before {
                changed += 1;
                replace_chunks(&db, path, text.as_deref().unwrap_or_default())?;
            }
        }
        db.commit()?;
        Ok(changed)
    }

    /// None for what is not searched: a binary, a key, a very large file or one that has just gone.
    pub fn text(&self, path: &str) -> Option<String> {
        let text = self.workspace.read_text(&self.workspace.place(path).ok()?).ok()?;
        Some(self.mask.apply(text))
    }

    pub fn count(&self, sql: &str) -> Result<usize> {
        Ok(self.db.query_row(sql, [], |row| row.get::<_, u32>(0))? as usize)
    }

    /// The chunks that hold any of `terms`, best first. A defined name or the path counts for more than the body.
    pub fn matching(&self, terms: &[String], limit: usize) -> Result<Vec<ChunkId>> {
        if terms.is_empty() {
            return Ok(Vec::new());
        }
        // Terms are letters and digits only, and the quotes keep FTS5 from reading one as an operator.
        let query = terms.iter().map(|term| format!("\"{term}\"")).collect::<Vec<_>>().join(" OR ");
        let sql = "SELECT rowid FROM words WHERE words MATCH ? ORDER BY bm25(words, 2.0, 4.0, 1.0) LIMIT ?";
        let mut select = self.db.prepare(sql)?;
        let ids = select.query_map(params![query, limit as i64], |row| row.get(0).map(ChunkId))?;
        Ok(ids.collect::<Result<_, _>>()?)
    }

    /// None when another process has just re-indexed the file.
    pub fn span(&self, id: ChunkId) -> Result<Option<Span>> {
        let mut select = self.db.prepare_cached("SELECT path, first_line, last_line FROM chunks WHERE id = ?")?;
        let span =
            |row: &rusqlite::Row| Ok(Span { path: row.get(0)?, first_line: row.get(1)?, last_line: row.get(2)? });
        Ok(select.query_row([id.0], span).optional()?)
    }
}

fn connect(path: &Path) -> rusqlite::Result<Connection> {
    let mut db = Connection::open(path)?;
    db.busy_timeout(Duration::from_secs(60))?;
    // A rollback journal leaves one file between writes, and lets two processes create it at once.
    // A search reads every vector once, which is quickest in large pages through the default small cache.
    db.execute_batch("PRAGMA synchronous = NORMAL; PRAGMA page_size = 16384;")?;
    let version = |db: &Connection| db.pragma_query_value(None, "user_version", |row| row.get::<_, i64>(0));
    if version(&db)? != VERSION {
        let setup = db.transaction_with_behavior(Immediate)?;
        if version(&setup)? != VERSION {
            setup.execute_batch(SCHEMA)?;
            setup.pragma_update(None, "user_version", VERSION)?;
        }
        setup.commit()?;
    }
    Ok(db)
}

/// Deletes the database if `error` shows it to be damaged, which any statement may be the first to find.
pub fn discard_if_damaged(path: &Path, error: &anyhow::Error) -> bool {
    let code = error.downcast_ref().and_then(rusqlite::Error::sqlite_error_code);
    matches!(code, Some(ErrorCode::NotADatabase | ErrorCode::DatabaseCorrupt)) && std::fs::remove_file(path).is_ok()
}

fn replace_chunks(db: &Connection, path: &str, text: &str) -> rusqlite::Result<()> {
    let mut remove = db.prepare_cached("DELETE FROM chunks WHERE path = ? RETURNING id, digest")?;
    let old: Vec<(i64, i64)> = remove.query_map([path], |row| row.try_into())?.collect::<Result<_, _>>()?;
    for (id, _) in &old {
        db.prepare_cached("DELETE FROM words WHERE rowid = ?")?.execute([id])?;
    }
    let path_words = words::of(path);
    for chunk in chunk::chunks(text) {
        let row = params![path, chunk.first_line, chunk.last_line, digest(path, chunk.text)];
        let id = db.prepare_cached("INSERT INTO chunks VALUES (NULL, ?, ?, ?, ?)")?.insert(row)?;
        let row = params![id, path_words, words::defined(chunk.text), words::of(chunk.text)];
        db.prepare_cached("INSERT INTO words (rowid, path, names, body) VALUES (?, ?, ?, ?)")?.execute(row)?;
    }
    for (_, digest) in &old {
        let sql = "DELETE FROM vectors WHERE digest = ?1 AND NOT EXISTS (SELECT 1 FROM chunks WHERE digest = ?1)";
        db.prepare_cached(sql)?.execute([digest])?;
    }
    Ok(())
}

pub(super) fn digest(path: &str, text: &str) -> i64 {
    let hash = Sha256::new().chain_update(path).chain_update([0]).chain_update(text).finalize();
    hash.iter().take(8).fold(0, |number, byte| number << 8 | i64::from(*byte))
}
