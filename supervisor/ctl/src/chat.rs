//! `chat`: the phone's conversation, in a terminal or through a pipe.

use crate::{
    connection::Connection,
    console::Console,
    failure::{Failure, Outcome},
    prompt,
};
use ccr_config::Paths;
use ccr_core::{
    Reply, Request, SessionId, SessionState, TaskId, Update,
    grammar::{self, Prefix},
    text::{TAG, untagged},
};
use std::collections::BTreeMap;

struct Conversation<'a> {
    connection: Connection,
    console: &'a mut Console,
    /// The prompts typed here that have yet to end.
    awaited: BTreeMap<TaskId, SessionId>,
}

pub fn run(paths: &Paths, console: &mut Console) -> Outcome {
    let connection = Connection::watching(paths, console)?;
    if console.interactive {
        console.remark("Type to the agent, or /ccr help for the commands. Ctrl-D leaves.");
    }
    let mut conversation = Conversation { connection, console, awaited: BTreeMap::new() };
    loop {
        match conversation.catch_up().and_then(|()| conversation.hold()) {
            Err(Failure::Disconnected) => {
                conversation.console.remark("ccrd went away. Reconnecting.");
                conversation.connection = Connection::awaited(paths, conversation.console)?;
                conversation.console.remark("Connected again.");
            }
            outcome => return outcome,
        }
    }
}

impl Conversation<'_> {
    /// Shows what happened while nobody was listening here.
    fn catch_up(&mut self) -> Outcome {
        for id in self.awaited.keys().copied().collect::<Vec<_>>() {
            if let Some(task) = prompt::ended(&mut self.connection, id, self.console)? {
                self.awaited.remove(&id);
                self.tell(&format!("{}: {}", task.session, untagged(&prompt::ending(&task))))?;
            }
        }
        if let Reply::Approvals(open) = self.connection.call(&Request::Approvals, self.console)? {
            for approval in open {
                self.show(&Reply::Approvals(vec![approval]))?;
            }
        }
        Ok(())
    }

    fn hold(&mut self) -> Outcome {
        let mut news = true;
        loop {
            if self.console.input.is_none() && std::mem::take(&mut news) && self.is_over()? {
                return Ok(());
            }
            self.console.stop_spinner();
            self.console.flush()?;
            if self.connection.wait_beside(self.console) {
                if let Some(line) = self.console.read_line()? {
                    self.obey(&line)?;
                }
            } else {
                news |= self.hear()?;
            }
        }
    }

    fn obey(&mut self, line: &str) -> Outcome {
        // Replies spell commands as a shell would take them.
        let line =
            line.trim_start().strip_prefix("ccrctl ").map_or_else(|| line.to_owned(), |rest| format!("/ccr {rest}"));
        let Some(request) = grammar::read(&line, Prefix::Optional) else { return Ok(()) };
        match request.map_err(Failure::Refused).and_then(|request| self.connection.call(&request, self.console)) {
            Ok(reply) => {
                if let Reply::Queued { session, task, .. } = &reply {
                    self.awaited.insert(*task, session.id.clone());
                }
                self.show(&reply)
            }
            // The line is not sent again: ccrd may have carried it out.
            Err(failure @ (Failure::Refused(_) | Failure::Disconnected)) => {
                self.tell(&failure.words(self.console).unwrap_or_default())
            }
            Err(failure) => Err(failure),
        }
    }

    /// Takes one update, and says whether it could end the wait.
    fn hear(&mut self) -> Outcome<bool> {
        match self.connection.update()? {
            Some(Update::Message { text }) => self.print(&text).map(|()| true),
            Some(Update::TaskEnded { task }) => Ok(self.awaited.remove(&task.id).is_some()),
            Some(Update::Changed) => Ok(true),
            _ => Ok(false),
        }
    }

    /// After the input has ended: whether nothing typed here can finish without more of it.
    fn is_over(&mut self) -> Outcome<bool> {
        if self.console.interactive {
            return Ok(true);
        }
        // The reply also comes after any answer that is already on its way.
        let status = self.connection.status(self.console)?;
        while self.connection.has_held() {
            self.hear()?;
        }
        let asks = |id: &SessionId| status.approvals.iter().any(|approval| approval.session.as_ref() == Some(id));
        let runs = |id: &SessionId| status.sessions.iter().any(|it| it.id == *id && it.state != SessionState::Stopped);
        let over = self.awaited.values().all(|id| asks(id) || !runs(id));
        if over && self.awaited.values().any(asks) {
            self.console.remark("The input has ended with a request still open. See `ccrctl approvals`.");
        }
        Ok(over)
    }

    fn show(&mut self, reply: &Reply) -> Outcome {
        self.tell(&self.console.voice().reply(reply))
    }

    fn tell(&mut self, words: &str) -> Outcome {
        self.print(&format!("{TAG} {words}"))
    }

    fn print(&mut self, text: &str) -> Outcome {
        self.console.either(&serde_json::json!({ "text": text }), text)
    }
}
