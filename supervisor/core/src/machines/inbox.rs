//! Lets each command in at most once, however often WhatsApp delivers it.

use crate::{
    Time,
    notice::Staleness,
    table::{Slot, Table},
};
use ccr_channel::{MessageId, Sender};
use sha2::{Digest, Sha256};
use std::time::Duration;

pub const RECEIPTS: usize = 5000;
const OLDEST: Duration = Duration::from_hours(24);
const FURTHEST_AHEAD: Duration = Duration::from_mins(5);
const BETWEEN_EXPLANATIONS: Duration = Duration::from_mins(1);

#[derive(Debug, Default)]
pub struct Inbox {
    /// When each command was sent, by a hash of its sender and id.
    pub(crate) receipts: Table<u64, Time>,
    /// The latest time of any pruned receipt.
    pub(crate) floor: Slot<Time>,
    explained: Option<Time>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Admission {
    Fresh,
    Duplicate,
    Stale { why: Staleness, explain: bool },
}

impl Inbox {
    pub fn has_seen(&self, sender: &Sender, id: &MessageId) -> bool {
        self.receipts.contains_key(&receipt(sender, id))
    }

    pub fn admit(&mut self, now: Time, sender: &Sender, id: &MessageId, sent_at: Option<i64>) -> Admission {
        let key = receipt(sender, id);
        if self.receipts.contains_key(&key) {
            return Admission::Duplicate;
        }
        let sent_at = sent_at.filter(|&seconds| seconds > 0).map(Time::from_seconds);
        let staleness = match sent_at {
            None => Some(Staleness::NoTime),
            Some(at) if at < now - OLDEST => Some(Staleness::TooOld),
            Some(at) if at > now + FURTHEST_AHEAD => Some(Staleness::InTheFuture),
            Some(at) if at <= *self.floor => Some(Staleness::BelowFloor),
            Some(_) => None,
        };
        // A refused command gets a receipt too: it must not run later, when its time has come to look right.
        self.receipts.put(key, sent_at.unwrap_or(now).min(now + FURTHEST_AHEAD));
        if let Some(pruned) = self.receipts.prune(RECEIPTS, |&at| at).into_iter().max() {
            *self.floor = pruned.max(*self.floor);
        }
        let Some(why) = staleness else { return Admission::Fresh };
        let explain = self.explained.is_none_or(|at| now < at || now.since(at) >= BETWEEN_EXPLANATIONS);
        if explain {
            self.explained = Some(now);
        }
        Admission::Stale { why, explain }
    }
}

fn receipt(sender: &Sender, id: &MessageId) -> u64 {
    let from = match sender {
        Sender::Own => "",
        Sender::Number(phone) => phone.digits(),
    };
    let hash = Sha256::new().chain_update(from).chain_update("/").chain_update(&id.0).finalize();
    u64::from_le_bytes(std::array::from_fn(|index| hash[index]))
}
