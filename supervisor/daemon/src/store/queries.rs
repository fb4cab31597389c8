//! Reads the history, on a connection of its own. Every query reads a bounded number of rows.

use super::json;
use anyhow::Result;
use ccr_core::{
    AUDIT_PAGE, AuditEntry, AuditFilter, AuditId, AuditKind, Mark, Noun, Refusal, Reply, SessionId, Subject, TaskId,
    TaskView, Time, access::Scope, supervisor::Query, wording::word,
};
use rusqlite::{Connection, OpenFlags, Row, named_params, params};
use serde::de::DeserializeOwned;
use std::path::Path;

const TASKS_A_PAGE: usize = 30;
const MOST_STEPS: i64 = 1000;
const LONGEST_AUDIT_PAGE: usize = 1000;
/// What one page of a search may read, counted in short entries that lie side by side.
const AUDIT_SCAN: i64 = 30_000;
const SHORT_ENTRY: i64 = 128;
/// An entry far from the last costs a block of the file, which holds about this many.
const ENTRIES_A_BLOCK: i64 = 20;
const MARKS_A_SUBJECT: i64 = 1000;
const ENTRY: &str = "id, at, kind, user, session, task, text, outcome";

pub fn answer(database: &Path, query: Query) -> Result<Result<Reply, Refusal>> {
    let db = Connection::open_with_flags(database, OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX)?;
    db.pragma_update(None, "cache_size", -256)?;
    Ok(Ok(match query {
        Query::Tasks { session, before, scope } => tasks(&db, session.as_ref(), before, &scope)?,
        Query::Task { id, scope } => match task(&db, id, &scope)? {
            Some(reply) => reply,
            None => return Ok(Err(Refusal::Unknown { noun: Noun::Task, name: id.0.to_string(), suggestion: None })),
        },
        Query::Audit(filter) => audit(&db, &filter)?,
        Query::Timeline { from, to, sessions } => timeline(&db, from, to, sessions)?,
    }))
}

fn decoded<T: DeserializeOwned>(row: &Row<'_>, column: usize) -> Result<T> {
    Ok(serde_json::from_str(row.get_ref(column)?.as_str()?)?)
}

fn tasks(db: &Connection, session: Option<&SessionId>, before: Option<TaskId>, scope: &Scope) -> Result<Reply> {
    let of_session = if session.is_some() { "session = ?1" } else { "?1 IS NULL" };
    let in_scope = if scope.is_some() { "project IN (SELECT value FROM json_each(?2))" } else { "?2 IS NULL" };
    let sql = format!(
        "SELECT view FROM tasks WHERE id IN \
         (SELECT id FROM tasks WHERE {of_session} AND {in_scope} AND id < ?3 ORDER BY id DESC LIMIT ?4) ORDER BY id DESC"
    );
    let before = before.map_or(i64::MAX, |id| id.0);
    let values = params![session.map(SessionId::as_str), scope.as_ref().map(json), before, TASKS_A_PAGE as i64 + 1];
    let mut tasks: Vec<TaskView> =
        db.prepare(&sql)?.query_and_then(values, |row| decoded(row, 0))?.collect::<Result<_>>()?;
    let next = (tasks.len() > TASKS_A_PAGE).then(|| tasks[TASKS_A_PAGE - 1].id);
    tasks.truncate(TASKS_A_PAGE);
    Ok(Reply::Tasks { tasks, next })
}

fn task(db: &Connection, id: TaskId, scope: &Scope) -> Result<Option<Reply>> {
    let mut find = db.prepare("SELECT view FROM tasks WHERE id = ?")?;
    let task: Option<TaskView> = find.query_and_then([id.0], |row| decoded(row, 0))?.next().transpose()?;
    let visible =
        |task: &TaskView| scope.as_ref().is_none_or(|names| task.project.iter().any(|own| names.contains(own)));
    let Some(task) = task.filter(visible) else { return Ok(None) };
    let mut latest = db.prepare(&format!("SELECT {ENTRY} FROM audit WHERE task = ? ORDER BY id DESC LIMIT ?"))?;
    let mut steps: Vec<_> = latest.query_and_then([id.0, MOST_STEPS], entry)?.collect::<Result<_>>()?;
    steps.reverse();
    Ok(Some(Reply::Task { task, steps }))
}

fn entry(row: &Row<'_>) -> Result<AuditEntry> {
    Ok(AuditEntry {
        id: AuditId(row.get(0)?),
        at: Time(row.get(1)?),
        kind: serde_json::from_value(row.get::<_, String>(2)?.into())?,
        user: row.get_ref(3)?.as_str_or_null()?.map(str::parse).transpose()?,
        session: row.get_ref(4)?.as_str_or_null()?.map(str::parse).transpose()?,
        task: row.get::<_, Option<i64>>(5)?.map(TaskId),
        text: row.get(6)?,
        outcome: row.get(7)?,
    })
}

fn audit(db: &Connection, filter: &AuditFilter) -> Result<Reply> {
    // One index leads, the one likely to hold the fewest entries. The other conditions are tried row by row.
    let lead = match filter {
        AuditFilter { kind: Some(kind), .. } if *kind != AuditKind::Tool => "kind != 'tool' AND kind = :kind",
        AuditFilter { user: Some(_), .. } => "user = :user",
        AuditFilter { session: Some(_), .. } => "session = :session",
        AuditFilter { .. } => "TRUE",
    };
    let mut scan = db.prepare(&format!(
        "SELECT id, at, (:kind IS NULL OR kind IS :kind) AND (:user IS NULL OR user IS :user) \
         AND (:session IS NULL OR session IS :session) \
         AND (:text IS NULL OR text LIKE :text ESCAPE '\\' OR outcome LIKE :text ESCAPE '\\'), octet_length(text) \
         FROM audit WHERE {lead} AND id < :before ORDER BY id DESC"
    ))?;
    let pattern = |text: &String| format!("%{}%", text.replace('\\', "\\\\").replace('%', "\\%").replace('_', "\\_"));
    let mut rows = scan.query(named_params! {
        ":kind": filter.kind.map(word),
        ":user": filter.user.as_ref().map(|name| name.as_str()),
        ":session": filter.session.as_ref().map(SessionId::as_str),
        ":text": filter.text.as_ref().map(pattern),
        ":before": filter.before.map_or(i64::MAX, |id| id.0),
    })?;
    let mut fetch = db.prepare(&format!("SELECT {ENTRY} FROM audit WHERE id = ?"))?;
    let limit = filter.limit.unwrap_or(AUDIT_PAGE).clamp(1, LONGEST_AUDIT_PAGE);
    let (mut entries, mut scanned, mut last) = (Vec::new(), 0, None::<AuditId>);
    while let Some(row) = rows.next()? {
        let (id, at, wanted) = (AuditId(row.get(0)?), Time(row.get(1)?), row.get(2)?);
        if filter.since.is_some_and(|since| at < since) {
            break;
        }
        if scanned >= AUDIT_SCAN || (wanted && entries.len() == limit) {
            return Ok(Reply::Audit { entries, next: last });
        }
        if wanted {
            entries.extend(fetch.query_and_then([id.0], entry)?.next().transpose()?);
        }
        let distance = last.map_or(1, |last| (last.0 - id.0).min(ENTRIES_A_BLOCK));
        (scanned, last) = (scanned + distance + row.get::<_, i64>(3)? / SHORT_ENTRY, Some(id));
    }
    Ok(Reply::Audit { entries, next: None })
}

fn timeline(db: &Connection, from: Time, to: Time, sessions: Vec<SessionId>) -> Result<Reply> {
    let mut latest = db.prepare(
        "SELECT at, condition FROM marks WHERE subject = ?1 \
         AND at >= coalesce((SELECT max(at) FROM marks WHERE subject = ?1 AND at <= ?2), ?2) \
         ORDER BY at DESC, rowid DESC LIMIT ?3",
    )?;
    let mut marks = Vec::new();
    for subject in [Subject::Daemon, Subject::Link].into_iter().chain(sessions.into_iter().map(Subject::Session)) {
        let mark =
            |row: &Row<'_>| Ok(Mark { at: Time(row.get(0)?), subject: subject.clone(), condition: decoded(row, 1)? });
        let own = latest.query_and_then(params![json(&subject), from.0, MARKS_A_SUBJECT], mark)?;
        marks.extend(own.collect::<Result<Vec<_>>>()?.into_iter().rev());
    }
    marks.sort_by_key(|mark| mark.at);
    Ok(Reply::Timeline { from, to, marks })
}
