//! Follows each message from the socket to its handover, so that none goes missing inside the library unseen.

use super::{Store, inbound::origin};
use crate::{
    LinkEvent, MessageId,
    scope::{Scope, lock},
};
use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
    time::{Duration, Instant},
};
use tokio::sync::Notify;
use whatsapp_rust::{
    Client, NodeBuilder, OwnedNodeRef, RetryRequestOptions,
    prelude::{MessageInfo, SqliteStore},
    types::events::UndecryptableMessage,
    wacore::messages::parse_message_info,
};

/// Stanzas remembered per list. The server sends a backlog 200 at a time.
const REMEMBERED: usize = 1024;
/// Scrubbing holds the store, so it waits until the reply has gone.
const SCRUB_DELAY: Duration = Duration::from_millis(500);
/// Longer than the library gathers a backlog before it hands it over.
const HANDOVER_TIME: Duration = Duration::from_secs(5);
/// A stanza that has caused no loss for this long was a duplicate, or the library's own business.
const SUSPECTED_FOR: Duration = Duration::from_mins(1);

pub(super) struct Arrivals {
    scope: Arc<Scope>,
    tally: Mutex<Tally>,
    stirred: Notify,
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
        Self { scope, tally: Mutex::default(), stirred: Notify::new() }
    }

    /// Asks for a sweep.
    pub fn stir(&self) {
        self.stirred.notify_one();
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

    pub fn passed_on(&self, info: &MessageInfo) {
        lock(&self.tally).accounted += 1;
        self.forget(info);
    }

    fn forget(&self, info: &MessageInfo) {
        lock(&self.tally).awaited.retain(|(_, awaited)| awaited.id != info.id);
    }

    pub fn is_dated(&self, info: &MessageInfo) -> bool {
        !lock(&self.tally).undated.contains(&info.id)
    }

    /// After each burst of messages, removes their traces from the disk, and checks that none was left behind.
    pub async fn sweep(self: Arc<Self>, client: Arc<Client>, store: Store, database: SqliteStore) {
        loop {
            tokio::time::sleep(SCRUB_DELAY).await;
            if let Err(error) = store.scrub(&database).await {
                tracing::warn!("could not empty the log of the WhatsApp store: {error:#}");
            }
            let decrypted = client.stats().messages_received;
            if decrypted > lock(&self.tally).accounted {
                tokio::time::sleep(HANDOVER_TIME).await;
                for info in self.report_missing(&client, decrypted).await {
                    ask_again(&client, &info).await;
                }
            }
            lock(&self.tally).awaited.retain(|(at, _)| at.elapsed() < SUSPECTED_FOR);
            self.stirred.notified().await;
        }
    }

    /// The library only logs a message that it could not buffer, and takes it for a duplicate when it comes again.
    /// It does not say which one that was, so all that it has not passed on are reported, and returned.
    pub async fn report_missing(&self, client: &Client, decrypted: u64) -> Vec<MessageInfo> {
        let suspects = match &mut *lock(&self.tally) {
            tally if tally.accounted < decrypted => {
                tally.accounted = decrypted;
                std::mem::take(&mut tally.awaited)
            }
            _ => return Vec::new(),
        };
        let mut reported = Vec::new();
        for (_, info) in suspects.into_iter().rev() {
            if self.report(client, &info).await {
                reported.push(info);
            }
        }
        reported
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
    // The message has been reported, so the owner hears of it unless it comes.
    let _ = client.request_message_retry(&stanza.build().as_node_ref(), options).await;
}
