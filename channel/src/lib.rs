//! The WhatsApp transports of ccr.

mod message;

pub use message::*;
