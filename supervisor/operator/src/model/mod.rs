//! The language model: asks it for the next step, in the protocol and at the length that it can take.

mod chat;
mod endpoint;
pub mod json_protocol;

pub use chat::Reply;
pub use endpoint::{Endpoint, Patience, is_loopback};

use crate::conversation::{self, Entry};
use anyhow::{Context, Result};
use ccr_config::{OperatorSettings, ToolProtocol};
use chat::Protocol;
use endpoint::Refusal;

/// Lives for one turn, so what it learns of a server does not outlast a change to that server.
pub struct Model {
    endpoint: Endpoint,
    protocol: Protocol,
    may_fall_back: bool,
    budget: usize,
}

impl Model {
    pub fn new(settings: &OperatorSettings) -> Result<Self> {
        let missing = "The operator has no model. Set base_url and model under [operator] in ccr.toml, then restart.";
        let endpoint = Endpoint::new(settings, settings.model.as_deref().context(missing)?, "chat/completions")?;
        let (protocol, may_fall_back) = match settings.tool_protocol {
            ToolProtocol::Auto => (Protocol::Native, true),
            ToolProtocol::Native => (Protocol::Native, false),
            ToolProtocol::Json => (Protocol::Json, false),
        };
        Ok(Self { endpoint, protocol, may_fall_back, budget: conversation::MOST_BYTES })
    }

    pub async fn next(&mut self, instructions: &str, entries: &[Entry]) -> Result<Reply> {
        let mut entries = entries.to_vec();
        conversation::fit(&mut entries, self.budget);
        loop {
            let request = chat::request(&self.endpoint.model, self.protocol, instructions, &entries);
            let error = match self.endpoint.post(&request, Patience::FULL).await {
                Ok(completion) => return Ok(chat::reply(self.protocol, completion)),
                Err(error) => error,
            };
            match error.downcast_ref::<Refusal>() {
                Some(refusal) if refusal.lacks_tools() && self.may_fall_back => {
                    (self.protocol, self.may_fall_back) = (Protocol::Json, false);
                }
                Some(refusal) if refusal.is_too_long() => {
                    let refused = conversation::size(&entries);
                    self.budget = refused / 2;
                    conversation::fit(&mut entries, self.budget);
                    if conversation::size(&entries) >= refused {
                        return Err(error);
                    }
                }
                _ => return Err(error),
            }
        }
    }
}
