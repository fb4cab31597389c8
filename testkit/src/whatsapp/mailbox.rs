//! Messages both ways. A message or a retry receipt for ccr is kept, and sent on each connection, until ccr acknowledges it.

use super::{
    Fault, OWNER, Place, Post, Received, Record, Shown,
    compose::author,
    phone::number_of,
    post::now,
    server::Server,
    stanza::{SERVER, attribute, child, children, flag, from_server, jid},
};
use std::{collections::HashMap, time::Instant};
use whatsapp_rust::{
    NodeBuilder,
    download::{DownloadUtils, MediaType},
    prelude::{MessageExt, wa},
    wacore_binary::{Node, NodeContent},
};

#[derive(Default)]
pub struct Mailbox {
    /// The backlog has been sent, so new messages go straight out.
    pub live: bool,
    /// ccr's last upload of keys, and the one-time keys left from it.
    keys: Option<(Node, Vec<Node>)>,
    /// Posts that nobody can encrypt until ccr has uploaded keys.
    early: Vec<Post>,
    queue: Vec<Node>,
    history: HashMap<String, Node>,
    /// Posts that their author sends again on request.
    mendable: HashMap<String, Post>,
}

impl Mailbox {
    pub fn one_time_keys(&self) -> usize {
        self.keys.as_ref().map_or(0, |(_, keys)| keys.len())
    }

    pub fn forget_device(&mut self, record: &Record) {
        record.note(|seen| seen.unacknowledged = self.early.iter().map(|post| post.id.clone()).collect());
        *self = Self { early: std::mem::take(&mut self.early), ..Self::default() };
    }
}

impl Server {
    pub fn keys_uploaded(&mut self, upload: &Node) {
        let one_time = child(upload, &["list"]).map(children).unwrap_or_default().to_vec();
        self.mailbox.keys = Some((upload.clone(), one_time));
        std::mem::take(&mut self.mailbox.early).into_iter().for_each(|post| self.post(post));
        self.note_online();
    }

    fn note_online(&self) {
        self.record.note(|seen| seen.online = self.mailbox.live && self.mailbox.keys.is_some());
    }

    pub fn post(&mut self, post: Post) {
        self.record.note(|seen| seen.unacknowledged.extend([post.id.clone()]));
        if self.mailbox.keys.is_none() {
            return self.mailbox.early.push(post);
        }
        if !self.person(&author(&post)).has_session() {
            self.start_session(&post);
        }
        let mut stanza = self.compose(&post);
        let for_good = self.take_fault(Fault::Undecryptable);
        if for_good || self.take_fault(Fault::UndecryptableOnce) {
            garble(&mut stanza);
        }
        self.mailbox.history.insert(post.id.clone(), stanza.clone());
        self.mailbox.mendable.extend((!for_good).then(|| (post.id.clone(), post)));
        self.enqueue(stanza);
    }

    fn start_session(&mut self, post: &Post) {
        let (upload, mut one_time) = self.mailbox.keys.take().expect("ccr has uploaded keys");
        self.person(&author(post)).meet(&upload, one_time.pop().as_ref());
        self.mailbox.keys = Some((upload, one_time));
    }

    pub fn repeat(&mut self, id: &str) {
        self.record.note(|seen| seen.unacknowledged.extend([id.into()]));
        self.enqueue(self.mailbox.history.get(id).expect("no such post was sent").clone());
    }

    fn enqueue(&mut self, stanza: Node) {
        if self.mailbox.live {
            self.write(stanza.clone());
        }
        self.mailbox.queue.push(stanza);
    }

    /// The client asks for a backlog once it has been told of one.
    pub fn announce_backlog(&mut self) {
        match self.mailbox.queue.len() {
            0 => self.send_backlog(),
            count => self.write(from_server("ib").children([flag("offline_preview", "count", count)]).build()),
        }
    }

    pub fn send_backlog(&mut self) {
        if std::mem::replace(&mut self.mailbox.live, true) {
            return;
        }
        for mut stanza in self.mailbox.queue.iter().cloned() {
            stanza.attrs.insert("offline", "1");
            self.write(stanza);
        }
        self.write(from_server("ib").children([flag("offline", "count", self.mailbox.queue.len())]).build());
        self.note_online();
    }

    pub fn acknowledged(&mut self, receipt: &Node) {
        let id = attribute(receipt, "id");
        if attribute(receipt, "type") == "retry" && receipt.tag == "receipt" {
            self.record.note(|seen| seen.retries_by_ccr += 1);
            if let Some(post) = self.mailbox.mendable.remove(&id) {
                self.start_session(&post);
                self.post(post);
            }
            return;
        }
        let more = child(receipt, &["list"]).map(children).unwrap_or_default();
        for id in more.iter().map(|item| attribute(item, "id")).chain([id]) {
            let queue = &mut self.mailbox.queue;
            if let Some(index) = queue.iter().position(|stanza| attribute(stanza, "id") == id) {
                queue.remove(index);
            }
            if !queue.iter().any(|stanza| attribute(stanza, "id") == id) {
                self.record.note(|seen| seen.unacknowledged.retain(|other| *other != id));
            }
        }
    }

    pub fn receive(&mut self, stanza: &Node) {
        let (at, id, to) = (Instant::now(), attribute(stanza, "id"), attribute(stanza, "to"));
        let mut ack = NodeBuilder::new("ack").attr("class", "message").attr("id", id.as_str()).attr("from", jid(&to));
        let place = Place::of(&to);
        if self.take_fault(Fault::LostSession) {
            self.person(OWNER).forget_ccr();
        }
        let message = self.decrypt(stanza, if let Place::Number(number) = &place { number } else { OWNER });
        if self.faults.contains(&Fault::RefuseSends) {
            ack = ack.attr("error", "463");
        } else if let Some(shown) = message.and_then(|message| self.show(message.get_base_message())) {
            self.record.note(|seen| seen.received.push(Received { id, place, shown, at }));
        }
        if !self.faults.contains(&Fault::WithholdAcks) {
            self.write(ack.attr("t", now().to_string()).build());
        }
    }

    /// Every phone opens its copy. Returns what `reader` sees.
    fn decrypt(&mut self, stanza: &Node, reader: &str) -> Option<wa::Message> {
        let copies = child(stanza, &["participants"]).map(children).unwrap_or_default();
        let copies = copies.iter().map(|copy| (number_of(&jid(&attribute(copy, "jid")).user).to_owned(), copy));
        let mut read = None;
        for (number, copy) in copies.chain([(reader.to_owned(), stanza)]) {
            let Some(enc) = child(copy, &["enc"]) else { continue };
            match self.person(&number).decrypt(&attribute(stanza, "to"), enc) {
                Ok(message) if number == reader => read = Some(message),
                Ok(_) => {}
                Err(_) => self.ask_again(&number, stanza),
            }
        }
        read
    }

    fn ask_again(&mut self, number: &str, stanza: &Node) {
        let (id, to, from) =
            (attribute(stanza, "id"), jid(&attribute(stanza, "to")), jid(&format!("{number}@{SERVER}")));
        let receipt =
            NodeBuilder::new("receipt").attr("type", "retry").attr("id", id.as_str()).attr("t", now().to_string());
        let receipt = match Place::of(&to.to_string()) {
            Place::Group(_) => receipt.attr("from", to).attr("participant", from),
            _ if number == OWNER => receipt.attr("from", from).attr("recipient", to),
            _ => receipt.attr("from", from),
        };
        let retry = self.person(number).retry(&id);
        self.record.note(|seen| seen.retries_by_phone += 1);
        self.enqueue(receipt.children(retry).build());
    }

    fn show(&self, message: &wa::Message) -> Option<Shown> {
        if let Some(reaction) = message.reaction_message.as_option() {
            return Some(Shown::Reaction { to: reaction.key.as_option()?.id.clone()?, emoji: reaction.text.clone()? });
        }
        if let Some(edit) = message.protocol_message.as_option() {
            let text = edit.edited_message.as_option()?.text_content()?.into();
            return Some(Shown::Edit { of: edit.key.as_option()?.id.clone()?, text });
        }
        let Some(document) = message.document_message.as_option() else {
            return Some(Shown::Text(message.text_content()?.into()));
        };
        let file = self.files.get(document.direct_path.as_ref()?)?;
        let text = DownloadUtils::verify_and_decrypt(file, document.media_key.as_ref()?, MediaType::Document).ok()?;
        Some(Shown::Document {
            file_name: document.file_name.clone()?,
            caption: document.caption.clone()?,
            text: String::from_utf8(text).ok()?,
        })
    }
}

/// Flips a bit inside the ciphertext, so that the envelope still parses and the MAC fails.
fn garble(stanza: &mut Node) {
    if let Some(NodeContent::Nodes(parts)) = &mut stanza.content
        && let Some(NodeContent::Bytes(ciphertext)) = &mut parts[0].content
    {
        let index = ciphertext.len() - 24;
        ciphertext[index] ^= 1;
    }
}
