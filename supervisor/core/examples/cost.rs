//! Times the supervisor with 50 busy sessions, when new and after 10,000 prompts and approvals.
//!
//!     cargo run --release -p ccr-core --example cost

#[allow(dead_code, unused_imports)]
#[path = "../tests/core/world/mod.rs"]
mod world;

use ccr_core::{
    agent::AgentEvent,
    supervisor::{Input, RunReport},
};
use std::{
    hint::black_box,
    time::{Duration, Instant},
};
use world::*;

/// The median, so that a busy machine does not decide the figure.
fn median(world: &mut World, act: impl Fn(&mut World)) -> Duration {
    let time = |_| {
        world.wait(secs(3));
        let began = Instant::now();
        act(world);
        black_box(world.deadline());
        began.elapsed()
    };
    let mut times: Vec<_> = (0..101).map(time).collect();
    times.sort();
    times[50]
}

fn measure(world: &mut World, age: &str) {
    let event = median(world, |world| world.report("s2", RunReport::Happened(AgentEvent::Progressed)));
    let tick = median(world, |world| world.feed(Input::Ticked));
    let tool = median(world, |world| world.tries("s2", call("cargo test", Vec::new())));
    let command = median(world, |world| world.text("/ccr use main"));
    println!(
        "{age:<5} event {event:.0?}, tick {tick:.0?}, tool call {tool:.0?}, chat command and its ack {command:.0?}"
    );
}

fn main() {
    let mut world = World::with(|world| world.manners.narrate = false);
    for number in 2..=50 {
        let request = ccr_core::Request::New { project: None, agent: None, prompt: "work".into() };
        world.ctl(request).expect("a session");
        world.agent(&format!("s{number}"), AgentEvent::ToolsChanged { running: 1 });
    }
    measure(&mut world, "new");
    (0..10_000).for_each(|_| world.round("main"));
    measure(&mut world, "old");
}
