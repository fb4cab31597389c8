//! Test doubles for ccr.

pub mod agents;
pub mod browser;
mod endpoint;
pub mod github;
pub mod installation;
pub mod model;
pub mod ntfy;
pub mod openai;
#[cfg(feature = "whatsapp")]
pub mod waha;
#[cfg(feature = "whatsapp")]
pub mod whatsapp;
