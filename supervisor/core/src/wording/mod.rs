//! Every reply, refusal and notice, in words.

mod approval;
mod notice;
mod refusal;
mod reply;
mod request;
mod settings;
mod status;

pub(crate) use approval::LONGEST_SHOWN;
pub(crate) use notice::closure;
pub(crate) use request::request;
pub(crate) use settings::settings;

use crate::{Chat, Time, text};
use jiff::{Timestamp, tz::TimeZone};
use std::time::Duration;

/// Where the words will be read, which decides how commands are spelled and how much is shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Front {
    Chat,
    Terminal,
    Web,
}

/// Its texts lack the `[ccr]` tag, which the sender adds.
pub struct Voice {
    front: Front,
    now: Time,
    zone: TimeZone,
}

impl Voice {
    pub fn new(front: Front, now: Time, zone: TimeZone) -> Self {
        Self { front, now, zone }
    }

    /// How the reader would type `words`.
    fn command(&self, words: impl std::fmt::Display) -> String {
        match self.front {
            Front::Chat => format!("/ccr {words}"),
            Front::Terminal | Front::Web => format!("ccrctl {words}"),
        }
    }

    fn clock(&self, at: Time, format: &str) -> String {
        let at = Timestamp::from_millisecond(at.0).unwrap_or_default();
        at.to_zoned(self.zone.clone()).strftime(format).to_string()
    }

    /// "in 30s" when near; with the time of day when the reader may see it much later.
    fn when(&self, at: Time) -> String {
        let wait = at.since(self.now);
        match wait.as_secs() {
            0 => "in a moment".to_owned(),
            1..900 => format!("in {}", span(wait)),
            900..43_200 => format!("at {} (in {})", self.clock(at, "%H:%M"), span(wait)),
            _ => format!("on {} (in {})", self.clock(at, "%a at %H:%M"), span(wait)),
        }
    }

    fn age(&self, at: Time) -> String {
        span(self.now.since(at))
    }

    /// Text from a program, shown so that none of it is taken for formatting or for ccr's own words.
    fn verbatim(&self, text: &str) -> String {
        let text = text::untagged(&text::harmless(text));
        match self.front {
            Front::Chat => format!("```{}```", text.replace('`', "`\u{200b}")),
            Front::Terminal | Front::Web => text,
        }
    }
}

/// A fragment of someone else's text inside one of ccr's sentences.
fn aside(words: &str, limit: usize) -> String {
    text::untagged(&text::exact(&text::brief(words, limit)))
}

/// A length of time in its two largest units.
pub fn span(length: Duration) -> String {
    let seconds = length.saturating_add(Duration::from_millis(500)).as_secs();
    let pair = |large: u64, large_unit: &str, small: u64, small_unit: &str| match small {
        0 => format!("{large}{large_unit}"),
        _ => format!("{large}{large_unit} {small}{small_unit}"),
    };
    match seconds {
        0..60 => format!("{seconds}s"),
        60..600 => pair(seconds / 60, "m", seconds % 60, "s"),
        600..3600 => format!("{}m", seconds / 60),
        3600..86_400 => pair(seconds / 3600, "h", seconds % 3600 / 60, "m"),
        _ => pair(seconds / 86_400, "d", seconds % 86_400 / 3600, "h"),
    }
}

fn count(number: impl TryInto<u64>, noun: &str) -> String {
    match number.try_into().unwrap_or(u64::MAX) {
        1 => format!("1 {noun}"),
        number => format!("{number} {noun}s"),
    }
}

/// The name that an enum's plain variant has in JSON.
pub fn word(variant: impl serde::Serialize) -> String {
    serde_json::to_value(variant).ok().and_then(|value| value.as_str().map(str::to_owned)).unwrap_or_default()
}

pub(crate) fn chat_name(chat: &Chat) -> String {
    match chat {
        Chat::Own => "Message Yourself".to_owned(),
        Chat::Direct(phone) => phone.to_string(),
        Chat::Group(group) => format!("group {}", group.0),
    }
}

fn lines(lines: impl IntoIterator<Item = String>, if_none: impl Into<String>) -> String {
    let text = lines.into_iter().collect::<Vec<_>>().join("\n");
    if text.is_empty() { if_none.into() } else { text }
}

fn list(names: impl IntoIterator<Item = impl ToString>) -> String {
    names.into_iter().map(|name| name.to_string()).collect::<Vec<_>>().join(", ")
}
