//! From a command line to its request, or to the module that carries it out.

use crate::{
    alerts,
    args::{self, Cli, Command, Project, ProjectEdit, User},
    chat,
    connection::Connection,
    console::{Console, now},
    doctor,
    failure::{Failure, Outcome},
    guard, login, logs, prompt, service,
};
use ccr_config::Paths;
use ccr_core::{
    AUDIT_PAGE, AuditFilter, AuditId, Change, Grade, ProjectSource, Reply, Request, Role, SessionState, TaskId,
};
use clap::CommandFactory;
use std::{fs, path::Path};

pub fn run(command: Command, paths: &Paths, console: &mut Console) -> Outcome {
    let request = match command {
        Command::Status { session } => Request::Status { session },
        Command::Start(target) => Request::Start { session: Some(target.session) },
        Command::Stop(target) => Request::Stop { session: Some(target.session) },
        Command::Restart { daemon: true, .. } => return restart_daemon(paths, console),
        Command::Restart { link: true, .. } => Request::RestartLink,
        Command::Restart { target, .. } => Request::Restart { session: Some(target.session) },
        Command::Sessions => Request::Sessions,
        Command::Use { session } => Request::Use { session },
        Command::Clear(target) => Request::Clear { session: Some(target.session) },
        Command::Remove { session } => Request::Remove { session },
        Command::Diff { session } => Request::Diff { session },
        Command::Tasks { session, before } => Request::Tasks { session, before: before.map(TaskId) },
        Command::Task { id } => Request::Task { id: TaskId(id) },
        Command::Approvals => Request::Approvals,
        Command::Allow { id, always } => Request::Allow { session: None, id, always },
        Command::Deny { id, reason } => {
            Request::Deny { session: None, id, reason: (!reason.is_empty()).then(|| reason.join(" ")) }
        }
        Command::Answer { id, text } => Request::Answer { id, text: text.join(" ") },
        Command::Logout => Request::Logout,
        Command::Project(command) => project(command)?,
        Command::User(command) => user(command, paths, console)?,
        Command::Web { user } => Request::WebLink { user },

        Command::Audit(options) => return audit(options, paths, console),
        Command::New { project, agent, prompt } => {
            return prompt::send(&prompt, |prompt| Request::New { project, agent, prompt }, paths, console);
        }
        Command::Say { session, project, prompt } => {
            return prompt::send(&prompt, |text| Request::Say { session, project, text }, paths, console);
        }
        Command::Logs(options) => return logs::run(&options, paths, console),
        Command::Chat => return chat::run(paths, console),
        Command::Login { phone, routes } => return login::run(phone, routes, paths, console),
        Command::Alerts(routes) => return alerts::run(routes, paths, console),
        Command::Service(command) => return service::run(&command, paths, console),
        Command::Doctor => return doctor::run(paths, console),
        Command::Guard(command) => return guard::run(command, paths, console),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut Cli::command(), "ccrctl", &mut script);
            return console.write(&String::from_utf8_lossy(&script));
        }
        Command::Man { dir } => {
            let written = fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(Cli::command(), &dir));
            return written.map_err(|error| Failure::file(&dir, error));
        }
    };
    let mut connection = match request {
        Request::IndexProject { .. } | Request::SearchProject { .. } => Connection::watching(paths, console)?,
        _ => Connection::open(paths)?,
    };
    let reply = connection.call(&request, console)?;
    show(&reply, console)
}

/// Prints a reply, and fails if it tells of a failure.
pub fn show(reply: &Reply, console: &mut Console) -> Outcome {
    console.reply(reply)?;
    let failed = match reply {
        Reply::Checks(checks) | Reply::AlertsTested(checks) => checks.iter().any(|check| check.grade == Grade::Failed),
        Reply::Changed { change: Change::Started | Change::Restarted, session, .. } => {
            session.state == SessionState::Backoff
        }
        Reply::Tasks { next: Some(TaskId(next)), .. } | Reply::Audit { next: Some(AuditId(next)), .. }
            if !console.json =>
        {
            console.remark(&format!("For older ones, add --before {next}"));
            false
        }
        _ => false,
    };
    if failed { Err(Failure::Shown) } else { Ok(()) }
}

fn restart_daemon(paths: &Paths, console: &mut Console) -> Outcome {
    Connection::open(paths)?.see_off(&Request::RestartDaemon, console)?;
    let status = Connection::awaited(paths, console)?.call(&Request::Status { session: None }, console)?;
    console.reply(&status)
}

fn project(command: Project) -> Outcome<Request> {
    Ok(match command {
        Project::Add { name, source, checks } => Request::AddProject { name, source: project_source(source)?, checks },
        Project::Edit(ProjectEdit { name, members, chats, checks, default_branch }) => {
            Request::EditProject { name, members, chats, checks, default_branch }
        }
        Project::List => Request::Projects,
        Project::Remove { name } => Request::RemoveProject { name },
        Project::Index { name } => Request::IndexProject { name },
        Project::Search { name, query } => Request::SearchProject { name, query: query.join(" ") },
    })
}

/// As for git, a colon before the first slash makes an address. A path is made whole, as ccrd works elsewhere.
fn project_source(written: String) -> Outcome<ProjectSource> {
    let path = Path::new(&written);
    if written.split('/').next().is_some_and(|start| start.contains(':')) && !path.exists() {
        Ok(ProjectSource::Url(written))
    } else if path.starts_with("~") {
        Ok(ProjectSource::Folder(path.to_owned()))
    } else {
        std::path::absolute(path).map(ProjectSource::Folder).map_err(|error| Failure::file(path, error))
    }
}

fn user(command: User, paths: &Paths, console: &mut Console) -> Outcome<Request> {
    Ok(match command {
        // The request replaces both, and changing a viewer's number must not make them a developer.
        User::Add { name, phone, role } => match Connection::open(paths)?.call(&Request::Users, console)? {
            Reply::Users(users) => {
                let known = users.into_iter().find(|user| user.name == name);
                let role = role.or(known.as_ref().map(|user| user.role)).unwrap_or(Role::Developer);
                Request::AddUser { name, phone: phone.or(known.and_then(|user| user.phone)), role }
            }
            other => return Err(Failure::unexpected(other)),
        },
        User::List => Request::Users,
        User::Remove { name } => Request::RemoveUser { name },
    })
}

/// ccrd reads a bounded part of the log at a time, so a search asks on until its page is full.
fn audit(options: args::Audit, paths: &Paths, console: &mut Console) -> Outcome {
    let args::Audit { kind, session, user, text, since, before, limit } = options;
    let (since, before, wanted) =
        (since.map(|ago| now() - ago), before.map(AuditId), limit.map_or(AUDIT_PAGE, usize::from));
    let mut filter = AuditFilter { kind, session, user, text, since, before, limit: None };
    let (mut connection, mut found) = (Connection::open(paths)?, Vec::new());
    loop {
        filter.limit = Some(wanted - found.len());
        let reply = connection.call(&Request::Audit { filter: filter.clone() }, console)?;
        let Reply::Audit { entries, next } = reply else { return show(&reply, console) };
        found.extend(entries);
        if found.len() >= wanted || next.is_none() || next == filter.before {
            return show(&Reply::Audit { entries: found, next }, console);
        }
        filter.before = next;
    }
}
