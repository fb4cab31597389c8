//! Takes each request through the gate, to its handler and back to its caller.

use super::{Effect, Job, Origin, Query, Supervisor, state::Topic, tasks::DONE};
use crate::{
    AuditKind, Chat, Log, MAX_TEXT, Project, Refusal, Reply, Request, SessionId, Settlement, Ticket,
    access::{self, Caller, Place},
    text,
    wording::{self, chat_name},
};
use ccr_channel::{Locator, Media};
use std::time::Duration;

const MOST_LOG_LINES: usize = 2000;
const TIMELINE: Duration = Duration::from_hours(24);

#[derive(Clone, Debug)]
pub(super) enum ReplyTo {
    Ticket(Ticket),
    Chat(Chat),
}

/// A request's surroundings.
#[derive(Clone, Debug)]
pub(super) struct Call {
    pub caller: Caller,
    pub reply_to: ReplyTo,
    /// The chat message that carried it.
    pub locator: Option<Locator>,
    pub media: Option<Media>,
    /// The session whose message it quotes.
    pub quoted: Option<SessionId>,
}

impl Call {
    pub fn new(caller: Caller, reply_to: ReplyTo) -> Self {
        Self { caller, reply_to, locator: None, media: None, quoted: None }
    }
}

/// `Ok(None)` when the reply comes later.
pub(super) type Handled = Result<Option<Reply>, Refusal>;

impl Supervisor {
    pub(super) fn requested(&mut self, ticket: Ticket, origin: Origin, request: Request) {
        let caller = self.caller_at(&origin);
        let reply_to = ReplyTo::Ticket(ticket);
        let handled = access::permit(caller.as_ref(), &request).and_then(|()| match (request, caller) {
            (Request::Health, _) => Ok(Some(Reply::Health { ok: self.is_healthy() })),
            (Request::SignIn { credential }, _) => self.sign_in(ticket, credential),
            (Request::SignOut, _) => Ok(Some(self.sign_out(&origin))),
            (Request::SetPassword { password }, Some(caller)) => {
                self.set_password(ticket, origin, caller.user, password)
            }
            (Request::Watch, _) => self.watch(ticket, origin),
            (request, Some(caller)) => self.dispatch(&Call::new(caller, reply_to.clone()), request),
            (_, None) => Err(Refusal::SignInNeeded),
        });
        self.respond(&reply_to, handled);
    }

    /// The way in for a request from a chat.
    pub(super) fn commanded(&mut self, call: &Call, request: Request) {
        let handled = access::permit(Some(&call.caller), &request).and_then(|()| self.dispatch(call, request));
        match (&handled, &call.reply_to, &call.locator) {
            // The agent's next words follow at once, so a message would only be noise.
            (
                Ok(Some(Reply::Settled { settlement: Settlement::Answered { .. }, .. })),
                ReplyTo::Chat(chat),
                Some(to),
            ) => self.react(chat, to, DONE),
            _ => self.respond(&call.reply_to, handled),
        }
    }

    pub(super) fn respond(&mut self, to: &ReplyTo, handled: Handled) {
        match (to, handled.transpose()) {
            (_, None) => {}
            (ReplyTo::Ticket(ticket), Some(result)) => self.effect(Effect::Reply { ticket: *ticket, result }),
            (ReplyTo::Chat(chat), Some(Ok(reply))) => self.post_reply(chat, &reply),
            (ReplyTo::Chat(chat), Some(Err(refusal))) => self.post_refusal(chat, refusal, Topic::default()),
        }
    }

    fn dispatch(&mut self, call: &Call, request: Request) -> Handled {
        if !self.can_save() && !works_on_a_full_disk(&request) {
            let quoted = |text: &String| format!("\"{}\"", text::brief(&self.mask.prose(text::head(text, 1000).0), 60));
            let what = free_text(&request).map_or("that".to_owned(), quoted);
            let why = format!(
                "The disk is full, so I cannot save {what} and did not run it. Stop, deny and status still work."
            );
            return Err(Refusal::Failed { why });
        }
        if free_text(&request).is_some_and(|text| text.len() > MAX_TEXT) {
            return Err(Refusal::invalid(format!("That text is over {} KiB. Put it in a file.", MAX_TEXT / 1024)));
        }
        let audited = wording::request(&request, matches!(call.caller.place, Place::Chat(_)));
        let addressed = match &request {
            Request::Start { session }
            | Request::Stop { session }
            | Request::Restart { session }
            | Request::Clear { session } => self.addressed(call, session.clone()).ok(),
            _ => None,
        };
        let handled = self.carry_out(call, request)?;
        if let Some(text) = audited {
            let session = match &handled {
                Some(Reply::Queued { session, .. } | Reply::Changed { session, .. }) => Some(session.id.clone()),
                Some(Reply::Settled { session, .. }) => session.clone(),
                _ => addressed,
            };
            let from = match &call.caller.place {
                Place::Terminal => "ccrctl".to_owned(),
                Place::Web(_) => "dashboard".to_owned(),
                Place::Chat(chat) => chat_name(chat),
            };
            self.audit(AuditKind::Command, Some(&call.caller.user), session.as_ref(), &text, &from);
        }
        Ok(handled)
    }

    pub(super) fn carry_out(&mut self, call: &Call, request: Request) -> Handled {
        let caller = &call.caller;
        let reply = match request {
            Request::Help => Reply::Help,
            Request::Status { session } => Reply::Status(Box::new(self.status(caller, session.as_ref())?)),
            Request::Sessions => Reply::Sessions(self.session_views(caller)),
            Request::Use { session } => self.select(caller, &session)?,
            Request::New { project, agent, prompt } => self.begin(call, project, agent, prompt)?,
            Request::Say { session, project, text } => self.say(call, session, project, text)?,
            Request::Start { session } => return self.start_session(call, session),
            Request::Stop { session } => return self.stop_session(call, session),
            Request::Clear { session } => return self.clear_session(call, session),
            Request::Remove { session } => return self.remove_session(call, session),
            Request::Restart { session } => {
                let session = Some(self.steered(call, session)?);
                return self.defer(call, Request::Restart { session }, Job::ReadSettings);
            }
            Request::RestartLink | Request::RestartDaemon | Request::TestAlerts | Request::Login { .. } => {
                return self.defer(call, request, Job::ReadSettings);
            }
            Request::Logs { log, lines } => {
                let session = match log {
                    Log::Supervisor => None,
                    Log::Selected => Some(self.addressed(call, None)?),
                    Log::Session(session) => Some(self.addressed(call, Some(session))?),
                };
                let request = Request::Logs { log: session.clone().map_or(Log::Supervisor, Log::Session), lines };
                return self.defer(call, request, Job::ReadLog { session, lines: lines.min(MOST_LOG_LINES) });
            }
            Request::Diff { session } => {
                let session = self.addressed(call, session)?;
                let job = Job::Diff(self.workspace(&session)?);
                return self.defer(call, Request::Diff { session: Some(session) }, job);
            }
            Request::Diagnose => return self.defer(call, request, Job::Diagnose(self.workspace(&SessionId::main())?)),
            Request::Tasks { ref session, before } => {
                let query = Query::Tasks { session: session.clone(), before, scope: self.scope(caller) };
                return self.defer(call, request, Job::Query(query));
            }
            Request::Task { id } => {
                return self.defer(call, request, Job::Query(Query::Task { id, scope: self.scope(caller) }));
            }
            Request::Audit { ref filter } => {
                let job = Job::Query(Query::Audit(filter.clone()));
                return self.defer(call, request, job);
            }
            Request::Timeline => {
                let sessions = self.visible_sessions(caller).map(|(id, _)| id.clone()).collect();
                let query = Query::Timeline { from: self.now - TIMELINE, to: self.now, sessions };
                return self.defer(call, request, Job::Query(query));
            }
            Request::Approvals => Reply::Approvals(self.open_approvals(caller)),
            Request::Allow { session, id, always } => self.allow(caller, session.as_ref(), &id, always)?,
            Request::Deny { session, id, reason } => self.deny(caller, session.as_ref(), &id, reason)?,
            Request::Answer { id, text } => self.answer(caller, &id, &text)?,
            Request::Logout => return self.log_out(call),
            Request::Shutdown => {
                self.exit(false);
                Reply::ShuttingDown
            }
            Request::Projects => {
                // An address can hold a password.
                let url = |project: &Project| project.url.as_ref().map(|url| self.mask.prose(url));
                let shown = |project: &Project| Project { url: url(project), ..project.clone() };
                Reply::Projects(self.visible_projects(caller).map(shown).collect())
            }
            Request::AddProject { name, source, checks } => return self.add_project(call, name, source, checks),
            Request::EditProject { name, members, chats, checks, default_branch } => {
                self.edit_project(caller, &name, members, chats, checks, default_branch)?
            }
            Request::Join { project } => self.join(caller, &project)?,
            Request::RemoveProject { name } => self.remove_project(caller, &name)?,
            Request::IndexProject { ref name } => {
                let job = Job::Index(self.project(caller, name)?.clone());
                return self.defer(call, request, job);
            }
            Request::SearchProject { ref name, ref query } => {
                let job = Job::Search { project: self.project(caller, name)?.clone(), query: query.clone() };
                return self.defer(call, request, job);
            }
            Request::Users => Reply::Users(self.user_views()),
            Request::AddUser { name, phone, role } => self.add_user(name, phone, role)?,
            Request::RemoveUser { name } => self.remove_user(name)?,
            Request::WhoAmI => Reply::User(self.user_view(&caller.user)?),
            Request::WebLink { user } => self.web_link(user.unwrap_or_else(|| caller.user.clone()))?,
            Request::Settings => Reply::Settings {
                file: self.settings_file.clone(),
                values: wording::settings(&self.settings, &self.mask),
            },
            Request::Health
            | Request::SignIn { .. }
            | Request::SignOut
            | Request::SetPassword { .. }
            | Request::Watch => {
                return Err(Refusal::forbidden("That does not work from a chat."));
            }
        };
        Ok(Some(reply))
    }
}

fn works_on_a_full_disk(request: &Request) -> bool {
    !matches!(
        request,
        Request::New { .. }
            | Request::Say { .. }
            | Request::Allow { .. }
            | Request::Answer { .. }
            | Request::Clear { .. }
            | Request::AddProject { .. }
            | Request::EditProject { .. }
            | Request::Join { .. }
            | Request::RemoveProject { .. }
            | Request::AddUser { .. }
            | Request::RemoveUser { .. }
    )
}

fn free_text(request: &Request) -> Option<&String> {
    match request {
        Request::New { prompt: text, .. }
        | Request::Say { text, .. }
        | Request::Answer { text, .. }
        | Request::SearchProject { query: text, .. } => Some(text),
        Request::Deny { reason, .. } => reason.as_ref(),
        _ => None,
    }
}
