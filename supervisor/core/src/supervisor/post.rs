//! Decides who hears what, and turns it into messages.

use super::{
    Effect, Supervisor,
    state::{Sent, Topic},
};
use crate::{
    ApprovalView, Chat, Refusal, Reply, Role, SessionId, SessionState, TaskState, TaskView, Update,
    access::{Caller, Place},
    machines::outbox::Class,
    notice::Notice,
    text::{self, TAG},
    wording::{Front, LONGEST_SHOWN, chat_name},
};
use ccr_channel::{Content, Locator, MessageId, Outbound, markdown};
use ccr_config::TransportKind;

/// Characters in one message, and the most messages before an answer becomes a document.
const LONGEST_MESSAGE: usize = 3500;
const MOST_PARTS: usize = 3;
const MOST_REMEMBERED: usize = 5000;
const FOR_AN_ADMIN: &str = "An admin can see why.";

impl Supervisor {
    /// The chats of everyone who may approve.
    pub(super) fn owner_chats(&self) -> Vec<Chat> {
        let whatsapp = &self.settings.whatsapp;
        let admins =
            self.state.users.values().filter(|user| user.role == Role::Admin).filter_map(|user| user.phone.as_ref());
        let others =
            whatsapp.owners.iter().chain(admins).filter(|phone| self.state.link.memory.number.as_ref() != Some(phone));
        let mut chats: Vec<_> = others.cloned().map(Chat::Direct).collect();
        if !whatsapp.spare_number || chats.is_empty() {
            chats.push(Chat::Own);
        }
        chats.sort();
        chats.dedup();
        chats
    }

    /// Whether ccr talks in this chat at all.
    pub(super) fn knows(&self, chat: &Chat) -> bool {
        match chat {
            Chat::Own => true,
            Chat::Direct(phone) => self.user_with(phone).is_some(),
            Chat::Group(_) => self.state.projects.values().any(|project| project.chats.contains(chat)),
        }
    }

    pub(super) fn tell_owner(&mut self, notice: &Notice) {
        self.tell_owner_in_chat(notice);
        self.alert(notice);
    }

    pub(super) fn tell_owner_in_chat(&mut self, notice: &Notice) {
        for chat in self.owner_chats() {
            self.post_notice(&chat, notice);
        }
    }

    /// Every route but WhatsApp: terminals, the log, the desktop and ntfy.
    pub(super) fn alert(&mut self, notice: &Notice) {
        let voice = self.voice(Front::Terminal);
        let text = voice.notice(notice);
        self.tell(Some(&Place::Terminal), notice);
        if let Some(headline) = voice.headline(notice) {
            self.effect(Effect::Alert { headline, text: text.clone() });
        }
        self.effect(Effect::Log(text));
    }

    pub(super) fn tell(&mut self, place: Option<&Place>, notice: &Notice) {
        match place {
            None => self.tell_owner(notice),
            Some(Place::Chat(chat)) => self.post_notice(chat, notice),
            Some(Place::Terminal) if !self.watchers.is_empty() => {
                let text = format!("{TAG} {}", self.voice(Front::Terminal).notice(notice));
                self.push(&Update::Message { text }, |caller| caller.place == Place::Terminal);
            }
            // The dashboard shows it in its place.
            Some(Place::Terminal | Place::Web(_)) => {}
        }
    }

    pub(super) fn tell_with_owner(&mut self, place: Option<&Place>, notice: &Notice) {
        self.tell_owner(notice);
        if let Some(Place::Chat(chat)) = place
            && !self.owner_chats().contains(chat)
        {
            self.post_notice(chat, notice);
        }
    }

    /// With `notifications`, the owner also hears the answers to prompts typed elsewhere.
    pub(super) fn copy_to_owner(&mut self, place: Option<&Place>, notice: &Notice) {
        if self.settings.whatsapp.notifications && place.is_some() {
            for chat in self.owner_chats().into_iter().filter(|chat| place != Some(&Place::Chat(chat.clone()))) {
                self.post_as(&chat, notice, Class::Progress);
            }
        }
    }

    pub(super) fn note_activity(&mut self, id: &SessionId, text: String) {
        if self.settings.whatsapp.notifications {
            let notice = Notice::Activity { session: id.clone(), text };
            for chat in self.owner_chats() {
                self.post_as(&chat, &notice, Class::Activity);
            }
            self.tell(Some(&Place::Terminal), &notice);
        }
    }

    pub(super) fn post_notice(&mut self, chat: &Chat, notice: &Notice) {
        match notice {
            Notice::Asked(_) | Notice::Reminded(_) => self.post_as(chat, notice, Class::Prompt),
            // Why the supervisor or an agent failed is not for a group.
            Notice::TaskEnded(task) if task.state != TaskState::Done && matches!(chat, Chat::Group(_)) => {
                let task = TaskView { answer: Some(FOR_AN_ADMIN.to_owned()), ..task.clone() };
                self.post_as(chat, &Notice::TaskEnded(task), Class::Reply);
            }
            _ => self.post_as(chat, notice, Class::Reply),
        }
    }

    fn post_as(&mut self, chat: &Chat, notice: &Notice, class: Class) {
        let text = self.voice(Front::Chat).notice(notice);
        let topic = topic_of(notice);
        match notice {
            Notice::Asked(view) | Notice::Reminded(view) => self.post_prompt(chat, view, &text, class),
            Notice::TaskEnded(task) => self.post_text(chat, &text, task.answer.as_deref(), class, topic),
            _ => self.post_text(chat, &text, None, class, topic),
        }
    }

    fn post_prompt(&mut self, chat: &Chat, view: &ApprovalView, text: &str, class: Class) {
        let topic = Topic { session: view.session.clone(), approval: Some(view.id.clone()) };
        self.post(chat, Content::Text(format!("{TAG} {text}")), class, topic.clone());
        if text::head(&view.action, LONGEST_SHOWN).1 > 0 {
            let (file_name, caption) = (format!("{}.txt", view.id), format!("{TAG} All of {}", view.id));
            self.post(
                chat,
                Content::Document { file_name, caption, text: text::exact(&view.action).into_owned() },
                class,
                topic,
            );
        }
    }

    /// Long text goes in parts; very long text, as a document that holds `original` if there is one.
    fn post_text(&mut self, chat: &Chat, text: &str, original: Option<&str>, class: Class, topic: Topic) {
        let parts = match text::head(text, LONGEST_MESSAGE) {
            (_, 0) => Some(vec![text.to_owned()]),
            _ => markdown::split(text, LONGEST_MESSAGE).filter(|parts| parts.len() <= MOST_PARTS),
        };
        let Some(parts) = parts else {
            let caption = format!("{TAG} {} (all of it is in this file)", text::brief(text, 300));
            let document = Content::Document {
                file_name: "answer.txt".to_owned(),
                caption,
                text: original.unwrap_or(text).to_owned(),
            };
            self.post(chat, document, class, topic);
            return;
        };
        // Every part says whose words it holds, so that none can pass for ccr's own.
        let who = topic.session.as_ref().map(|session| format!(" {session}")).unwrap_or_default();
        for (index, part) in parts.iter().enumerate() {
            let lead = if index == 0 { " ".to_owned() } else { format!("{who} ({} of {}):\n", index + 1, parts.len()) };
            self.post(chat, Content::Text(format!("{TAG}{lead}{part}")), class, topic.clone());
        }
    }

    pub(super) fn post_reply(&mut self, chat: &Chat, reply: &Reply) {
        let text = self.voice(Front::Chat).reply(reply);
        let about = |session: &SessionId| Topic { session: Some(session.clone()), approval: None };
        let topic = match reply {
            // The reaction says it all, unless the prompt has to wait for long.
            Reply::Queued { session, created: false, .. } if !is_held_up(session.state) => return,
            Reply::Diff { session, patch, .. } if !patch.is_empty() => {
                let (file_name, caption) = (format!("{session}.diff.txt"), format!("{TAG} {text}"));
                self.post(
                    chat,
                    Content::Document { file_name, caption, text: patch.clone() },
                    Class::Reply,
                    about(session),
                );
                return;
            }
            Reply::Approvals(open) if let [only] = open.as_slice() => {
                return self.post_prompt(chat, only, &text, Class::Reply);
            }
            Reply::Changed { change: crate::Change::Removed, .. } => Topic::default(),
            Reply::Queued { session, .. } | Reply::Changed { session, .. } => about(&session.id),
            Reply::Settled { session, .. } | Reply::Selected { session, .. } => {
                session.as_ref().map(about).unwrap_or_default()
            }
            _ => Topic::default(),
        };
        self.post_text(chat, &text, None, Class::Reply, topic);
    }

    pub(super) fn post_refusal(&mut self, chat: &Chat, refusal: Refusal, topic: Topic) {
        let refusal = match (refusal, chat) {
            (Refusal::Failed { why }, Chat::Group(_)) => {
                self.tell_owner(&Notice::Remarked { text: format!("A command in {} failed: {why}", chat_name(chat)) });
                Refusal::Failed { why: format!("That did not work. {FOR_AN_ADMIN}") }
            }
            (refusal, _) => refusal,
        };
        let text = self.voice(Front::Chat).refusal(&refusal);
        self.post_text(chat, &text, None, Class::Reply, topic);
    }

    /// Posts the status message of long work, or edits the message `of`.
    pub(super) fn post_progress(&mut self, chat: &Chat, of: Option<MessageId>, notice: &Notice) -> Option<MessageId> {
        let text = format!("{TAG} {}", self.voice(Front::Chat).notice(notice));
        let content = match of {
            Some(of) => Content::Edit { of, text },
            None => Content::Text(text),
        };
        self.post(chat, content, Class::Progress, topic_of(notice))
    }

    pub(super) fn react(&mut self, chat: &Chat, to: &Locator, emoji: &str) {
        self.post(chat, Content::Reaction { to: to.clone(), emoji: emoji.to_owned() }, Class::Reply, Topic::default());
    }

    fn post(&mut self, chat: &Chat, content: Content, class: Class, topic: Topic) -> Option<MessageId> {
        let too_late = class >= Class::Progress && !self.state.link.is_up();
        if self.settings.whatsapp.transport == TransportKind::Off || too_late || !self.knows(chat) {
            return None;
        }
        let id = self.dice.message_id();
        let about = topic.approval.clone().filter(|_| class == Class::Prompt);
        if matches!(content, Content::Text(_) | Content::Document { .. }) {
            self.remember(id.clone(), Sent { chat: chat.clone(), topic, at: self.now });
        }
        self.state.outbox.post(Outbound { id: id.clone(), chat: chat.clone(), content }, class, about);
        Some(id)
    }

    pub(super) fn remember(&mut self, id: MessageId, sent: Sent) {
        self.state.sent.put(id, sent);
        let approvals = &self.state.approvals;
        let open = |sent: &Sent| sent.topic.approval.as_ref().is_some_and(|id| approvals.contains_key(id));
        self.state.sent.prune(MOST_REMEMBERED, |sent| (open(sent), sent.at));
    }

    pub(super) fn push(&mut self, update: &Update, wanted: impl Fn(&Caller) -> bool) {
        let watchers: Vec<_> = self.watchers.iter().map(|(ticket, origin)| (*ticket, self.caller_at(origin))).collect();
        for (ticket, caller) in watchers {
            match caller {
                Some(caller) if wanted(&caller) => self.effect(Effect::Push { ticket, update: update.clone() }),
                Some(_) => {}
                None => {
                    self.watchers.remove(&ticket);
                    self.effect(Effect::Dismiss(ticket));
                }
            }
        }
    }

    pub(super) fn push_to_admins(&mut self, update: &Update) {
        self.push(update, |caller| caller.role == Role::Admin);
    }
}

fn is_held_up(state: SessionState) -> bool {
    matches!(state, SessionState::Stopped | SessionState::Backoff | SessionState::Limited | SessionState::Waiting)
}

fn topic_of(notice: &Notice) -> Topic {
    let session = match notice {
        Notice::AwaitsAdmin(view) => return Topic { session: view.session.clone(), approval: Some(view.id.clone()) },
        Notice::Expired(view) => view.session.as_ref(),
        Notice::TaskEnded(TaskView { session, .. })
        | Notice::GrantUnused { session, .. }
        | Notice::MoreCancelled { session, .. }
        | Notice::StillSignedOut { session }
        | Notice::Crashed { session, .. }
        | Notice::Recovered { session }
        | Notice::Limited { session, .. }
        | Notice::SignedOut { session, .. }
        | Notice::ConversationLost { session, .. }
        | Notice::Progress { session, .. }
        | Notice::Activity { session, .. } => Some(session),
        _ => None,
    };
    Topic { session: session.cloned(), approval: None }
}
