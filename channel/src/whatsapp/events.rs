//! Turns the library's events into a connection's.

use super::{Link, inbound::Reception, presence};
use crate::{
    Closure, LinkEvent,
    scope::{Scope, lock},
};
use std::sync::{Arc, Weak};
use whatsapp_rust::{
    Client, OwnedNodeRef,
    prelude::{Event, EventHandler},
    types::events::ConnectFailureReason,
};

pub(super) struct Events {
    link: Arc<Link>,
    client: Weak<Client>,
    reception: Arc<Reception>,
}

impl Events {
    pub fn new(link: Arc<Link>, client: &Arc<Client>, reception: Arc<Reception>) -> Self {
        Self { link, client: Arc::downgrade(client), reception }
    }

    /// Sees each stanza before the library does.
    fn heard(&self, client: &Client, stanza: &Arc<OwnedNodeRef>) {
        let scope = &self.link.scope;
        scope.hear();
        match stanza.tag() {
            "success" => presence::lend_name(client, scope),
            "iq" => presence::withdraw_name(client, scope),
            "message" => self.reception.arrivals.arrived(client, stanza),
            _ => {}
        }
    }

    fn connected(&self, client: Arc<Client>) {
        let scope = &self.link.scope;
        let Some(number) = client.pn().and_then(|jid| format!("+{}", jid.user).parse().ok()) else {
            return scope.end(Closure::Unpaired);
        };
        *lock(&self.link.client) = self.client.clone();
        presence::declare_unavailable(client, scope);
        scope.emit(LinkEvent::Connected { number });
        // The library counts as connected only once it has handed over the backlog.
        scope.emit(LinkEvent::BacklogEnded);
    }
}

impl EventHandler for Events {
    fn handle_event(&self, event: Arc<Event>) {
        let (Some(client), scope) = (self.client.upgrade(), &self.link.scope) else { return };
        match &*event {
            Event::RawNode(stanza) => self.heard(&client, stanza),
            Event::Connected(_) if !scope.has_ended() => self.connected(client),
            Event::SelfPushNameUpdated(_) => presence::withdraw_name(&client, scope),
            Event::ServerAck(ack) => self.link.acknowledged(ack),
            Event::Messages(batch) if !batch.hook_committed => {
                let (reception, messages) = (self.reception.clone(), batch.messages.clone());
                scope.spawn(async move { drop(reception.hand_over(&client, &messages).await) });
            }
            Event::UndecryptableMessage(message) => {
                scope.spawn(self.reception.arrivals.clone().undecryptable(client, message.clone()));
            }
            Event::PairingQrCode(_) => scope.end(Closure::Unpaired),
            other => end_on(other, scope),
        }
    }
}

/// Ends the connection if the event means that.
pub(super) fn end_on(event: &Event, scope: &Scope) {
    scope.end(match event {
        Event::StreamReplaced(_) => Closure::Replaced,
        Event::LoggedOut(out) if out.reason == ConnectFailureReason::AccountLocked => Closure::Banned { seconds: None },
        Event::LoggedOut(_) => Closure::LoggedOut,
        Event::TemporaryBan(ban) => Closure::Banned { seconds: ban.expire.num_seconds().try_into().ok() },
        Event::ClientOutdated(_) => Closure::Outdated,
        Event::PairPasskeyRequest(_) | Event::PairPasskeyError(_) => Closure::PasskeyDemanded,
        Event::ConnectFailure(failure) => match failure.reason {
            ConnectFailureReason::TempBanned => Closure::Banned { seconds: None },
            reason => Closure::Failed(format!("WhatsApp refused the login ({})", reason.code())),
        },
        Event::Disconnected(end) => Closure::Failed(format!("the connection was lost: {}", end.reason)),
        _ => return,
    });
}
