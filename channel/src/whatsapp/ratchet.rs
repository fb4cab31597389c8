//! Saves the Signal sessions before anything leaves.
//!
//! Each incoming message can make a new ratchet key, which the library uses at once and saves up to 25 ms later. After
//! a crash in between, neither end could read the other. A message can come in at any point of a send, so only the
//! socket is late enough to save.

use super::Link;
use std::sync::Arc;
use whatsapp_rust::{anyhow::Result, async_trait, bytes::Bytes, transport::Transport};

pub(super) struct Saving {
    pub socket: Arc<dyn Transport>,
    pub link: Arc<Link>,
}

#[async_trait]
impl Transport for Saving {
    async fn send(&self, data: Bytes) -> Result<()> {
        // There is no client until the backlog is over, and for a backlog the library saves in time.
        if let Ok(client) = self.link.client() {
            // Silence would be worse: ends that fall out of step ask each other for a new session.
            let _ = client.flush_pending_signal_state().await;
        }
        self.socket.send(data).await
    }

    async fn disconnect(&self) {
        self.socket.disconnect().await;
    }
}
