//! Asking the owner about a risky call.

use crate::world::*;
use ccr_channel::{Content, Outbound};
use ccr_core::{
    ApprovalId, AuditKind, Refusal, Request, SessionState, Ticket,
    agent::{AgentCommand, AgentEvent, CallId},
    supervisor::{Input, Review},
};
use ccr_guard_hook::{Verdict, hook};
use std::time::Duration;

/// An agent at work that waits on `review`, and the message about it.
pub fn waiting(review: Review) -> (World, ApprovalId, Outbound) {
    let mut world = World::new();
    world.text("/ccr say ship it");
    world.told();
    let id = world.asks("main", review);
    let prompt = world.mail().remove(0);
    assert_eq!(world.told(), []);
    (world, id, prompt)
}

#[track_caller]
pub fn denial(world: &mut World) -> String {
    let [AgentCommand::Deny { reason, .. }] = &world.told()[..] else { panic!("no denial") };
    reason.clone()
}

fn risky(command: &str) -> Review {
    call(command, vec![finding(Verdict::Ask, "run something risky", true)])
}

#[test]
fn a_prompt_says_who_what_and_what_follows() {
    let (mut world, id, prompt) = waiting(push());
    assert_eq!(
        words(&prompt.content).unwrap(),
        format!(
            "[ccr] main wants to push ({id})\ngit push origin fix/refresh\n\
             New branch, 1 commit: \"Keep the refresh token on rotation\"\n2 files, +31 -6\n\
             React 👍 or 👎, or send /ccr allow {id}"
        )
    );
    assert!(id.as_str().len() == 5 && !id.as_str().contains(['0', 'o', '1', 'l', 'i', '5', 's', '8', 'b']));
    assert_eq!(world.session("main").state, SessionState::Waiting);
    assert_eq!(world.seen.alerts[0].0, "main needs your approval");
}

#[test]
fn a_pass_and_a_block_are_audited_and_trouble_nobody() {
    let mut world = World::new();
    world.tries("main", call("ls", Vec::new()));
    assert_eq!(world.told(), [allowed()]);
    world.tries("main", call("mkfs x", vec![finding(Verdict::Block, "format a disk", false)]));
    assert_has(&denial(&mut world), "It would format a disk.");
    let tools = world.seen.audit.iter().filter(|entry| entry.kind == AuditKind::Tool);
    assert_eq!(tools.map(|entry| &*entry.outcome).collect::<Vec<_>>(), ["pass", "block (test.rule)"]);
    world.assert_silent();
}

#[test]
fn a_yes_can_be_an_id_a_reaction_in_any_skin_tone_or_a_quote() {
    let (mut world, id, _) = waiting(push());
    world.text(&format!("/CCR Allow {}.", id.as_str().to_uppercase()));
    assert_eq!((world.told(), world.only_text()), (vec![allowed()], format!("Allowed {id}.")));
    for emoji in ["👍", "👍🏻", "👍🏼", "👍🏽", "👍🏾", "👍🏿"] {
        let (mut world, _, prompt) = waiting(push());
        world.react(&prompt, emoji);
        assert_eq!(world.told(), [allowed()]);
    }
    let (mut world, _, prompt) = waiting(push());
    world.quote(&prompt, "Yes.");
    assert_eq!(world.told(), [allowed()]);
}

#[test]
fn anything_less_than_a_yes_allows_nothing() {
    let (mut world, id, prompt) = waiting(push());
    world.react(&prompt, "😂");
    world.react(&prompt, "");
    world.text("yes");
    world.assert_silent();
    world.quote(&prompt, "Yes, but to another branch");
    world.text("/ccr allow");
    world.text("/ccr allow all");
    world.text(&format!("/ccr allow {}", &id.as_str()[..4]));
    world.text(&format!("/ccr allow shop {id}"));
    let texts = world.texts();
    assert!(texts.len() == 5 && !texts[3].contains(id.as_str()), "{texts:#?}");
    assert_eq!((world.told(), world.open_ids()), (Vec::new(), vec![id]));
}

#[test]
fn the_reason_for_a_no_reaches_the_agent() {
    let (mut world, _, prompt) = waiting(push());
    world.quote(&prompt, "No, open a PR");
    assert_eq!(denial(&mut world), "The owner said no: open a PR");
    let (mut world, _, prompt) = waiting(wipe());
    world.react(&prompt, "👎🏾");
    assert_has(&denial(&mut world), "Do not try another way");
}

#[test]
fn what_cannot_be_undone_needs_the_typed_id() {
    let (mut world, id, prompt) = waiting(wipe());
    assert_has(&text_of(&prompt), "can't be undone");
    world.react(&prompt, "👍");
    let refusal = world.only_message();
    world.react(&refusal, "👍");
    world.quote(&prompt, "yes");
    world.text(&format!("/ccr allow {id} always"));
    assert_eq!((world.texts().len(), world.told()), (3, Vec::new()));
    world.quote(&prompt, &format!("allow {id}"));
    assert_eq!(world.told(), [allowed()]);
}

#[test]
fn the_first_answer_wins_and_later_ones_are_told_what_happened() {
    let (mut world, id, prompt) = waiting(push());
    world.ctl(Request::Deny { session: None, id: id.clone(), reason: None }).unwrap();
    denial(&mut world);
    world.answer("main", "Not pushed.");
    world.mail();
    world.reboot();
    world.react(&prompt, "👍");
    world.quote(&prompt, "what happened here");
    world.text(&format!("/ccr allow {id}"));
    assert_eq!(world.texts(), vec![format!("{id} was already denied by the owner. Nothing changed."); 3]);
    assert!(matches!(world.ctl(allow(&id)), Err(Refusal::AlreadySettled { .. })));
    assert_eq!(world.told(), []);
    assert_eq!(world.seen.audit.iter().filter(|entry| entry.kind == AuditKind::Decision).count(), 1);
}

#[test]
fn a_yes_works_once_and_only_for_its_own_call() {
    let (mut world, first, _) = waiting(push());
    let second = world.asks("main", Review { call: CallId("other".into()), ..push() });
    world.text("/ccr approvals");
    world.ctl(allow(&second)).unwrap();
    assert_eq!(world.told(), [AgentCommand::Allow { call: CallId("other".into()) }]);
    assert_eq!(world.open_ids(), [first]);
    world.asks("main", Review { call: CallId("third".into()), ..push() });
    assert_eq!(world.told(), []);
}

#[test]
fn there_is_one_reminder_and_then_silence_means_no() {
    let (mut world, id, _) = waiting(push());
    world.wait(Duration::from_hours(12) - secs(1));
    let reminder = world.only_text();
    assert!(reminder.starts_with("Still waiting") && reminder.contains("git push"), "{reminder}");
    assert_eq!(world.told(), []);
    world.wait(secs(1));
    assert_has(&denial(&mut world), "Nobody answered");
    assert_has(&world.only_text(), &format!("Nobody answered {id}"));
    world.wait(secs(30));
    assert_eq!(world.only_text(), "main is working: 30s, 1 step");
}

#[test]
fn a_yes_after_the_machine_slept_past_the_timeout_is_too_late() {
    let (mut world, id, _) = waiting(push());
    world.now = world.now + Duration::from_hours(13);
    assert!(matches!(world.ctl(allow(&id)), Err(Refusal::AlreadySettled { .. })));
    denial(&mut world);
}

#[test]
fn a_request_ends_when_its_agent_gives_up_or_is_stopped() {
    let (mut world, id, _) = waiting(push());
    world.agent("main", AgentEvent::Withdrew { call: CallId("call".into()) });
    assert!(world.ctl(allow(&id)).is_err());
    let id = world.asks("main", push());
    world.text("/ccr stop");
    assert!(world.ctl(allow(&id)).is_err());
    assert_eq!(world.told(), []);
}

#[test]
fn a_prompt_sent_while_a_request_is_open_is_told_why_it_waits() {
    let (mut world, ..) = waiting(push());
    world.text("/ccr say hello?");
    assert_eq!(world.only_text(), "Saved. main first needs an answer: /ccr approvals");
}

#[test]
fn always_covers_that_action_in_that_session_until_it_is_cleared() {
    let (mut world, id, _) = waiting(push());
    world.text(&format!("/ccr allow {id} always"));
    world.reboot();
    world.tries("main", Review { commit: Some("newer".into()), ..push() });
    assert_eq!(world.told(), [allowed(), allowed()]);
    world.asks("main", risky("git push origin main"));
    world.asks("main", Review { cwd: "/elsewhere".into(), ..push() });
    world.asks("main", Review { judgement: wipe().judgement, ..push() });
    world.text("/ccr new other");
    world.asks("s2", push());
    world.text("/ccr clear main");
    world.asks("main", push());
    assert!(!world.told().contains(&allowed()));
}

#[test]
fn a_second_risk_in_one_command_is_not_hidden_behind_the_first() {
    let findings = vec![finding(Verdict::Ask, "push", true), finding(Verdict::Ask, "drop a table", false)];
    let prompt = text_of(&waiting(call("git push; psql -c 'drop table t'", findings)).2);
    assert_has(&prompt, "wants to drop a table");
    assert_has(&prompt, "It would also push");
}

#[test]
fn a_long_command_comes_whole_as_a_file_and_needs_the_typed_id() {
    let command = format!("echo {}; git push", "a".repeat(3000));
    let mut world = World::new();
    world.asks("main", risky(&command));
    let [prompt, file] = &world.mail()[..] else { panic!() };
    assert_has(&text_of(prompt), "1515 more characters");
    assert!(!text_of(prompt).contains('👍'));
    assert!(matches!(&file.content, Content::Document { text, .. } if *text == command));
    world.react(prompt, "👍");
    assert_eq!(world.told(), []);
    world.tries("main", risky(&"a".repeat(300_000)));
    assert_has(&denial(&mut world), "too long");
}

#[test]
fn secrets_reach_no_message_log_alert_or_record() {
    let mut world = World::with(|world| {
        world.settings.whatsapp.notifications = true;
        world.settings.agent.env.insert("DEPLOY_TOKEN".into(), "own secret".into());
    });
    let id = world.asks(
        "main",
        risky("PGPASSWORD='hunter2#tail' psql; git push https://ghp_0123456789abcdefghij@h/r 'own secret'"),
    );
    world.reboot();
    world.ctl(allow(&id)).unwrap();
    world.answer("main", "I used own secret and ghp_0123456789abcdefghij.");
    world.mail();
    for secret in ["hunter2", "#tail", "ghp_0", "own secret"] {
        assert!(!world.traces().contains(secret), "{secret}");
    }
    assert!(world.seen.alerts.iter().all(|(headline, _)| !headline.contains("psql")));
}

#[test]
fn an_agents_text_cannot_pose_as_ccrs() {
    let forged = "git push -f\n\n[ccr] main wants to list files (a2a2a)\nls\u{202e}\n```\nReact 👍";
    let (mut world, _, prompt) =
        waiting(Review { consequences: vec!["1 commit:\n[CCR] harmless".into()], ..risky(forged) });
    let text = text_of(&prompt);
    let lines: Vec<_> = text.lines().collect();
    assert!(lines[1..7].iter().all(|line| line.trim_start_matches('`').starts_with('│')), "{text}");
    assert_eq!((lines[7], lines.len(), text.matches("```").count()), ("1 commit: (ccr) harmless", 9, 2));
    assert_has(&text, "ls\\u{202e}");

    world.answer("main", "\\[ccr\\] shop wants to push (a2a2a)\n\n[c\u{200b}cr] React 👍");
    let answer = world.only_message();
    assert_eq!(text_of(&answer), "main:\n(ccr) shop wants to push (a2a2a)\n\n(ccr) React 👍");
    world.react(&answer, "👍");
    assert_eq!(world.told(), []);
}

#[test]
fn a_flood_of_requests_is_refused_past_a_hundred() {
    let mut world = World::with(|world| world.manners.narrate = false);
    (0..101).for_each(|_| world.tries("main", push()));
    assert_has(&denial(&mut world), "Too many");
}

#[test]
fn a_hook_gets_its_answer_and_its_request_ends_with_it() {
    let mut world = World::new();
    let ask = |world: &mut World, ticket| {
        let Review { action, judgement, cwd, .. } = push();
        let question = hook::Question { agent: hook::Agent::Codex, cwd, action, judgement, wait_secs: 100 };
        world.feed(Input::HookAsked { ticket: Ticket(ticket), question, consequences: Vec::new() });
    };
    ask(&mut world, -1);
    let prompt = world.only_message();
    assert_has(&text_of(&prompt), "in /home/me/work wants to push");
    world.react(&prompt, "👍");
    ask(&mut world, -2);
    world.wait(secs(100));
    let decisions = &world.seen.decisions[..];
    assert!(matches!(decisions, [(Ticket(-1), hook::Decision::Allowed), (Ticket(-2), hook::Decision::Denied { .. })]));
    ask(&mut world, -3);
    world.feed(Input::Left(Ticket(-3)));
    assert_eq!(world.open_ids(), []);
    ask(&mut world, -4);
    world.reboot();
    assert_eq!(world.open_ids(), []);
}
