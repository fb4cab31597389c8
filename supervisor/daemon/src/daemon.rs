//! What the adapters share, and their way to the hub.

use crate::{gate::Gate, logs::Logs, settings::Source};
use ccr_channel::Delivery;
use ccr_config::{Paths, Settings};
use ccr_core::{
    Refusal, Reply, Request, Ticket, Update,
    supervisor::{Input, Origin},
};
use ccr_guard_hook::hook::{Decision, Question};
use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};
use tokio::sync::{RwLock, mpsc, oneshot, watch};

/// An adapter that finds the hub's queue full waits, which slows its source.
const MAIL_QUEUE: usize = 64;
/// A watcher that falls further behind is cut off.
const UPDATE_QUEUE: usize = 1024;

pub type Answer = Result<Reply, Refusal>;

pub enum Mail {
    Input(Input),
    Call {
        ticket: Ticket,
        origin: Origin,
        request: Request,
        answer: oneshot::Sender<Answer>,
        updates: Option<mpsc::Sender<Update>>,
    },
    Hook {
        ticket: Ticket,
        question: Question,
        consequences: Vec<String>,
        decision: oneshot::Sender<Decision>,
    },
    Delivery(Delivery),
    /// A log has begun to drop output.
    LogFailed,
}

pub struct Daemon {
    pub paths: Paths,
    pub source: Source,
    pub logs: Logs,
    pub gate: Gate,
    /// Read-locked from a request until its answer is written, so that an exit can wait for the answers.
    pub answering: RwLock<()>,
    settings: watch::Sender<Arc<Settings>>,
    mail: mpsc::Sender<Mail>,
    last_ticket: AtomicI64,
}

impl Daemon {
    pub fn new(paths: Paths, source: Source, settings: Arc<Settings>, logs: Logs) -> (Arc<Self>, mpsc::Receiver<Mail>) {
        let (mail, inbox) = mpsc::channel(MAIL_QUEUE);
        let daemon = Self {
            gate: Gate::new(paths.clone()),
            paths,
            source,
            logs,
            answering: RwLock::new(()),
            settings: watch::Sender::new(settings),
            mail,
            last_ticket: AtomicI64::new(0),
        };
        (Arc::new(daemon), inbox)
    }

    pub fn settings(&self) -> Arc<Settings> {
        self.settings.borrow().clone()
    }

    pub fn configure(&self, settings: Arc<Settings>) {
        self.settings.send_replace(settings);
    }

    pub fn ticket(&self) -> Ticket {
        Ticket(self.last_ticket.fetch_add(1, Ordering::Relaxed))
    }

    pub async fn post(&self, mail: Mail) {
        // The hub stops listening only when the process is ending.
        let _ = self.mail.send(mail).await;
    }

    pub async fn tell(&self, input: Input) {
        self.post(Mail::Input(input)).await;
    }

    pub async fn call(&self, origin: Origin, request: Request) -> Answer {
        self.ask(origin, request, None).await
    }

    pub async fn watch(&self, origin: Origin) -> Result<mpsc::Receiver<Update>, Refusal> {
        let (updates, receiver) = mpsc::channel(UPDATE_QUEUE);
        self.ask(origin, Request::Watch, Some(updates)).await.map(|_| receiver)
    }

    async fn ask(&self, origin: Origin, request: Request, updates: Option<mpsc::Sender<Update>>) -> Answer {
        let (answer, answered) = oneshot::channel();
        self.post(Mail::Call { ticket: self.ticket(), origin, request, answer, updates }).await;
        answered.await.unwrap_or_else(|_| Err(Refusal::Failed { why: "ccrd is stopping.".to_owned() }))
    }
}

/// Runs work that would hold up an async thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> T {
    match tokio::task::spawn_blocking(work).await.map_err(tokio::task::JoinError::try_into_panic) {
        Ok(done) => done,
        Err(Ok(panic)) => std::panic::resume_unwind(panic),
        // The runtime is shutting down.
        Err(Err(_)) => std::future::pending().await,
    }
}
