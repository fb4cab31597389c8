//! Replies to requests.

use super::{Front, Voice, aside, chat_name, count, lines, list, word};
use crate::{
    AuditEntry, Change, Check, Project, Reply, SessionId, SessionState, SessionView, Settlement, TaskView, UserView,
    text,
};

const HELP: &str = "Start each with /ccr
say TEXT: tell the agent
new [--project P] PROMPT: start another session
status, sessions, projects: see what is going on
use SESSION: pick who hears say
logs, diff: see its output or its changes
stop, resume, restart: keep the conversation
clear: start a fresh conversation
remove SESSION
approvals: list open requests
allow ID [always], deny ID [REASON]
answer ID CHOICE
A reply or reaction to my messages needs no /ccr.";

impl Voice {
    pub fn reply(&self, reply: &Reply) -> String {
        match reply {
            Reply::Health { ok } => if *ok { "All is well." } else { "Something needs attention." }.to_owned(),
            Reply::Help => HELP.to_owned(),
            Reply::Status(status) => self.status(status),
            Reply::Sessions(sessions) => lines(sessions.iter().map(|session| self.session(session)), "No sessions."),
            Reply::Selected { session: Some(session), .. } => format!("Now talking to {session}."),
            Reply::Selected { project, .. } => format!("Now working in {}.", list(project)),
            Reply::Queued { session, created, .. } => self.queued(session, *created),
            Reply::Changed { change, session, warning } => self.changed(*change, session) + &warned(warning),
            Reply::Logs(log) if log.is_empty() => "The log is empty.".to_owned(),
            Reply::Logs(log) => {
                let line =
                    |line: &crate::LogLine| format!("{} {}", self.clock(line.at, "%H:%M"), aside(&line.text, 160));
                format!("Last {}\n{}", count(log.len(), "line"), self.verbatim(&lines(log.iter().map(line), "")))
            }
            Reply::Diff { session, patch, .. } if patch.is_empty() => format!("{session} has changed nothing."),
            Reply::Diff { session, summary, .. } if self.front == Front::Chat => {
                format!("{session}: {}", aside(summary, 300))
            }
            Reply::Diff { patch, .. } => text::harmless(patch.trim_end_matches('\n')).into_owned(),
            Reply::Tasks { tasks, .. } => lines(tasks.iter().map(|task| self.task_row(task)), "No tasks yet."),
            Reply::Task { task, steps } => {
                let steps = steps.iter().map(|step| self.audit_row(step));
                let answer = task.answer.iter().map(|answer| text::harmless(answer).into_owned());
                lines([self.task_row(task)].into_iter().chain(steps).chain(answer), "")
            }
            Reply::Approvals(open) if open.is_empty() => "Nothing is waiting for an answer.".to_owned(),
            Reply::Approvals(open) if self.front == Front::Chat && open.len() > 1 => {
                let row = |view: &crate::ApprovalView| {
                    format!("{}, {}: {}", view.id, aside(&view.who, 40), aside(&view.action, 200))
                };
                format!("{}\nSend /ccr allow ID, deny ID or answer ID CHOICE", lines(open.iter().map(row), ""))
            }
            Reply::Approvals(open) => open.iter().map(|view| self.approval(view)).collect::<Vec<_>>().join("\n\n"),
            Reply::Settled { id, session, settlement } => {
                let who = session.as_ref().map_or("the agent", SessionId::as_str);
                match settlement {
                    Settlement::Allowed { always: false, .. } => format!("Allowed {id}."),
                    Settlement::Allowed { .. } => {
                        format!(
                            "Allowed {id}. {who} may repeat exactly this without asking, until {}",
                            self.command("clear")
                        )
                    }
                    Settlement::Granted { .. } => {
                        format!(
                            "Allowed {id}. {who} has restarted since it asked, so I am telling it that it may do this once."
                        )
                    }
                    Settlement::Denied { .. } => format!("Denied {id}."),
                    Settlement::Answered { .. } => format!("Passed your answer to {who}."),
                    Settlement::Expired | Settlement::Withdrawn => {
                        format!("{id} was {}.", Self::settlement(settlement))
                    }
                }
            }
            Reply::PairingStarted => "Pairing has started.".to_owned(),
            Reply::LoggedOut { unlinked: true } => "Unlinked from WhatsApp. Your sessions are kept.".to_owned(),
            Reply::LoggedOut { unlinked: false } => {
                "Removed the pairing; your sessions are kept. WhatsApp could not be \
                told, so unlink on the phone too, under Linked devices."
                    .to_owned()
            }
            Reply::AlertsTested(checks) | Reply::Checks(checks) => lines(checks.iter().map(check), "Nothing to check."),
            Reply::LinkRestarted { warning } => format!("Restarted the link.{}", warned(warning)),
            Reply::Restarting => "ccrd is restarting.".to_owned(),
            Reply::ShuttingDown => "ccrd is stopping.".to_owned(),
            Reply::Projects(projects) => {
                lines(projects.iter().map(|one| self.project(one)), "No projects. Add one with `ccrctl project add`.")
            }
            Reply::Project(project) if self.front == Front::Chat => format!("This chat now works on {}.", project.name),
            Reply::Project(project) => self.project(project),
            Reply::ProjectRemoved { name, dir } => {
                format!("Removed {name}. Its files are still in {}.", aside(&dir.to_string_lossy(), 300))
            }
            Reply::Indexed { files, changed } => format!("Indexed {}, {changed} changed.", count(*files, "file")),
            Reply::Hits { hits, caveat } => {
                let hit =
                    |hit: &crate::Hit| format!("{}:{}-{}\n{}\n", hit.path, hit.first_line, hit.last_line, hit.snippet);
                let found = lines(hits.iter().map(hit), "Nothing matches.");
                let all = format!("{}\n\n{}", found.trim_end(), caveat.as_deref().unwrap_or_default());
                text::harmless(all.trim_end()).into_owned()
            }
            Reply::Users(users) => lines(users.iter().map(user), "No users."),
            Reply::User(one) | Reply::SignedIn { user: one, .. } => user(one),
            Reply::UserRemoved { name } => format!("Removed {name}."),
            Reply::WebLink { url, expires_at } => {
                format!("{}\nThe link works once, and runs out {}.", url.expose(), self.when(*expires_at))
            }
            Reply::SignedOut => "Signed out.".to_owned(),
            Reply::PasswordSet => "Your password is set.".to_owned(),
            Reply::Audit { entries, .. } => {
                lines(entries.iter().rev().map(|entry| self.audit_row(entry)), "No entries.")
            }
            Reply::Timeline { marks, .. } => format!("{} in the last day.", count(marks.len(), "change")),
            Reply::Settings { values, .. } => lines(values.iter().map(|(key, value)| format!("{key} = {value}")), ""),
            Reply::Watching => "Watching.".to_owned(),
        }
    }

    fn queued(&self, session: &SessionView, created: bool) -> String {
        let id = &session.id;
        let back = session.next_attempt.map(|at| self.when(at)).unwrap_or_default();
        match session.state {
            _ if created && self.front == Front::Chat => format!("Started {id}. This chat now talks to it."),
            _ if created => format!("Started {id}. {} now goes to it.", self.command("say")),
            SessionState::Stopped => {
                format!("Saved, but {id} is stopped. Send {}", self.command(format!("resume {id}")))
            }
            SessionState::Backoff => {
                let why = session.problem.as_ref().map(|problem| format!("\n{}", aside(problem, 400)));
                format!("Saved. {id} is down, and will be tried again {back}.{}", why.unwrap_or_default())
            }
            SessionState::Limited => format!("Saved. {id} is at its usage limit, and carries on {back}."),
            SessionState::Waiting if session.problem.is_none() => {
                format!("Saved. {id} first needs an answer: {}", self.command("approvals"))
            }
            SessionState::Working | SessionState::Waiting if session.queued > 0 => {
                format!("Saved. {id} will take it next.")
            }
            _ => format!("Sent to {id}."),
        }
    }

    fn changed(&self, change: Change, session: &SessionView) -> String {
        let id = &session.id;
        match change {
            Change::Started | Change::Restarted | Change::Cleared if session.state == SessionState::Backoff => {
                self.session(session)
            }
            Change::Started if session.state == SessionState::Starting => format!("Starting {id}."),
            Change::Started => format!("{id} is running."),
            Change::Stopped => format!("Stopped {id}. To carry on: {}", self.command(format!("resume {id}"))),
            Change::Restarted => format!("Restarted {id}."),
            Change::Cleared => format!("{id} has a fresh conversation."),
            Change::Removed => format!("Removed {id}."),
        }
    }

    fn project(&self, project: &Project) -> String {
        let mut text = project.name.to_string();
        if self.front != Front::Chat {
            text += &format!(": {}", project.dir.display());
            let parts = [
                ("remote", list(&project.url)),
                ("default branch", list(&project.default_branch)),
                ("checks", project.checks.join("; ")),
                ("members", list(&project.members)),
                ("chats", list(project.chats.iter().map(chat_name))),
            ];
            text.extend(
                parts.iter().filter(|(_, value)| !value.is_empty()).map(|(key, value)| format!("\n  {key}: {value}")),
            );
        }
        text::harmless(&text).into_owned()
    }

    fn task_row(&self, task: &TaskView) -> String {
        let at = self.clock(task.created_at, "%F %H:%M");
        format!("{:>5} {at} {} {:<9} {}", task.id.0, task.session, word(task.state), aside(&task.prompt, 60))
    }

    fn audit_row(&self, entry: &AuditEntry) -> String {
        let who = list(entry.user.iter().map(ToString::to_string).chain(entry.session.iter().map(ToString::to_string)));
        let at = self.clock(entry.at, "%F %T");
        format!("{at} {:<8} {who}: {} [{}]", word(entry.kind), aside(&entry.text, 200), aside(&entry.outcome, 80))
    }
}

fn warned(warning: &Option<String>) -> String {
    warning.as_ref().map(|warning| format!("\n{}", text::harmless(warning))).unwrap_or_default()
}

fn check(check: &Check) -> String {
    let fix = check.fix.as_ref().map(|fix| format!("\n       Fix: {fix}")).unwrap_or_default();
    text::harmless(&format!("{:<6} {}: {}{fix}", word(check.grade), check.name, check.detail)).into_owned()
}

fn user(user: &UserView) -> String {
    let phone = user.phone.as_ref().map(|phone| format!(", {phone}")).unwrap_or_default();
    let projects = if user.projects.is_empty() { String::new() } else { format!(", in {}", list(&user.projects)) };
    format!("{}: {}{phone}{projects}", user.name, word(user.role))
}
