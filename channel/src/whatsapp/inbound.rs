//! Decides which messages are for ccr, and hands them over before WhatsApp hears that they arrived.

use super::{arrivals::Arrivals, media, outbound};
use crate::{Body, Chat, GroupId, Inbound, MessageId, Sender, scope::Scope};
use ccr_config::Phone;
use std::sync::Arc;
use whatsapp_rust::{
    Client, InboundDurabilityHook,
    anyhow::{Result, ensure},
    async_trait,
    prelude::{InboundMessage, Jid, MessageExt, MessageInfo, Server, wa},
    types::message::MessageCategory,
    wacore_binary::JidExt,
};

pub(super) struct Reception {
    scope: Arc<Scope>,
    pub arrivals: Arc<Arrivals>,
}

impl Reception {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self { arrivals: Arc::new(Arrivals::new(scope.clone())), scope }
    }

    pub async fn hand_over(&self, client: &Client, batch: &[InboundMessage]) -> Result<()> {
        batch.iter().for_each(|message| self.arrivals.passed_on(client, &message.info));
        for InboundMessage { message, info, .. } in batch {
            let read = self.read(client, message, info).await;
            if let Some(message) = read.inspect_err(|error| self.scope.fail(format!("{error:#}")))? {
                ensure!(self.scope.deliver(message).await, "the message was not stored");
            }
        }
        self.arrivals.stir();
        Ok(())
    }

    async fn read(&self, client: &Client, message: &wa::Message, info: &MessageInfo) -> Result<Option<Inbound>> {
        let for_a_bot = message.message_context_info.as_option().is_some_and(|context| context.bot_metadata.is_set());
        let Some((body, context)) = body(message.get_base_message()).filter(|_| !for_a_bot) else { return Ok(None) };
        let Some((chat, sender)) = origin(client, info).await? else { return Ok(None) };
        Ok(Some(Inbound {
            id: MessageId(info.id.clone()),
            chat,
            sender,
            sent_at: self.arrivals.is_dated(info).then(|| info.timestamp.timestamp()),
            backlog: info.is_offline,
            forwarded: message.is_forwarded(),
            quotes: context.and_then(|context| context.stanza_id.clone()).map(MessageId),
            locator: outbound::locate(info),
            body,
        }))
    }
}

#[async_trait]
impl InboundDurabilityHook for Reception {
    async fn on_messages(&self, client: Arc<Client>, batch: &[InboundMessage]) -> Result<()> {
        self.hand_over(&client, batch).await
    }
}

/// `None` for everything that cannot be a command, whatever it says.
pub(super) async fn origin(client: &Client, info: &MessageInfo) -> Result<Option<(Chat, Sender)>> {
    let source = &info.source;
    let own = [client.pn(), client.lid()];
    let is_own = |jid: &Jid| own.iter().flatten().any(|own| (&own.user, own.server) == (&jid.user, jid.server));
    let from_ccr = own.iter().flatten().any(|own| is_own(&source.sender) && own.device == source.sender.device);
    if from_ccr || info.category == MessageCategory::Peer || info.bot_info.is_some() || source.sender.is_bot() {
        return Ok(None);
    }
    let sender = if is_own(&source.sender) {
        Sender::Own
    } else if let Some(phone) = number(client, &source.sender, source.sender_alt.as_ref()).await? {
        Sender::Number(phone)
    } else {
        return Ok(None);
    };
    let chat = match (&sender, source.chat.server) {
        (_, Server::Group) => Chat::Group(GroupId(source.chat.user.to_string())),
        (Sender::Own, _) if is_own(&source.chat) && info.peer_recipient_pn.as_ref().is_none_or(is_own) => Chat::Own,
        (Sender::Number(phone), Server::Pn | Server::Lid) => Chat::Direct(phone.clone()),
        _ => return Ok(None),
    };
    Ok(Some((chat, sender)))
}

async fn number(client: &Client, jid: &Jid, alternative: Option<&Jid>) -> Result<Option<Phone>> {
    let digits = match [Some(jid), alternative].into_iter().flatten().find(|jid| jid.is_pn()) {
        Some(jid) => Some(jid.user.to_string()),
        None => client.get_lid_pn_entry(jid).await?.map(|entry| entry.phone_number.to_string()),
    };
    Ok(digits.and_then(|digits| format!("+{digits}").parse().ok()))
}

fn body(message: &wa::Message) -> Option<(Body, Option<&wa::ContextInfo>)> {
    if let Some(reaction) = message.reaction_message.as_option() {
        let to = MessageId(reaction.key.as_option()?.id.clone()?);
        return Some((Body::Reaction { to, emoji: reaction.text.clone().unwrap_or_default() }, None));
    }
    if let Some(text) = message.text_content() {
        let context = message.extended_text_message.as_option().and_then(|text| text.context_info.as_option());
        return Some((Body::Text(text.to_owned()), context));
    }
    let (media, context) = media::describe(message)?;
    Some((Body::Media { caption: message.get_caption().unwrap_or_default().to_owned(), media }, context))
}
