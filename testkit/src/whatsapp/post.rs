//! A message for the phone, or for someone else, to send.

use std::time::{SystemTime, UNIX_EPOCH};

/// By default the owner writes it to Message Yourself, now, with a fresh id.
#[derive(Clone, Debug)]
pub struct Post {
    pub id: String,
    pub route: Route,
    /// Unix seconds.
    pub time: Option<i64>,
    pub forwarded: bool,
    pub quotes: Option<String>,
    pub matter: Matter,
}

/// Who writes, and where. Numbers are digits alone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Route {
    Own,
    OwnByLid,
    From(String),
    FromLid(String),
    /// The owner writes to a friend.
    To(String),
    /// The group's id without `@g.us`, and the member who writes, who can be the owner.
    Group(String, String),
    Status(String),
    Newsletter,
    /// The owner asks Meta AI.
    ToBot,
    FromBot,
    /// The phone's housekeeping with its linked devices, such as history sync.
    Sync,
    /// One of ccr's own messages to Message Yourself, handed back.
    Echo,
}

#[derive(Clone, Debug)]
pub enum Matter {
    Text(String),
    Reaction { to: String, emoji: String },
    Attachment(Attachment),
}

#[derive(Clone, Debug)]
pub struct Attachment {
    pub kind: AttachmentKind,
    pub bytes: Vec<u8>,
    /// The size that the message claims.
    pub declared: u64,
    pub caption: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum AttachmentKind {
    Image,
    Voice,
    File(String),
}

impl AttachmentKind {
    pub fn mime(&self) -> &'static str {
        match self {
            Self::Image => "image/jpeg",
            Self::Voice => "audio/ogg; codecs=opus",
            Self::File(_) => "text/plain",
        }
    }
}

pub(crate) fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() as i64
}

pub(crate) fn fresh_id() -> String {
    format!("3A{:018X}", rand::random::<u64>())
}

impl Post {
    fn new(matter: Matter) -> Self {
        Self { id: fresh_id(), route: Route::Own, time: Some(now()), forwarded: false, quotes: None, matter }
    }

    fn attachment(kind: AttachmentKind, bytes: &[u8], caption: &str) -> Self {
        let declared = bytes.len() as u64;
        Self::new(Matter::Attachment(Attachment { kind, bytes: bytes.into(), declared, caption: caption.into() }))
    }

    pub fn text(text: &str) -> Self {
        Self::new(Matter::Text(text.into()))
    }

    pub fn reaction(to: &str, emoji: &str) -> Self {
        Self::new(Matter::Reaction { to: to.into(), emoji: emoji.into() })
    }

    pub fn image(bytes: &[u8], caption: &str) -> Self {
        Self::attachment(AttachmentKind::Image, bytes, caption)
    }

    pub fn voice(bytes: &[u8]) -> Self {
        Self::attachment(AttachmentKind::Voice, bytes, "")
    }

    pub fn file(name: &str, bytes: &[u8], caption: &str) -> Self {
        Self::attachment(AttachmentKind::File(name.into()), bytes, caption)
    }

    pub fn via(self, route: Route) -> Self {
        Self { route, ..self }
    }

    pub fn with_id(self, id: &str) -> Self {
        Self { id: id.into(), ..self }
    }

    pub fn at(self, unix_seconds: i64) -> Self {
        Self { time: Some(unix_seconds), ..self }
    }

    pub fn undated(self) -> Self {
        Self { time: None, ..self }
    }

    pub fn forwarded(self) -> Self {
        Self { forwarded: true, ..self }
    }

    pub fn quoting(self, id: &str) -> Self {
        Self { quotes: Some(id.into()), ..self }
    }

    /// Makes an attachment claim another size.
    pub fn declaring(mut self, bytes: u64) -> Self {
        if let Matter::Attachment(attachment) = &mut self.matter {
            attachment.declared = bytes;
        }
        self
    }
}
