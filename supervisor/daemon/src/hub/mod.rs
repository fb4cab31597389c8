//! The one owner of the state. It hands each input to the supervisor, commits the writes, and only then acts.

mod callers;
mod effects;

use crate::{
    alerts::Alerts,
    clock,
    daemon::{Daemon, Mail},
    front::dashboard::Dashboard,
    instance::Instance,
    link::Link,
    run::Run,
    store::{Saver, Store},
};
use anyhow::{Result, anyhow};
use callers::Callers;
use ccr_core::{
    SessionId, Time,
    supervisor::{Batch, Boot, Effect, Input, RunReport, Supervisor, Trouble},
};
use ccr_systemd::notify;
use std::{
    collections::{BTreeMap, VecDeque},
    sync::Arc,
    time::Duration,
};
use tokio::{
    sync::mpsc,
    time::{Instant, sleep_until, timeout},
};

/// How often the hub does its chores, unless systemd's watchdog wants them sooner.
const ROUND: Duration = Duration::from_mins(1);
/// The same while there is a full disk to watch or old history to remove.
const BUSY_ROUND: Duration = Duration::from_secs(1);
const PRUNE_EVERY: Duration = Duration::from_hours(1);
const LAST_ANSWERS: Duration = Duration::from_secs(2);

#[derive(Clone, Copy, PartialEq)]
pub enum Parting {
    Stop,
    Restart,
}

pub struct Hub {
    daemon: Arc<Daemon>,
    supervisor: Supervisor,
    saver: Saver,
    instance: Instance,
    callers: Callers,
    runs: BTreeMap<SessionId, Run>,
    link: Link,
    dashboard: Dashboard,
    alerts: Alerts,
    /// Inputs that come before any further mail.
    urgent: VecDeque<Input>,
    /// Effects that wait for the writes before them to be committed.
    held: Vec<Effect>,
    /// What the supervisor was last told of the database and of the logs.
    troubles: BTreeMap<Trouble, String>,
    round_at: Instant,
    prune_at: Instant,
    parting: Option<Parting>,
}

impl Hub {
    pub async fn start(daemon: Arc<Daemon>, store: Store, instance: Instance) -> Result<Self> {
        let link = Link::new(daemon.clone());
        let mut seed = [0; 32];
        getrandom::fill(&mut seed).map_err(|error| anyhow!("no random numbers: {error}"))?;
        let boot = Boot {
            now: clock::now(),
            settings: daemon.settings(),
            settings_file: daemon.paths.settings(),
            paired: link.transport(&daemon.settings()).is_some_and(|transport| transport.is_paired()),
            last_alive: store.was_cut_off()?.then_some(instance.last_alive),
            seed,
            zone: jiff::tz::TimeZone::system(),
            pid: std::process::id(),
        };
        let (supervisor, batch) = Supervisor::start(store.state()?, boot);
        let mut hub = Self {
            supervisor,
            saver: Saver::new(store),
            instance,
            callers: Callers::default(),
            runs: BTreeMap::new(),
            link,
            dashboard: Dashboard::default(),
            alerts: Alerts::new(daemon.clone()),
            daemon,
            urgent: VecDeque::new(),
            held: Vec::new(),
            troubles: BTreeMap::new(),
            round_at: Instant::now() + BUSY_ROUND,
            prune_at: Instant::now(),
            parting: None,
        };
        tracing::info!("ccrd {} started, with pid {}", env!("CARGO_PKG_VERSION"), std::process::id());
        hub.settle(batch).await;
        hub.configure().await;
        hub.catch_up().await;
        Ok(hub)
    }

    pub async fn run(mut self, mut mail: mpsc::Receiver<Mail>) -> Parting {
        let parting = loop {
            if let Some(parting) = self.parting {
                break parting;
            }
            let wait = |due: Time| Instant::now() + due.since(clock::now()).min(ROUND);
            let wake_at = self.supervisor.deadline().map_or(self.round_at, |due| wait(due).min(self.round_at));
            tokio::select! {
                Some(mail) = mail.recv() => self.open(mail).await,
                () = sleep_until(wake_at) => self.wake().await,
            }
        };
        if parting == Parting::Stop {
            notify::stopping();
        }
        drop((mail, self.callers));
        let (_, ()) = tokio::join!(timeout(LAST_ANSWERS, self.daemon.answering.write()), self.link.shut());
        self.saver.mend();
        tracing::info!("ccrd stopped");
        parting
    }

    async fn open(&mut self, mail: Mail) {
        match mail {
            Mail::Input(input) => self.feed(input).await,
            Mail::Call { ticket, origin, request, answer, updates } => {
                self.callers.expect(ticket, answer, updates, &self.daemon);
                self.feed(Input::Requested { ticket, origin, request }).await;
            }
            Mail::Hook { ticket, question, consequences, decision } => {
                self.callers.hold(ticket, decision);
                self.feed(Input::HookAsked { ticket, question, consequences }).await;
            }
            Mail::Delivery(delivery) => {
                // On a disk known to be full, whatever needs saving is refused. Holding the message back would
                // only keep a later `stop` from getting through.
                let refusing = self.troubles.contains_key(&Trouble::Database);
                self.feed(Input::Received(delivery.message)).await;
                if self.saver.is_current() || refusing {
                    let _ = delivery.stored.send(());
                }
            }
            Mail::LogFailed => {
                self.check_logs();
                self.catch_up().await;
            }
        }
    }

    async fn wake(&mut self) {
        if self.supervisor.deadline().is_some_and(|due| due <= clock::now()) {
            self.urgent.extend(self.link.last_heard().into_iter().chain([Input::Ticked]));
        }
        if self.round_at <= Instant::now() {
            self.do_chores().await;
        }
        self.catch_up().await;
    }

    async fn do_chores(&mut self) {
        let now = Instant::now();
        notify::feed_watchdog();
        self.instance.show_life();
        self.round_at = now + notify::watchdog_period().unwrap_or(ROUND).min(ROUND);
        if self.saver.trouble().is_some() {
            self.saver.mend();
            self.settle(Batch::default()).await;
        }
        // In the same round as the mending, or a disk that keeps filling would never be pruned.
        if self.saver.trouble().is_none() && self.prune_at <= now {
            let retention = self.daemon.settings().audit.retention;
            match self.saver.prune(clock::now() - retention) {
                true => self.hurry_chores(),
                false => self.prune_at = now + PRUNE_EVERY.min(retention / 10),
            }
        }
        self.check_logs();
        self.urgent.extend(self.daemon.gate.refresh().1);
    }

    fn hurry_chores(&mut self) {
        self.round_at = self.round_at.min(Instant::now() + BUSY_ROUND);
    }

    fn check_logs(&mut self) {
        let why = self.daemon.logs.mend().map(|cause| format!("Output is missing from the logs: {cause}."));
        self.report(Trouble::Logs, why);
    }

    fn report(&mut self, trouble: Trouble, why: Option<String>) {
        let told = match &why {
            Some(why) => {
                self.hurry_chores();
                self.troubles.insert(trouble, why.clone())
            }
            None => self.troubles.remove(&trouble),
        };
        if told != why {
            self.urgent.push_front(Input::Troubled { trouble, why });
        }
    }

    pub async fn feed(&mut self, input: Input) {
        self.urgent.push_back(input);
        self.catch_up().await;
    }

    async fn catch_up(&mut self) {
        while let Some(input) = self.urgent.pop_front() {
            match &input {
                Input::Ran { session, report: RunReport::Ended { .. }, .. } => drop(self.runs.remove(session)),
                Input::Left(ticket) => self.callers.forget(*ticket),
                _ => {}
            }
            let batch = self.supervisor.handle(clock::now(), input);
            self.settle(batch).await;
        }
    }

    async fn settle(&mut self, batch: Batch) {
        self.saver.save(batch.writes);
        let released = if self.saver.is_current() { std::mem::take(&mut self.held) } else { Vec::new() };
        for effect in released.into_iter().chain(batch.effects) {
            self.carry_out(effect).await;
        }
        self.report(Trouble::Database, self.saver.trouble().cloned());
    }
}
