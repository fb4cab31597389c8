//! The state of the link and the sessions.

use super::{Front, Voice, aside, count, word};
use crate::{Ask, LinkState, LinkView, SessionState, SessionView, Status, text};

/// More would not fit one screen.
const MOST_ROWS: usize = 6;

impl Voice {
    pub(super) fn status(&self, status: &Status) -> String {
        let mut out = vec![self.link(&status.link)];
        let mut sessions: Vec<_> = status.sessions.iter().collect();
        sessions.sort_by_key(|session| {
            let resting = matches!(session.state, SessionState::Parked | SessionState::Stopped);
            (!session.id.is_main(), session.problem.is_none(), resting)
        });
        out.extend(sessions.iter().take(MOST_ROWS).map(|session| self.session(session)));
        if let Some(more @ 1..) = sessions.len().checked_sub(MOST_ROWS) {
            out.push(format!("and {}: {}", count(more, "more session"), self.command("sessions")));
        }
        for approval in status.approvals.iter().take(MOST_ROWS / 2) {
            let wants = if matches!(approval.ask, Ask::Action { .. }) { "wants" } else { "asks" };
            let who = aside(&approval.who, 40);
            out.push(format!("Open: {}, {who} {wants}: {}", approval.id, aside(&approval.action, 50)));
        }
        if let Some(more @ 1..) = status.approvals.len().checked_sub(MOST_ROWS / 2) {
            out.push(format!("and {}: {}", count(more, "more request"), self.command("approvals")));
        }
        out.extend(status.problems.iter().map(|problem| format!("Problem: {}", text::harmless(problem))));
        if self.front != Front::Chat {
            let web = status.web.as_ref().map(|address| format!(", dashboard {address}")).unwrap_or_default();
            out.push(format!("ccrd {}: pid {}, up {}{web}", status.version, status.pid, self.age(status.started_at)));
        }
        out.join("\n")
    }

    fn link(&self, link: &LinkView) -> String {
        let mut line = format!("WhatsApp: {}", word(link.state).replace('_', " "));
        match link.state {
            LinkState::Up | LinkState::Probing => {
                line += &format!(" for {}", self.age(link.since));
                line.extend(link.number.as_ref().map(|number| format!(" as {number}")));
            }
            _ => line.extend(link.next_attempt.map(|at| format!(", next try {}", self.when(at)))),
        }
        if link.outbox > 0 && link.state != LinkState::Up {
            line += &format!(", {} waiting", count(link.outbox, "message"));
        }
        if link.state == LinkState::Unpaired && link.problem.is_none() {
            line += ". Pair it with `ccrctl login`";
        }
        line.extend(link.problem.as_ref().map(|problem| format!("\n  {}", aside(problem, 300))));
        line
    }

    pub(super) fn session(&self, session: &SessionView) -> String {
        let mut line = format!("{}: {}", session.id, word(session.state));
        let during = match session.state {
            SessionState::Working => " on",
            SessionState::Waiting => " to go on with",
            _ => ", during",
        };
        line.extend(session.doing.as_ref().map(|doing| format!("{during} \"{}\"", aside(doing, 40))));
        line.extend(session.next_attempt.map(|at| format!(", next try {}", self.when(at))));
        if session.queued > 0 {
            line += &format!(", {} queued", session.queued);
        }
        if session.restarts > 0 {
            line += &format!(", {}", count(session.restarts, "restart"));
        }
        if !session.sandbox {
            line += ", sandbox off";
        }
        match (&session.project, self.front) {
            (Some(project), Front::Chat) if project.as_str() == session.id.as_str() => {}
            (Some(project), Front::Chat) => line += &format!(", in {project}"),
            _ => line += &format!(", in {}", aside(&session.dir.to_string_lossy(), 200)),
        }
        if session.selected && !session.id.is_main() {
            line += " (selected)";
        }
        line.extend(session.problem.as_ref().map(|problem| format!("\n  {}", aside(problem, 400))));
        line
    }
}
