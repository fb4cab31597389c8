//! Connects the link watchdog and the outbox to the transport.

use super::{
    Effect, Job, LinkCommand, LinkReport, Supervisor,
    requests::{Call, Handled},
};
use crate::{
    AuditKind, Chat, Generation, LinkState, Pairing, Refusal, Reply, Request, Time, Update,
    access::Place,
    machines::{
        link::{Event, Step},
        outbox::Losses,
    },
    notice::Notice,
    wording::{chat_name, word},
};
use ccr_channel::{Closure, Content, LinkEvent, MessageId, Opening, Sender};
use ccr_config::{Phone, TransportKind};
use std::{collections::BTreeSet, time::Duration};

const OFF: &str = "WhatsApp is off. Set whatsapp.transport in ccr.toml.";
/// How many of the notices from before pairing are still worth sending.
const KEPT_FROM_BEFORE_PAIRING: usize = 3;
/// Margin for messages that are on their way, and the least step between saves of how far the link has read.
const CATCH_UP_MARGIN: Duration = Duration::from_mins(10);
/// An unreadable message is normally sent again within a few round trips.
const RESEND_TRIPS: u32 = 3;

/// What is known about the present connection.
#[derive(Debug, Default)]
pub(super) struct Connection {
    generation: Generation,
    /// The chats that have been told of the gap before it.
    pub gap_noted: BTreeSet<Chat>,
    caught_up: bool,
}

impl Supervisor {
    pub(super) fn start_link(&mut self, paired: bool) {
        self.state.outbox.disconnect();
        self.steer_link(Event::Started { paired });
    }

    pub(super) fn restart_link(&mut self, paired: bool) {
        self.steer_link(Event::RestartAsked { paired });
    }

    pub(super) fn link_clock_jumped(&mut self) {
        self.state.outbox.clock_jumped(self.now, &self.settings.whatsapp);
        self.steer_link(Event::ClockJumped);
    }

    fn steer_link(&mut self, event: Event) {
        let state = |this: &Self| match this.state.link.state(&this.settings.whatsapp) {
            LinkState::Probing => LinkState::Up,
            state => state,
        };
        let before = state(self);
        for step in self.state.link.handle(self.now, event, &self.settings.whatsapp, &mut self.dice) {
            match step {
                Step::Open(opening) => {
                    let generation = self.last_generation.advance();
                    self.connection = Connection { generation, ..Connection::default() };
                    self.effect(Effect::Link(LinkCommand::Open { generation, opening }));
                }
                Step::Close => {
                    self.state.outbox.disconnect();
                    self.effect(Effect::Link(LinkCommand::Close));
                }
                Step::Probe => self.effect(Effect::Link(LinkCommand::Probe)),
                Step::Hunt => self.effect(Effect::Link(LinkCommand::Hunt)),
                Step::Alert(notice) => self.alert(&notice),
                Step::Announce(pairing) => self.announce(pairing),
            }
        }
        let after = state(self);
        if after != before {
            self.stirred = true;
            let why =
                self.state.link.problem().filter(|_| after != LinkState::Connecting).unwrap_or_default().to_owned();
            self.effect(Effect::Log(format!("WhatsApp: {}. {why}", word(after))));
            if before == LinkState::Up {
                self.audit(
                    AuditKind::Restart,
                    None,
                    None,
                    format!("WhatsApp link went down. {why}").trim_end(),
                    &word(after),
                );
            }
        }
    }

    fn announce(&mut self, pairing: Pairing) {
        self.push_to_admins(&Update::Pairing { pairing });
    }

    pub(super) fn linked(&mut self, generation: Generation, report: LinkReport) {
        // An ack or a loss counts whichever connection it came by.
        match report {
            LinkReport::Happened(LinkEvent::Accepted { id, wire_id }) => self.accepted(&id, wire_id),
            LinkReport::Happened(LinkEvent::Rejected { id, reason }) => self.rejected(&id, reason),
            LinkReport::Happened(LinkEvent::Unreadable(message)) => self.unreadable(message),
            _ if generation != self.connection.generation => {}
            LinkReport::Hunted { evicted } => self.steer_link(Event::Hunted { evicted }),
            LinkReport::Heard(at) => {
                self.steer_link(Event::Heard(at));
                let behind = self.state.link.memory.caught_up.is_none_or(|mark| at.since(mark) > CATCH_UP_MARGIN * 2);
                if self.connection.caught_up && behind {
                    self.state.link.memory.caught_up = Some(at - CATCH_UP_MARGIN);
                }
            }
            LinkReport::Happened(LinkEvent::QrShown(payload)) if self.state.link.is_pairing() => {
                self.announce(Pairing::Qr { payload })
            }
            LinkReport::Happened(LinkEvent::CodeShown(code)) if self.state.link.is_pairing() => {
                self.announce(Pairing::Code { code })
            }
            LinkReport::Happened(LinkEvent::Paired) if self.state.link.is_pairing() => {
                // After a logout by WhatsApp, what waits is answers that the owner asked for.
                if self.state.link.memory.number.is_none() {
                    self.state.outbox.thin(KEPT_FROM_BEFORE_PAIRING);
                }
                self.steer_link(Event::Paired);
            }
            LinkReport::Happened(LinkEvent::QrShown(_) | LinkEvent::CodeShown(_) | LinkEvent::Paired) => {}
            LinkReport::Happened(LinkEvent::Connected { number }) => self.steer_link(Event::Connected(number)),
            LinkReport::Happened(LinkEvent::BacklogEnded) => self.connection.caught_up = true,
            LinkReport::Happened(LinkEvent::FellBehind) => self.connection.caught_up = false,
            LinkReport::Happened(LinkEvent::Closed(closure)) => self.steer_link(Event::Closed(closure)),
        }
    }

    fn unreadable(&mut self, message: Option<(Chat, MessageId)>) {
        let may_be_new_command = |(chat, id): &(Chat, MessageId)| match chat {
            Chat::Own => !self.state.inbox.has_seen(&Sender::Own, id),
            Chat::Direct(phone) => self.knows(chat) && !self.state.inbox.has_seen(&Sender::Number(phone.clone()), id),
            Chat::Group(_) => false,
        };
        if message.as_ref().is_none_or(may_be_new_command) {
            self.state.unread.note(self.now, message);
        }
    }

    fn resend_time(&self) -> Duration {
        self.settings.whatsapp.probe_timeout * RESEND_TRIPS
    }

    /// Only time on a live link counts, as nothing can come again without one.
    fn unread_deadline(&self) -> Option<Time> {
        let since = self.state.unread.awaited_since().filter(|_| self.state.link.is_up())?;
        Some(since.max(self.state.link.since) + self.resend_time())
    }

    fn accepted(&mut self, id: &MessageId, wire_id: MessageId) {
        self.state.outbox.settle(id);
        self.status_accepted(id, &wire_id);
        if let Some(sent) = (wire_id != *id).then(|| self.state.sent.take(id)).flatten() {
            self.remember(wire_id, sent);
        }
    }

    fn rejected(&mut self, id: &MessageId, reason: String) {
        let Some(letter) = self.state.outbox.settle(id) else { return };
        let chat = letter.message.chat;
        if matches!(letter.message.content, Content::Text(_) | Content::Document { .. }) {
            let notice = Notice::Undelivered { to: chat_name(&chat), reason };
            // Telling a chat that refuses messages would go round for ever.
            if self.owner_chats().contains(&chat) { self.alert(&notice) } else { self.tell_owner(&notice) }
        }
    }

    pub(super) fn tick_link(&mut self) {
        let now = self.now;
        if self.unread_deadline().is_some_and(|due| due <= now) {
            self.steer_link(Event::Closed(Closure::Failed("a message arrived and could not be read".to_owned())));
            for chat in self.state.unread.give_up(now - self.resend_time()) {
                self.tell(chat.map(Place::Chat).as_ref(), &Notice::Unreadable);
            }
        }
        if self.state.outbox.is_overdue(now) {
            self.steer_link(Event::Closed(Closure::Failed("the server did not acknowledge a message".to_owned())));
        }
        self.steer_link(Event::Ticked);
    }

    pub(super) fn link_deadline(&self) -> Option<Time> {
        let whatsapp = &self.settings.whatsapp;
        let outbox = self.state.link.is_up().then(|| self.state.outbox.deadline(whatsapp)).flatten();
        [self.state.link.deadline(whatsapp), outbox, self.unread_deadline()].into_iter().flatten().min()
    }

    pub(super) fn send_mail(&mut self) {
        if !self.state.link.is_up() {
            return;
        }
        if let Some(Losses { activity, replies }) = self.state.outbox.take_losses() {
            self.tell_owner(&Notice::Dropped { activity, replies });
        }
        if let Some(message) = self.state.outbox.next(self.now, &self.settings.whatsapp) {
            self.effect(Effect::Link(LinkCommand::Send(message)));
        }
    }

    pub(super) fn log_in(&mut self, phone: Option<Phone>) -> Result<Reply, Refusal> {
        match (self.state.link.state(&self.settings.whatsapp), &self.state.link.memory.number) {
            (LinkState::Off, _) => {
                return Err(Refusal::invalid(OFF));
            }
            (LinkState::Unpaired | LinkState::LoggedOut, _) | (_, None) => {}
            (_, Some(number)) => {
                return Err(Refusal::invalid(format!(
                    "ccr is already paired with {number}. To change that: ccrctl logout"
                )));
            }
        }
        self.steer_link(Event::PairingAsked(phone.map_or(Opening::PairByQr, Opening::PairByCode)));
        Ok(Reply::PairingStarted)
    }

    pub(super) fn log_out(&mut self, call: &Call) -> Handled {
        if self.settings.whatsapp.transport == TransportKind::Off {
            return Err(Refusal::invalid(OFF));
        }
        // The job takes the connection first, so closing it afterwards does not cut the unlinking short.
        self.defer(call, Request::Logout, Job::Unlink)?;
        self.steer_link(Event::Forgotten);
        Ok(None)
    }

    pub(super) fn unlinked(&mut self, told_server: bool) -> Reply {
        self.state.outbox.thin(0);
        self.state.sent.discard(|sent| sent.topic.approval.is_none());
        Reply::LoggedOut { unlinked: told_server }
    }
}
