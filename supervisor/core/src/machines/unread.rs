//! Messages that arrived and could not be read. Each either comes again or is reported, even across a restart.

use crate::{Chat, Time, table::Table};
use ccr_channel::MessageId;
use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

const REMEMBERED: usize = 100;

#[derive(Debug, Default)]
pub struct Unread {
    /// The key `None` stands for all that the transport could not name.
    pub(crate) messages: Table<Option<MessageId>, Missing>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Missing {
    chat: Option<Chat>,
    at: Time,
    awaited: bool,
    told: bool,
}

impl Unread {
    pub fn note(&mut self, now: Time, message: Option<(Chat, MessageId)>) {
        let (chat, id) = message.unzip();
        let told = match self.messages.get(&id) {
            // The server may bring the same message again on each connection.
            Some(missing) if missing.awaited || id.is_some() => return,
            known => known.is_some(),
        };
        self.messages.put(id, Missing { chat, at: now, awaited: true, told });
        self.messages.trim(REMEMBERED, |missing| Some((missing.awaited, missing.at)));
    }

    pub fn arrived(&mut self, id: &MessageId) {
        self.messages.take(&Some(id.clone()));
        // Messages get through again, so the next one with no name is news.
        if self.messages.get(&None).is_some_and(|missing| !missing.awaited) {
            self.messages.take(&None);
        }
    }

    pub fn awaited_since(&self) -> Option<Time> {
        self.messages.values().filter(|missing| missing.awaited).map(|missing| missing.at).min()
    }

    /// Stops waiting for what came up to `time`, and says whom to tell. `None` is the owner.
    pub fn give_up(&mut self, time: Time) -> BTreeSet<Option<Chat>> {
        let mut untold = BTreeSet::new();
        for id in self.messages.keys_where(|missing| missing.awaited && missing.at <= time) {
            let Some(missing) = self.messages.edit(&id) else { continue };
            missing.awaited = false;
            if !std::mem::replace(&mut missing.told, true) {
                untold.insert(missing.chat.clone());
            }
        }
        untold
    }
}
