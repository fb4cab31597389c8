//! Running an unpaired ccrd on a terminal counts as asking to pair.

use crate::{
    DrawQr,
    daemon::{Daemon, blocking},
};
use ccr_core::{LinkState, Pairing, Reply, Request, Update, supervisor::Origin};
use std::{
    io::{self, IsTerminal, Write},
    sync::Arc,
};

pub async fn offer_pairing(daemon: Arc<Daemon>, draw_qr: DrawQr) {
    let status = daemon.call(Origin::Terminal, Request::Status { session: None }).await;
    if !matches!(status, Ok(Reply::Status(status)) if status.link.state == LinkState::Unpaired) {
        return;
    }
    if !io::stdout().is_terminal() {
        return tracing::info!("WhatsApp is not paired. Run `ccrctl login`.");
    }
    let Ok(mut updates) = daemon.watch(Origin::Terminal).await else { return };
    if daemon.call(Origin::Terminal, Request::Login { phone: None }).await.is_err() {
        return;
    }
    while let Some(update) = updates.recv().await {
        match update {
            Update::Pairing { pairing: Pairing::Qr { payload } } => {
                let text = format!(
                    "\n{}On the phone, open WhatsApp > Settings > Linked devices, and scan this.\n",
                    draw_qr(&payload)
                );
                // A terminal can be paused, or gone.
                let _ = blocking(move || io::stdout().write_all(text.as_bytes())).await;
            }
            Update::Pairing { pairing: Pairing::Paired { number } } => {
                return tracing::info!(
                    "Linked as {number}. Send /ccr status to yourself in WhatsApp. To make a phone ring, run `ccrctl alerts`."
                );
            }
            Update::Pairing { pairing: Pairing::Failed { why } } => {
                return tracing::info!("Not paired. {why} To try again, run `ccrctl login`.");
            }
            _ => {}
        }
    }
}
