//! Decides which of WAHA's messages are for ccr, and hands each over once.

use super::{
    Link,
    payload::{Address, Payload, bare},
    remember,
};
use crate::{ChannelError, Chat, Inbound, Locator, Media, Sender, scope::lock};
use ccr_config::Phone;
use serde_json::Value;
use std::sync::Arc;

const KNOWN_NUMBERS: usize = 1024;

impl Link {
    /// `None` for what has been dealt with, and for everything that cannot be a command.
    pub(super) async fn read(&self, payload: &Payload, backlog: bool) -> Result<Option<Inbound>, ChannelError> {
        let id = bare(&payload.id);
        let Some(body) = payload.body().filter(|_| !lock(&self.handled).contains(&id)) else { return Ok(None) };
        let origin = self.origin(payload).await?;
        let refused = |sender: &Sender| *sender == Sender::Own && (payload.may_be_from_api() || payload.is_for_a_bot());
        if origin.as_ref().is_some_and(|(_, sender)| refused(sender)) {
            // History may later say otherwise of the same message.
            remember(&self.handled, id);
            return Ok(None);
        }
        Ok(origin.map(|(chat, sender)| Inbound {
            id,
            chat,
            sender,
            sent_at: payload.sent_at(),
            backlog,
            forwarded: payload.is_forwarded(),
            quotes: payload.quotes(),
            locator: Locator(payload.id.clone()),
            body,
        }))
    }

    /// The caller holds the turn.
    pub(super) async fn hand_over(&self, message: Inbound) -> Result<(), ChannelError> {
        let id = message.id.clone();
        if !lock(&self.handled).contains(&id) {
            self.scope.deliver(message).await.then_some(()).ok_or(ChannelError::NotConnected)?;
            remember(&self.handled, id);
        }
        Ok(())
    }

    async fn origin(&self, payload: &Payload) -> Result<Option<(Chat, Sender)>, ChannelError> {
        let (own, chat) = (&self.account()?.number, Address::parse(payload.chat()));
        let author = match payload.author_number() {
            _ if chat == Address::Other => None,
            _ if payload.from_me => Some(own.clone()),
            Some(number) if matches!(payload.author(), Address::Lid(_)) => Some(number),
            _ => self.number(payload.author()).await?,
        };
        let Some(author) = author else { return Ok(None) };
        let sender = if author == *own { Sender::Own } else { Sender::Number(author.clone()) };
        Ok(match chat {
            Address::Group(group) => Some((Chat::Group(group), sender)),
            _ if sender != Sender::Own => Some((Chat::Direct(author), sender)),
            chat => (self.number(chat).await?.as_ref() == Some(own)).then_some((Chat::Own, sender)),
        })
    }

    async fn number(&self, address: Address) -> Result<Option<Phone>, ChannelError> {
        let (account, lid) = match address {
            Address::Number(number) => return Ok(Some(number)),
            Address::Lid(lid) => (self.account()?, lid),
            Address::Group(_) | Address::Other => return Ok(None),
        };
        if account.lid.as_ref() == Some(&lid) {
            return Ok(Some(account.number.clone()));
        }
        if let Some(number) = lock(&self.numbers).get(&lid) {
            return Ok(Some(number.clone()));
        }
        let answer = match self.api.get(&[&self.options.session, "lids", &format!("{lid}@lid")], &[]).await {
            Err(failure) if matches!(failure.status(), Some(400 | 404 | 501)) => Value::Null,
            answer => answer?,
        };
        let Address::Number(number) = Address::parse(answer["pn"].as_str().unwrap_or_default()) else {
            return Ok(None);
        };
        let mut numbers = lock(&self.numbers);
        if numbers.len() >= KNOWN_NUMBERS {
            numbers.clear();
        }
        numbers.insert(lid, number.clone());
        Ok(Some(number))
    }

    /// Asks WAHA for the file anew, as it deletes what it fetched for a webhook after three minutes.
    pub async fn download(self: Arc<Self>, media: Media, max_bytes: u64) -> Result<Vec<u8>, ChannelError> {
        if media.bytes.is_some_and(|bytes| bytes > max_bytes) {
            return Err(ChannelError::TooLarge { max_bytes });
        }
        let id = &*media.locator.0;
        let chat = id.split('_').nth(1).ok_or_else(|| ChannelError::failed("the file came by another transport"))?;
        let path = [&self.options.session, "chats", chat, "messages", id];
        let message: Payload = self.api.get(&path, &[("downloadMedia", "true")]).await?;
        let address = message.media["url"].as_str().ok_or_else(|| ChannelError::failed("WAHA could not fetch it"))?;
        Ok(self.api.file(address, max_bytes).await?)
    }
}
