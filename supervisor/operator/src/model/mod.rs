//! The language model and its server.

mod endpoint;

pub use endpoint::{Endpoint, Patience, is_loopback};
