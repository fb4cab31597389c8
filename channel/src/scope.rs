//! The life of one connection: its tasks, its events and its one ending.

use crate::{ChannelError, Closure, Delivery, Inbound, LinkEvent};
use futures_util::{FutureExt, StreamExt, future::BoxFuture, stream::FuturesUnordered};
use std::{
    panic::AssertUnwindSafe,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};
use tokio::sync::{Notify, mpsc, oneshot, watch};

/// Events that may wait for a slow reader. Past it the connection fails.
const WAITING_EVENTS: usize = 1024;
/// How long an ended connection may take to say goodbye and flush.
const FAREWELL: Duration = Duration::from_secs(3);

/// All the tasks of a connection take turns on one tokio task. They end together, and no two run at once,
/// which the native store relies on.
pub(crate) struct Scope {
    spawner: mpsc::UnboundedSender<BoxFuture<'static, ()>>,
    events: mpsc::Sender<LinkEvent>,
    inbox: mpsc::Sender<Delivery>,
    closure: watch::Sender<Option<Closure>>,
    finished: Notify,
    released: watch::Sender<bool>,
    heard: Mutex<Option<Instant>>,
}

/// A panic elsewhere must not hide the state needed to close.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Scope {
    pub fn new(events: mpsc::Sender<LinkEvent>, inbox: mpsc::Sender<Delivery>) -> Arc<Self> {
        let (queue, queued) = mpsc::channel(WAITING_EVENTS);
        let (spawner, spawned) = mpsc::unbounded_channel();
        let scope = Arc::new(Self {
            spawner,
            events: queue,
            inbox,
            closure: watch::Sender::new(None),
            finished: Notify::new(),
            released: watch::Sender::new(false),
            heard: Mutex::new(None),
        });
        tokio::spawn(scope.clone().report(queued, events));
        let living = scope.clone();
        tokio::spawn(async move {
            // Tokio's budget would make a task yield at any wait, even between decrypting a message and buffering it.
            living.catch(tokio::task::unconstrained(living.live(spawned))).await;
            living.released.send_replace(true);
        });
        scope
    }

    async fn live(&self, mut spawned: mpsc::UnboundedReceiver<BoxFuture<'static, ()>>) {
        let mut tasks = FuturesUnordered::new();
        let mut farewell = std::pin::pin!(self.ended().then(|_| tokio::time::sleep(FAREWELL)));
        loop {
            tokio::select! {
                biased;
                () = self.finished.notified() => return,
                () = &mut farewell => return,
                Some(task) = spawned.recv() => tasks.push(task),
                Some(()) = tasks.next() => {}
            }
        }
    }

    async fn report(self: Arc<Self>, mut queued: mpsc::Receiver<LinkEvent>, events: mpsc::Sender<LinkEvent>) {
        let mut released = false;
        while !(released && queued.is_empty()) {
            tokio::select! {
                Some(event) = queued.recv() => drop(events.send(event).await),
                () = self.released(), if !released => released = true,
            }
        }
        let closure = self.ended().await;
        let _ = events.send(LinkEvent::Closed(closure)).await;
    }

    /// Runs the connection's main task, which has a moment to finish once the connection has ended.
    /// Then every task is dropped, and `Closed` is reported.
    pub fn run(self: &Arc<Self>, main: impl Future<Output = Closure> + Send + 'static) {
        let scope = self.clone();
        self.spawn(async move {
            scope.end(main.await);
            scope.abort();
        });
    }

    /// Spawns a task that ends with the connection, and whose panic ends the connection.
    pub fn spawn(self: &Arc<Self>, task: impl Future<Output = ()> + Send + 'static) {
        let scope = self.clone();
        let _ = self.spawner.send(Box::pin(async move { scope.catch(task).await }));
    }

    async fn catch(&self, work: impl Future<Output = ()>) {
        // The panic's text is left out, as it can quote a private message.
        if AssertUnwindSafe(work).catch_unwind().await.is_err() {
            self.fail("the transport panicked");
            self.abort();
        }
    }

    /// Runs a caller's request among the connection's tasks, until the caller gives up or the connection ends.
    pub async fn call<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl Future<Output = Result<T, ChannelError>> + Send + 'static,
    ) -> Result<T, ChannelError> {
        if self.has_ended() {
            return Err(ChannelError::NotConnected);
        }
        let (mut answer, answered) = oneshot::channel();
        self.spawn(async move {
            tokio::select! {
                outcome = work => drop(answer.send(outcome)),
                () = answer.closed() => {}
            }
        });
        answered.await.unwrap_or(Err(ChannelError::NotConnected))
    }

    pub fn emit(&self, event: LinkEvent) {
        // A stranger can cause any number of these, and must not be able to end the connection.
        let dispensable = matches!(event, LinkEvent::Unreadable(_));
        if dispensable && self.events.capacity() < WAITING_EVENTS / 2 {
            return;
        }
        if self.events.try_send(event).is_err() {
            self.fail("events were not read in time");
        }
    }

    /// Hands a message over and says whether it was stored. One that was not ends the connection: later
    /// messages must not overtake it, and the next connection brings it again.
    pub async fn deliver(&self, message: Inbound) -> bool {
        let (name, (stored, receipt)) = ((message.chat.clone(), message.id.clone()), oneshot::channel());
        let handover = async { self.inbox.send(Delivery { message, stored }).await.is_ok() && receipt.await.is_ok() };
        let stored = tokio::select! {
            biased;
            _ = self.ended() => return false,
            stored = handover => stored,
        };
        if !stored {
            self.emit(LinkEvent::Unreadable(Some(name)));
            self.fail("a message could not be stored");
        }
        stored
    }

    /// The first reason given is the one reported.
    pub fn end(&self, closure: Closure) {
        self.closure.send_if_modified(|first| first.is_none() && first.replace(closure).is_none());
    }

    pub fn fail(&self, reason: impl Into<String>) {
        self.end(Closure::Failed(reason.into()));
    }

    pub fn has_ended(&self) -> bool {
        self.closure.borrow().is_some()
    }

    pub async fn ended(&self) -> Closure {
        let mut closure = self.closure.subscribe();
        let closure = closure.wait_for(Option::is_some).await.ok().and_then(|closure| closure.clone());
        closure.expect("the scope holds the sender")
    }

    pub async fn released(&self) {
        let _ = self.released.subscribe().wait_for(|&released| released).await;
    }

    /// Drops every task now. The connection must have ended.
    pub fn abort(&self) {
        self.finished.notify_one();
    }

    pub fn hear(&self) {
        *lock(&self.heard) = Some(Instant::now());
    }

    pub fn last_heard(&self) -> Option<Instant> {
        *lock(&self.heard)
    }
}
