//! What people do, from a phone, a terminal or the dashboard.

use super::{World, name, secs, words};
use ccr_channel::{Body, Content, Inbound, Locator, MessageId, Outbound, Sender};
use ccr_config::Secret;
use ccr_core::{
    ApprovalId, Chat, Credential, GroupId, ProjectSource, Refusal, Reply, Request, Role, SessionView, Status, Ticket,
    supervisor::{Input, Origin},
};

pub const LINKED: &str = "+15550001111";
pub const OWNER: &str = "+15550002222";
pub const ADMIN: &str = "+15550003333";
pub const DEVELOPER: &str = "+15550004444";
pub const VIEWER: &str = "+15550005555";
pub const STRANGER: &str = "+15550009999";

pub fn direct(number: &str) -> Chat {
    Chat::Direct(name(number))
}

pub fn group() -> Chat {
    Chat::Group(GroupId("120363".into()))
}

pub fn say(text: &str) -> Request {
    Request::Say { session: None, project: None, text: text.into() }
}

pub fn allow(id: &ApprovalId) -> Request {
    Request::Allow { session: None, id: id.clone(), always: false }
}

pub fn web(token: &Secret) -> Origin {
    Origin::Web { token: Some(token.clone()) }
}

impl World {
    /// An admin, a developer and a viewer. The last two are in `shop`, which the group has joined, and not in `bank`.
    pub fn with_team(prepare: impl FnOnce(&mut Self)) -> Self {
        let mut world = Self::with(prepare);
        let users =
            [("admin", ADMIN, Role::Admin), ("dev", DEVELOPER, Role::Developer), ("viewer", VIEWER, Role::Viewer)];
        for (user, phone, role) in users {
            world.ctl(Request::AddUser { name: name(user), phone: Some(name(phone)), role }).unwrap();
        }
        world.project("shop", &["dev", "viewer"], &[group()]);
        world.project("bank", &[], &[]);
        world
    }

    pub fn project(&mut self, project: &str, members: &[&str], chats: &[Chat]) {
        let source = ProjectSource::Folder(format!("~/code/{project}").into());
        // Refused if it is there already.
        self.ctl(Request::AddProject { name: name(project), source, checks: Vec::new() }).ok();
        let (members, chats) = (Some(members.iter().map(|member| name(member)).collect()), Some(chats.into()));
        self.ctl(Request::EditProject { name: name(project), members, chats, checks: None, default_branch: None })
            .unwrap();
    }

    pub fn send(&mut self, origin: Origin, request: Request) -> Ticket {
        let ticket = Ticket(self.next_serial());
        self.feed(Input::Requested { ticket, origin, request });
        ticket
    }

    #[track_caller]
    pub fn request(&mut self, origin: Origin, request: Request) -> Result<Reply, Refusal> {
        let ticket = self.send(origin, request);
        self.seen.replies.remove(&ticket).expect("a reply")
    }

    #[track_caller]
    pub fn ctl(&mut self, request: Request) -> Result<Reply, Refusal> {
        self.request(Origin::Terminal, request)
    }

    pub fn status(&mut self) -> Status {
        let Ok(Reply::Status(status)) = self.ctl(Request::Status { session: None }) else { panic!("no status") };
        *status
    }

    #[track_caller]
    pub fn session(&mut self, id: &str) -> SessionView {
        self.status().sessions.into_iter().find(|session| session.id.as_str() == id).expect("that session")
    }

    pub fn open_ids(&mut self) -> Vec<ApprovalId> {
        let Ok(Reply::Approvals(open)) = self.ctl(Request::Approvals) else { panic!("no approvals") };
        open.into_iter().map(|view| view.id).collect()
    }

    pub fn invite(&mut self, user: &str) -> Secret {
        let Ok(Reply::WebLink { url, .. }) = self.ctl(Request::WebLink { user: Some(name(user)) }) else { panic!() };
        Secret::new(url.expose().split_once("/#link=").unwrap().1)
    }

    pub fn sign_in(&mut self, credential: Credential) -> Result<Secret, Refusal> {
        match self.request(Origin::Web { token: None }, Request::SignIn { credential })? {
            Reply::SignedIn { token, .. } => Ok(token),
            other => panic!("{other:?}"),
        }
    }

    pub fn token(&mut self, user: &str) -> Secret {
        let link = self.invite(user);
        self.sign_in(Credential::Link(link)).unwrap()
    }

    /// A message in Message Yourself, sent now.
    pub fn message(&mut self, text: &str) -> Inbound {
        let id = format!("IN{}", self.next_serial());
        Inbound {
            id: MessageId(id.clone()),
            chat: Chat::Own,
            sender: Sender::Own,
            sent_at: Some(self.now.seconds()),
            backlog: false,
            forwarded: false,
            quotes: None,
            locator: Locator(id),
            body: Body::Text(text.into()),
        }
    }

    pub fn deliver(&mut self, message: Inbound) {
        let (Body::Text(text) | Body::Reaction { emoji: text, .. } | Body::Media { caption: text, .. }) = &message.body;
        self.narrate(format_args!("FROM {:?}", message.sender), &Content::Text(text.clone()));
        self.feed(Input::Received(message));
    }

    pub fn text(&mut self, text: &str) {
        let message = self.message(text);
        self.deliver(message);
    }

    pub fn text_in(&mut self, chat: Chat, number: &str, text: &str) {
        let message = Inbound { chat, sender: Sender::Number(name(number)), ..self.message(text) };
        self.deliver(message);
    }

    pub fn text_from(&mut self, number: &str, text: &str) {
        self.text_in(direct(number), number, text);
    }

    /// A reply from whoever got `message`.
    pub fn reply_to(&mut self, message: &Outbound, text: &str) -> Inbound {
        let sender = if let Chat::Direct(phone) = &message.chat { Sender::Number(phone.clone()) } else { Sender::Own };
        Inbound { chat: message.chat.clone(), sender, quotes: Some(message.id.clone()), ..self.message(text) }
    }

    pub fn quote(&mut self, message: &Outbound, text: &str) {
        let reply = self.reply_to(message, text);
        self.deliver(reply);
    }

    pub fn react(&mut self, message: &Outbound, emoji: &str) {
        let body = Body::Reaction { to: message.id.clone(), emoji: emoji.into() };
        let reaction = Inbound { body, quotes: None, ..self.reply_to(message, "") };
        self.deliver(reaction);
    }

    /// The messages since the last look, without reactions. It first lets pacing run its course.
    pub fn mail(&mut self) -> Vec<Outbound> {
        while matches!(self.status().link, link if link.outbox > 0 && link.state == ccr_core::LinkState::Up)
            && self.manners.server_acks
        {
            self.wait(secs(1));
        }
        let from = std::mem::replace(&mut self.read_up_to, self.seen.wire.len());
        let new = self.seen.wire[from..].iter().map(|(_, message)| message);
        new.filter(|message| words(&message.content).is_some()).cloned().collect()
    }

    pub fn texts(&mut self) -> Vec<String> {
        self.mail().iter().map(text_of).collect()
    }

    pub fn texts_in(&mut self, chat: &Chat) -> Vec<String> {
        self.mail().iter().filter(|message| message.chat == *chat).map(text_of).collect()
    }

    #[track_caller]
    pub fn only_message(&mut self) -> Outbound {
        let mut mail = self.mail();
        assert_eq!(mail.len(), 1, "{mail:#?}");
        mail.remove(0)
    }

    #[track_caller]
    pub fn only_text(&mut self) -> String {
        text_of(&self.only_message())
    }

    #[track_caller]
    pub fn assert_silent(&mut self) {
        assert_eq!(self.texts(), [""; 0]);
    }

    pub fn reactions(&self) -> Vec<&str> {
        let contents = self.seen.wire.iter().map(|(_, message)| &message.content);
        contents
            .filter_map(|content| if let Content::Reaction { emoji, .. } = content { Some(&**emoji) } else { None })
            .collect()
    }

    /// All that was saved, audited, logged or sent, to search for what should not be there.
    pub fn traces(&self) -> String {
        let seen = &self.seen;
        format!("{:?}", (&self.store, &seen.tasks, &seen.audit, &seen.logs, &seen.wire, &seen.alerts, &seen.pushes))
    }
}

/// Without the tag.
pub fn text_of(message: &Outbound) -> String {
    words(&message.content).unwrap_or_default().trim_start_matches("[ccr] ").to_owned()
}
