//! Follows each message from the socket to its handover, so that none goes missing inside the library unseen.

use super::inbound::origin;
use crate::{
    LinkEvent, MessageId,
    scope::{Scope, lock},
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};
use tokio::sync::watch;
use whatsapp_rust::{
    Client, NodeBuilder, OwnedNodeRef, RetryRequestOptions, prelude::MessageInfo, types::events::UndecryptableMessage,
    wacore::messages::parse_message_info,
};

/// Stanzas remembered per list. The server sends a backlog 200 at a time.
const REMEMBERED: usize = 1024;
/// Longer than the library gathers a backlog before it hands it over.
const HANDOVER_TIME: Duration = Duration::from_secs(5);

pub(super) struct Arrivals {
    scope: Arc<Scope>,
    tally: Mutex<Tally>,
    stirred: watch::Sender<()>,
}

#[derive(Default)]
struct Tally {
    /// Ids that came with no valid time, for which the library would give the present one.
    undated: VecDeque<String>,
    /// Messages that the library has not passed on, the latest first.
    awaited: VecDeque<(Instant, MessageInfo)>,
    /// How many of those that it decrypted have been passed on or reported.
    accounted: u64,
}

impl Arrivals {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self { scope, tally: Mutex::default(), stirred: watch::Sender::default() }
    }

    pub fn stir(&self) {
        self.stirred.send_replace(());
    }

    /// Changes when a message arrives or has been handed over.
    pub fn stirrings(&self) -> watch::Receiver<()> {
        self.stirred.subscribe()
    }

    pub fn arrived(&self, client: &Client, stanza: &OwnedNodeRef) {
        self.stir();
        let parsed = client.pn().and_then(|own| parse_message_info(stanza.get(), &own, client.lid().as_ref()).ok());
        let (Some(info), mut tally) = (parsed, lock(&self.tally)) else { return };
        let time = stanza.get().get_attr("t").and_then(|time| time.as_str().parse::<u32>().ok());
        if time.is_none_or(|time| time == 0) {
            tally.undated.truncate(REMEMBERED - 1);
            tally.undated.push_front(info.id.clone());
        }
        tally.awaited.truncate(REMEMBERED - 1);
        tally.awaited.push_front((Instant::now(), info));
    }

    pub fn passed_on(&self, client: &Client, info: &MessageInfo) {
        self.forget(info);
        let mut tally = lock(&self.tally);
        // One that comes from the buffer was decrypted on an earlier connection.
        tally.accounted = client.stats().messages_received.min(tally.accounted + 1);
    }

    fn forget(&self, info: &MessageInfo) {
        lock(&self.tally).awaited.retain(|(_, awaited)| awaited.id != info.id);
    }

    pub fn is_dated(&self, info: &MessageInfo) -> bool {
        !lock(&self.tally).undated.contains(&info.id)
    }

    /// The library only logs a message that it could not buffer, as on a full disk. It does not say which one that was,
    /// and takes it for a duplicate when the next connection brings it again.
    pub async fn watch(self: Arc<Self>, client: Arc<Client>) {
        let mut stirrings = self.stirrings();
        loop {
            while lock(&self.tally).awaited.is_empty() {
                let _ = stirrings.changed().await;
            }
            let now = Instant::now();
            tokio::time::sleep(HANDOVER_TIME).await;
            for info in self.sort_out(&client, now).await {
                ask_again(&client, &info).await;
            }
        }
    }

    /// Call it once the client has stopped.
    pub async fn close(&self, client: &Client) {
        self.sort_out(client, Instant::now()).await;
    }

    /// Gives up on what had come by `time`, and returns the messages that may be lost commands. Unless one is known to
    /// be lost, they are most likely true duplicates, and are not reported.
    async fn sort_out(&self, client: &Client, time: Instant) -> Vec<MessageInfo> {
        let (overdue, some_lost) = {
            let (mut tally, decrypted) = (lock(&self.tally), client.stats().messages_received);
            let some_lost = std::mem::replace(&mut tally.accounted, decrypted) < decrypted;
            let recent = if some_lost { 0 } else { tally.awaited.partition_point(|(at, _)| *at > time) };
            (tally.awaited.split_off(recent), some_lost)
        };
        let mut suspects = Vec::new();
        for (_, info) in overdue.into_iter().rev() {
            let suspect = match some_lost {
                true => self.report(client, &info).await,
                false => info.is_offline && !info.source.is_group && matches!(origin(client, &info).await, Ok(Some(_))),
            };
            suspects.extend(suspect.then_some(info));
        }
        suspects
    }

    pub async fn undecryptable(self: Arc<Self>, client: Arc<Client>, message: UndecryptableMessage) {
        self.forget(&message.info);
        // WhatsApp keeps view-once messages and the like from linked devices on purpose.
        if message.unavailable_type.is_unrecoverable_fanout() || !self.report(&client, &message.info).await {
            return;
        }
        // The library asks everyone but the account's own devices to send again, so a broken session with the
        // phone would never mend.
        if message.info.source.is_self_fanout() && !message.is_unavailable {
            ask_again(&client, &message.info).await;
        }
    }

    /// False for a message that cannot be a command.
    async fn report(&self, client: &Client, info: &MessageInfo) -> bool {
        let Ok(Some((chat, _))) = origin(client, info).await else { return false };
        self.scope.emit(LinkEvent::Unreadable(Some((chat, MessageId(info.id.clone())))));
        true
    }
}

async fn ask_again(client: &Arc<Client>, MessageInfo { id, source, timestamp, .. }: &MessageInfo) {
    let stanza = NodeBuilder::new("message").attr("id", id.as_str()).attr("t", timestamp.timestamp().to_string());
    let stanza = match source {
        _ if source.is_group => stanza.attr("from", &source.chat).attr("participant", &source.sender),
        _ if source.is_from_me => stanza.attr("from", &source.sender).attr("recipient", &source.chat),
        _ => stanza.attr("from", &source.sender),
    };
    let options = RetryRequestOptions::new().with_force_include_keys(true);
    // A loss that is known has been reported, so the owner hears of it unless the message comes.
    let _ = client.request_message_retry(&stanza.build().as_node_ref(), options).await;
}
