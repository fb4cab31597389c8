//! The database: the supervisor's state, the tasks, the audit log and the timeline. Only the hub writes to it.

mod backlog;
mod ballast;
mod queries;

pub use backlog::Saver;
pub use queries::answer;

use anyhow::{Context, Result, anyhow};
use ballast::Ballast;
use ccr_config::Paths;
use ccr_core::{
    Condition, Subject, Time,
    supervisor::State,
    table::{Record, Write},
    wording::word,
};
use rusqlite::{Connection, OptionalExtension, params};
use rusqlite_migration::{M, MigrationDefinitionError, Migrations};
use std::path::{Path, PathBuf};

/// A released step never changes. A new format is a further step.
const MIGRATIONS: [M<'_>; 1] = [M::up(include_str!("schema-1.sql"))];
const PRUNED_AT_ONCE: usize = 500;

pub struct Store {
    db: Connection,
    path: PathBuf,
    ballast: Ballast,
    /// Whether commits now wait for the disk.
    syncing: bool,
}

impl Store {
    pub fn open(paths: &Paths) -> Result<Self> {
        let (path, mut ballast) = (paths.database(), Ballast::new(paths));
        let db = connect(&path).or_else(|error| if ballast.release() { connect(&path) } else { Err(error) });
        Ok(Self { db: db.with_context(|| format!("cannot open {}", path.display()))?, path, ballast, syncing: true })
    }

    pub fn state(&self) -> Result<State> {
        let mut state = State::default();
        let mut all = self.db.prepare("SELECT shelf, key, body FROM records")?;
        for record in all.query_map([], |row| Ok(Record { shelf: row.get(0)?, key: row.get(1)?, body: row.get(2)? }))? {
            state.load(&record?).with_context(|| self.path.display().to_string())?;
        }
        Ok(state)
    }

    /// Whether the last ccrd ended without saying so.
    pub fn was_cut_off(&self) -> Result<bool> {
        let last = "SELECT condition FROM marks WHERE subject = ? ORDER BY at DESC, rowid DESC LIMIT 1";
        let last: Option<String> = self.db.query_one(last, [json(&Subject::Daemon)], |row| row.get(0)).optional()?;
        Ok(last == Some(json(&Condition::Up)))
    }

    /// All or nothing. It waits for the disk when the state gains something that a power cut must not undo.
    fn commit(&mut self, writes: &[Write]) -> rusqlite::Result<()> {
        let mut sync = false;
        for write in writes {
            if let Write::Record(Record { shelf, key, body: Some(body) }) = write {
                let same = "SELECT 1 FROM records WHERE shelf = ? AND key = ? AND body = ?";
                sync = sync || !self.db.prepare_cached(same)?.exists(params![shelf, key, body])?;
            }
        }
        if sync != self.syncing {
            self.db.pragma_update(None, "synchronous", if sync { "FULL" } else { "NORMAL" })?;
            self.syncing = sync;
        }
        if let [only] = writes {
            return apply(&self.db, only);
        }
        let transaction = self.db.transaction()?;
        writes.iter().try_for_each(|write| apply(&transaction, write))?;
        transaction.commit()
    }

    /// Removes some of the history from before `horizon`, and says whether there may be more.
    fn prune(&mut self, horizon: Time) -> rusqlite::Result<bool> {
        let transaction = self.db.transaction()?;
        transaction.execute("UPDATE horizon SET at = ?", [horizon.0])?;
        let mut most = 0;
        for oldest in [
            "DELETE FROM audit WHERE id IN (SELECT id FROM audit ORDER BY id LIMIT ?2) AND at < ?1",
            "DELETE FROM tasks WHERE id IN (SELECT id FROM tasks ORDER BY id LIMIT ?2) AND ended_at < ?1",
            // A subject's latest mark still says what state it is in.
            "DELETE FROM marks WHERE rowid IN (SELECT rowid FROM marks ORDER BY rowid LIMIT ?2) AND at < ?1 \
             AND EXISTS (SELECT 1 FROM marks later WHERE later.subject = marks.subject AND later.at > marks.at)",
        ] {
            most = most.max(transaction.execute(oldest, params![horizon.0, PRUNED_AT_ONCE as i64])?);
        }
        transaction.commit().map(|()| most > PRUNED_AT_ONCE / 2)
    }
}

fn connect(path: &Path) -> Result<Connection> {
    let mut db = Connection::open(path)?;
    db.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA cache_size = -256; \
         PRAGMA journal_size_limit = 8388608",
    )?;
    Migrations::from_slice(&MIGRATIONS).to_latest(&mut db).map_err(|error| match error {
        rusqlite_migration::Error::MigrationDefinition(MigrationDefinitionError::DatabaseTooFarAhead) => {
            anyhow!("it is from a newer ccr, and has not been changed")
        }
        other => other.into(),
    })?;
    Ok(db)
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::json!(value).to_string()
}

fn apply(db: &Connection, write: &Write) -> rusqlite::Result<()> {
    let run = |sql, values: &[&dyn rusqlite::ToSql]| db.prepare_cached(sql)?.execute(values).map(drop);
    match write {
        // An unchanged row dirties no page, and so costs no wait for the disk.
        Write::Record(Record { shelf, key, body: Some(body) }) => run(
            "INSERT INTO records VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET body = ?3 WHERE body != ?3",
            params![shelf, key, body],
        ),
        Write::Record(Record { shelf, key, body: None }) => {
            run("DELETE FROM records WHERE shelf = ? AND key = ?", params![shelf, key])
        }
        Write::Task(task) => run(
            "INSERT INTO tasks VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET ended_at = ?4, view = ?5",
            params![
                task.id.0,
                task.session.as_str(),
                task.project.as_ref().map(|name| name.as_str()),
                task.ended_at.map(|at| at.0),
                json(task),
            ],
        ),
        Write::Audit(entry) => run(
            "INSERT INTO audit VALUES (NULL, ?, ?, ?, ?, ?, ?, ?)",
            params![
                entry.at.0,
                word(entry.kind),
                entry.user.as_ref().map(|name| name.as_str()),
                entry.session.as_ref().map(|id| id.as_str()),
                entry.task.map(|id| id.0),
                entry.text,
                entry.outcome,
            ],
        ),
        Write::Mark(mark) => {
            run("INSERT INTO marks VALUES (?, ?, ?)", params![json(&mark.subject), mark.at.0, json(&mark.condition)])
        }
    }
}
