//! The control socket: one JSON request a line in, frames out.

use crate::{
    daemon::{Answer, Daemon},
    lines::{Line, Lines, write_json},
};
use ccr_core::{Frame, MAX_FRAME, Refusal, Reply, Request, Update, supervisor::Origin};
use std::{io, sync::Arc};
use tokio::{
    net::{UnixStream, unix::OwnedWriteHalf},
    sync::mpsc,
};

pub fn listen(daemon: &Arc<Daemon>) -> anyhow::Result<()> {
    super::accept(&daemon.paths.control_socket(), daemon, serve)
}

struct Caller {
    writer: OwnedWriteHalf,
    updates: Option<mpsc::Receiver<Update>>,
}

async fn serve(daemon: Arc<Daemon>, stream: UnixStream) -> io::Result<()> {
    let (reader, writer) = stream.into_split();
    let (mut lines, mut caller) = (Lines::new(reader, MAX_FRAME), Caller { writer, updates: None });
    while let Some(line) = caller.meanwhile(lines.next()).await? {
        let _answering = daemon.answering.read().await;
        let answer: Answer = match parse(line) {
            Ok(Request::Watch) => daemon.watch(Origin::Terminal).await.map(|updates| {
                caller.updates = Some(updates);
                Reply::Watching
            }),
            Ok(request) => caller.meanwhile(daemon.call(Origin::Terminal, request)).await?,
            Err(why) => Err(Refusal::Invalid { why }),
        };
        write_json(&mut caller.writer, &answer.map_or_else(Frame::Refused, Frame::Replied)).await?;
    }
    Ok(())
}

fn parse(line: Line) -> Result<Request, String> {
    match line {
        Line::Whole(line) => serde_json::from_slice(&line).map_err(|error| format!("That is not a request: {error}.")),
        Line::TooLong => Err(format!("A request is at most {MAX_FRAME} bytes.")),
    }
}

impl Caller {
    /// Passes updates on until `work` is done.
    async fn meanwhile<T>(&mut self, work: impl Future<Output = T>) -> io::Result<T> {
        let Some(updates) = &mut self.updates else { return Ok(work.await) };
        tokio::pin!(work);
        loop {
            tokio::select! {
                biased;
                done = &mut work => return Ok(done),
                update = updates.recv() => {
                    let update = update.ok_or(io::ErrorKind::ConnectionAborted)?;
                    write_json(&mut self.writer, &Frame::Updated(update)).await?;
                }
            }
        }
    }
}
