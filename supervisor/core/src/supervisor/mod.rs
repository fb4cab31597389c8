//! Joins the machines into one pure function: an input goes in, writes and effects come out.

mod answers;
mod approvals;
mod chat;
mod io;
mod jobs;
mod link;
mod post;
mod requests;
mod routing;
mod runs;
mod sessions;
mod signin;
mod state;
mod tasks;
mod team;
mod turns;
mod views;

pub use io::*;
pub use state::{LoadError, State};
pub use tasks::MAX_MEDIA;

use crate::{
    ApprovalId, AuditEntry, AuditId, AuditKind, Condition, Generation, JobId, Mark, Mask, SessionId, Subject, TaskId,
    Ticket, Time, Update, UserName,
    access::Place,
    dice::Dice,
    notice::Notice,
    table::Write,
    text,
    wording::{Front, Voice},
};
use ccr_config::Settings;
use jiff::tz::TimeZone;
use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
    sync::Arc,
};

/// How much of a command or prompt the audit log keeps.
const LONGEST_AUDITED: usize = 4000;

/// What the supervisor must be told at its start.
pub struct Boot {
    pub now: Time,
    /// `agent.dir` and `restart.memory_cap` are filled in.
    pub settings: Arc<Settings>,
    pub settings_file: PathBuf,
    pub paired: bool,
    /// When the last run was last known to be alive.
    pub last_alive: Option<Time>,
    pub seed: [u8; 32],
    pub zone: TimeZone,
    pub pid: u32,
}

pub struct Supervisor {
    now: Time,
    started_at: Time,
    pid: u32,
    zone: TimeZone,
    settings: Arc<Settings>,
    settings_file: PathBuf,
    mask: Mask,
    dice: Dice,
    state: State,
    runs: BTreeMap<SessionId, runs::Run>,
    /// The tasks of each session that has any.
    queues: BTreeMap<SessionId, BTreeSet<TaskId>>,
    /// Requests to answer once a session has started or stopped.
    waiting: Vec<sessions::Waiter>,
    /// Who is waiting on each open approval. One with no holder has outlived its agent.
    holders: BTreeMap<ApprovalId, approvals::Holder>,
    connection: link::Connection,
    jobs: BTreeMap<JobId, jobs::Purpose>,
    last_job: JobId,
    last_generation: Generation,
    watchers: BTreeMap<Ticket, Origin>,
    sign_ins: signin::Attempts,
    troubles: BTreeMap<Trouble, String>,
    conditions: BTreeMap<Subject, Condition>,
    web: Option<String>,
    /// Set when it is on its way out; true if it should come back.
    exiting: Option<bool>,
    /// Something that is not saved has changed on the dashboard.
    stirred: bool,
    batch: Batch,
}

impl Supervisor {
    pub fn start(state: State, boot: Boot) -> (Self, Batch) {
        let mut this = Self {
            now: boot.now,
            started_at: boot.now,
            pid: boot.pid,
            zone: boot.zone,
            mask: Mask::new(&boot.settings),
            settings: boot.settings,
            settings_file: boot.settings_file,
            dice: Dice::new(boot.seed),
            state,
            runs: BTreeMap::new(),
            queues: BTreeMap::new(),
            waiting: Vec::new(),
            holders: BTreeMap::new(),
            connection: link::Connection::default(),
            jobs: BTreeMap::new(),
            last_job: JobId::default(),
            last_generation: Generation::default(),
            watchers: BTreeMap::new(),
            sign_ins: signin::Attempts::default(),
            troubles: BTreeMap::new(),
            conditions: BTreeMap::new(),
            web: None,
            exiting: None,
            stirred: false,
            batch: Batch::default(),
        };
        if let Some(at) = boot.last_alive {
            this.batch.writes.push(Write::Mark(Mark { at, subject: Subject::Daemon, condition: Condition::Down }));
        }
        this.start_tasks();
        this.audit(AuditKind::Restart, None, None, "ccrd started", "");
        this.start_link(boot.paired);
        this.start_approvals();
        this.start_sessions();
        this.pay_debts();
        let batch = this.finish();
        (this, batch)
    }

    pub fn handle(&mut self, now: Time, input: Input) -> Batch {
        self.now = now;
        match input {
            Input::Ticked => {
                self.tick_link();
                self.tick_approvals();
                self.tick_sessions();
            }
            Input::ClockJumped => {
                self.link_clock_jumped();
                self.sessions_clock_jumped();
            }
            Input::Requested { ticket, origin, request } => self.requested(ticket, origin, request),
            Input::Left(ticket) => {
                self.watchers.remove(&ticket);
                self.hook_left(ticket);
            }
            Input::Received(message) => self.received(message),
            Input::Linked { generation, report } => self.linked(generation, report),
            Input::Ran { session, generation, report } => self.ran(&session, generation, report),
            Input::HookAsked { ticket, question, consequences } => self.hook_asked(ticket, question, consequences),
            Input::Worked { job, outcome } => self.worked(job, outcome),
            Input::Indexed { project, done, total } => self.push_to_admins(&Update::Indexing { project, done, total }),
            Input::Served(address) => self.web = address,
            Input::Troubled { trouble, why } => self.troubled(trouble, why),
            Input::Evicted(rivals) => {
                self.audit(AuditKind::Eviction, None, None, &rivals.join(", "), "evicted");
                self.tell_owner(&Notice::Evicted { rivals });
            }
            Input::ExitAsked => self.exit(false),
        }
        self.finish()
    }

    /// When `Input::Ticked` is next due.
    pub fn deadline(&self) -> Option<Time> {
        [self.link_deadline(), self.approvals_deadline(), self.sessions_deadline()].into_iter().flatten().min()
    }

    fn finish(&mut self) -> Batch {
        self.deliver_tasks();
        self.answer_waiters();
        self.send_mail();
        self.mark_conditions();
        if let Some(restart) = self.exiting.filter(|_| self.runs.is_empty()) {
            self.effect(Effect::Exit { restart });
        }
        self.state.save(&mut self.batch.writes);
        if std::mem::take(&mut self.stirred) || !self.batch.writes.is_empty() {
            self.push(&Update::Changed, |caller| matches!(caller.place, Place::Web(_)));
        }
        std::mem::take(&mut self.batch)
    }

    fn effect(&mut self, effect: Effect) {
        self.batch.effects.push(effect);
    }

    fn voice(&self, front: Front) -> Voice {
        Voice::new(front, self.now, self.zone.clone())
    }

    fn audit(
        &mut self,
        kind: AuditKind,
        user: Option<&UserName>,
        session: Option<&SessionId>,
        text: &str,
        outcome: &str,
    ) {
        let task: Option<TaskId> = session.and_then(|session| self.current_task(session)).map(|task| task.view.id);
        let masked = self.mask.command(text);
        let text = match text::head(&masked, LONGEST_AUDITED) {
            (_, 0) => masked,
            (start, more) => format!("{start}… and {more} more characters"),
        };
        self.batch.writes.push(Write::Audit(AuditEntry {
            id: AuditId::default(),
            at: self.now,
            kind,
            user: user.cloned(),
            session: session.cloned(),
            task: task.filter(|_| kind != AuditKind::Command),
            text,
            outcome: outcome.to_owned(),
        }));
    }

    fn troubled(&mut self, trouble: Trouble, why: Option<String>) {
        let disk =
            |this: &Self| this.troubles.contains_key(&Trouble::Database) || this.troubles.contains_key(&Trouble::Logs);
        let disk_was_full = disk(self);
        let before = match &why {
            Some(why) => self.troubles.insert(trouble, why.clone()),
            None => self.troubles.remove(&trouble),
        };
        self.stirred |= before != why;
        match (trouble, why) {
            (_, why) if why == before => {}
            (Trouble::Database | Trouble::Logs, Some(why)) if !disk_was_full => {
                self.tell_owner(&Notice::Troubled { why })
            }
            (Trouble::Database | Trouble::Logs, None) if !disk(self) => self.tell_owner(&Notice::DiskHealed),
            (Trouble::Guard, Some(why)) => self.tell_owner(&Notice::Troubled { why }),
            (_, Some(why)) => self.effect(Effect::Log(why)),
            (_, None) => {}
        }
    }

    /// While nothing can be saved, nothing may begin that a crash must not forget.
    fn can_save(&self) -> bool {
        !self.troubles.contains_key(&Trouble::Database)
    }

    fn exit(&mut self, restart: bool) {
        self.exiting = Some(restart);
        self.end_sessions();
    }
}
