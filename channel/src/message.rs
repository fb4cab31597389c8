//! What a transport carries, in ccr's own terms.

use ccr_config::Phone;
use serde::{Deserialize, Serialize};

/// The bare WhatsApp id of a message.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct MessageId(pub String);

/// The part of a group's address before `@g.us`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GroupId(pub String);

/// A conversation. Transports resolve LIDs, so one person is always one chat.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Chat {
    /// Message Yourself.
    Own,
    Direct(Phone),
    Group(GroupId),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Sender {
    /// The linked account, from its phone or another of its devices.
    Own,
    Number(Phone),
}

/// What a transport needs to find a message or its media again. Only that transport reads it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Locator(pub String);

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Inbound {
    pub id: MessageId,
    pub chat: Chat,
    pub sender: Sender,
    /// Unix seconds, or `None` when the server gave no valid time.
    pub sent_at: Option<i64>,
    /// It waited on the server while the link was down.
    pub backlog: bool,
    pub forwarded: bool,
    pub quotes: Option<MessageId>,
    pub locator: Locator,
    pub body: Body,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Body {
    Text(String),
    /// An empty `emoji` takes a reaction back.
    Reaction {
        to: MessageId,
        emoji: String,
    },
    Media {
        caption: String,
        media: Media,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Media {
    pub kind: MediaKind,
    pub mime: String,
    pub file_name: Option<String>,
    /// The size that the sender declared.
    pub bytes: Option<u64>,
    pub locator: Locator,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum MediaKind {
    Image,
    Voice,
    File,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outbound {
    /// Chosen by ccr and kept on a resend.
    pub id: MessageId,
    pub chat: Chat,
    pub content: Content,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Content {
    Text(String),
    /// Reacts to the inbound message with this locator.
    Reaction {
        to: Locator,
        emoji: String,
    },
    /// Replaces the text of a message that ccr sent, named by its id on the wire.
    Edit {
        of: MessageId,
        text: String,
    },
    Document {
        file_name: String,
        caption: String,
        text: String,
    },
}

/// How to open a connection.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Opening {
    /// Log in with the stored pairing. Commands sent after `since` (Unix seconds) may have been missed.
    Resume {
        since: Option<i64>,
    },
    PairByQr,
    PairByCode(Phone),
}

/// What one connection reports. `Closed` comes last, and once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum LinkEvent {
    QrShown(String),
    CodeShown(String),
    /// The pairing is saved. `Connected` follows on the same connection.
    Paired,
    Connected {
        number: Phone,
    },
    /// Everything that waited on the server has been handed over.
    BacklogEnded,
    /// Messages may be waiting on the server again, until the next `BacklogEnded`.
    FellBehind,
    /// The server took the message `id`, which others know as `wire_id`.
    Accepted {
        id: MessageId,
        wire_id: MessageId,
    },
    /// The server refused the message for good.
    Rejected {
        id: MessageId,
        reason: String,
    },
    /// A message arrived and could not be read or handed over. `None` if nothing could be told of it.
    Unreadable(Option<(Chat, MessageId)>),
    Closed(Closure),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closure {
    /// Worth another try: the network, the server or a panic in the library.
    Failed(String),
    /// Another client logged in with this pairing.
    Replaced,
    /// There is no pairing to resume.
    Unpaired,
    LoggedOut,
    Banned {
        seconds: Option<u64>,
    },
    Outdated,
    PasskeyDemanded,
    /// The QR or code ran out before a phone took it.
    PairingExpired,
}
