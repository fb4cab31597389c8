//! A long history: every page reads a bounded part of it.

use crate::{ECHO, dashboard_client::Client, install};
use serde_json::{Value, json};
use std::time::{Instant, SystemTime};

const ROWS: i64 = 1_000_000;
/// How many entries one page of a search may look at.
const SCAN: i64 = 30_000;

/// A second apart and up to now, twenty to a task. One in ten is a command, and the rest are tool calls.
const FILL: &str = "
    WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < ?1)
    INSERT INTO audit SELECT 100 + i, ?2 - (?1 - i) * 1000, iif(i % 10, 'tool', 'command'), iif(i % 10, NULL, 'owner'),
        'main', 100 + i / 20, iif(i = 1, 'the needle', 'cargo test --package shop checkout::case_' || i), 'pass' FROM n";

const FILL_TASKS: &str = "
    INSERT INTO tasks SELECT task, 'main', NULL, at, json_object('id', task, 'session', 'main', 'by', 'owner',
        'prompt', text, 'state', 'done', 'answer', 'Done.', 'created_at', at, 'ended_at', at)
    FROM audit WHERE id > 100 AND id % 20 = 0";

/// With `--nocapture` it prints how long each request took.
#[test]
fn every_page_reads_a_bounded_part_of_a_million_audit_rows() {
    let ccr = install();
    ccr.supervise(ECHO).stop();
    let now = SystemTime::UNIX_EPOCH.elapsed().unwrap().as_millis() as i64;
    let db = rusqlite::Connection::open(ccr.state().join("ccr.db")).unwrap();
    db.execute_batch("PRAGMA synchronous = OFF; PRAGMA cache_size = -65536").unwrap();
    db.execute(FILL, [ROWS, now]).unwrap();
    db.execute(FILL_TASKS, []).unwrap();
    drop(db);
    let size = ccr.state().join("ccr.db").metadata().unwrap().len();

    let ccrd = ccr.supervise(ECHO);
    let owner = Client::signed_in(&ccr, "owner");
    let bytes_read = || {
        let counts = std::fs::read_to_string(format!("/proc/{}/io", ccrd.pid())).ok()?;
        counts.lines().find_map(|line| line.strip_prefix("rchar: ")?.parse::<u64>().ok())
    };
    let bounded = |request: Value| {
        let (before, start) = (bytes_read(), Instant::now());
        let data = owner.call(request.clone());
        let read = bytes_read().zip(before).map(|(after, before)| after - before);
        println!("{:>7.1?} {read:>9?} bytes {request}", start.elapsed());
        // Only root may read these counts of ccrd's.
        assert!(read.is_none_or(|read| read < size / 16), "{request} read {read:?} of {size} bytes");
        data
    };

    for verb in ["status", "who_am_i", "timeline", "projects", "users", "settings", "tasks"] {
        bounded(json!({ "verb": verb }));
    }
    bounded(json!({ "verb": "logs", "log": "supervisor", "lines": 500 }));
    let tasks = bounded(json!({ "verb": "tasks", "session": "main", "before": 20_000 }));
    assert_eq!(tasks["tasks"].as_array().unwrap().len(), 30);
    assert_eq!(bounded(json!({ "verb": "task", "id": 20_000 }))["steps"].as_array().unwrap().len(), 20);

    for kind in [None, Some("tool"), Some("command"), Some("eviction")] {
        for (user, session) in [(None, None), (Some("owner"), None), (None, Some("main")), (Some("owner"), Some("x"))] {
            for (text, since) in [(None, None), (Some("absent"), None), (Some("absent"), Some(now - 86_400_000))] {
                let filter = json!({ "kind": kind, "user": user, "session": session, "text": text, "since": since });
                bounded(json!({ "verb": "audit", "filter": filter }));
            }
        }
    }

    // Short pages lose nothing: following them reaches the oldest entry.
    let (mut before, mut found, mut pages) = (Value::Null, Vec::new(), 0);
    while pages == 0 || !before.is_null() {
        let mut page = bounded(json!({ "verb": "audit", "filter": { "text": "NEEDLE", "before": before } }));
        found.extend(page["entries"].as_array().unwrap().iter().map(|entry| entry["id"].clone()));
        (before, pages) = (page["next"].take(), pages + 1);
    }
    assert!(found == [json!(101)] && pages >= ROWS / SCAN, "{found:?} in {pages} pages");
    assert!(ccr.ctl(["audit", "--text", "needle"]).contains("the needle"));
}
