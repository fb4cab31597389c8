//! Decides which WhatsApp messages are commands. Every other one leaves no trace.

use super::{
    Supervisor,
    requests::{Call, ReplyTo},
    state::Topic,
};
use crate::{
    ApprovalId, Ask, Chat, Log, Refusal, Request, Role, SessionId, Time, UserName,
    access::{self, Caller, Place},
    grammar::{self, Prefix, Vote},
    machines::{inbox::Admission, ladder::Wish},
    notice::Notice,
    text,
    wording::LONGEST_SHOWN,
};
use ccr_channel::{Body, Inbound, Sender};

type Reading = Option<Result<Request, Refusal>>;

impl Supervisor {
    pub(super) fn received(&mut self, message: Inbound) {
        self.state.unread.arrived(&message.id);
        let Some(caller) = self.sender_of(&message).filter(|_| !message.forwarded) else { return };
        let topic = self.quoted_topic(&message);
        let Some(reading) = self.interpret(&caller, &message, topic.as_ref()) else { return };
        if caller.place.is_group()
            && !self.knows(&message.chat)
            && !matches!((&reading, caller.role), (Ok(Request::Join { .. }), Role::Admin))
        {
            return;
        }
        let chat = message.chat;
        match self.state.inbox.admit(self.now, &message.sender, &message.id, message.sent_at) {
            Admission::Fresh => {}
            Admission::Duplicate | Admission::Stale { explain: false, .. } => return,
            Admission::Stale { why, explain: true } => return self.post_notice(&chat, &Notice::Stale(why)),
        }
        if message.backlog && !caller.place.is_group() && self.connection.gap_noted.insert(chat.clone()) {
            let away = self.now.since(Time::from_seconds(message.sent_at.unwrap_or_default()));
            self.post_notice(&chat, &Notice::Gap { away });
        }
        match reading {
            Err(refusal) => self.post_refusal(&chat, refusal, topic.unwrap_or_default()),
            Ok(request) => {
                // A reaction cannot itself be reacted to.
                let locator = (!matches!(message.body, Body::Reaction { .. })).then_some(message.locator);
                let media = match message.body {
                    Body::Media { media, .. } => Some(media),
                    Body::Text(_) | Body::Reaction { .. } => None,
                };
                let quoted = topic.and_then(|topic| topic.session);
                self.commanded(&Call { caller, reply_to: ReplyTo::Chat(chat), locator, media, quoted }, request);
            }
        }
    }

    fn sender_of(&self, message: &Inbound) -> Option<Caller> {
        let user = match (&message.chat, &message.sender) {
            (Chat::Own | Chat::Group(_), Sender::Own) => UserName::owner(),
            (Chat::Direct(chat), Sender::Number(phone)) if chat == phone => self.user_with(phone)?,
            (Chat::Group(_), Sender::Number(phone)) => self.user_with(phone)?,
            (Chat::Direct(_), _) | (Chat::Own, Sender::Number(_)) => return None,
        };
        self.caller_named(user, Place::Chat(message.chat.clone()))
    }

    /// What the message of ccr's that this one quotes or reacts to was about.
    fn quoted_topic(&self, message: &Inbound) -> Option<Topic> {
        let id = match &message.body {
            Body::Reaction { to, .. } => to,
            Body::Text(_) | Body::Media { .. } => message.quotes.as_ref()?,
        };
        self.state.sent.get(id).filter(|sent| sent.chat == message.chat).map(|sent| sent.topic.clone())
    }

    fn interpret(&self, caller: &Caller, message: &Inbound, topic: Option<&Topic>) -> Reading {
        let topic = topic.filter(|_| !caller.place.is_group());
        let spare = self.settings.whatsapp.spare_number && matches!(message.chat, Chat::Direct(_));
        let say = |text: &str| Some(Ok(Request::Say { session: None, project: None, text: text.to_owned() }));
        match &message.body {
            Body::Reaction { emoji, .. } => {
                Some(self.vote(caller, topic?.approval.as_ref()?, grammar::read_vote(emoji)?))
            }
            Body::Text(text) | Body::Media { caption: text, .. } if text.trim_start().starts_with(text::TAG) => None,
            Body::Media { caption, .. } => {
                match (grammar::after_prefix(caption), grammar::read(caption, Prefix::Optional)) {
                    (None, _) if !spare && topic.is_none() => None,
                    (_, reading @ Some(Ok(Request::Say { .. } | Request::New { .. }))) => reading,
                    (Some(rest), _) if rest.trim().eq_ignore_ascii_case("say") => say(""),
                    // Whatever else comes with a file is about the file.
                    (rest, _) => say(rest.map_or(caption.as_str(), str::trim_start)),
                }
            }
            Body::Text(text) if grammar::after_prefix(text).is_some() => grammar::read(text, Prefix::Required),
            Body::Text(text) => match (topic, grammar::read(text, Prefix::Optional)?) {
                (None, _) if !spare => None,
                (_, reading @ Ok(Request::Allow { .. } | Request::Deny { .. } | Request::Answer { .. })) => {
                    Some(reading)
                }
                (Some(Topic { approval: Some(id), .. }), _) => Some(self.reply_to_prompt(caller, id, text)),
                (Some(Topic { session: Some(id), .. }), Ok(request)) if self.is_talk(id, &request) => say(text),
                (_, Ok(request)) if self.names_nothing(caller, &request) => say(text),
                (_, reading) => Some(reading),
            },
        }
    }

    /// In a reply to an agent, "New idea: ...", "Clear." and "Start" are words for the agent.
    fn is_talk(&self, quoted: &SessionId, request: &Request) -> bool {
        match request {
            Request::New { .. } | Request::Clear { .. } | Request::Remove { .. } | Request::Use { .. } => true,
            Request::Start { .. } => {
                self.state.sessions.get(quoted).is_some_and(|session| session.ladder.wish != Wish::Stopped)
            }
            _ => false,
        }
    }

    /// "Use Postgres" and "stop worrying" are sentences, unless the last word is close to a real name.
    fn names_nothing(&self, caller: &Caller, request: &Request) -> bool {
        let name = match request {
            Request::Use { session }
            | Request::Remove { session }
            | Request::Status { session: Some(session) }
            | Request::Start { session: Some(session) }
            | Request::Stop { session: Some(session) }
            | Request::Restart { session: Some(session) }
            | Request::Clear { session: Some(session) }
            | Request::Logs { log: Log::Session(session), .. }
            | Request::Diff { session: Some(session) } => session.as_str(),
            Request::Join { project } => project.as_str(),
            _ => return false,
        };
        let sessions = self.visible_sessions(caller).map(|(id, _)| id.as_str());
        let projects = self.visible_projects(caller).map(|project| project.name.as_str());
        ccr_config::nearest(name, sessions.chain(projects)).is_none()
    }

    fn reply_to_prompt(&self, caller: &Caller, id: &ApprovalId, text: &str) -> Result<Request, Refusal> {
        match (&self.approval(caller, id)?.view.ask, grammar::read_vote(text)) {
            (Ask::Questions { .. }, _) | (Ask::Plan, None) => {
                Ok(Request::Answer { id: id.clone(), text: text.to_owned() })
            }
            (_, Some(vote)) => self.vote(caller, id, vote),
            (_, None) => Err(Refusal::invalid(format!("To answer {id}, reply just yes, or no and your reason."))),
        }
    }

    fn vote(&self, caller: &Caller, id: &ApprovalId, vote: Vote) -> Result<Request, Refusal> {
        let (view, id) = (&self.approval(caller, id)?.view, id.clone());
        let allow = Request::Allow { session: None, id: id.clone(), always: false };
        match (vote, &view.ask) {
            (Vote::No { reason }, _) => Ok(Request::Deny { session: None, id, reason }),
            (Vote::Yes, Ask::Plan) => Ok(Request::Answer { id, text: "1".to_owned() }),
            (Vote::Yes, _) if let Err(refusal) = access::permit(Some(caller), &allow) => Err(refusal),
            (Vote::Yes, Ask::Action { reversible: false, .. }) => Err(Refusal::TypedIdNeeded { id }),
            (Vote::Yes, Ask::Action { .. }) if text::head(&view.action, LONGEST_SHOWN).1 > 0 => Err(Refusal::invalid(
                format!("The message shows only part of it. Read the file, then send /ccr allow {id}"),
            )),
            (Vote::Yes, _) => Ok(allow),
        }
    }
}
