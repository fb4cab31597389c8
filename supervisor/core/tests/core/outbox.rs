//! Replies wait until the server has them, in order and paced.

use crate::world::*;
use ccr_channel::{Content, LinkEvent, MessageId};
use ccr_core::{
    Chat, Request,
    agent::AgentEvent,
    machines::outbox::CAPACITY,
    supervisor::{Input, Job, Outcome},
};

fn offline(world: &mut World) {
    world.mail();
    world.manners.server_connects = false;
    world.drop_link();
}

fn online(world: &mut World) {
    world.manners.server_connects = true;
    world.ctl(Request::RestartLink).unwrap();
}

/// With no prompt behind them, they go to the owner.
fn remarks(world: &mut World, count: usize) -> Vec<String> {
    (0..count).for_each(|number| world.answer("main", &format!("note {number}")));
    (0..count).map(|number| format!("main: note {number}")).collect()
}

#[test]
fn replies_survive_an_outage_and_a_reboot_in_order() {
    let mut world = World::new();
    offline(&mut world);
    let expected = remarks(&mut world, 30);
    world.reboot();
    online(&mut world);
    assert_eq!(world.texts(), expected);
}

#[test]
fn a_message_keeps_its_id_on_every_resend_and_holds_back_the_next() {
    let mut world = World::with(|world| world.manners.server_acks = false);
    remarks(&mut world, 2);
    world.wait(secs(25));
    world.manners.server_acks = true;
    world.reboot();
    let [first, second, third, next] = &world.mail()[..] else { panic!("{:?}", world.seen.wire) };
    assert!(first == second && second == third && next.id != first.id);
}

#[test]
fn after_a_short_burst_messages_go_one_a_second() {
    let mut world = World::new();
    remarks(&mut world, 40);
    world.mail();
    let times: Vec<_> = world.seen.wire.iter().map(|(at, _)| at.since(START).as_secs()).collect();
    assert_eq!(times, [0; 10].into_iter().chain(1..=30).collect::<Vec<_>>());
}

#[test]
fn a_risk_prompt_jumps_the_queue_and_does_not_wait_for_pacing() {
    let mut world = World::new();
    remarks(&mut world, 40);
    world.asks("main", push());
    assert_has(&text_of(&world.seen.wire[10].1), "wants to push");
}

#[test]
fn a_prompt_that_is_settled_before_it_is_sent_is_withdrawn() {
    let mut world = World::new();
    offline(&mut world);
    let (settled, open) = (world.asks("main", push()), world.asks("main", wipe()));
    world.ctl(allow(&settled)).unwrap();
    world.wait(mins(45));
    online(&mut world);
    assert_has(&world.only_text(), open.as_str());
}

#[test]
fn a_full_outbox_keeps_prompts_and_the_newest_replies_and_says_what_it_dropped() {
    let mut world = World::with(|world| {
        world.manners.narrate = false;
        world.settings.whatsapp.owners = vec![name(OWNER)];
    });
    offline(&mut world);
    let id = world.asks("main", push());
    let all = remarks(&mut world, CAPACITY);
    world.reboot();
    online(&mut world);
    let texts = world.texts_in(&Chat::Own);
    let [prompt, kept @ .., loss] = &texts[..] else { panic!() };
    assert_has(prompt, id.as_str());
    assert_eq!(kept, &all[CAPACITY / 2..]);
    assert_has(loss, "500 older messages");
}

#[test]
fn a_full_outbox_drops_activity_and_reactions_before_any_reply() {
    let mut world = World::with(|world| {
        (world.manners.server_acks, world.manners.narrate) = (false, false);
        world.settings.whatsapp.notifications = true;
    });
    let expected = remarks(&mut world, CAPACITY - 5);
    (0..100).for_each(|_| world.agent("main", AgentEvent::Said("thinking ".repeat(40))));
    (0..20).for_each(|_| world.text("/ccr say more"));
    world.ctl(Request::RestartLink).unwrap();
    world.manners.server_acks = true;
    world.ctl(Request::RestartLink).unwrap();
    let texts = world.texts();
    assert!(expected.iter().all(|reply| texts.contains(reply)));
    assert!(texts.iter().any(|text| text.contains("activity notes") && !text.contains("older")), "{:?}", texts.last());
}

#[test]
fn activity_goes_only_when_asked_for_and_is_never_replayed() {
    let mut world = World::new();
    world.tries("main", call("ls", Vec::new()));
    world.assert_silent();
    let mut world = World::with(|world| world.settings.whatsapp.notifications = true);
    (0..4).for_each(|number| world.tries("main", call(&format!("cat {number}"), Vec::new())));
    assert_eq!(world.texts(), ["main · cat 0", "main · cat 1\nmain · cat 2\nmain · cat 3"]);
    world.ctl(say("typed elsewhere")).unwrap();
    world.answer("main", "Copied.");
    assert_eq!(world.only_text(), "main: Copied.");
    world.tries("main", call("paced", Vec::new()));
    world.manners.server_connects = false;
    world.drop_link();
    world.tries("main", call("offline", Vec::new()));
    online(&mut world);
    world.assert_silent();
}

#[test]
fn a_chat_that_takes_nothing_does_not_hold_up_the_others() {
    let mut world = World::with(|world| {
        world.manners.server_acks = false;
        world.settings.whatsapp.owners = vec![name(OWNER)];
    });
    world.text_from(OWNER, "/ccr help");
    world.text("/ccr help");
    world.wait(secs(75));
    assert_eq!(world.seen.wire.last().unwrap().1.chat, Chat::Own);
}

#[test]
fn a_message_that_the_server_refuses_is_reported_by_another_route() {
    let mut world = World::with(|world| world.manners.server_acks = false);
    world.text("/ccr help");
    let id = world.only_message().id;
    world.link(LinkEvent::Rejected { id, reason: "error 463".into() });
    assert_has(&world.seen.alerts[0].1, "error 463");
    assert_eq!(world.status().link.outbox, 0);
}

#[test]
fn a_reaction_finds_a_prompt_by_the_id_that_the_server_gave_it() {
    let mut world = World::with(|world| world.manners.server_acks = false);
    world.asks("main", push());
    let mut prompt = world.only_message();
    let id = std::mem::replace(&mut prompt.id, MessageId("WIRE".into()));
    world.link(LinkEvent::Accepted { id, wire_id: prompt.id.clone() });
    world.react(&prompt, "👍");
    assert_eq!(world.told(), [allowed()]);
}

#[test]
fn a_printed_diff_keeps_a_last_line_of_context_that_is_blank() {
    use ccr_core::wording::{Front, Voice};
    let diff = ccr_core::Reply::Diff { session: name("main"), summary: String::new(), patch: "+new\n \n".into() };
    assert_eq!(Voice::new(Front::Terminal, World::new().now, jiff::tz::TimeZone::UTC).reply(&diff), "+new\n ");
}

#[test]
fn a_diff_is_a_document_and_becomes_text_if_it_cannot_be_uploaded() {
    let mut world = World::with(|world| world.manners.server_acks = false);
    world.text("/ccr diff");
    let Some((job, Job::Diff(_))) = world.seen.jobs.pop() else { panic!("no diff") };
    let patch = "+key = ghp_0123456789abcdefghij\n".into();
    let diff = ccr_core::Reply::Diff { session: name("main"), summary: "1 file, +1 -0".into(), patch };
    world.feed(Input::Worked { job, outcome: Ok(Outcome::Replied(Ok(diff))) });
    assert!(matches!(world.only_message().content, Content::Document { text, .. } if text == "+key = •••\n"));
    world.wait(secs(370));
    assert_has(world.texts().last().unwrap(), "could not be sent");
}
