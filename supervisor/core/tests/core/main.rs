//! The supervisor as its owner meets it, on a virtual clock. `--nocapture` prints each chat.

mod access;
mod approvals;
mod chat;
mod crashes;
mod grammar;
mod grants;
mod growth;
mod inbox;
mod ladder;
mod link;
mod outbox;
mod questions;
mod sessions;
mod signin;
mod stored;
mod teams;
mod turns;
mod world;
