//! Sending, and what the server says to it.

use super::Link;
use crate::{ChannelError, Chat, Content, LinkEvent, Locator, MessageId, Outbound, scope::lock};
use serde::{Deserialize, Serialize};
use std::sync::Arc;
use whatsapp_rust::{
    Client, EditOptions, ErrorChainExt, SendError, SendOptions, UploadOptions,
    download::MediaType,
    media::{DocumentOptions, document_message},
    prelude::{Jid, MessageBuilderExt, MessageInfo, Server, wa},
    proto_helpers::build_reaction_message,
    types::events::ServerAck,
    wacore::time::now_millis,
};

/// A message as WhatsApp addressed it, by number or by LID. A reaction must name it the same way.
#[derive(Serialize, Deserialize)]
struct Key {
    chat: String,
    from_me: bool,
    id: String,
    participant: Option<String>,
}

pub(super) fn locate(info: &MessageInfo) -> Locator {
    let source = &info.source;
    let key = Key {
        chat: source.chat.to_string(),
        from_me: source.is_from_me,
        id: info.id.clone(),
        participant: source.is_group.then(|| source.sender.to_non_ad().to_string()),
    };
    Locator(serde_json::to_string(&key).expect("strings and flags always serialise"))
}

impl Link {
    pub async fn send(self: Arc<Self>, message: Outbound) -> Result<(), ChannelError> {
        let (client, id) = (self.client()?, message.id.clone());
        lock(&self.unacknowledged).insert(id.clone());
        let Err(error) = write(&client, message).await else { return Ok(()) };
        lock(&self.unacknowledged).remove(&id);
        let refused = error.server_rejection().map(|rejection| rejection.code).or(error.http_status());
        if matches!(error, SendError::InvalidRequest(_)) || refused.is_some_and(is_final) {
            self.scope.emit(LinkEvent::Rejected { id, reason: error.to_string() });
            return Ok(());
        }
        Err(if error.is_transport_unavailable() { ChannelError::NotConnected } else { ChannelError::failed(error) })
    }

    pub(super) fn acknowledged(&self, ack: &ServerAck) {
        let is_message = ack.class.as_deref() == Some("message");
        let Some(id) = is_message.then(|| lock(&self.unacknowledged).take(&MessageId(ack.id.clone()))).flatten() else {
            return;
        };
        match &ack.error {
            None => self.scope.emit(LinkEvent::Accepted { wire_id: id.clone(), id }),
            Some(code) if code.parse().is_ok_and(is_final) => {
                self.scope.emit(LinkEvent::Rejected { id, reason: format!("WhatsApp refused it with error {code}") });
            }
            Some(code) => self.scope.fail(format!("WhatsApp could not take a message (error {code})")),
        }
    }
}

/// Whether sending again would get the same answer.
fn is_final(code: u16) -> bool {
    (400..500).contains(&code) && ![408, 429].contains(&code)
}

async fn write(client: &Client, Outbound { id, chat, content }: Outbound) -> Result<(), SendError> {
    let to = match chat {
        // The library changes a number to its LID when the account has moved to those.
        Chat::Own => client.pn().ok_or(SendError::NotLoggedIn)?.to_non_ad(),
        Chat::Direct(phone) => Jid::new(phone.digits(), Server::Pn),
        Chat::Group(group) => Jid::new(group.0, Server::Group),
    };
    let message = match content {
        Content::Text(text) => wa::Message::text(text),
        Content::Reaction { to, emoji } => {
            let Key { chat, from_me, id, participant } = serde_json::from_str(&to.0)
                .map_err(|_| SendError::InvalidRequest("that message came by another transport".to_owned()))?;
            let key = wa::MessageKey { remote_jid: Some(chat), from_me: Some(from_me), id: Some(id), participant };
            build_reaction_message(key, emoji, now_millis())
        }
        Content::Edit { of, text } => {
            let options = EditOptions::default().with_stanza_id(id.0);
            return client.edit_message_with_options(to, of.0, wa::Message::text(text), options).await.map(drop);
        }
        Content::Document { file_name, caption, text } => {
            let upload = client.upload(text.into_bytes(), MediaType::Document, UploadOptions::new()).await?;
            let options = DocumentOptions {
                mimetype: Some("text/plain".to_owned()),
                file_name: Some(file_name),
                caption: Some(caption),
                ..Default::default()
            };
            document_message(upload, options)
        }
    };
    client.send_message_with_options(to, message, SendOptions::default().with_message_id(id.0)).await.map(drop)
}
