//! An ntfy server on loopback.

use crate::{endpoint::Endpoint, installation::eventually};
use axum::response::Response;

pub struct Ntfy(Endpoint);

impl Ntfy {
    pub fn start() -> Self {
        Self(Endpoint::start(|_| Some(Response::default())))
    }

    pub fn topic(&self) -> String {
        format!("{}/topic", self.0.origin)
    }

    pub fn messages(&self) -> Vec<String> {
        self.0.received().iter().map(|request| String::from_utf8_lossy(&request.body).into_owned()).collect()
    }

    /// Waits for a message that holds `words`, and gives it.
    #[track_caller]
    pub fn rings(&self, words: &str) -> String {
        eventually(&format!("ntfy gets {words:?}"), || self.messages().into_iter().find(|text| text.contains(words)))
    }
}
