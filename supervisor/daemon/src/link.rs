//! Opens and closes the transport as the watchdog says. Each step waits for the one before, so two connections
//! never share the pairing.

use crate::{
    clock,
    daemon::{Daemon, Mail, blocking},
};
use ccr_channel::{ChannelError, Closure, Connection, LinkEvent, Opening, Outbound, Transport, WahaOptions};
use ccr_config::{Settings, TransportKind, WahaSettings};
use ccr_core::{
    Generation,
    supervisor::{Input, LinkCommand, LinkReport},
};
use ccr_rivals::{LockError, PairingLock};
use std::{
    io,
    sync::{Arc, OnceLock},
    time::Duration,
};
use tokio::{
    sync::{mpsc, oneshot},
    task::JoinHandle,
    time::timeout,
};

const QUEUE: usize = 64;
/// A phone that is off asks for an unreadable reply only when it is back. WhatsApp holds messages for this long.
const RESEND_FOR: Duration = Duration::from_hours(30 * 24);
const EVICTION_GRACE: Duration = Duration::from_secs(3);
const UNLINK_PATIENCE: Duration = Duration::from_secs(10);
const SHUT_PATIENCE: Duration = Duration::from_secs(4);

pub struct Link {
    daemon: Arc<Daemon>,
    generation: Generation,
    line: Option<Line>,
    last_step: Option<JoinHandle<()>>,
}

/// The hub's end of one connection. Dropping it closes the connection.
struct Line {
    connection: Arc<OnceLock<Arc<Connection>>>,
    letters: mpsc::Sender<Outbound>,
    _open: oneshot::Sender<()>,
}

impl Link {
    pub fn new(daemon: Arc<Daemon>) -> Self {
        Self { daemon, generation: Generation::default(), line: None, last_step: None }
    }

    pub fn transport(&self, settings: &Settings) -> Option<Transport> {
        match settings.whatsapp.transport {
            TransportKind::Off => None,
            TransportKind::Native => {
                Some(Transport::native(self.daemon.paths.pairing(), RESEND_FOR.min(settings.audit.retention)))
            }
            TransportKind::Waha => {
                let WahaSettings { url, session, api_key, listen, hmac_key } = settings.whatsapp.waha.clone()?;
                Some(Transport::waha(WahaOptions { url, session, api_key, listen, hmac_key }))
            }
        }
    }

    pub fn connection(&self) -> Option<Arc<Connection>> {
        self.line.as_ref()?.connection.get().cloned()
    }

    pub fn last_heard(&self) -> Option<Input> {
        let at = clock::now() - self.connection()?.last_heard()?.elapsed();
        Some(Input::Linked { generation: self.generation, report: LinkReport::Heard(at) })
    }

    pub fn command(&mut self, command: LinkCommand) {
        let reporter = Reporter { daemon: self.daemon.clone(), generation: self.generation };
        match command {
            LinkCommand::Open { generation, opening } => self.open(generation, opening),
            LinkCommand::Close => self.line = None,
            LinkCommand::Probe => {
                let Some(connection) = self.connection() else { return };
                tokio::spawn(async move {
                    let patience = reporter.daemon.settings().whatsapp.probe_timeout;
                    if let Ok(Ok(())) = timeout(patience, connection.probe()).await {
                        reporter.report(LinkReport::Heard(clock::now())).await;
                    }
                });
            }
            // A message that is not taken gets no ack, and the outbox sends it again.
            LinkCommand::Send(message) => {
                if let Some(line) = &self.line {
                    let _ = line.letters.try_send(message);
                }
            }
            LinkCommand::Hunt => self.then(async move {
                let evicted = evict_rivals(&reporter.daemon).await;
                reporter.report(LinkReport::Hunted { evicted }).await;
            }),
        }
    }

    fn open(&mut self, generation: Generation, opening: Opening) {
        self.generation = generation;
        let Some(transport) = self.transport(&self.daemon.settings()) else { return };
        let ((letters, unsent), (open, mut closed)) = (mpsc::channel(QUEUE), oneshot::channel());
        let slot = Arc::new(OnceLock::new());
        self.line = Some(Line { connection: slot.clone(), letters, _open: open });
        let reporter = Reporter { daemon: self.daemon.clone(), generation };
        self.then(async move {
            let claimed = claim(&reporter.daemon).await;
            if closed.try_recv() != Err(oneshot::error::TryRecvError::Empty) {
                return;
            }
            match claimed {
                Ok(lock) => {
                    reporter.relay(&transport, opening, &slot, unsent, closed).await;
                    drop(lock);
                }
                Err(LockError::Held) => reporter.happened(LinkEvent::Closed(Closure::Replaced)).await,
                Err(error) => reporter.happened(LinkEvent::Closed(Closure::Failed(error.to_string()))).await,
            }
        });
    }

    /// Removes the pairing, and says whether WhatsApp was told.
    pub fn unlink(&mut self) -> impl Future<Output = io::Result<bool>> + use<> {
        let (connection, transport) = (self.connection(), self.transport(&self.daemon.settings()));
        let (line, (telling, told), (done, finished)) = (self.line.take(), oneshot::channel(), oneshot::channel());
        tokio::spawn(async move {
            let Some(connection) = connection else { return };
            let _ = telling.send(matches!(timeout(UNLINK_PATIENCE, connection.unlink()).await, Ok(Ok(()))));
            drop(line);
        });
        self.then(async move {
            let told = told.await.unwrap_or(false);
            let Some(transport) = transport else { return };
            let _ = done.send(transport.forget().await.map(|()| told));
        });
        async { finished.await.map_err(io::Error::other)? }
    }

    pub async fn shut(mut self) {
        self.line = None;
        if let Some(step) = self.last_step {
            let _ = timeout(SHUT_PATIENCE, step).await;
        }
    }

    fn then(&mut self, step: impl Future<Output = ()> + Send + 'static) {
        let before = self.last_step.take();
        self.last_step = Some(tokio::spawn(async move {
            if let Some(before) = before {
                // A step that panicked is over too, and the watchdog has noticed its silence.
                let _ = before.await;
            }
            step.await;
        }));
    }
}

struct Reporter {
    daemon: Arc<Daemon>,
    generation: Generation,
}

impl Reporter {
    async fn report(&self, report: LinkReport) {
        self.daemon.tell(Input::Linked { generation: self.generation, report }).await;
    }

    async fn happened(&self, event: LinkEvent) {
        self.report(LinkReport::Happened(event)).await;
    }

    /// Carries one connection's traffic until the hub closes it.
    async fn relay(
        &self,
        transport: &Transport,
        opening: Opening,
        slot: &OnceLock<Arc<Connection>>,
        mut unsent: mpsc::Receiver<Outbound>,
        closed: oneshot::Receiver<()>,
    ) {
        let ((event_sink, mut events), (inbox, mut deliveries)) = (mpsc::channel(QUEUE), mpsc::channel(QUEUE));
        let connection = slot.get_or_init(|| Arc::new(transport.open(opening, event_sink, inbox)));
        let listen = async {
            loop {
                tokio::select! {
                    biased;
                    Some(event) = events.recv() => self.happened(event).await,
                    Some(delivery) = deliveries.recv() => self.daemon.post(Mail::Delivery(delivery)).await,
                    else => std::future::pending::<()>().await,
                }
            }
        };
        let send = async {
            while let Some(message) = unsent.recv().await {
                match connection.send(&message).await {
                    Ok(()) | Err(ChannelError::NotConnected) => {}
                    Err(ChannelError::Failed(why)) => {
                        tracing::warn!("A message was not sent, and will be tried again: {why}")
                    }
                    Err(error) => {
                        self.happened(LinkEvent::Rejected { id: message.id, reason: error.to_string() }).await
                    }
                }
            }
        };
        let live = async {
            tokio::select! {
                () = send => {}
                _ = closed => {}
            }
            connection.close().await;
        };
        // Acks that come while it closes still count.
        tokio::select! {
            () = listen => {}
            () = live => {}
        }
    }
}

async fn claim(daemon: &Arc<Daemon>) -> Result<PairingLock, LockError> {
    evict_rivals(daemon).await;
    PairingLock::try_take(&daemon.paths)
}

/// True if there was one.
async fn evict_rivals(daemon: &Arc<Daemon>) -> bool {
    let (paths, settings) = (daemon.paths.clone(), daemon.settings());
    let evicted = blocking(move || {
        // A ccrd with this state folder was dealt with at the start. Any other is not known to be frozen.
        let rivals = ccr_rivals::find(&paths, &settings.whatsapp.rivals).into_iter().filter(|rival| !rival.is_ccrd);
        let evict = |rival: &ccr_rivals::Rival| {
            rival.evict(EVICTION_GRACE).inspect_err(|error| tracing::warn!("Cannot evict {rival}: {error}")).is_ok()
        };
        rivals.filter(evict).map(|rival| rival.to_string()).collect::<Vec<_>>()
    })
    .await;
    let any = !evicted.is_empty();
    if any {
        daemon.tell(Input::Evicted(evicted)).await;
    }
    any
}
