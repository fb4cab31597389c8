//! Stands in for the daemon: a store, a clock, processes and a WhatsApp server, each as obliging as a test wants.

mod agent;
mod people;

pub use agent::*;
pub use people::*;

use ccr_channel::{Content, LinkEvent, Outbound};
use ccr_config::Settings;
use ccr_core::{
    AuditEntry, Generation, JobId, Refusal, Reply, SessionId, TaskId, TaskView, Ticket, Time, Update,
    agent::{AgentCommand, AgentEvent},
    grammar::{self, Prefix},
    supervisor::*,
    table::{Record, Write},
};
use ccr_guard_hook::hook::Decision;
use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};

/// Monday 4 January 2027, 09:00 UTC.
pub const START: Time = Time(1_799_053_200_000);

pub const fn secs(seconds: u64) -> Duration {
    Duration::from_secs(seconds)
}

pub const fn mins(minutes: u64) -> Duration {
    Duration::from_mins(minutes)
}

pub fn name<T: std::str::FromStr<Err: std::fmt::Debug>>(text: &str) -> T {
    text.parse().unwrap()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in {text:?}");
}

/// What happens with no word from the test.
#[derive(Clone, Copy)]
pub struct Manners {
    pub agents_start: bool,
    pub agents_exit: bool,
    pub agents_pong: bool,
    pub server_connects: bool,
    pub server_pongs: bool,
    pub server_acks: bool,
    pub narrate: bool,
}

pub const OBLIGING: Manners = Manners {
    agents_start: true,
    agents_exit: true,
    agents_pong: true,
    server_connects: true,
    server_pongs: true,
    server_acks: true,
    narrate: true,
};

#[derive(Default)]
pub struct Seen {
    pub tasks: BTreeMap<TaskId, TaskView>,
    pub audit: Vec<AuditEntry>,
    pub launches: Vec<(Time, Launch)>,
    /// Everything but probes.
    pub told: Vec<(SessionId, AgentCommand)>,
    pub terminated: Vec<SessionId>,
    pub killed: Vec<SessionId>,
    pub link: Vec<(Time, LinkCommand)>,
    pub wire: Vec<(Time, Outbound)>,
    /// Headline and text.
    pub alerts: Vec<(String, String)>,
    pub logs: Vec<String>,
    pub replies: BTreeMap<Ticket, Result<Reply, Refusal>>,
    pub pushes: Vec<(Ticket, Update)>,
    pub dismissed: Vec<Ticket>,
    pub decisions: Vec<(Ticket, Decision)>,
    /// Those that the world does not do by itself.
    pub jobs: Vec<(JobId, Job)>,
    pub exit: Option<bool>,
    pub writes: usize,
}

pub struct World {
    pub now: Time,
    /// What is in the settings file.
    pub settings: Settings,
    pub settings_error: Option<String>,
    pub paired: bool,
    pub manners: Manners,
    pub seen: Seen,
    pub store: BTreeMap<(String, String), String>,
    pub processes: BTreeMap<SessionId, Generation>,
    pub connection: Generation,
    /// The daemon dies after this many more commits and effects.
    pub fuse: Option<usize>,
    supervisor: Option<Supervisor>,
    pending: VecDeque<Input>,
    serial: i64,
    read_up_to: usize,
}

impl World {
    pub fn new() -> Self {
        Self::with(|_| {})
    }

    /// Up and connected, after `prepare` has had its say.
    pub fn with(prepare: impl FnOnce(&mut Self)) -> Self {
        let mut settings = Settings::default();
        settings.agent.dir = Some("/home/me/work".into());
        let mut world = Self {
            now: START,
            settings,
            settings_error: None,
            paired: true,
            manners: OBLIGING,
            seen: Seen::default(),
            store: BTreeMap::new(),
            processes: BTreeMap::new(),
            connection: Generation::default(),
            fuse: None,
            supervisor: None,
            pending: VecDeque::new(),
            serial: 0,
            read_up_to: 0,
        };
        prepare(&mut world);
        world.reboot();
        world
    }

    /// As after kill -9: only the store is left.
    pub fn reboot(&mut self) {
        let mut state = State::default();
        for ((shelf, key), body) in &self.store {
            state.load(&Record { shelf: shelf.clone(), key: key.clone(), body: Some(body.clone()) }).unwrap();
        }
        self.processes.clear();
        self.pending.clear();
        let mut seed = [0; 32];
        seed[..8].copy_from_slice(&self.next_serial().to_le_bytes());
        let boot = Boot {
            now: self.now,
            settings: Arc::new(self.settings.clone()),
            settings_file: "/home/me/.config/ccr/ccr.toml".into(),
            paired: self.paired,
            last_alive: None,
            seed,
            zone: jiff::tz::TimeZone::UTC,
            pid: 100,
        };
        let (supervisor, batch) = Supervisor::start(state, boot);
        self.supervisor = Some(supervisor);
        self.apply(batch);
        self.feed(Input::Served(Some("http://127.0.0.1:8088".into())));
    }

    pub fn is_alive(&self) -> bool {
        self.supervisor.is_some()
    }

    pub fn deadline(&self) -> Option<Time> {
        self.supervisor.as_ref()?.deadline()
    }

    /// Handles `input`, and all that follows from it at once.
    pub fn feed(&mut self, input: Input) {
        self.pending.push_back(input);
        while let (Some(supervisor), Some(input)) = (&mut self.supervisor, self.pending.pop_front()) {
            let ticked = matches!(input, Input::Ticked);
            let batch = supervisor.handle(self.now, input);
            assert!(!ticked || supervisor.deadline().is_none_or(|at| at > self.now), "a tick left a deadline behind");
            self.apply(batch);
        }
    }

    pub fn wait(&mut self, length: Duration) {
        let end = self.now + length;
        while let Some(at) = self.deadline().filter(|&at| at <= end) {
            self.now = self.now.max(at);
            self.feed(Input::Ticked);
        }
        self.now = end;
    }

    pub fn link(&mut self, event: LinkEvent) {
        self.feed(Input::Linked { generation: self.connection, report: LinkReport::Happened(event) });
    }

    /// When each connection was opened.
    pub fn openings(&self) -> Vec<Time> {
        let opened = self.seen.link.iter().filter(|(_, command)| matches!(command, LinkCommand::Open { .. }));
        opened.map(|(at, _)| *at).collect()
    }

    fn next_serial(&mut self) -> i64 {
        self.serial += 1;
        self.serial
    }

    fn survives(&mut self) -> bool {
        if self.fuse == Some(0) {
            self.supervisor = None;
        }
        self.fuse = self.fuse.and_then(|left| left.checked_sub(1));
        self.is_alive()
    }

    fn apply(&mut self, Batch { writes, effects }: Batch) {
        if !self.survives() {
            return;
        }
        self.seen.writes += writes.len();
        for write in writes {
            match write {
                Write::Record(Record { shelf, key, body: Some(body) }) => drop(self.store.insert((shelf, key), body)),
                Write::Record(Record { shelf, key, body: None }) => drop(self.store.remove(&(shelf, key))),
                Write::Task(task) => drop(self.seen.tasks.insert(task.id, task)),
                Write::Audit(entry) => self.seen.audit.push(entry),
                Write::Mark(_) => {}
            }
        }
        for effect in effects {
            if self.survives() {
                self.carry_out(effect);
            }
        }
    }

    fn carry_out(&mut self, effect: Effect) {
        match effect {
            Effect::Reply { ticket, result } => assert!(self.seen.replies.insert(ticket, result).is_none()),
            Effect::Push { ticket, update } => self.seen.pushes.push((ticket, update)),
            Effect::Dismiss(ticket) => self.seen.dismissed.push(ticket),
            Effect::Decide { ticket, decision } => self.seen.decisions.push((ticket, decision)),
            Effect::Launch(launch) => {
                let session = launch.workspace.session.clone();
                assert!(self.processes.insert(session.clone(), launch.generation).is_none(), "two runs of {session}");
                if self.manners.agents_start {
                    self.queue_report(&session, RunReport::Spawned { pid: 200, dir: launch.workspace.base.clone() });
                    self.queue_report(&session, RunReport::Happened(AgentEvent::Readied));
                }
                self.seen.launches.push((self.now, *launch));
            }
            Effect::Tell { session, command: AgentCommand::Probe, .. } if self.manners.agents_pong => {
                self.queue_report(&session, RunReport::Happened(AgentEvent::Ponged));
            }
            Effect::Tell { command: AgentCommand::Probe, .. } | Effect::Configure(_) => {}
            Effect::Tell { session, generation, command, binding } => {
                assert_eq!(self.processes.get(&session), Some(&generation));
                if let AgentCommand::Prompt { task, .. } = &command {
                    assert!(binding && self.seen.tasks[task].state == ccr_core::TaskState::Running);
                }
                self.seen.told.push((session, command));
            }
            Effect::Terminate(session) => {
                if self.manners.agents_exit {
                    self.queue_report(&session, ended("It was ended by SIGTERM."));
                }
                self.seen.terminated.push(session);
            }
            Effect::Kill(session) => {
                self.queue_report(&session, ended("It was killed."));
                self.seen.killed.push(session);
            }
            Effect::Link(command) => self.serve(command),
            Effect::Alert { headline, text } => self.seen.alerts.push((headline, text)),
            Effect::Work { id, job } => match self.work(&job) {
                Some(outcome) => self.pending.push_front(Input::Worked { job: id, outcome: Ok(outcome) }),
                None => self.seen.jobs.push((id, job)),
            },
            Effect::Log(line) => self.seen.logs.push(line),
            Effect::Exit { restart } => self.seen.exit = Some(restart),
        }
    }

    fn work(&self, job: &Job) -> Option<Outcome> {
        Some(match job {
            Job::ReadSettings => {
                let settings = self.settings_error.clone().map_or_else(|| Ok(Arc::new(self.settings.clone())), Err);
                Outcome::SettingsRead { settings, paired: self.paired }
            }
            Job::LocateProject { name, .. } => {
                let url = Some(format!("https://me:hunter2@git.example/{name}"));
                Outcome::Located { dir: format!("/home/me/code/{name}").into(), url }
            }
            Job::HashPassword(password) => Outcome::Hashed(password.expose().chars().rev().collect()),
            Job::VerifyPassword { password, hash } => {
                Outcome::Verified(*hash == Some(password.expose().chars().rev().collect()))
            }
            Job::Unlink => Outcome::Unlinked { told_server: true },
            _ => return None,
        })
    }

    fn serve(&mut self, command: LinkCommand) {
        let mut reports = Vec::new();
        match &command {
            LinkCommand::Open { generation, opening } => {
                self.connection = *generation;
                if self.manners.server_connects && matches!(opening, ccr_channel::Opening::Resume { .. }) {
                    let events = [LinkEvent::Connected { number: name(LINKED) }, LinkEvent::BacklogEnded];
                    reports.extend(events.map(LinkReport::Happened));
                }
            }
            LinkCommand::Probe if self.manners.server_pongs => reports.push(LinkReport::Heard(self.now)),
            LinkCommand::Send(message) => {
                if let Some(text) = words(&message.content) {
                    assert!(text.starts_with("[ccr] ") && grammar::read(text, Prefix::Optional).is_none(), "{text}");
                }
                self.narrate(format_args!("to {:?}", message.chat), &message.content);
                self.seen.wire.push((self.now, message.clone()));
                if self.manners.server_acks {
                    let accepted = LinkEvent::Accepted { id: message.id.clone(), wire_id: message.id.clone() };
                    reports.push(LinkReport::Happened(accepted));
                }
            }
            LinkCommand::Probe | LinkCommand::Close | LinkCommand::Hunt => {}
        }
        self.seen.link.push((self.now, command));
        let generation = self.connection;
        self.pending.extend(reports.into_iter().map(|report| Input::Linked { generation, report }));
    }

    fn narrate(&self, who: std::fmt::Arguments<'_>, content: &Content) {
        if self.manners.narrate {
            let text = match content {
                Content::Reaction { emoji, .. } => emoji.clone(),
                Content::Edit { text, .. } => format!("(edit) {text}"),
                Content::Document { file_name, caption, .. } => format!("({file_name}) {caption}"),
                Content::Text(text) => ccr_core::text::head(text, 600).0.replace('\n', "\n        "),
            };
            println!("{:>6}s {who}: {text}", self.now.since(START).as_secs());
        }
    }
}

/// The text that a phone shows.
pub fn words(content: &Content) -> Option<&str> {
    match content {
        Content::Text(text) | Content::Edit { text, .. } | Content::Document { caption: text, .. } => Some(text),
        Content::Reaction { .. } => None,
    }
}

/// Names the seed of a simulation that fails.
pub struct Seed(pub u64);

impl Drop for Seed {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("with seed {}", self.0);
        }
    }
}
