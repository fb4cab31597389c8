//! `say` and `new`: sends a prompt once, and waits for its answer if asked to.

use crate::{
    args::Prompt,
    connection::Connection,
    console::Console,
    failure::{Failure, Outcome},
};
use ccr_config::Paths;
use ccr_core::{Reply, Request, SessionState, SessionView, TaskId, TaskState, TaskView, Update};

pub fn send(prompt: &Prompt, request: impl FnOnce(String) -> Request, paths: &Paths, console: &mut Console) -> Outcome {
    let request = request(if prompt.text == ["-"] { console.read_all()? } else { prompt.text.join(" ") });
    let mut connection = if prompt.wait { Connection::watching(paths, console)? } else { Connection::open(paths)? };
    let reply = connection.call(&request, console)?;
    let (Reply::Queued { session, task, created }, true) = (&reply, prompt.wait) else { return console.reply(&reply) };
    use SessionState::{Backoff, Limited, Stopped, Waiting};
    if *created || matches!(session.state, Backoff | Limited | Stopped | Waiting) {
        console.remark(&console.voice().reply(&reply));
    }
    let mut may_have_missed = session.state == Waiting;
    let task = loop {
        match follow(&mut connection, session, *task, may_have_missed, console) {
            Err(Failure::Disconnected) => connection = Connection::awaited(paths, console)?,
            outcome => break outcome?,
        }
        may_have_missed = true;
    };
    if console.json {
        console.data(&task)?;
    } else if task.state == TaskState::Done {
        console.line(&ending(&task))?;
    } else {
        console.remark(&ending(&task));
    }
    if task.state == TaskState::Done { Ok(()) } else { Err(Failure::Shown) }
}

fn follow(
    connection: &mut Connection,
    session: &SessionView,
    id: TaskId,
    may_have_missed: bool,
    console: &mut Console,
) -> Outcome<TaskView> {
    if may_have_missed {
        if let Some(task) = ended(connection, id, console)? {
            return Ok(task);
        }
        if let Reply::Approvals(mut open) = connection.call(&Request::Approvals, console)? {
            open.retain(|approval| approval.session.as_ref() == Some(&session.id));
            if !open.is_empty() {
                console.remark(&console.voice().reply(&Reply::Approvals(open)));
            }
        }
    }
    let label = format!("Waiting for {}", session.id);
    loop {
        match connection.next_update(&label, console)? {
            Update::TaskEnded { task } if task.id == id => return Ok(task),
            // The answer comes as a message too, and is printed once.
            Update::Message { text } => match ended(connection, id, console)? {
                Some(task) => return Ok(task),
                None => console.remark(&text),
            },
            _ => {}
        }
    }
}

/// The task, if it is over.
pub fn ended(connection: &mut Connection, id: TaskId, console: &mut Console) -> Outcome<Option<TaskView>> {
    match connection.call(&Request::Task { id }, console)? {
        Reply::Task { task, .. } => {
            Ok(Some(task).filter(|task| !matches!(task.state, TaskState::Queued | TaskState::Running)))
        }
        other => Err(Failure::unexpected(other)),
    }
}

/// The agent's answer, or what went wrong.
pub fn ending(task: &TaskView) -> String {
    let answer = task.answer.as_deref().unwrap_or_default().trim_end();
    let fate = match task.state {
        TaskState::Done => return answer.to_owned(),
        TaskState::Failed => "The prompt failed.",
        TaskState::Cancelled => "The prompt was dropped before the agent saw it.",
        _ => "The prompt was cut off, so some of it may have run.",
    };
    format!("{fate} {answer}").trim_end().to_owned()
}
