//! Work handed to the daemon, and what to do when it comes back.

use super::{
    Effect, Job, Origin, Outcome, Supervisor, Trouble,
    requests::{Call, Handled, ReplyTo},
    state::Owed,
};
use crate::{JobId, Mask, Refusal, Reply, Request, SessionId, TaskId, Ticket, UserName, access::Place, notice::Notice};
use ccr_config::Settings;
use std::sync::Arc;

const MOST_JOBS: usize = 256;

#[derive(Debug)]
pub(super) enum Purpose {
    Request { call: Box<Call>, request: Request },
    SignIn { ticket: Ticket, user: UserName },
    Password { ticket: Ticket, origin: Origin, user: UserName },
    Media(TaskId),
    Release(SessionId),
}

impl Supervisor {
    /// Answers `request` once `job` is done.
    pub(super) fn defer(&mut self, call: &Call, request: Request, job: Job) -> Handled {
        self.work(Purpose::Request { call: Box::new(call.clone()), request }, job)
    }

    pub(super) fn work(&mut self, purpose: Purpose, job: Job) -> Handled {
        if self.jobs.len() >= MOST_JOBS {
            return Err(Refusal::Failed { why: "I am busy with too many requests. Try again in a moment.".to_owned() });
        }
        self.assign(purpose, job);
        Ok(None)
    }

    /// For work that is bounded by something else, and cannot be refused.
    pub(super) fn assign(&mut self, purpose: Purpose, job: Job) {
        let id = self.last_job.advance();
        if let Purpose::Request { call, request } = &purpose
            && let ReplyTo::Chat(chat) = &call.reply_to
        {
            self.state
                .owed
                .put(id, Owed { user: call.caller.user.clone(), chat: chat.clone(), request: request.clone() });
        }
        self.jobs.insert(id, purpose);
        self.effect(Effect::Work { id, job });
    }

    pub(super) fn pay_debts(&mut self) {
        let ids = self.state.owed.keys_where(|_| true);
        let debts: Vec<Owed> = ids.iter().filter_map(|id| self.state.owed.take(id)).collect();
        for Owed { user, chat, request } in debts {
            if let Some(caller) = self.caller_named(user, Place::Chat(chat.clone())) {
                // It passed the gate and was audited when it came.
                let call = Call::new(caller, ReplyTo::Chat(chat));
                let handled = self.carry_out(&call, request);
                self.respond(&call.reply_to, handled);
            }
        }
    }

    pub(super) fn worked(&mut self, id: JobId, outcome: Result<Outcome, String>) {
        self.state.owed.take(&id);
        let outcome = outcome.map_err(|why| self.mask.prose(&why));
        let failed = |why| Refusal::Failed { why };
        let (reply_to, handled) = match (self.jobs.remove(&id), outcome) {
            (Some(Purpose::Media(task)), outcome) => return self.media_fetched(task, outcome),
            (Some(Purpose::Release(session)), Ok(Outcome::Released { kept: Some(dir) })) => {
                let why = format!("{session} left work that is not merged, so I kept {}.", dir.display());
                return self.tell_owner(&Notice::Remarked { text: why });
            }
            (Some(Purpose::Release(_)) | None, _) => return,
            (Some(Purpose::SignIn { ticket, user }), outcome) => {
                (ReplyTo::Ticket(ticket), self.verified(user, matches!(outcome, Ok(Outcome::Verified(true)))))
            }
            (Some(Purpose::Password { ticket, origin, user }), Ok(Outcome::Hashed(hash))) => {
                (ReplyTo::Ticket(ticket), self.password_hashed(&origin, &user, hash))
            }
            (Some(Purpose::Password { ticket, .. }), outcome) => {
                (ReplyTo::Ticket(ticket), Err(failed(outcome.err().unwrap_or_default())))
            }
            (Some(Purpose::Request { call, request }), outcome) => {
                let handled = outcome.map_err(failed).and_then(|outcome| self.resume(&call, request, outcome));
                (call.reply_to, handled)
            }
        };
        self.respond(&reply_to, handled);
    }

    fn resume(&mut self, call: &Call, request: Request, outcome: Outcome) -> Handled {
        match (request, outcome) {
            (_, Outcome::Replied(result)) => result.map(|reply| Some(self.masked(reply))),
            (Request::AddProject { name, checks, .. }, Outcome::Located { dir, url }) => {
                self.project_located(name, dir, url, checks).map(Some)
            }
            (Request::Logout, Outcome::Unlinked { told_server }) => Ok(Some(self.unlinked(told_server))),
            (request, Outcome::SettingsRead { settings, paired }) => {
                let link_before = self.settings.whatsapp.clone();
                let warning = self.reconfigure(settings).err();
                let whatsapp = &self.settings.whatsapp;
                let moved = (whatsapp.transport, &whatsapp.waha) != (link_before.transport, &link_before.waha);
                if moved || request == Request::RestartLink {
                    self.restart_link(paired);
                }
                match (request, warning) {
                    (Request::Restart { session }, warning) => self.restart_session(call, session, warning),
                    (Request::RestartLink, warning) => Ok(Some(Reply::LinkRestarted { warning })),
                    (Request::Login { phone }, _) => self.log_in(phone).map(Some),
                    // A daemon restarted on a bad file would not come back.
                    (_, Some(why)) => Err(Refusal::Invalid { why }),
                    (Request::TestAlerts, None) => {
                        self.tell_owner_in_chat(&Notice::Test);
                        self.defer(call, Request::TestAlerts, Job::TestAlerts)
                    }
                    (_, None) => {
                        self.exit(true);
                        Ok(Some(Reply::Restarting))
                    }
                }
            }
            (_, outcome) => Err(Refusal::Failed { why: format!("Unexpected result: {outcome:?}") }),
        }
    }

    fn reconfigure(&mut self, read: Result<Arc<Settings>, String>) -> Result<(), String> {
        let read = read.map_err(|why| format!("The settings have a mistake, so the old ones stay in force. {why}"));
        self.troubled(Trouble::Settings, read.as_ref().err().cloned());
        self.settings = read?;
        self.mask = Mask::new(&self.settings);
        self.effect(Effect::Configure(self.settings.clone()));
        Ok(())
    }

    /// Logs and files come raw from the disk.
    fn masked(&self, mut reply: Reply) -> Reply {
        match &mut reply {
            Reply::Logs(lines) => lines.iter_mut().for_each(|line| line.text = self.mask.command(&line.text)),
            Reply::Diff { patch, .. } => *patch = self.mask.prose(patch),
            _ => {}
        }
        reply
    }
}
