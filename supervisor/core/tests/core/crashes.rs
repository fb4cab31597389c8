//! The daemon dies at random moments under traffic: before a commit, after it, or between two effects.

use crate::world::*;
use ccr_channel::Inbound;
use ccr_core::{AuditKind, Request, TaskState, agent::AgentCommand, supervisor::Origin};
use std::collections::{BTreeMap, BTreeSet, VecDeque};

const SEEDS: u64 = 200;
const EVENTS: usize = 60;

#[derive(Default)]
struct Traffic {
    /// What the server holds until ccr acknowledges it.
    unacknowledged: VecDeque<Inbound>,
    all: Vec<Inbound>,
    says: usize,
    restarts: usize,
    calls: usize,
    deaths: usize,
}

impl Traffic {
    fn send(&mut self, world: &mut World, text: &str) {
        let message = world.message(text);
        self.all.push(message.clone());
        self.unacknowledged.push_back(message);
    }

    fn flush(&mut self, world: &mut World) {
        while let Some(message) = self.unacknowledged.front() {
            world.deliver(message.clone());
            if !world.is_alive() {
                return;
            }
            self.unacknowledged.pop_front();
        }
    }

    fn step(&mut self, world: &mut World, dice: &mut fastrand::Rng) {
        let busy = !world.running_tasks("main").is_empty();
        match dice.u8(..16) {
            0..5 => {
                self.says += 1;
                self.send(world, &format!("/ccr say job {}.", self.says));
            }
            5..9 if busy => finish_task(world),
            9 if busy => {
                self.calls += 1;
                let call = ccr_core::agent::CallId(self.calls.to_string());
                world.tries("main", ccr_core::supervisor::Review { call, ..push() });
            }
            10 => {
                let open = world.store.keys().find(|(shelf, _)| shelf == "approvals").map(|(_, id)| id.clone());
                open.into_iter().for_each(|id| self.send(world, &format!("/ccr allow {id}")));
            }
            11 => self.unacknowledged.extend(dice.choice(&self.all).cloned()),
            12 if dice.bool() => {
                self.restarts += 1;
                self.send(world, "/ccr restart");
            }
            12 => world.drop_link(),
            13 => world.manners.server_acks = dice.u8(..4) > 0,
            _ => world.wait(secs(dice.u64(..8))),
        }
        self.flush(world);
    }
}

fn finish_task(world: &mut World) {
    let prompt = world.seen.tasks[&world.running_tasks("main")[0]].prompt.clone();
    world.answer("main", &format!("did {prompt}"));
}

fn check(world: &mut World, traffic: &Traffic) {
    let mut shown = BTreeMap::new();
    let mut order = Vec::new();
    for message in world.mail() {
        match shown.insert(message.id.clone(), text_of(&message)) {
            Some(before) => assert_eq!(before, text_of(&message), "one id, two texts"),
            None => order.push(text_of(&message)),
        }
    }
    let (mut given, mut calls) = (BTreeSet::new(), BTreeSet::new());
    for command in world.told() {
        match command {
            AgentCommand::Prompt { text, task, .. } => assert!(given.insert(task), "{text} ran twice"),
            AgentCommand::Allow { call } => assert!(calls.insert(call)),
            other => panic!("{other:?}"),
        }
    }
    let audited = |kind, part: &str| {
        let entries = world.seen.audit.iter().filter(|entry| entry.kind == kind);
        entries.filter(|entry| entry.text.starts_with(part) && entry.user.is_some()).count()
    };
    assert!(calls.len() <= audited(AuditKind::Decision, "git push"), "a push that nobody allowed");
    assert_eq!(
        audited(AuditKind::Command, "restart") - audited(AuditKind::Command, "restart --link"),
        traffic.restarts
    );
    assert_eq!(audited(AuditKind::Restart, "restart"), traffic.restarts);

    let tasks: Vec<_> = world.seen.tasks.values().filter(|task| task.by.is_some()).collect();
    let prompts: Vec<_> = tasks.iter().map(|task| task.prompt.clone()).collect();
    assert_eq!(prompts, (1..=traffic.says).map(|number| format!("job {number}.")).collect::<Vec<_>>());
    let mut last = None;
    for task in tasks {
        let expected = match task.state {
            TaskState::Done => format!("main: did {}", task.prompt),
            TaskState::Uncertain => format!("main was cut off during \"{}\"", task.prompt),
            _ => panic!("{task:?}"),
        };
        let places: Vec<_> = (0..order.len()).filter(|&at| order[at].starts_with(&expected)).collect();
        assert!(places.len() == 1 && Some(places[0]) > last, "{expected} is at {places:?}");
        last = Some(places[0]);
    }
}

#[test]
fn no_command_runs_twice_and_no_stored_reply_is_lost() {
    let mut deaths = 0;
    for seed in 0..SEEDS {
        let _seed = Seed(seed);
        let (mut dice, mut traffic) = (fastrand::Rng::with_seed(seed), Traffic::default());
        let mut world = World::with(|world| world.manners.narrate = false);
        for _ in 0..EVENTS {
            world.fuse = world.fuse.or_else(|| Some(dice.usize(..60)));
            traffic.step(&mut world, &mut dice);
            while !world.is_alive() {
                traffic.deaths += 1;
                world.fuse = dice.bool().then(|| dice.usize(..15));
                world.reboot();
            }
        }
        (world.fuse, world.manners.server_acks) = (None, true);
        world.send(Origin::Terminal, Request::RestartLink);
        traffic.flush(&mut world);
        while !world.running_tasks("main").is_empty() {
            finish_task(&mut world);
        }
        check(&mut world, &traffic);
        deaths += traffic.deaths;
    }
    assert!(deaths > 500, "only {deaths} deaths");
}
