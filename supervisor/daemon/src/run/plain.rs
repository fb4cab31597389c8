//! Talks with any line-oriented program: a prompt is a line in, and the answer is what it prints until it is quiet.

use super::{Reporter, feed::Feed};
use crate::tree::{Tree, merged_output};
use anyhow::Result;
use ccr_core::{
    TaskId,
    agent::{AgentCommand, AgentEvent, Ending},
};
use ccr_sandbox::Launch;
use std::{io::ErrorKind, process::Stdio, time::Duration};
use tokio::{
    net::unix::pipe,
    sync::{mpsc, watch},
    time::{Instant, sleep_until},
};

const QUIET: Duration = Duration::from_millis(500);
/// How long a program may take to begin its answer, unless another prompt waits.
const FIRST_OUTPUT: Duration = Duration::from_secs(5);
/// A program that never falls quiet is answered for after this long.
const LONGEST_TURN: Duration = Duration::from_secs(30);
const LONGEST_ANSWER: usize = 64 * 1024;
const CHUNK: usize = 64 * 1024;
/// A flood lets other work in after this many.
const CHUNKS_AT_ONCE: usize = 32;

pub struct Dialogue {
    feed: Feed,
    output: pipe::Receiver,
    turn: Option<Turn>,
}

struct Turn {
    task: TaskId,
    began: Instant,
    ends_at: Instant,
    answer: Vec<u8>,
    cut: bool,
}

pub async fn start(site: Launch, command: Vec<String>) -> Result<(Tree, Dialogue)> {
    let (output, connect) = merged_output()?;
    let mut tree = Tree::start(Launch { command, ..site }, |command| connect(command.stdin(Stdio::piped()))).await?;
    let feed = Feed::new(tree.child.stdin.take());
    Ok((tree, Dialogue { feed, output, turn: None }))
}

impl Dialogue {
    /// Returns once the program is `gone` and all its output is logged.
    pub async fn hold(
        mut self,
        reporter: &Reporter,
        mut orders: mpsc::Receiver<AgentCommand>,
        mut gone: watch::Receiver<()>,
    ) {
        reporter.happened(AgentEvent::Readied).await;
        let (mut chunk, mut open) = (Vec::with_capacity(CHUNK), true);
        loop {
            let ends_at = self.turn.as_ref().map(|turn| turn.ends_at);
            let ended = tokio::select! {
                _ = self.output.readable(), if open => {
                    reporter.log(|log| log.pour(|take| open = self.read(&mut chunk, take))).await;
                    tokio::task::yield_now().await;
                    None
                }
                Some(order) = orders.recv() => self.obey(order),
                () = self.feed.pump() => None,
                () = sleep_until(ends_at.unwrap_or_else(Instant::now)), if ends_at.is_some() => self.end_turn(),
                _ = gone.changed(), if !open => return,
            };
            if let Some((task, ending)) = ended {
                reporter.happened(AgentEvent::TurnEnded { tasks: vec![task], ending, cost_usd: None }).await;
            }
        }
    }

    /// Gives `take` the output that is there already, and says whether more can come.
    fn read(&mut self, chunk: &mut Vec<u8>, take: &mut dyn FnMut(&[u8])) -> bool {
        for _ in 0..CHUNKS_AT_ONCE {
            chunk.clear();
            match self.output.try_read_buf(chunk) {
                Ok(1..) => take(chunk),
                nothing => return nothing.is_err_and(|error| error.kind() == ErrorKind::WouldBlock),
            }
            self.turn.iter_mut().for_each(|turn| turn.hear(chunk));
        }
        true
    }

    fn obey(&mut self, order: AgentCommand) -> Option<(TaskId, Ending)> {
        match (order, &mut self.turn) {
            (AgentCommand::Prompt { task, .. }, _) if self.feed.is_clogged() => return Some((task, unread())),
            (AgentCommand::Prompt { task, text, attachment, .. }, _) => {
                let path = attachment.map(|file| file.path.to_string_lossy().into_owned());
                let line = text.lines().chain(path.as_deref()).collect::<Vec<_>>().join(" ") + "\n";
                self.feed.push(line.as_bytes());
                let began = Instant::now();
                self.turn = Some(Turn { task, began, ends_at: began + FIRST_OUTPUT, answer: Vec::new(), cut: false });
            }
            (AgentCommand::Interrupt, Some(turn)) if turn.answer.is_empty() => turn.ends_at = turn.began + QUIET,
            _ => {}
        }
        None
    }

    fn end_turn(&mut self) -> Option<(TaskId, Ending)> {
        let Turn { task, answer, cut, .. } = self.turn.take()?;
        if self.feed.is_closed() {
            return Some((task, unread()));
        }
        let more = if cut { "\n(The rest is in the session's log.)" } else { "" };
        Some((task, Ending::Answered(format!("{}{more}", ccr_logs::harmless(&answer).trim_end()))))
    }
}

fn unread() -> Ending {
    Ending::Failed { why: "The program does not read its standard input.".to_owned() }
}

impl Turn {
    fn hear(&mut self, output: &[u8]) {
        let room = LONGEST_ANSWER - self.answer.len();
        self.answer.extend_from_slice(&output[..output.len().min(room)]);
        self.cut |= output.len() > room;
        self.ends_at = (Instant::now() + QUIET).min(self.began + LONGEST_TURN);
    }
}
