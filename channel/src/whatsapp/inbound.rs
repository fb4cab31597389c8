//! Decides which messages are for ccr, and hands them over before WhatsApp hears that they arrived.

use super::{Store, media, outbound};
use crate::{
    Body, Chat, GroupId, Inbound, LinkEvent, MessageId, Sender,
    scope::{Scope, lock},
};
use ccr_config::Phone;
use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
    time::Duration,
};
use tokio::sync::Notify;
use whatsapp_rust::{
    Client, InboundDurabilityHook, OwnedNodeRef, RetryRequestOptions,
    anyhow::{Result, ensure},
    async_trait,
    prelude::{InboundMessage, Jid, MessageExt, MessageInfo, Server, SqliteStore, wa},
    types::{events::UndecryptableMessage, message::MessageCategory},
    wacore_binary::JidExt,
};

/// Stanzas remembered per list. The server sends a backlog 200 at a time.
const REMEMBERED: usize = 1024;
/// Scrubbing holds the store, so it waits until the reply has gone.
const SCRUB_DELAY: Duration = Duration::from_millis(500);
/// Longer than the library gathers a backlog before it hands it over.
const HANDOVER_TIME: Duration = Duration::from_secs(5);

pub(super) struct Reception {
    scope: Arc<Scope>,
    /// Ids that came with no valid time, for which the library would give the present one.
    undated: Mutex<VecDeque<String>>,
    /// Messages that the library has passed on.
    passed_on: AtomicU64,
    stirred: Notify,
}

impl Reception {
    pub fn new(scope: Arc<Scope>) -> Self {
        Self { scope, undated: Mutex::default(), passed_on: AtomicU64::new(0), stirred: Notify::new() }
    }

    pub fn arrived(&self, stanza: &OwnedNodeRef) {
        self.stirred.notify_one();
        let attribute = |name| stanza.get().get_attr(name).map(|value| value.as_str());
        let time = attribute("t").and_then(|time| time.parse::<u32>().ok()).filter(|&time| time > 0);
        if let (None, Some(id)) = (time, attribute("id")) {
            let mut undated = lock(&self.undated);
            undated.truncate(REMEMBERED - 1);
            undated.push_front(id.into_owned());
        }
    }

    /// After each burst of messages, removes their traces from the disk, and checks that none was left behind:
    /// the library only logs a message that it could not buffer.
    pub async fn sweep(self: Arc<Self>, client: Arc<Client>, store: Store, database: SqliteStore) {
        let mut reported = 0;
        loop {
            tokio::time::sleep(SCRUB_DELAY).await;
            if let Err(error) = store.scrub(&database).await {
                tracing::warn!("could not empty the log of the WhatsApp store: {error:#}");
            }
            let decrypted = client.stats().messages_received;
            let behind = || decrypted > self.passed_on.load(Ordering::Relaxed) + reported;
            if behind() {
                tokio::time::sleep(HANDOVER_TIME).await;
                if behind() {
                    reported = decrypted - self.passed_on.load(Ordering::Relaxed);
                    self.scope.emit(LinkEvent::Unreadable { chat: None });
                }
            }
            self.stirred.notified().await;
        }
    }

    pub async fn hand_over(&self, client: &Client, batch: &[InboundMessage]) -> Result<()> {
        self.passed_on.fetch_add(batch.len() as u64, Ordering::Relaxed);
        for InboundMessage { message, info, .. } in batch {
            let read = self.read(client, message, info).await;
            if let Some(message) = read.inspect_err(|error| self.scope.fail(format!("{error:#}")))? {
                ensure!(self.scope.deliver(message).await, "the message was not stored");
            }
        }
        self.stirred.notify_one();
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
            sent_at: (!lock(&self.undated).contains(&info.id)).then(|| info.timestamp.timestamp()),
            backlog: info.is_offline,
            forwarded: message.is_forwarded(),
            quotes: context.and_then(|context| context.stanza_id.clone()).map(MessageId),
            locator: outbound::locate(info),
            body,
        }))
    }

    pub async fn unreadable(self: Arc<Self>, client: Arc<Client>, message: UndecryptableMessage) {
        // WhatsApp keeps view-once messages and the like from linked devices on purpose.
        if message.unavailable_type.is_unrecoverable_fanout() {
            return;
        }
        let Ok(Some((chat, _))) = origin(&client, &message.info).await else { return };
        let source = &message.info.source;
        if source.is_self_fanout() && !message.is_unavailable {
            // The library asks everyone but the account's own devices to send again, so a broken session with the
            // phone would never mend.
            let stanza = whatsapp_rust::NodeBuilder::new("message")
                .attr("id", message.info.id.as_str())
                .attr("from", &source.sender)
                .attr("recipient", &source.chat)
                .attr("t", message.info.timestamp.timestamp().to_string())
                .build();
            let options = RetryRequestOptions::new().with_force_include_keys(true);
            let _ = client.request_message_retry(&stanza.as_node_ref(), options).await;
        }
        self.scope.emit(LinkEvent::Unreadable { chat: Some(chat) });
    }
}

#[async_trait]
impl InboundDurabilityHook for Reception {
    async fn on_messages(&self, client: Arc<Client>, batch: &[InboundMessage]) -> Result<()> {
        self.hand_over(&client, batch).await
    }
}

/// `None` for everything that cannot be a command, whatever it says.
async fn origin(client: &Client, info: &MessageInfo) -> Result<Option<(Chat, Sender)>> {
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
