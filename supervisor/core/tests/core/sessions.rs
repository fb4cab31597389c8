//! Starting, stopping, crashing and recovering.

use crate::world::*;
use ccr_config::{AgentKind, TransportKind};
use ccr_core::{
    AuditKind, Change, Refusal, Reply, Request, SessionState, TaskState, Time,
    agent::{AgentEvent, ConversationId},
    supervisor::{Input, Job, Origin, Outcome, RunReport, Trouble},
};
use std::time::Duration;

fn conversed(world: &mut World) -> ConversationId {
    let conversation = ConversationId("talk-1".into());
    world.agent("main", AgentEvent::Conversed(conversation.clone()));
    conversation
}

fn last_resumed(world: &World) -> Option<ConversationId> {
    world.seen.launches.last().unwrap().1.resume.clone()
}

#[test]
fn a_crash_loop_climbs_the_ladder_with_one_message_and_one_on_recovery() {
    let mut world = World::new();
    let conversation = conversed(&mut world);
    for step in [5, 30, 120, 600, 600] {
        world.crash("main");
        world.wait(secs(step) - Duration::from_millis(1));
        assert_eq!(world.session("main").state, SessionState::Backoff);
        world.wait(Duration::from_millis(1));
        assert_eq!(world.session("main").state, SessionState::Idle);
    }
    assert_eq!(last_resumed(&world), Some(conversation));
    assert_eq!(
        world.only_text(),
        "main is down. It exited with status 1.\nLast output:\n```Error: out of cheese```\n\
         Trying again in 5s. I will say when it is steady."
    );
    world.wait(mins(5));
    assert_has(&world.only_text(), "main has recovered");
    world.crash("main");
    assert_eq!(world.session("main").next_attempt, Some(world.now + secs(5)));
}

#[test]
fn the_phone_is_answered_during_a_crash_loop() {
    let mut world = World::new();
    world.crash("main");
    world.mail();
    world.text("/ccr status");
    assert_has(
        &world.only_text(),
        "main: backoff, next try in 5s, 1 restart, in /home/me/work\n  It exited with status 1.",
    );
    world.text("/ccr say hello");
    assert_has(&world.only_text(), "Saved. main is down, and will be tried again in 5s.");
    world.wait(secs(5));
    assert_eq!(world.prompts(), ["main: hello"]);
}

#[test]
fn a_resume_that_fails_is_reported_even_inside_a_crash_loop() {
    let mut world = World::new();
    world.crash("main");
    world.mail();
    world.text("/ccr resume");
    assert_eq!(world.only_text(), "Starting main.");
    world.crash("main");
    assert_has(&world.only_text(), "Trying again in 30s");
}

#[test]
fn a_stop_is_term_then_kill_and_is_answered_once_the_tree_is_gone() {
    let mut world = World::with(|world| world.manners.agents_exit = false);
    let ticket = world.send(Origin::Terminal, Request::Stop { session: None });
    world.wait(secs(9));
    assert_eq!((world.seen.terminated.len(), world.seen.killed.len()), (1, 0));
    assert!(!world.seen.replies.contains_key(&ticket));
    world.wait(secs(1));
    assert_eq!(world.seen.killed.len(), 1);
    assert!(matches!(world.seen.replies[&ticket], Ok(Reply::Changed { change: Change::Stopped, .. })));
    let entry = world.seen.audit.iter().find(|entry| entry.kind == AuditKind::Command).unwrap();
    assert_eq!((&*entry.text, &entry.session), ("stop", &Some(name("main"))));
    world.assert_silent();
}

#[test]
fn a_clock_set_back_delays_neither_a_kill_nor_an_attempt() {
    let mut world = World::with(|world| world.manners.agents_exit = false);
    world.text("/ccr new other");
    world.crash("s2");
    world.text("/ccr stop main");
    world.now = world.now - Duration::from_hours(5);
    world.feed(Input::ClockJumped);
    world.wait(mins(10));
    assert_eq!(world.processes.keys().collect::<Vec<_>>(), [&name("s2")]);
}

#[test]
fn a_stop_names_a_few_of_the_prompts_that_it_drops_and_counts_the_rest() {
    let mut world = World::new();
    (0..10).for_each(|number| world.text(&format!("/ccr say job {number}")));
    world.text("/ccr stop");
    let texts = world.texts();
    assert_eq!(texts.len(), 6, "{texts:#?}");
    assert_has(&texts[3], "6 later prompts");
    assert_eq!(world.seen.tasks.values().filter(|task| task.state == TaskState::Cancelled).count(), 9);
    assert_eq!(world.prompts(), ["main: job 0"]);
}

#[test]
fn restart_keeps_the_conversation_and_clear_drops_it() {
    let mut world = World::with(|world| world.manners.agents_exit = false);
    let conversation = conversed(&mut world);
    world.text("/ccr restart");
    world.crash("main");
    assert_eq!(last_resumed(&world), Some(conversation));
    world.text("/ccr clear");
    conversed(&mut world);
    world.crash("main");
    assert_eq!((last_resumed(&world), world.session("main").restarts), (None, 0));
    assert_eq!(world.texts(), ["Restarted main.", "main has a fresh conversation."]);
}

#[test]
fn a_conversation_that_will_not_resume_gets_a_fresh_one_and_forgives_no_crash() {
    let mut world = World::new();
    conversed(&mut world);
    world.crash("main");
    world.wait(secs(5));
    world.mail();
    world.agent("main", AgentEvent::ResumeFailed { why: "No conversation found".into() });
    assert_has(&world.only_text(), "has a fresh one");
    assert_eq!(last_resumed(&world), None);
    world.crash("main");
    assert_eq!(world.session("main").next_attempt, Some(world.now + secs(30)));
    world.assert_silent();
}

#[test]
fn a_bad_settings_file_keeps_the_old_settings_and_says_so() {
    let mut world = World::new();
    world.settings_error = Some("ccr.toml:3: unknown key".into());
    world.text("/ccr restart");
    assert_has(&world.only_text(), "old ones stay in force. ccr.toml:3");
    assert!(matches!(world.ctl(Request::RestartDaemon), Err(Refusal::Invalid { .. })));
    assert_eq!((world.seen.exit, world.status().problems.len()), (None, 1));
    world.settings_error = None;
    world.settings.restart.backoff = vec![secs(77)];
    world.text("/ccr restart");
    world.crash("main");
    assert_eq!(world.session("main").next_attempt, Some(world.now + secs(77)));
    assert!(world.status().problems.is_empty());
}

#[test]
fn an_idle_extra_session_is_parked_and_wakes_on_its_next_message() {
    let mut world = World::new();
    world.text("/ccr new look around");
    world.answer("s2", "Nothing here.");
    world.mail();
    world.wait(mins(31));
    world.reboot();
    assert_eq!((world.session("s2").state, world.session("main").state), (SessionState::Parked, SessionState::Idle));
    world.text("/ccr say again");
    assert_eq!(world.prompts(), ["s2: look around", "s2: again"]);
    world.assert_silent();
}

#[test]
fn a_second_session_in_one_folder_works_apart_and_its_unmerged_work_is_kept() {
    let mut world = World::new();
    world.project("shop", &[], &[]);
    world.text("/ccr new --project shop one");
    world.text("/ccr new --project shop two");
    let apart: Vec<_> = world.seen.launches.iter().map(|(_, launch)| launch.workspace.apart).collect();
    assert_eq!(apart, [false, false, true]);
    world.text("/ccr remove shop-2");
    world.mail();
    let Some((job, Job::Release(_))) = world.seen.jobs.pop() else { panic!("no release") };
    world.feed(Input::Worked { job, outcome: Ok(Outcome::Released { kept: Some("/data/shop-2".into()) }) });
    assert_has(&world.only_text(), "kept /data/shop-2");
    assert_eq!(world.status().sessions.len(), 2);
    world.text("/ccr remove main");
    assert_has(&world.only_text(), "cannot be removed");
}

#[test]
fn a_leaking_agent_is_restarted_at_its_cap() {
    let mut world = World::with(|world| world.settings.restart.memory_cap = Some(100 << 20));
    world.report("main", RunReport::Weighed { bytes: 100 << 20 });
    world.assert_silent();
    world.report("main", RunReport::Weighed { bytes: 150 << 20 });
    assert_has(&world.only_text(), "150 MB, past its memory cap of 100 MB");
}

#[test]
fn an_exit_waits_for_every_process_and_launches_nothing_new() {
    let mut world = World::with(|world| world.manners.agents_exit = false);
    world.feed(Input::ExitAsked);
    world.text("/ccr new too late");
    assert_eq!((world.seen.exit, world.seen.launches.len()), (None, 1));
    world.crash("main");
    assert_eq!(world.seen.exit, Some(false));
    world.reboot();
    assert_eq!(world.session("main").restarts, 0);
    assert_eq!(world.prompts(), ["s2: too late"]);
}

#[test]
fn an_idle_plain_program_needs_no_deadline_and_is_never_restarted() {
    let mut world = World::with(|world| {
        world.settings.agent.kind = AgentKind::Command;
        world.settings.whatsapp.transport = TransportKind::Off;
    });
    assert_eq!(world.deadline(), None::<Time>);
    world.ctl(say("hello")).unwrap();
    world.wait(Duration::from_hours(24));
    assert_eq!((world.deadline(), world.seen.launches.len()), (None, 1));
}

#[test]
fn an_idle_day_writes_next_to_nothing() {
    let mut world = World::new();
    let before = world.seen.writes;
    world.wait(Duration::from_hours(24));
    // Only how far the link has read, every ten minutes.
    assert!(world.seen.writes - before <= 24 * 6, "{}", world.seen.writes - before);
    assert_eq!(world.seen.launches.len(), 1);
}

#[test]
fn a_full_disk_refuses_new_work_but_not_a_stop_and_heals() {
    let mut world = World::new();
    world.text("/ccr say go");
    world.feed(Input::Troubled { trouble: Trouble::Database, why: Some("The disk is full.".into()) });
    assert_eq!(world.only_text(), "The disk is full.");
    assert_eq!(world.ctl(Request::Health), Ok(Reply::Health { ok: false }));
    world.told();
    world.tries("main", push());
    assert_has(&format!("{:?}", world.told()), "Deny");
    world.text("/ccr say more");
    assert_has(&world.only_text(), "did not run it");
    world.text("/ccr stop");
    assert!(world.processes.is_empty());
    world.mail();
    world.feed(Input::Troubled { trouble: Trouble::Database, why: None });
    assert_has(&world.only_text(), "room again");
}
