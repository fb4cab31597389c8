-- The supervisor's state. Keys and bodies are JSON.
CREATE TABLE records (
    shelf TEXT NOT NULL,
    key TEXT NOT NULL,
    body TEXT NOT NULL,
    PRIMARY KEY (shelf, key)
) STRICT, WITHOUT ROWID;

-- Times are milliseconds since the Unix epoch.
CREATE TABLE tasks (
    id INTEGER PRIMARY KEY,
    session TEXT NOT NULL,
    project TEXT,
    ended_at INTEGER,
    view TEXT NOT NULL
) STRICT;
CREATE INDEX tasks_by_session ON tasks (session);
CREATE INDEX tasks_by_project ON tasks (project) WHERE project IS NOT NULL;

CREATE TABLE audit (
    id INTEGER PRIMARY KEY,
    at INTEGER NOT NULL,
    kind TEXT NOT NULL,
    user TEXT,
    session TEXT,
    task INTEGER,
    text TEXT NOT NULL,
    outcome TEXT NOT NULL
) STRICT;
CREATE INDEX audit_by_kind ON audit (kind) WHERE kind != 'tool';
CREATE INDEX audit_by_user ON audit (user) WHERE user IS NOT NULL;
CREATE INDEX audit_by_session ON audit (session) WHERE session IS NOT NULL;
CREATE INDEX audit_by_task ON audit (task) WHERE task IS NOT NULL;

-- One row: entries from before this time have outlived the retention.
CREATE TABLE horizon (at INTEGER NOT NULL) STRICT;
INSERT INTO horizon VALUES (0);

CREATE TRIGGER audit_is_never_changed BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_kept BEFORE DELETE ON audit WHEN OLD.at >= (SELECT at FROM horizon)
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

-- From `at` on, the subject was in the condition. Both are JSON.
CREATE TABLE marks (
    subject TEXT NOT NULL,
    at INTEGER NOT NULL,
    condition TEXT NOT NULL
) STRICT;
CREATE INDEX marks_by_subject ON marks (subject, at);
