//! The supervisor's log and each session's: stamped, rotated, and safe to show on a terminal.
//!
//! A log is `NAME.log` and its older parts `NAME.log.N`, where a higher number is newer. Every line of a file is
//! `2027-01-02T18:15:16.123Z text`.

mod follow;
mod line;
mod parts;
mod sink;
mod tail;
mod text;
mod writer;

pub use follow::{Follow, follow};
pub use line::Line;
pub use parts::{names, remove};
pub use sink::Limits;
pub use tail::{Tail, Window, tail};
pub use text::harmless;
pub use writer::Writer;

/// The name of the supervisor's own log.
pub const SUPERVISOR: &str = "ccrd";

/// The name of a session's log.
pub fn session(id: impl std::fmt::Display) -> String {
    format!("session-{id}")
}
