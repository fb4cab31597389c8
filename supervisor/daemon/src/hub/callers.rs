//! Who waits on each ticket: for an answer, for updates, or for the owner's decision.

use crate::daemon::{Answer, Daemon};
use ccr_core::{Ticket, Update, supervisor::Input};
use ccr_guard_hook::hook::Decision;
use std::{collections::BTreeMap, sync::Arc};
use tokio::{
    sync::{mpsc, oneshot},
    task::AbortHandle,
};

/// A caller that has hung up is not an error, so what a send returns is ignored.
#[derive(Default)]
pub struct Callers {
    answers: BTreeMap<Ticket, oneshot::Sender<Answer>>,
    watchers: BTreeMap<Ticket, Watcher>,
    hooks: BTreeMap<Ticket, oneshot::Sender<Decision>>,
}

struct Watcher {
    updates: mpsc::Sender<Update>,
    /// Tells the hub when the watcher has gone.
    lookout: AbortHandle,
}

impl Drop for Watcher {
    fn drop(&mut self) {
        self.lookout.abort();
    }
}

impl Callers {
    pub fn expect(
        &mut self,
        ticket: Ticket,
        answer: oneshot::Sender<Answer>,
        updates: Option<mpsc::Sender<Update>>,
        daemon: &Arc<Daemon>,
    ) {
        self.answers.insert(ticket, answer);
        if let Some(updates) = updates {
            let (watched, daemon) = (updates.clone(), daemon.clone());
            let lookout = tokio::spawn(async move {
                watched.closed().await;
                daemon.tell(Input::Left(ticket)).await;
            });
            self.watchers.insert(ticket, Watcher { updates, lookout: lookout.abort_handle() });
        }
    }

    pub fn hold(&mut self, ticket: Ticket, decision: oneshot::Sender<Decision>) {
        self.hooks.insert(ticket, decision);
    }

    pub fn answer(&mut self, ticket: Ticket, answer: Answer) {
        if let Some(caller) = self.answers.remove(&ticket) {
            let _ = caller.send(answer);
        }
    }

    pub fn decide(&mut self, ticket: Ticket, decision: Decision) {
        self.hooks.remove(&ticket).map(|hook| hook.send(decision));
    }

    /// A watcher that would miss an update is made to leave, so that it knows.
    pub fn push(&self, ticket: Ticket, update: Update) -> Option<Input> {
        let updates = &self.watchers.get(&ticket)?.updates;
        // A page that is behind will ask again as it is.
        let needless = update == Update::Changed && updates.capacity() < updates.max_capacity() / 2;
        (!needless && updates.try_send(update).is_err()).then_some(Input::Left(ticket))
    }

    pub fn forget(&mut self, ticket: Ticket) {
        self.watchers.remove(&ticket);
        self.hooks.remove(&ticket);
    }
}
