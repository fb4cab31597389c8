//! The server's state, its connections and its faults.

use super::{
    Fault, OWNER, Record, lid_of,
    mailbox::Mailbox,
    pairing::Suitor,
    post::now,
    signal::Person,
    stanza::{attribute, branch, flag, jid},
};
use std::{collections::HashMap, sync::Arc};
use tokio::sync::mpsc::UnboundedSender;
use whatsapp_rust::{NodeBuilder, wacore_binary::Node};

/// The device id that ccr gets.
pub const DEVICE: u16 = 3;

pub struct Server {
    pub record: Arc<Record>,
    pub media_host: String,
    pub files: HashMap<String, Vec<u8>>,
    pub faults: Vec<Fault>,
    /// The Noise key of the linked device.
    pub linked: Option<Vec<u8>>,
    pub suitor: Option<Suitor>,
    pub mailbox: Mailbox,
    people: HashMap<String, Person>,
    /// The one connection that is heard and answered. Dropping its sender closes it.
    line: Option<(usize, UnboundedSender<Node>)>,
    /// Black holes, held open.
    muted: Vec<UnboundedSender<Node>>,
    lines: usize,
}

impl Server {
    pub fn new(record: Arc<Record>) -> Self {
        Self {
            record,
            media_host: String::new(),
            files: HashMap::new(),
            faults: Vec::new(),
            linked: None,
            suitor: None,
            mailbox: Mailbox::default(),
            people: HashMap::new(),
            line: None,
            muted: Vec::new(),
            lines: 0,
        }
    }

    pub fn person(&mut self, number: &str) -> &mut Person {
        self.people.entry(number.into()).or_insert_with(Person::new)
    }

    pub fn take_fault(&mut self, fault: Fault) -> bool {
        self.faults.iter().position(|&active| active == fault).map(|index| self.faults.remove(index)).is_some()
    }

    pub fn admit(&mut self) -> bool {
        self.record.note(|seen| seen.connections += 1);
        !self.faults.contains(&Fault::Outage)
    }

    /// Returns the number of the new line.
    pub fn connected(&mut self, outgoing: UnboundedSender<Node>, client_key: Vec<u8>, logs_in: bool) -> usize {
        self.lines += 1;
        if let Some(refusal) = self.refusal(&client_key).filter(|_| logs_in) {
            let _ = outgoing.send(refusal.build());
            return self.lines;
        }
        self.end_stream("replaced");
        self.line = Some((self.lines, outgoing));
        if logs_in {
            let lid = jid(&format!("{}:{DEVICE}@lid", lid_of(OWNER)));
            self.write(NodeBuilder::new("success").attr("t", now().to_string()).attr("lid", lid).build());
            self.announce_backlog();
        } else {
            self.invite(client_key);
        }
        self.lines
    }

    fn refusal(&self, client_key: &[u8]) -> Option<NodeBuilder> {
        let failure = |reason| NodeBuilder::new("failure").attr("reason", reason);
        let fault = self.faults.iter().find_map(|fault| match fault {
            Fault::Ban(seconds) => Some(failure("402").attr("code", "101").attr("expire", seconds.to_string())),
            Fault::Outdated => Some(failure("405")),
            _ => None,
        });
        fault.or_else(|| (self.linked.as_deref() != Some(client_key)).then(|| failure("401")))
    }

    pub fn write(&self, stanza: Node) {
        if let Some((_, outgoing)) = &self.line {
            let _ = outgoing.send(stanza);
        }
    }

    fn is_current(&self, line: usize) -> bool {
        self.line.as_ref().is_some_and(|(current, _)| *current == line)
    }

    pub fn handle(&mut self, line: usize, stanza: &Node) {
        match &*stanza.tag {
            _ if !self.is_current(line) => {}
            "iq" => self.answer(stanza),
            "ib" => self.send_backlog(),
            "message" => self.receive(stanza),
            "receipt" | "ack" => self.acknowledged(stanza),
            "presence" => self.record.note(|seen| seen.presence.push(attribute(stanza, "type"))),
            _ => {}
        }
    }

    pub fn hang_up(&mut self, line: usize) {
        if self.is_current(line) {
            self.cut();
        }
    }

    pub fn cut(&mut self) -> Option<UnboundedSender<Node>> {
        self.mailbox.live = false;
        self.record.note(|seen| seen.online = false);
        self.line.take().map(|(_, outgoing)| outgoing)
    }

    fn end_stream(&mut self, conflict: &str) {
        self.write(branch("stream:error", [flag("conflict", "type", conflict)]));
        self.cut();
    }

    /// Makes another device, or none, the linked one. Nobody has a session with it yet.
    pub fn link(&mut self, client_key: Option<Vec<u8>>) {
        self.record.note(|seen| seen.paired = client_key.is_some());
        self.linked = client_key;
        self.people.values_mut().for_each(Person::forget_ccr);
        self.mailbox.forget_device(&self.record);
    }

    pub fn inject(&mut self, fault: Fault) {
        match fault {
            Fault::BlackHole => {
                let line = self.cut();
                self.muted.extend(line);
            }
            Fault::Drop => drop(self.cut()),
            Fault::Conflict => self.end_stream("replaced"),
            Fault::Logout => {
                self.link(None);
                self.end_stream("device_removed");
            }
            Fault::Outage | Fault::Ban(_) | Fault::Outdated => {
                self.faults.push(fault);
                self.cut();
            }
            Fault::WithholdAcks
            | Fault::RefuseSends
            | Fault::Passkey
            | Fault::Undecryptable
            | Fault::UndecryptableOnce
            | Fault::LostSession => self.faults.push(fault),
            Fault::LoseWebhooks | Fault::NoHistory => panic!("only WAHA has {fault:?}"),
        }
    }
}
