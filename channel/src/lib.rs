//! The WhatsApp transports of ccr. They carry messages, and never retry, authorise or parse commands.

pub mod markdown;
mod message;

pub use message::*;

#[cfg(feature = "transports")]
mod http;
#[cfg(feature = "transports")]
mod scope;
#[cfg(feature = "transports")]
mod transport;
#[cfg(feature = "transports")]
mod waha;
#[cfg(feature = "transports")]
mod whatsapp;

#[cfg(feature = "transports")]
pub use {
    http::{failure, http_client, read_body},
    transport::*,
};
