//! Small state machines. Each takes the time and an event, returns what to do, and names its next deadline.

pub mod inbox;
pub mod ladder;
pub mod link;
pub mod outbox;
pub mod unread;
pub mod vitals;
