//! The restart ladder through the whole supervisor, against a model, over random orders of events.

use crate::world::*;
use ccr_core::{
    Generation, Request, SessionId, SessionState, TaskState, Time,
    agent::{AgentCommand, AgentEvent, Ending},
    supervisor::{Input, Origin, RunReport},
};
use std::{collections::BTreeSet, time::Duration};

const SEEDS: u64 = 2000;
const EVENTS: usize = 40;
const STEPS: [u64; 4] = [5, 30, 120, 600];
const STABLE_AFTER: Duration = mins(5);

/// What the manual promises, written without the supervisor's own types.
#[derive(Default)]
struct Model {
    stopped: bool,
    crashes_in_a_row: usize,
    restarts: u32,
    attempt_at: Option<Time>,
    up_since: Option<Time>,
    /// The present process has been asked to end.
    dismissed: bool,
    /// The owner cut the wait short.
    watched: bool,
    recovery_owed: bool,
    downs: usize,
    recoveries: usize,
}

struct Simulation {
    world: World,
    model: Model,
    dice: fastrand::Rng,
    old_runs: Vec<Generation>,
    launches_checked: usize,
}

impl Simulation {
    fn new(seed: u64) -> Self {
        let world = World::with(|world| {
            world.manners = Manners { agents_start: false, agents_exit: false, narrate: false, ..OBLIGING };
            // Probes have tests of their own, and would be most of the work here.
            let long = Duration::from_hours(1000);
            world.settings.whatsapp.probe_after = long;
            (world.settings.restart.frozen_after, world.settings.restart.stalled_after) = (long, long);
        });
        let dice = fastrand::Rng::with_seed(seed);
        Self { world, model: Model::default(), dice, old_runs: Vec::new(), launches_checked: 0 }
    }

    fn process(&self) -> Option<Generation> {
        self.world.processes.get(&SessionId::main()).copied()
    }

    fn ask(&mut self, request: Request) {
        self.world.send(Origin::Terminal, request);
    }

    fn end_on_request(&mut self) {
        let model = &mut self.model;
        (model.crashes_in_a_row, model.attempt_at, model.up_since, model.watched) = (0, None, None, false);
        model.dismissed = self.world.processes.contains_key(&SessionId::main());
    }

    fn exit(&mut self) {
        let Some(generation) = self.process() else { return };
        self.old_runs.push(generation);
        let model = &mut self.model;
        model.up_since = None;
        if !std::mem::take(&mut model.dismissed) {
            model.attempt_at = Some(self.world.now + secs(STEPS[model.crashes_in_a_row.min(3)]));
            model.downs += usize::from(std::mem::take(&mut model.watched) || model.crashes_in_a_row == 0);
            model.crashes_in_a_row += 1;
            model.restarts += 1;
            model.recovery_owed = true;
        }
        self.world.crash("main");
    }

    fn wait(&mut self, length: Duration) {
        let (before, killed) = (self.process(), self.world.seen.killed.len());
        self.world.wait(length);
        let model = &mut self.model;
        if self.world.seen.killed.len() > killed {
            assert!(std::mem::take(&mut model.dismissed), "killed unasked");
            self.old_runs.extend(before);
        }
        if model.up_since.is_some_and(|since| since + STABLE_AFTER <= self.world.now) {
            (model.crashes_in_a_row, model.watched) = (0, false);
            model.recoveries += usize::from(std::mem::take(&mut model.recovery_owed));
        }
    }

    fn late_event(&mut self) {
        let Some(&generation) = self.dice.choice(&self.old_runs) else { return };
        let tasks = self.world.running_tasks("main");
        let report = match self.dice.u8(..5) {
            0 => ended("late"),
            1 => RunReport::Spawned { pid: 1, dir: "/late".into() },
            2 => RunReport::Reviewed(Box::new(push())),
            3 => RunReport::Happened(AgentEvent::Unfit { why: "late".into() }),
            _ => RunReport::Happened(AgentEvent::TurnEnded { tasks, ending: Ending::Interrupted, cost_usd: None }),
        };
        let before = (self.world.seen.writes, self.world.seen.told.len(), self.world.deadline());
        self.world.feed(Input::Ran { session: SessionId::main(), generation, report });
        assert_eq!(before, (self.world.seen.writes, self.world.seen.told.len(), self.world.deadline()));
    }

    fn step(&mut self) {
        let starting = self.process().is_some() && self.model.up_since.is_none() && !self.model.dismissed;
        match self.dice.u8(..32) {
            0..12 if starting => {
                self.model.up_since = Some(self.world.now);
                self.world.report("main", RunReport::Spawned { pid: 7, dir: "/home/me/work".into() });
                self.world.agent("main", AgentEvent::Readied);
            }
            0..8 => {
                let longest = self.dice.choice([3_000, 40_000, 700_000]).unwrap();
                let until_attempt =
                    self.model.attempt_at.filter(|_| self.dice.bool()).map(|at| at.since(self.world.now));
                let length = until_attempt.unwrap_or(Duration::from_millis(self.dice.u64(..longest)));
                self.wait(length);
            }
            8..20 => self.exit(),
            20 => {
                self.end_on_request();
                (self.model.stopped, self.model.recovery_owed) = (true, false);
                self.ask(Request::Stop { session: None });
            }
            21 => {
                self.end_on_request();
                self.model.stopped = false;
                self.ask(Request::Restart { session: None });
            }
            22 | 23 if self.model.stopped || self.dice.u8(..4) == 0 => {
                self.model.watched |= self.model.attempt_at.take().is_some();
                self.model.stopped = false;
                self.ask(Request::Start { session: None });
            }
            22..26 => self.world.text("/ccr say work"),
            26 if !self.world.running_tasks("main").is_empty() => self.world.answer("main", "done"),
            26 | 27 => self.late_event(),
            28 => self.world.feed(Input::Ticked),
            29 if self.model.up_since.is_some() => {
                let short = Duration::from_millis(self.dice.u64(..2));
                self.wait(STABLE_AFTER - short);
            }
            _ => {
                (self.model.up_since, self.model.dismissed, self.model.watched) = (None, false, false);
                self.old_runs.clear();
                self.world.reboot();
            }
        }
    }

    fn check(&mut self) {
        for (at, _) in &self.world.seen.launches[self.launches_checked..] {
            assert!(!self.model.stopped, "launched against the owner's wish");
            assert!(self.model.attempt_at.take().is_none_or(|due| due == *at), "launched at the wrong time");
        }
        self.launches_checked = self.world.seen.launches.len();
        let waiting = self.model.attempt_at.is_some_and(|at| at > self.world.now);
        assert!(self.process().is_some() || self.model.stopped || waiting, "it should be running");
        let view = self.world.session("main");
        assert_eq!((view.restarts, view.next_attempt), (self.model.restarts, self.model.attempt_at));
        assert_eq!(view.state == SessionState::Stopped, self.model.stopped);
        assert_eq!(view.state == SessionState::Backoff, waiting);
    }

    fn check_the_end(&mut self) {
        self.ask(Request::Stop { session: None });
        self.world.wait(secs(10));
        let texts = self.world.texts();
        let count = |part: &str| texts.iter().filter(|text| text.contains(part)).count();
        assert_eq!(count("main is down. It exited with status 1.\nLast output"), self.model.downs);
        assert_eq!(count("has recovered"), self.model.recoveries);

        let mut given = BTreeSet::new();
        for command in self.world.told() {
            let AgentCommand::Prompt { task, .. } = command else { panic!("{command:?}") };
            assert!(given.insert(task), "a prompt was sent twice");
        }
        for task in self.world.seen.tasks.values() {
            let ends = if given.contains(&task.id) {
                [TaskState::Done, TaskState::Uncertain]
            } else {
                [TaskState::Cancelled; 2]
            };
            assert!(ends.contains(&task.state), "{task:?}");
        }
        let uncertain = self.world.seen.tasks.values().filter(|task| task.state == TaskState::Uncertain);
        assert_eq!(count("is uncertain"), uncertain.count());
        assert!(self.world.deadline().is_none_or(|at| at > self.world.now + Duration::from_hours(900)));
    }
}

#[test]
fn the_ladder_keeps_its_promises_in_any_order_of_events() {
    let (mut longest_loop, mut recoveries) = (0, 0);
    for seed in 0..SEEDS {
        let _seed = Seed(seed);
        let mut simulation = Simulation::new(seed);
        for _ in 0..EVENTS {
            simulation.check();
            simulation.step();
            longest_loop = longest_loop.max(simulation.model.crashes_in_a_row);
        }
        simulation.check();
        simulation.check_the_end();
        recoveries += simulation.model.recoveries;
    }
    assert!(longest_loop > STEPS.len() && recoveries > 100, "too tame: {longest_loop}, {recoveries}");
}
