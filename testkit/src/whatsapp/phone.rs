//! The owner's phone and the service behind it, as a test sees them on either transport. Every call blocks.

use super::Post;
use std::{
    collections::BTreeSet,
    sync::{Condvar, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

/// The linked account's number.
pub const OWNER: &str = "15550001111";
/// Long enough for a loaded machine. Only a failing test waits it out.
const PATIENCE: Duration = Duration::from_secs(60);

/// The LID that stands for a number.
pub fn lid_of(number: &str) -> String {
    format!("9000{number}")
}

pub(crate) fn number_of(user: &str) -> &str {
    user.strip_prefix("9000").unwrap_or(user)
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Place {
    Own,
    Number(String),
    Group(String),
}

impl Place {
    pub(crate) fn of(address: &str) -> Self {
        match address.split_once('@').expect("an address has a server") {
            (group, "g.us") => Self::Group(group.into()),
            (user, _) if number_of(user) == OWNER => Self::Own,
            (user, _) => Self::Number(number_of(user).into()),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Shown {
    Text(String),
    Reaction { to: String, emoji: String },
    Edit { of: String, text: String },
    Document { file_name: String, caption: String, text: String },
}

/// Something that ccr sent, decrypted.
#[derive(Clone, Debug)]
pub struct Received {
    pub id: String,
    pub place: Place,
    pub shown: Shown,
    pub at: Instant,
}

impl Received {
    /// The text of a text message.
    pub fn text(&self) -> Option<&str> {
        if let Shown::Text(text) = &self.shown { Some(text) } else { None }
    }
}

/// All that has happened so far.
#[derive(Clone, Debug, Default)]
pub struct Seen {
    /// In order of arrival. A resend is here twice, with one id.
    pub received: Vec<Received>,
    /// Ids of the posts that ccr has not acknowledged.
    pub unacknowledged: BTreeSet<String>,
    /// Attempts to connect, refused ones included. Native only.
    pub connections: usize,
    /// A post would go straight to ccr. On WAHA: the session works.
    pub online: bool,
    pub paired: bool,
    pub probes: usize,
    /// Messages that one end could not decrypt, and asked for again. Native only.
    pub retries_by_phone: usize,
    pub retries_by_ccr: usize,
    /// Each presence that ccr declared, such as `unavailable`.
    pub presence: Vec<String>,
    taken: BTreeSet<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    /// The present connection stays open and carries nothing. The next one works: on WAHA, after `heal`.
    BlackHole,
    /// The present connection is cut.
    Drop,
    /// The present connection is cut, and no other works until `heal`.
    Outage,
    /// ccr's messages reach the phone and are not acknowledged, until `heal`.
    WithholdAcks,
    /// ccr's messages are refused for good, until `heal`.
    RefuseSends,
    /// Another client logs in with the same pairing. Native only.
    Conflict,
    /// The owner removes the device on the phone.
    Logout,
    /// The connection is cut and logins are refused for this many seconds, in name, until `heal`. Native only.
    Ban(u64),
    /// The connection is cut and logins are refused, until `heal`. Native only.
    Outdated,
    /// The next attempt to pair is asked for a passkey.
    Passkey,
    /// The next post cannot be decrypted, and is never sent again. Native only.
    Undecryptable,
    /// The next post cannot be decrypted, and is sent again when ccr asks. Native only.
    UndecryptableOnce,
    /// The owner's phone cannot decrypt ccr's next message, and asks for it again. Native only.
    LostSession,
    /// Posts reach the history and no webhook tells of them, until `heal`. WAHA only.
    LoseWebhooks,
    /// The history cannot be read, until `heal`. WAHA only.
    NoHistory,
}

/// Where a double writes what it sees.
#[derive(Debug, Default)]
pub struct Record {
    seen: Mutex<Seen>,
    changed: Condvar,
}

/// A test that has failed must still be able to shut down.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Record {
    pub fn look<T>(&self, read: impl FnOnce(&Seen) -> T) -> T {
        read(&lock(&self.seen))
    }

    pub(crate) fn note(&self, change: impl FnOnce(&mut Seen)) {
        change(&mut lock(&self.seen));
        self.changed.notify_all();
    }

    #[track_caller]
    fn wait<T>(&self, what: &str, mut find: impl FnMut(&mut Seen) -> Option<T>) -> T {
        let (deadline, mut seen) = (Instant::now() + PATIENCE, lock(&self.seen));
        loop {
            if let Some(found) = find(&mut seen) {
                return found;
            }
            let left = deadline.saturating_duration_since(Instant::now());
            assert!(!left.is_zero(), "the phone waited in vain for {what}: {seen:#?}");
            seen = self.changed.wait_timeout(seen, left).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

pub trait Phone: Send + Sync {
    fn record(&self) -> &Record;

    /// Accepts the device that shows this QR.
    fn scan(&self, qr: &str);

    fn enter_code(&self, code: &str);

    /// Sends, or keeps the post until ccr is back, and returns its id.
    fn post(&self, post: Post) -> String;

    /// Delivers an earlier post once more, byte for byte.
    fn repeat(&self, id: &str);

    fn inject(&self, fault: Fault);

    /// Ends the faults that last.
    fn heal(&self);

    /// Writes to Message Yourself.
    fn say(&self, text: &str) -> String {
        self.post(Post::text(text))
    }

    fn seen(&self) -> Seen {
        self.record().look(Seen::clone)
    }

    #[track_caller]
    fn wait_until(&self, what: &str, holds: &dyn Fn(&Seen) -> bool) {
        self.record().wait(what, |seen| holds(seen).then_some(()));
    }

    /// Waits for the earliest match that no `expect` call has returned yet.
    #[track_caller]
    fn expect(&self, what: &str, matches: &dyn Fn(&Received) -> bool) -> Received {
        self.record().wait(what, |seen| {
            let index = (0..seen.received.len()).find(|i| !seen.taken.contains(i) && matches(&seen.received[*i]))?;
            seen.taken.insert(index);
            Some(seen.received[index].clone())
        })
    }

    #[track_caller]
    fn expect_text(&self, part: &str) -> Received {
        self.expect(&format!("a text with {part:?}"), &|message| message.text().is_some_and(|text| text.contains(part)))
    }

    #[track_caller]
    fn expect_reaction(&self, to: &str, emoji: &str) -> Received {
        let reaction = Shown::Reaction { to: to.into(), emoji: emoji.into() };
        self.expect(&format!("{reaction:?}"), &|message| message.shown == reaction)
    }

    /// Waits until ccr has acknowledged every post.
    #[track_caller]
    fn wait_for_acks(&self) {
        self.wait_until("acknowledgements", &|seen| seen.unacknowledged.is_empty());
    }
}
