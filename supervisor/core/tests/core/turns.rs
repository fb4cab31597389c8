//! A running agent: its answers, its silences, its limits and its login.

use crate::world::*;
use ccr_channel::Content;
use ccr_core::{
    SessionState, TaskId, TaskState,
    agent::{AgentCommand, AgentEvent, Ending},
    supervisor::{Input, RunReport},
};
use std::time::Duration;

fn working() -> World {
    let mut world = World::new();
    world.text("/ccr say fix the tests");
    world.told();
    world
}

fn signed_out() -> AgentEvent {
    AgentEvent::SignedOut { fix: "Run `claude auth login`.".into() }
}

#[test]
fn a_prompt_gets_two_reactions_and_one_answer() {
    let mut world = working();
    world.answer("main", "**Fixed.** See https://git.example/me/shop/pull/12.");
    assert_eq!(world.only_text(), "main: *Fixed.* See https://git.example/me/shop/pull/12.");
    assert_eq!(world.reactions(), ["👀", "✅"]);
    let task = &world.seen.tasks[&TaskId(1)];
    assert_eq!((task.state, task.cost_usd), (TaskState::Done, Some(0.25)));
    assert_eq!(task.pull_request.as_deref(), Some("https://git.example/me/shop/pull/12"));
}

#[test]
fn prompts_wait_their_turn_unless_a_tool_is_running() {
    let mut world = working();
    world.text("/ccr say second");
    assert!(world.prompts().is_empty());
    world.answer("main", "one");
    assert_eq!(world.prompts(), ["main: second"]);
    world.agent("main", AgentEvent::ToolsChanged { running: 1 });
    world.text("/ccr say and be quick");
    assert_eq!(world.prompts(), ["main: and be quick"]);
    world.answer("main", "both");
    assert_eq!(world.texts(), ["main: one", "main: both"]);
    assert!(world.seen.tasks.values().all(|task| task.state == TaskState::Done));
}

#[test]
fn a_background_call_does_not_hold_up_the_next_prompt() {
    let mut world = World::new();
    world.tries("main", call("ls", Vec::new()));
    assert_eq!(world.session("main").state, SessionState::Idle);
    world.text("/ccr say hello");
    assert_eq!(world.prompts(), ["main: hello"]);
}

#[test]
fn long_work_gets_one_message_that_is_edited() {
    let mut world = working();
    for _ in 0..5 {
        world.tries("main", call("cargo test", Vec::new()));
        world.wait(secs(40));
    }
    world.answer("main", "Done.");
    let mail = world.mail();
    assert_eq!(text_of(&mail[0]), "main is working: 30s, 1 step\nNow: cargo test");
    let (edits, others): (Vec<_>, Vec<_>) =
        mail.iter().partition(|message| matches!(&message.content, Content::Edit { of, .. } if *of == mail[0].id));
    assert_eq!(others.len(), 2);
    assert_eq!(text_of(edits.last().unwrap()), "main worked for 3m 20s, 5 steps");
}

#[test]
fn a_frozen_agent_is_replaced_within_a_minute_whatever_it_is_sent() {
    let mut world = World::with(|world| world.manners.agents_pong = false);
    world.wait(secs(39));
    world.text("/ccr say are you there");
    world.wait(secs(21));
    assert_eq!((world.seen.killed.len(), world.seen.launches.len()), (1, 2));
    assert_has(&world.texts().join("\n"), "It froze");
}

#[test]
fn an_agent_that_never_becomes_ready_is_replaced() {
    let mut world = World::with(|world| world.manners.agents_start = false);
    world.report("main", RunReport::Spawned { pid: 7, dir: "/home/me/work".into() });
    world.wait(mins(2));
    assert_has(&world.only_text(), "never became ready");
}

#[test]
fn a_stalled_turn_is_interrupted_then_restarted_and_the_owner_is_told() {
    for obeys in [true, false] {
        let mut world = working();
        world.wait(mins(10) - secs(1));
        assert_eq!(world.told(), []);
        world.wait(secs(1));
        assert_eq!(world.told(), [AgentCommand::Interrupt]);
        if obeys {
            world.end_turn("main", Ending::Interrupted);
        }
        world.wait(secs(15));
        assert_eq!((world.seen.launches.len(), world.told()), (2, Vec::new()));
        assert_has(&world.texts().join("\n"), "no progress for 10m");
        assert_eq!(world.seen.tasks[&TaskId(1)].state, TaskState::Uncertain);
    }
}

#[test]
fn a_long_tool_or_an_open_question_is_never_a_stall() {
    let mut world = working();
    world.agent("main", AgentEvent::ToolsChanged { running: 1 });
    world.wait(Duration::from_hours(2));
    world.agent("main", AgentEvent::ToolsChanged { running: 0 });
    let id = world.asks("main", push());
    world.wait(Duration::from_hours(2));
    world.ctl(allow(&id)).unwrap();
    world.wait(mins(9));
    assert_eq!((world.told(), world.seen.launches.len()), (vec![allowed()], 1));
}

#[test]
fn a_suspend_is_not_held_against_the_agent() {
    let mut world = working();
    world.now = world.now + Duration::from_hours(8);
    world.feed(Input::ClockJumped);
    world.wait(mins(5));
    assert_eq!((world.told(), world.seen.launches.len()), (Vec::new(), 1));
}

#[test]
fn a_very_late_tick_does_all_that_is_due() {
    let mut world = working();
    world.now = world.now + mins(11);
    world.feed(Input::Ticked);
    assert_eq!(world.told(), [AgentCommand::Interrupt]);
}

#[test]
fn a_usage_limit_parks_the_work_across_a_reboot_and_carries_on_at_the_reset() {
    let mut world = working();
    world.end_turn("main", Ending::Limited { resets_at: Some(START + Duration::from_hours(3)) });
    assert_eq!(world.only_text(), "main has reached its usage limit. It will carry on by itself at 12:00 (in 3h).");
    world.reboot();
    world.text("/ccr say then the docs");
    assert_has(&world.only_text(), "Saved. main is at its usage limit");
    world.wait(Duration::from_hours(3) - secs(1));
    assert_eq!((world.told(), world.session("main").state), (Vec::new(), SessionState::Limited));
    world.wait(secs(1));
    assert_has(&world.prompts().concat(), "Carry on");
    world.answer("main", "Fixed.");
    assert_eq!(world.prompts(), ["main: then the docs"]);
    assert_eq!(world.seen.tasks[&TaskId(1)].cost_usd, Some(0.5));
}

#[test]
fn a_limit_that_lingers_is_tried_slowly_and_reported_once() {
    for resets_at in [None, Some(START)] {
        let mut world = working();
        for _ in 0..5 {
            world.end_turn("main", Ending::Limited { resets_at });
            while world.prompts().is_empty() {
                world.wait(secs(5));
            }
        }
        assert!(world.now >= START + mins(60));
        assert_has(&world.only_text(), "usage limit");
    }
}

#[test]
fn paused_work_is_not_carried_on_in_a_fresh_conversation() {
    let mut world = working();
    world.end_turn("main", Ending::Limited { resets_at: None });
    world.reboot();
    world.agent("main", AgentEvent::ResumeFailed { why: "gone".into() });
    world.wait(mins(20));
    assert_eq!((world.told(), world.seen.tasks[&TaskId(1)].state), (Vec::new(), TaskState::Uncertain));
}

#[test]
fn an_expired_login_is_reported_once_and_each_prompt_learns_of_it() {
    let mut world = World::with(|world| world.manners.agents_start = false);
    let start = |world: &mut World, event| {
        world.report("main", RunReport::Spawned { pid: 7, dir: "/home/me/work".into() });
        world.agent("main", event);
    };
    start(&mut world, signed_out());
    assert_eq!(world.only_text(), "main is signed out. Run `claude auth login`. Then: /ccr restart main");
    world.wait(mins(30));
    world.text("/ccr say hello");
    start(&mut world, signed_out());
    assert_has(&world.only_text(), "still signed out");
    assert_has(&world.session("main").problem.unwrap(), "claude auth login");
    world.text("/ccr restart");
    start(&mut world, AgentEvent::Readied);
    assert_eq!(world.prompts(), ["main: hello"]);
    assert_eq!(world.seen.alerts.len(), 1);
}

#[test]
fn a_failure_reaches_the_owner_wherever_its_prompt_came_from() {
    let mut world = World::new();
    world.ctl(say("quiet one")).unwrap();
    world.answer("main", "Fine.");
    world.assert_silent();
    world.ctl(say("doomed one")).unwrap();
    world.end_turn("main", Ending::Failed { why: "API Error: 500".into() });
    assert_eq!(world.only_text(), "main failed at \"doomed one\". API Error: 500");
}

#[test]
fn a_damaged_conversation_is_replaced() {
    let mut world = working();
    world.end_turn("main", Ending::Corrupted { why: "tool_use ids must be unique".into() });
    assert_eq!(world.texts().len(), 2);
    assert_eq!((world.seen.launches.len(), world.session("main").restarts), (2, 0));
    assert_eq!(world.told(), []);
}

#[test]
fn what_an_agent_says_unprompted_goes_to_its_last_chat() {
    let mut world = World::with(|world| world.settings.whatsapp.owners = vec![name(OWNER)]);
    world.text_from(OWNER, "/ccr say watch the build");
    world.answer("main", "Watching.");
    world.mail();
    world.agent("main", AgentEvent::Progressed);
    world.answer("main", "The build is green.");
    let message = world.only_message();
    assert_eq!((text_of(&message), message.chat), ("main: The build is green.".into(), direct(OWNER)));
}
