//! WAHA's state: its one session, its history and the webhooks that it owes.

use super::{Engine, SESSION, payload};
use crate::whatsapp::{Fault, Matter, Post, Record, Route};
use serde_json::{Value, json};
use std::{
    collections::{HashMap, VecDeque},
    sync::Arc,
};
use tokio::sync::Notify;

pub struct Service {
    pub engine: Engine,
    pub record: Arc<Record>,
    /// `None` until the session is created.
    pub status: Option<&'static str>,
    pub paired: bool,
    pub faults: Vec<Fault>,
    /// Oldest first.
    pub history: Vec<Value>,
    pub files: HashMap<String, Vec<u8>>,
    pub queued: Arc<Notify>,
    /// Each body, with the post that it tells of.
    webhooks: VecDeque<(String, Option<String>)>,
    told: HashMap<String, String>,
}

pub fn web_client_id() -> String {
    format!("3EB0{:018X}", rand::random::<u64>())
}

impl Service {
    pub fn new(engine: Engine, record: Arc<Record>) -> Self {
        Self {
            engine,
            record,
            status: None,
            paired: false,
            faults: Vec::new(),
            history: Vec::new(),
            files: HashMap::new(),
            queued: Arc::default(),
            webhooks: VecDeque::new(),
            told: HashMap::new(),
        }
    }

    fn envelope(&self, event: &str, payload: &Value) -> String {
        json!({ "event": event, "session": SESSION, "engine": self.engine.name(), "payload": payload }).to_string()
    }

    fn owe(&mut self, body: String, post: Option<String>) {
        if !self.faults.contains(&Fault::LoseWebhooks) {
            self.record.note(|seen| seen.unacknowledged.extend(post.clone()));
            self.webhooks.push_back((body, post));
            self.queued.notify_one();
        }
    }

    pub fn next_webhook(&self) -> Option<String> {
        let cut_off = self.faults.iter().any(|fault| matches!(fault, Fault::BlackHole | Fault::Outage));
        self.webhooks.front().filter(|_| !cut_off).map(|(body, _)| body.clone())
    }

    pub fn webhook_taken(&mut self) {
        self.webhooks.pop_front();
        let owed = self.webhooks.iter().filter_map(|(_, post)| post.clone());
        self.record.note(|seen| seen.unacknowledged = owed.collect());
    }

    pub fn set_status(&mut self, status: &'static str) {
        self.status = Some(status);
        self.record.note(|seen| (seen.paired, seen.online) = (self.paired, status == "WORKING"));
        self.owe(self.envelope("session.status", &json!({ "status": status })), None);
    }

    pub fn start(&mut self) {
        self.set_status(if self.paired { "WORKING" } else { "SCAN_QR_CODE" });
    }

    pub fn accept(&mut self) {
        assert_eq!(self.status, Some("SCAN_QR_CODE"));
        if self.faults.contains(&Fault::Passkey) {
            self.faults.retain(|&fault| fault != Fault::Passkey);
            return self.set_status("PASSKEY_REQUIRED");
        }
        self.paired = true;
        self.start();
    }

    pub fn post(&mut self, post: &Post) {
        let by_api = post.route == Route::Echo;
        let on_wire = if by_api { post.clone().with_id(&web_client_id()) } else { post.clone() };
        if let Some((_, body)) = self.publish(&on_wire, by_api) {
            self.told.insert(post.id.clone(), body);
            self.repeat(&post.id);
        }
    }

    /// Returns WAHA's long id and the webhook.
    fn publish(&mut self, post: &Post, by_api: bool) -> Option<(String, String)> {
        let payload = payload::write(self.engine, post, by_api)?;
        let long = payload["id"].as_str()?.to_owned();
        match &post.matter {
            Matter::Reaction { .. } => return Some((long, self.envelope("message.reaction", &payload))),
            Matter::Attachment(attachment) => drop(self.files.insert(long.clone(), attachment.bytes.clone())),
            Matter::Text(_) => {}
        }
        self.history.push(payload.clone());
        Some((long, self.envelope("message.any", &payload)))
    }

    /// Reports a message sent through the API, as WAHA does, and returns its long id.
    pub fn echo(&mut self, post: &Post) -> String {
        let (long, body) = self.publish(post, true).expect("a send has a chat");
        self.owe(body, None);
        long
    }

    pub fn repeat(&mut self, id: &str) {
        self.owe(self.told.get(id).expect("no such post was sent").clone(), Some(id.into()));
    }

    pub fn inject(&mut self, fault: Fault) {
        match fault {
            Fault::Drop => self.set_status("FAILED"),
            Fault::Logout => {
                self.paired = false;
                self.start();
            }
            Fault::BlackHole
            | Fault::Outage
            | Fault::WithholdAcks
            | Fault::RefuseSends
            | Fault::Passkey
            | Fault::LoseWebhooks
            | Fault::NoHistory => self.faults.push(fault),
            Fault::Conflict
            | Fault::Ban(_)
            | Fault::Outdated
            | Fault::Undecryptable
            | Fault::UndecryptableOnce
            | Fault::LostSession => {
                panic!("WAHA does not tell its clients of {fault:?}")
            }
        }
    }
}
