//! Holds messages until the server accepts them, and hands them out one at a time, in order and paced.

use crate::{
    ApprovalId, Chat, Serial, Time,
    table::{Slot, Table},
};
use ccr_channel::{Content, MessageId, Outbound};
use ccr_config::WhatsAppSettings;
use serde::{Deserialize, Serialize};

/// Prompts come on top of this, and have a limit of their own.
pub const CAPACITY: usize = 500;
const BURST: u32 = 10;
/// After this many tries, a message no longer holds up other chats.
const PATIENCE: u8 = 3;
const LONGEST_MERGED: usize = 1500;
/// How much of a document is sent as text when it cannot be uploaded.
const DOCUMENT_EXCERPT: usize = 3000;

/// In the order of sending.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Class {
    Prompt,
    Reply,
    /// Worth sending only now, like the one status message of long work.
    Progress,
    Activity,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Letter {
    pub message: Outbound,
    pub class: Class,
    pub about: Option<ApprovalId>,
    pub tries: u8,
}

#[derive(Debug, Default)]
pub struct Outbox {
    pub(crate) letters: Table<Serial, Letter>,
    /// The message that awaits its ack, and when the wait ends.
    flight: Option<(Serial, Time)>,
    /// When the allowance for a burst will be whole again.
    rested_at: Time,
    pub(crate) losses: Slot<Losses>,
}

/// What a full outbox has dropped, and the owner has not yet heard of.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Losses {
    pub activity: u32,
    pub replies: u32,
}

impl Letter {
    /// Whether it says something that the reader would miss.
    fn is_reply(&self) -> bool {
        self.class == Class::Reply && !matches!(self.message.content, Content::Reaction { .. })
    }
}

impl Outbox {
    pub fn len(&self) -> usize {
        self.letters.len()
    }

    pub fn is_empty(&self) -> bool {
        self.letters.is_empty()
    }

    pub fn post(&mut self, message: Outbound, class: Class, about: Option<ApprovalId>) {
        if let Some(serial) = self.superseded_by(&message, class)
            && let Some(waiting) = self.letters.edit(&serial)
        {
            match (&mut waiting.message.content, message.content) {
                (Content::Text(lines), Content::Text(line)) => {
                    *lines += "\n";
                    *lines += line.trim_start_matches(crate::text::TAG).trim_start();
                }
                // It may have gone out just before a crash, and WhatsApp ignores an id that it has seen.
                (old, new) => (*old, waiting.message.id) = (new, message.id),
            }
            return;
        }
        let serial = self.letters.keys().next_back().copied().max(self.in_flight()).unwrap_or_default().advance();
        self.letters.put(serial, Letter { message, class, about, tries: 0 });
        let first_to_go = |letter: &Letter| (letter.class != Class::Prompt).then(|| letter.is_reply());
        match self.letters.trim(CAPACITY, first_to_go) {
            Some(dropped) if dropped.is_reply() => self.losses.replies += 1,
            Some(_) => self.losses.activity += 1,
            None => {}
        }
    }

    /// An unsent letter that `new` can be folded into.
    fn superseded_by(&self, new: &Outbound, class: Class) -> Option<Serial> {
        let mut unsent = self.letters.iter().filter(|(serial, letter)| {
            letter.tries == 0
                && Some(**serial) != self.in_flight()
                && letter.class == class
                && letter.message.chat == new.chat
        });
        let found = unsent.rfind(|(_, letter)| match (&letter.message.content, &new.content) {
            (Content::Text(lines), Content::Text(_)) => class == Class::Activity && lines.len() < LONGEST_MERGED,
            (Content::Edit { of: old, .. }, Content::Edit { of: new, .. }) => old == new,
            (Content::Reaction { to: old, .. }, Content::Reaction { to: new, .. }) => old == new,
            _ => false,
        });
        found.map(|(serial, _)| *serial)
    }

    fn in_flight(&self) -> Option<Serial> {
        self.flight.map(|(serial, _)| serial)
    }

    pub fn withdraw(&mut self, approval: &ApprovalId) {
        self.letters.discard(|letter| letter.about.as_ref() == Some(approval));
        self.forget_lost_flight();
    }

    /// Keeps the prompts, and only the last `replies` of the rest.
    pub fn thin(&mut self, replies: usize) {
        while self.letters.trim(replies, |letter| (letter.class != Class::Prompt).then_some(())).is_some() {}
        *self.losses = Losses::default();
        self.forget_lost_flight();
    }

    fn forget_lost_flight(&mut self) {
        self.flight = self.flight.filter(|(serial, _)| self.letters.contains_key(serial));
    }

    /// The server has answered for `id`, one way or the other.
    pub fn settle(&mut self, id: &MessageId) -> Option<Letter> {
        let serial = self.letters.iter().find(|(_, letter)| letter.message.id == *id).map(|(serial, _)| *serial);
        let letter = serial.and_then(|serial| self.letters.take(&serial));
        self.forget_lost_flight();
        letter
    }

    /// The connection is gone: what was in flight will be sent again, and activity never.
    pub fn disconnect(&mut self) {
        if let Some(letter) = self.flight.take().and_then(|(serial, _)| self.letters.edit(&serial)) {
            letter.tries = letter.tries.saturating_add(1);
            if let (PATIENCE.., Content::Document { caption, text, .. }) = (letter.tries, &letter.message.content) {
                let excerpt = crate::text::untagged(crate::text::head(text, DOCUMENT_EXCERPT).0);
                let text = format!(
                    "{caption}\nThe file could not be sent. The dashboard has all of it; it starts:\n{excerpt}"
                );
                letter.message.content = Content::Text(text);
            }
        }
        let hopeless =
            |letter: &Letter| letter.tries >= PATIENCE && matches!(letter.message.content, Content::Reaction { .. });
        self.letters.discard(|letter| letter.class >= Class::Progress || hopeless(letter));
    }

    pub fn clock_jumped(&mut self, now: Time, settings: &WhatsAppSettings) {
        self.rested_at = now;
        self.flight = self.flight.map(|(serial, _)| (serial, now + settings.probe_timeout * 2));
    }

    /// What was dropped since the last call, once saying so cannot push out anything else.
    pub fn take_losses(&mut self) -> Option<Losses> {
        (*self.losses != Losses::default() && self.len() <= CAPACITY / 2).then(|| std::mem::take(&mut *self.losses))
    }

    pub fn is_overdue(&self, now: Time) -> bool {
        self.flight.is_some_and(|(_, due)| due <= now)
    }

    /// The next letter, and when pacing lets it go.
    fn head(&self, settings: &WhatsAppSettings) -> Option<(Serial, Time)> {
        let stuck = self.letters.values().filter(|letter| letter.tries >= PATIENCE);
        let stuck: Vec<(&Chat, u8)> = stuck.map(|letter| (&letter.message.chat, letter.tries)).collect();
        let tries = |chat: &Chat| stuck.iter().filter(|(stuck, _)| *stuck == chat).map(|(_, tries)| *tries).max();
        let (serial, letter) =
            self.letters.iter().min_by_key(|(serial, letter)| (tries(&letter.message.chat), letter.class, **serial))?;
        let credit = match letter.class {
            Class::Prompt => 2 * BURST,
            Class::Reply | Class::Progress => BURST,
            Class::Activity => 1,
        };
        Some((*serial, self.rested_at - settings.pace * (credit - 1)))
    }

    /// Meaningful only while the link is up.
    pub fn deadline(&self, settings: &WhatsAppSettings) -> Option<Time> {
        self.flight.or_else(|| self.head(settings)).map(|(_, at)| at)
    }

    /// Call only while the link is up.
    pub fn next(&mut self, now: Time, settings: &WhatsAppSettings) -> Option<Outbound> {
        if self.flight.is_some() {
            return None;
        }
        let (serial, _) = self.head(settings).filter(|(_, at)| *at <= now)?;
        let message = self.letters.get(&serial)?.message.clone();
        let round_trips = if matches!(message.content, Content::Document { .. }) { 12 } else { 2 };
        self.flight = Some((serial, now + settings.probe_timeout * round_trips));
        self.rested_at = self.rested_at.max(now) + settings.pace;
        Some(message)
    }
}
