//! The two transports behind one face.

use crate::{Closure, Inbound, LinkEvent, Media, Opening, Outbound, scope::Scope, waha, whatsapp};
use ccr_config::Secret;
use std::{
    io,
    net::SocketAddr,
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};
use tokio::sync::{mpsc, oneshot};

/// A way to reach WhatsApp.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Transport {
    Native(NativeOptions),
    Waha(WahaOptions),
}

#[derive(Clone, Debug)]
pub struct NativeOptions {
    pub(crate) store: whatsapp::Store,
    pub(crate) server: whatsapp::Server,
    pub(crate) resend_for: Duration,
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
    #[error("the file is over {} MB", .max_bytes >> 20)]
    TooLarge { max_bytes: u64 },
    #[error("{0}")]
    Failed(String),
}

impl ChannelError {
    pub(crate) fn failed(cause: impl std::fmt::Display) -> Self {
        Self::Failed(cause.to_string())
    }
}

impl Transport {
    /// Links to WhatsApp directly, and keeps the pairing in `pairing_dir`. A phone that cannot decrypt a message gets it
    /// again, if it asks within `resend_for`.
    pub fn native(pairing_dir: PathBuf, resend_for: Duration) -> Self {
        Self::Native(NativeOptions {
            store: whatsapp::Store::new(pairing_dir),
            server: whatsapp::Server::default(),
            resend_for,
        })
    }

    /// The native transport against a test server, for tests that cannot set `CCR_TEST_WHATSAPP_URL`.
    #[cfg(feature = "loopback")]
    pub fn loopback(pairing_dir: PathBuf, url: &str, resend_for: Duration) -> Self {
        Self::Native(NativeOptions {
            store: whatsapp::Store::new(pairing_dir),
            server: whatsapp::Server::at(url),
            resend_for,
        })
    }

    pub fn waha(options: WahaOptions) -> Self {
        Self::Waha(options)
    }

    /// Whether there is a finished pairing to resume. Only WAHA knows its own, so there it is always true.
    pub fn is_paired(&self) -> bool {
        match self {
            Self::Native(native) => native.store.is_paired(),
            Self::Waha(_) => true,
        }
    }

    /// Removes the local pairing. Close the connection first.
    pub async fn forget(&self) -> io::Result<()> {
        match self {
            Self::Native(native) => native.store.forget(),
            Self::Waha(_) => Ok(()),
        }
    }

    /// Starts one connection on the current runtime. Its last event is its only `Closed`.
    pub fn open(&self, opening: Opening, events: mpsc::Sender<LinkEvent>, inbox: mpsc::Sender<Delivery>) -> Connection {
        let scope = Scope::new(events, inbox);
        let link = match self {
            Self::Native(options) => Link::Native(whatsapp::Link::open(scope.clone(), options.clone(), opening)),
            Self::Waha(options) => Link::Waha(waha::Link::open(scope.clone(), options.clone(), opening)),
        };
        Connection { scope, link }
    }
}

/// One connection. Dropping it aborts its tasks.
pub struct Connection {
    scope: Arc<Scope>,
    link: Link,
}

enum Link {
    Native(Arc<whatsapp::Link>),
    Waha(Arc<waha::Link>),
}

impl Connection {
    /// `Ok` means written. `Accepted` or `Rejected` follows, or nothing if the server did neither.
    /// It can wait for a `Delivery` in hand to be stored, so do not await it in the task that stores them.
    pub async fn send(&self, message: &Outbound) -> Result<(), ChannelError> {
        match &self.link {
            Link::Native(link) => self.scope.call(link.clone().send(message.clone())).await,
            Link::Waha(link) => self.scope.call(link.clone().send(message.clone())).await,
        }
    }

    /// Makes one round trip that nobody sees. The caller sets the deadline.
    pub async fn probe(&self) -> Result<(), ChannelError> {
        match &self.link {
            Link::Native(link) => self.scope.call(link.clone().probe()).await,
            Link::Waha(link) => self.scope.call(link.clone().probe()).await,
        }
    }

    /// When traffic of any kind last came in.
    pub fn last_heard(&self) -> Option<Instant> {
        self.scope.last_heard()
    }

    pub async fn download(&self, media: &Media, max_bytes: u64) -> Result<Vec<u8>, ChannelError> {
        match &self.link {
            Link::Native(link) => self.scope.call(link.clone().download(media.clone(), max_bytes)).await,
            Link::Waha(link) => self.scope.call(link.clone().download(media.clone(), max_bytes)).await,
        }
    }

    /// Removes this device from the account. The connection then closes as `LoggedOut`.
    pub async fn unlink(&self) -> Result<(), ChannelError> {
        let answer = match &self.link {
            Link::Native(link) => self.scope.call(link.clone().unlink()).await,
            Link::Waha(link) => self.scope.call(link.clone().unlink()).await,
        };
        if answer.is_ok() {
            self.scope.end(Closure::LoggedOut);
        }
        // The server may end the connection in place of an answer.
        if self.scope.has_ended() && self.scope.ended().await == Closure::LoggedOut { Ok(()) } else { answer }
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
