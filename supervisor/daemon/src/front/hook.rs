//! The hook socket, on which `ccr-guard` can ask a question and do nothing else.

use crate::{
    daemon::{Daemon, Mail},
    errand,
    lines::{Line, Lines, write_json},
    site,
};
use ccr_core::supervisor::Input;
use ccr_guard_hook::hook::{Decision, Question};
use std::{io, sync::Arc};
use tokio::{net::UnixStream, sync::oneshot};

const LONGEST_QUESTION: usize = 16 << 20;

pub fn listen(daemon: &Arc<Daemon>) -> anyhow::Result<()> {
    super::accept(&daemon.paths.hook_socket(), daemon, serve)
}

async fn serve(daemon: Arc<Daemon>, stream: UnixStream) -> io::Result<()> {
    let (reader, mut writer) = stream.into_split();
    let mut lines = Lines::new(reader, LONGEST_QUESTION);
    let question = match lines.next().await {
        Some(Line::Whole(line)) => serde_json::from_slice::<Question>(&line).map_err(|error| error.to_string()),
        Some(Line::TooLong) => Err("it is too long".to_owned()),
        None => return Ok(()),
    };
    let decision = match question {
        Ok(question) => {
            let site = site::anywhere(&daemon, &question.cwd);
            let consequences = errand::consequences(site, &question.cwd, &question.judgement.findings).await.lines;
            let (ticket, (decision, decided)) = (daemon.ticket(), oneshot::channel());
            daemon.post(Mail::Hook { ticket, question, consequences, decision }).await;
            tokio::select! {
                decision = decided => decision.unwrap_or_else(|_| denied("ccrd stopped before the owner answered.".into())),
                _ = lines.next() => {
                    daemon.tell(Input::Left(ticket)).await;
                    return Ok(());
                }
            }
        }
        Err(why) => denied(format!("ccrd cannot read the question: {why}.")),
    };
    write_json(&mut writer, &decision).await
}

fn denied(reason: String) -> Decision {
    Decision::Denied { reason }
}
