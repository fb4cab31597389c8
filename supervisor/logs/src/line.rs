//! One line of a log, in the file and in memory.

use jiff::Timestamp;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use std::fmt;

/// A stamp and the space after it.
pub const STAMP: usize = "2027-01-02T18:15:16.123Z ".len();

/// Longer text goes on in a new line, so that no reader needs more memory than this.
pub const MAX_TEXT: usize = 64 * 1024;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Line {
    #[serde(serialize_with = "write_time", deserialize_with = "read_time")]
    pub at: Timestamp,
    pub text: String,
}

impl Line {
    /// A line that a crash left without a stamp takes `fallback`.
    pub(crate) fn parse(raw: &[u8], fallback: Timestamp) -> Self {
        let raw = raw.strip_suffix(b"\n").unwrap_or(raw);
        let (at, text) = stamp_of(raw).map_or((fallback, raw), |at| (at, &raw[STAMP..]));
        Self { at, text: crate::harmless(text).replace('\n', " ") }
    }
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} {}", self.at, self.text)
    }
}

pub fn stamp(at: Timestamp) -> [u8; STAMP] {
    let mut stamp = [b' '; STAMP];
    stamp.iter_mut().zip(format!("{at:.3}").bytes()).for_each(|(slot, byte)| *slot = byte);
    stamp
}

pub fn stamp_of(raw: &[u8]) -> Option<Timestamp> {
    str::from_utf8(raw.get(..STAMP)?.strip_suffix(b" ")?).ok()?.parse().ok()
}

fn write_time<S: Serializer>(at: &Timestamp, to: S) -> Result<S::Ok, S::Error> {
    to.collect_str(at)
}

fn read_time<'de, D: Deserializer<'de>>(from: D) -> Result<Timestamp, D::Error> {
    String::deserialize(from)?.parse().map_err(serde::de::Error::custom)
}
