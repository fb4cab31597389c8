//! Reads chat history for the messages whose webhooks never came. WAHA gives up on one after half a minute.

use super::{Link, payload::Payload};
use crate::{ChannelError, Inbound, LinkEvent};
use serde_json::Value;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

const PAGE: usize = 100;
/// Pages read of one list, newest first.
const PAGES: usize = 200;
/// Each reading goes back this many seconds before the last, for messages that were on their way.
const OVERLAP: i64 = 120;
/// Probes ask for a reading when the link is quiet. This covers a link that never is.
const LONGEST_GAP: Duration = Duration::from_secs(60);

pub(super) struct Reader<'a> {
    link: &'a Link,
    since: i64,
    caught_up: bool,
    failing: bool,
}

fn now() -> i64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs() as i64)
}

impl<'a> Reader<'a> {
    /// With no `since`, what was written before ccr came is left alone.
    pub fn new(link: &'a Link, since: Option<i64>) -> Self {
        Self { link, since: since.unwrap_or_else(now), caught_up: false, failing: false }
    }

    pub async fn follow(&mut self) {
        loop {
            let _ = tokio::time::timeout(LONGEST_GAP, self.link.history_wanted.notified()).await;
            self.catch_up().await;
        }
    }

    /// Webhooks work without history, so a failure is no reason to close. The backlog has just not ended.
    pub async fn catch_up(&mut self) {
        let started = now();
        let outcome = self.read().await;
        match &outcome {
            Ok(()) => {
                self.since = self.since.max(started - OVERLAP);
                if !std::mem::replace(&mut self.caught_up, true) {
                    self.link.scope.emit(LinkEvent::BacklogEnded);
                }
            }
            Err(_) if self.failing || self.link.scope.has_ended() => {}
            Err(error) => {
                tracing::warn!("could not read WAHA's history, so missed messages must wait: {error}");
                if std::mem::take(&mut self.caught_up) {
                    self.link.scope.emit(LinkEvent::FellBehind);
                }
            }
        }
        self.failing = outcome.is_err();
    }

    async fn read(&self) -> Result<(), ChannelError> {
        let mut missed = Vec::new();
        for chat in self.chats().await? {
            self.collect(&chat, &mut missed).await?;
        }
        // WAHA lists the newest first, and times are whole seconds.
        missed.reverse();
        missed.sort_by_key(|message| message.sent_at);
        let _turn = self.link.turn.lock().await;
        for message in missed {
            self.link.hand_over(message).await?;
        }
        Ok(())
    }

    async fn chats(&self) -> Result<Vec<String>, ChannelError> {
        if self.link.account()?.lists_all {
            return Ok(vec!["all".to_owned()]);
        }
        let mut active = Vec::new();
        for page in 0..PAGES {
            let chats = self.page(&["chats"], page, &[("sortBy", "conversationTimestamp")]).await?;
            let before = active.len();
            for chat in chats.iter().filter(|chat| chat["timestamp"].as_i64() >= Some(self.since)) {
                let parts = chat["id"]["user"].as_str().zip(chat["id"]["server"].as_str());
                let id = parts.map(|(user, server)| format!("{user}@{server}"));
                active.extend(id.or_else(|| chat["id"].as_str().map(str::to_owned)));
            }
            if active.len() - before < PAGE {
                break;
            }
        }
        Ok(active)
    }

    async fn collect(&self, chat: &str, missed: &mut Vec<Inbound>) -> Result<(), ChannelError> {
        let since = self.since.to_string();
        let query = [("sortBy", "timestamp"), ("downloadMedia", "false"), ("filter.timestamp.gte", &since)];
        for page in 0..PAGES {
            let messages = self.page(&["chats", chat, "messages"], page, &query).await?;
            // WAHA filters after it pages, so a short page need not be the last.
            if messages.is_empty() {
                break;
            }
            let payloads = messages.into_iter().filter_map(|message| serde_json::from_value::<Payload>(message).ok());
            for payload in payloads.filter(|payload| payload.sent_at() >= Some(self.since)) {
                missed.extend(self.link.read(&payload, !self.caught_up).await?);
            }
        }
        Ok(())
    }

    async fn page(&self, path: &[&str], page: usize, query: &[(&str, &str)]) -> Result<Vec<Value>, ChannelError> {
        let (limit, offset) = (PAGE.to_string(), (page * PAGE).to_string());
        let query = [query, &[("sortOrder", "desc"), ("limit", &limit), ("offset", &offset)]].concat();
        Ok(self.link.api.get(&[&[&*self.link.options.session], path].concat(), &query).await?)
    }
}
