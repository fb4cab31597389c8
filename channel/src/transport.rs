//! The two transports behind one face.

use crate::{Closure, Inbound, LinkEvent, Media, Opening, Outbound, scope::Scope};
use ccr_config::Secret;
use std::{io, net::SocketAddr, path::PathBuf, sync::Arc, time::Instant};
use tokio::sync::{mpsc, oneshot};

/// A way to reach WhatsApp.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Transport {
    Native(PathBuf),
    Waha(WahaOptions),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WahaOptions {
    pub url: String,
    pub session: String,
    pub api_key: Secret,
    /// Where ccr takes WAHA's webhooks.
    pub listen: SocketAddr,
    pub hmac_key: Secret,
}

/// A message that is acknowledged only once `stored` fires. Dropping `stored` ends the connection, and the
/// next one brings the message again.
#[derive(Debug)]
pub struct Delivery {
    pub message: Inbound,
    pub stored: oneshot::Sender<()>,
}

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ChannelError {
    #[error("WhatsApp is not connected")]
    NotConnected,
    #[error("the file is larger than {max_bytes} bytes")]
    TooLarge { max_bytes: u64 },
    #[error("{0}")]
    Failed(String),
}

impl Transport {
    /// Links to WhatsApp directly, and keeps the pairing in `pairing_dir`.
    pub fn native(pairing_dir: PathBuf) -> Self {
        Self::Native(pairing_dir)
    }

    pub fn waha(options: WahaOptions) -> Self {
        Self::Waha(options)
    }

    /// Whether there is a finished pairing to resume. Only WAHA knows its own, so there it is always true.
    pub fn is_paired(&self) -> bool {
        matches!(self, Self::Waha(_))
    }

    /// Removes the local pairing. Close the connection first.
    pub async fn forget(&self) -> io::Result<()> {
        Ok(())
    }

    /// Starts one connection on the current runtime. Its last event is its only `Closed`.
    pub fn open(
        &self,
        _opening: Opening,
        events: mpsc::Sender<LinkEvent>,
        inbox: mpsc::Sender<Delivery>,
    ) -> Connection {
        let scope = Scope::new(events, inbox);
        scope.run(async { Closure::Failed("this transport is not built yet".into()) });
        Connection { scope }
    }
}

/// One connection. Dropping it aborts its tasks.
pub struct Connection {
    scope: Arc<Scope>,
}

impl Connection {
    /// `Ok` means written. `Accepted` or `Rejected` follows, or nothing if the server did neither.
    /// It can wait for a `Delivery` in hand to be stored, so do not await it in the task that stores them.
    pub async fn send(&self, _message: &Outbound) -> Result<(), ChannelError> {
        Err(ChannelError::NotConnected)
    }

    /// Makes one round trip that nobody sees. The caller sets the deadline.
    pub async fn probe(&self) -> Result<(), ChannelError> {
        Err(ChannelError::NotConnected)
    }

    /// When traffic of any kind last came in.
    pub fn last_heard(&self) -> Option<Instant> {
        self.scope.last_heard()
    }

    pub async fn download(&self, _media: &Media, _max_bytes: u64) -> Result<Vec<u8>, ChannelError> {
        Err(ChannelError::NotConnected)
    }

    /// Removes this device from the account. The connection then closes as `LoggedOut`.
    pub async fn unlink(&self) -> Result<(), ChannelError> {
        Err(ChannelError::NotConnected)
    }

    /// Returns within three seconds, with the store flushed and the port free. An open connection reports
    /// `Closed(Failed(..))`.
    pub async fn close(&self) {
        self.scope.fail("closed by ccr");
        self.scope.released().await;
    }
}

impl Drop for Connection {
    fn drop(&mut self) {
        self.scope.fail("closed by ccr");
        self.scope.abort();
    }
}
