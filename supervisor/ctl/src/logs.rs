//! `logs`: reads the files itself, so that it works when ccrd does not.

use crate::{
    args::Logs,
    connection::Connection,
    console::Console,
    failure::{Failure, Outcome},
};
use ccr_config::{Paths, nearest};
use ccr_core::{Noun, Refusal, Reply, Request, SessionId};
use ccr_logs::{Line, Window};
use jiff::Timestamp;

const DEFAULT_LINES: usize = 50;

pub fn run(options: &Logs, paths: &Paths, console: &mut Console) -> Outcome {
    let name = match &options.session {
        Some(session) => ccr_logs::session(known(session, paths, console)?),
        None => ccr_logs::SUPERVISOR.to_owned(),
    };
    let window = Window {
        lines: options.lines.or(options.since.is_none().then_some(DEFAULT_LINES)),
        since: options.since.map(|ago| Timestamp::now().checked_sub(ago).unwrap_or(Timestamp::UNIX_EPOCH)),
    };
    let dir = paths.logs();
    let unreadable = |error| Failure::file(&dir, error);
    if !options.follow {
        return ccr_logs::tail(&dir, &name, window).map_err(unreadable)?.try_for_each(|line| print(&line, console));
    }
    let mut follow = ccr_logs::follow(&dir, &name, window).map_err(unreadable)?;
    loop {
        let mut line = follow.try_next().map_err(unreadable)?;
        if line.is_none() {
            console.flush()?;
            line = follow.next();
        }
        print(&line.ok_or(Failure::Shown)?, console)?;
    }
}

fn print(line: &Line, console: &mut Console) -> Outcome {
    if console.json {
        return console.data(line);
    }
    console.line(&format!("{} {}", console.zone.to_datetime(line.at).strftime("%F %T"), line.text))
}

/// A session that has printed nothing has no log, and only ccrd knows of it.
fn known<'a>(session: &'a SessionId, paths: &Paths, console: &mut Console) -> Outcome<&'a SessionId> {
    if session.is_main() {
        return Ok(session);
    }
    let logs = ccr_logs::names(&paths.logs()).map_err(|error| Failure::file(&paths.logs(), error))?;
    if logs.contains(&ccr_logs::session(session)) {
        return Ok(session);
    }
    let live = match Connection::open(paths).and_then(|mut connection| connection.call(&Request::Sessions, console)) {
        Ok(Reply::Sessions(live)) => live,
        _ => Vec::new(),
    };
    if live.iter().any(|view| view.id == *session) {
        return Ok(session);
    }
    let prefix = ccr_logs::session("");
    let names = logs.iter().filter_map(|log| log.strip_prefix(&prefix)).chain(live.iter().map(|view| view.id.as_str()));
    let suggestion = nearest(session.as_str(), names).map(str::to_owned);
    Err(Failure::Refused(Refusal::Unknown { noun: Noun::Session, name: session.to_string(), suggestion }))
}
