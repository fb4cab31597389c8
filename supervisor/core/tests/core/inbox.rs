//! Commands run at most once, and only while their time is believable.

use crate::world::*;
use ccr_channel::{Inbound, MessageId, Sender};
use ccr_core::{
    Time,
    machines::inbox::{Admission, Inbox},
    notice::Staleness,
};

#[test]
fn a_redelivered_command_runs_once_even_after_a_reboot() {
    let mut world = World::new();
    let message = world.message("/ccr say once");
    world.deliver(message.clone());
    world.deliver(message.clone());
    world.answer("main", "Done.");
    world.reboot();
    world.deliver(Inbound { backlog: true, ..message });
    assert_eq!(world.prompts(), ["main: once"]);
    assert_eq!(world.texts(), ["main: Done."]);
}

#[test]
fn two_commands_in_one_second_both_run_and_so_do_two_senders_with_one_id() {
    let mut world = World::with(|world| world.settings.whatsapp.owners = vec![name(OWNER)]);
    let first = world.message("/ccr say same");
    world.deliver(first.clone());
    world.text("/ccr say same");
    world.deliver(Inbound { chat: direct(OWNER), sender: Sender::Number(name(OWNER)), ..first });
    assert_eq!(world.seen.tasks.len(), 3);
}

#[test]
fn a_command_with_a_bad_time_is_refused_with_the_reason() {
    let (now, day) = (START.seconds(), 86_400);
    let cases = [
        (None, Some("no valid time")),
        (Some(0), Some("no valid time")),
        (Some(i64::MIN), Some("no valid time")),
        (Some(now - day - 1), Some("24 hours")),
        (Some(now - day), None),
        (Some(now + 300), None),
        (Some(now + 301), Some("five minutes ahead")),
        (Some(i64::MAX), Some("five minutes ahead")),
    ];
    for (sent_at, reason) in cases {
        let mut world = World::new();
        let message = Inbound { sent_at, ..world.message("/ccr say go") };
        world.deliver(message);
        assert_eq!(world.prompts().is_empty(), reason.is_some(), "{sent_at:?}");
        assert_has(&world.texts().concat(), reason.unwrap_or_default());
    }
}

#[test]
fn refusals_are_explained_at_most_once_a_minute() {
    let mut world = World::new();
    for _ in 0..13 {
        let message = Inbound { sent_at: None, ..world.message("/ccr stop") };
        world.deliver(message);
        world.wait(secs(10));
    }
    assert_eq!(world.texts().len(), 3);
}

#[test]
fn a_command_from_the_future_does_not_run_when_its_time_comes() {
    let mut world = World::new();
    let message = Inbound { sent_at: Some((START + mins(60)).seconds()), ..world.message("/ccr say go") };
    world.deliver(message.clone());
    world.wait(mins(60));
    world.deliver(message);
    assert_eq!(world.told(), []);
}

#[test]
fn the_last_5000_are_known_and_the_floor_stops_the_rest() {
    let (mut inbox, now) = (Inbox::default(), START + secs(12_000));
    let mut admit =
        |number: u64, at: Time| inbox.admit(now, &Sender::Own, &MessageId(number.to_string()), Some(at.seconds()));
    for number in 0..12_000 {
        assert_eq!(admit(number, START + secs(number)), Admission::Fresh);
    }
    for number in 7000..12_000 {
        assert_eq!(admit(number, START + secs(number)), Admission::Duplicate);
    }
    assert!(matches!(admit(0, START), Admission::Stale { why: Staleness::BelowFloor, .. }));
    for number in 0..12_000 {
        assert_ne!(admit(number, START + secs(number)), Admission::Fresh);
    }
    assert_eq!(admit(12_000, now), Admission::Fresh);
}

#[test]
fn a_backlog_runs_in_order_with_one_note_about_the_gap() {
    let mut world = World::new();
    let backlog =
        ["/ccr new first", "/ccr use main", "/ccr restart", "/ccr say second"].map(|text| world.message(text));
    world.now = world.now + mins(150);
    world.reboot();
    backlog.into_iter().for_each(|message| world.deliver(Inbound { backlog: true, ..message }));
    assert_eq!(world.prompts(), ["s2: first", "main: second"]);
    let texts = world.texts();
    assert_eq!(texts[0], "I was out of reach. Taking what you sent in the last 2h 30m now, in order.");
    assert_eq!(texts.len(), 4);
}
