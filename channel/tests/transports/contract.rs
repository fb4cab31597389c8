//! What every transport promises. Each test runs on each of them.

use crate::rig::*;
use ccr_channel::*;
use ccr_testkit::whatsapp::{Fault, OWNER, Phone, Place, Post, Route, Shown};

macro_rules! contract {
    ($($test:ident),* $(,)?) => {
        contract!(@on native: $($test),*);
        contract!(@on gows: $($test),*);
        contract!(@on noweb: $($test),*);
        contract!(@on webjs: $($test),*);
    };
    (@on $rig:ident: $($test:ident),*) => {
        mod $rig {
            $(#[test]
            fn $test() {
                super::$test(crate::rig::$rig());
            })*
        }
    };
}

contract![
    text_goes_both_ways_after_pairing_by_qr,
    a_code_pairs_too,
    a_passkey_demand_ends_the_pairing,
    resuming_without_a_pairing_says_so,
    unlinking_removes_the_device,
    a_logout_on_the_phone_closes_the_connection,
    a_lid_and_its_number_are_one_chat,
    only_what_could_be_a_command_is_delivered,
    a_message_keeps_its_time_quote_and_forwarding,
    reactions_go_both_ways,
    a_message_is_acknowledged_only_once_stored,
    a_message_that_was_not_stored_comes_again_before_later_ones,
    a_backlog_arrives_in_order_before_it_ends,
    a_duplicate_is_delivered_once,
    a_send_is_accepted_only_when_the_server_says_so_and_a_resend_keeps_its_id,
    a_refused_send_is_rejected,
    edits_and_documents_reach_the_phone,
    other_numbers_and_groups_can_be_written_to,
    attachments_download_within_the_limit,
    a_probe_is_heard_and_a_black_hole_is_not,
    a_closed_connection_refuses_work,
];

fn text_goes_both_ways_after_pairing_by_qr(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let id = rig.phone.say("/ccr status ✓");
    let message = line.store();
    assert_eq!((message.id.0, message.chat, message.sender), (id, Chat::Own, Sender::Own));
    assert_eq!((message.body, message.backlog, message.forwarded), (Body::Text("/ccr status ✓".into()), false, false));
    let wire_id = line.send(&text("3EB0A1", "[ccr] \"fine\"\n✓"));
    let reply = rig.phone.expect_text("[ccr] \"fine\"\n✓");
    assert_eq!((reply.id, reply.place), (wire_id.0, Place::Own));
    assert!(rig.transport.is_paired());
}

fn a_code_pairs_too(rig: Rig<impl Phone>) {
    let mut line = rig.open(Opening::PairByCode(number(OWNER)));
    let LinkEvent::CodeShown(code) = line.event() else { panic!("expected a code") };
    rig.phone.enter_code(&code);
    assert_eq!(line.event(), LinkEvent::Paired);
    line.comes_up();
}

fn a_passkey_demand_ends_the_pairing(rig: Rig<impl Phone>) {
    rig.phone.inject(Fault::Passkey);
    let mut line = rig.open(Opening::PairByQr);
    rig.phone.scan(&line.qr());
    assert_eq!(line.closure(), Closure::PasskeyDemanded);
}

fn resuming_without_a_pairing_says_so(rig: Rig<impl Phone>) {
    assert_eq!(rig.resume().closure(), Closure::Unpaired);
}

fn unlinking_removes_the_device(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    wait(line.connection.unlink()).unwrap();
    assert_eq!(line.closure(), Closure::LoggedOut);
    assert!(!rig.phone.seen().paired);
    wait(rig.transport.forget()).unwrap();
    assert_eq!(rig.resume().closure(), Closure::Unpaired);
}

fn a_logout_on_the_phone_closes_the_connection(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    rig.phone.inject(Fault::Logout);
    assert_eq!(line.closure(), Closure::LoggedOut);
    let mut line = rig.pair();
    let id = rig.phone.say("again");
    assert_eq!(line.store().id.0, id);
}

fn a_lid_and_its_number_are_one_chat(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let (friend, group) = (number(FRIEND), Chat::Group(GroupId("1203630001".into())));
    for (route, chat, sender) in [
        (Route::OwnByLid, Chat::Own, Sender::Own),
        (Route::Own, Chat::Own, Sender::Own),
        (Route::FromLid(FRIEND.into()), Chat::Direct(friend.clone()), Sender::Number(friend.clone())),
        (Route::From(FRIEND.into()), Chat::Direct(friend.clone()), Sender::Number(friend.clone())),
        (Route::Group("1203630001".into(), FRIEND.into()), group.clone(), Sender::Number(friend.clone())),
        (Route::Group("1203630001".into(), OWNER.into()), group.clone(), Sender::Own),
    ] {
        rig.phone.post(Post::text("hello").via(route.clone()));
        let message = line.store();
        assert_eq!((message.chat, message.sender), (chat, sender), "{route:?}");
    }
}

fn only_what_could_be_a_command_is_delivered(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    for route in [
        Route::To(FRIEND.into()),
        Route::Status(FRIEND.into()),
        Route::Status(OWNER.into()),
        Route::Newsletter,
        Route::ToBot,
        Route::FromBot,
        Route::Sync,
        Route::Echo,
    ] {
        rig.phone.post(Post::text("/ccr stop").via(route));
    }
    line.send(&text("3EB0A1", "/ccr stop"));
    // A delivery would hold up its acknowledgement.
    rig.phone.wait_for_acks();
    let id = rig.phone.say("/ccr status");
    assert_eq!(line.store().id.0, id);
    assert!(line.events.try_recv().is_err());
}

fn a_message_keeps_its_time_quote_and_forwarding(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    rig.phone.post(Post::text("yes").with_id("3AC0FFEE").at(1_700_000_000).quoting("3EB0A1"));
    let message = line.store();
    assert_eq!((&*message.id.0, message.sent_at), ("3AC0FFEE", Some(1_700_000_000)));
    assert_eq!((message.quotes, message.forwarded), (Some(MessageId("3EB0A1".into())), false));
    rig.phone.post(Post::text("/ccr stop").forwarded().undated());
    let message = line.store();
    assert_eq!((message.quotes, message.forwarded, message.sent_at), (None, true, None));
    rig.phone.post(Post::image(b"jpeg", "/ccr say look").forwarded());
    assert!(line.store().forwarded);
}

fn reactions_go_both_ways(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let id = rig.phone.post(Post::text("/ccr say hi").via(Route::OwnByLid));
    let to = line.store().locator;
    line.send(&outbound("3EB0A1", Chat::Own, Content::Reaction { to, emoji: "👀".into() }));
    rig.phone.expect_reaction(&id, "👀");
    let prompt = line.send(&text("3EB0A2", "push?"));
    for emoji in ["👍🏽", ""] {
        rig.phone.post(Post::reaction(&prompt.0, emoji));
        assert_eq!(line.store().body, Body::Reaction { to: prompt.clone(), emoji: emoji.into() });
    }
}

fn a_message_is_acknowledged_only_once_stored(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let id = rig.phone.say("/ccr status");
    let delivery = line.delivery();
    wait(line.connection.probe()).unwrap();
    assert!(rig.phone.seen().unacknowledged.contains(&id));
    delivery.stored.send(()).unwrap();
    rig.phone.wait_for_acks();
}

fn a_message_that_was_not_stored_comes_again_before_later_ones(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let first = MessageId(rig.phone.say("first"));
    let delivery = line.delivery();
    rig.phone.say("second");
    drop(delivery);
    assert_eq!(line.event(), LinkEvent::Unreadable(Some((Chat::Own, first))));
    assert!(matches!(line.closure(), Closure::Failed(_)));
    assert!(line.inbox.try_recv().is_err());
    let mut line = rig.resume();
    assert_eq!([line.store().body, line.store().body], ["first", "second"].map(|text| Body::Text(text.into())));
}

fn a_backlog_arrives_in_order_before_it_ends(rig: Rig<impl Phone>) {
    rig.pair().close();
    let ids: Vec<_> = (0..130).map(|index| rig.phone.say(&format!("/ccr say {index}"))).collect();
    let mut line = rig.resume();
    for id in ids {
        let Delivery { message, stored } = line.delivery();
        assert_eq!((message.id.0, message.backlog), (id, true));
        while let Ok(event) = line.events.try_recv() {
            assert_ne!(event, LinkEvent::BacklogEnded);
        }
        stored.send(()).unwrap();
    }
    while line.event() != LinkEvent::BacklogEnded {}
}

fn a_duplicate_is_delivered_once(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let id = rig.phone.say("once");
    line.store();
    rig.phone.wait_for_acks();
    rig.phone.repeat(&id);
    rig.phone.wait_for_acks();
    let next = rig.phone.say("next");
    assert_eq!(line.store().id.0, next);
}

fn a_send_is_accepted_only_when_the_server_says_so_and_a_resend_keeps_its_id(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let message = text("3EB0A1", "important");
    rig.phone.inject(Fault::WithholdAcks);
    let first = std::thread::scope(|threads| {
        threads.spawn(|| wait(line.connection.send(&message)));
        let first = rig.phone.expect_text("important");
        wait(line.connection.probe()).unwrap();
        wait(line.connection.close());
        first
    });
    assert!(matches!(line.event(), LinkEvent::Closed(_)));
    rig.phone.heal();
    let mut line = rig.resume();
    line.comes_up();
    let wire_id = line.send(&message);
    assert_eq!(rig.phone.expect_text("important").id, wire_id.0);
    if rig.takes_ids {
        assert_eq!([first.id, wire_id.0], ["3EB0A1"; 2]);
    }
}

fn a_refused_send_is_rejected(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    rig.phone.inject(Fault::RefuseSends);
    wait(line.connection.send(&text("3EB0A1", "no"))).unwrap();
    assert!(matches!(line.event(), LinkEvent::Rejected { id, .. } if id.0 == "3EB0A1"));
    rig.phone.heal();
    line.send(&text("3EB0A2", "yes"));
    assert_eq!(rig.phone.expect_text("").text(), Some("yes"));
}

fn edits_and_documents_reach_the_phone(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let of = line.send(&text("3EB0A1", "working"));
    line.send(&outbound("3EB0A2", Chat::Own, Content::Edit { of: of.clone(), text: "done".into() }));
    let edit = Shown::Edit { of: of.0, text: "done".into() };
    rig.phone.expect("the edit", &|message| message.shown == edit);
    let (file_name, caption, text) = ("shop.diff".to_owned(), "[ccr] 2 files".to_owned(), "+ é\n".repeat(50_000));
    let document = Shown::Document { file_name: file_name.clone(), caption: caption.clone(), text: text.clone() };
    line.send(&outbound("3EB0A3", Chat::Own, Content::Document { file_name, caption, text }));
    rig.phone.expect("the document", &|message| message.shown == document);
}

fn other_numbers_and_groups_can_be_written_to(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let group = "1203630001";
    for round in 0..2 {
        for (chat, place, route) in [
            (Chat::Direct(number(FRIEND)), Place::Number(FRIEND.into()), Route::FromLid(FRIEND.into())),
            (Chat::Group(GroupId(group.into())), Place::Group(group.into()), Route::Group(group.into(), FRIEND.into())),
        ] {
            let id = format!("3EB0{round}{}", rig.phone.seen().received.len());
            line.send(&outbound(&id, chat.clone(), Content::Text("hello".into())));
            assert_eq!(rig.phone.expect_text("hello").place, place);
            let answer = rig.phone.post(Post::text("hi").via(route));
            let to = line.store().locator;
            line.send(&outbound(&format!("{id}A"), chat, Content::Reaction { to, emoji: "✅".into() }));
            assert_eq!(rig.phone.expect_reaction(&answer, "✅").place, place);
        }
    }
}

fn attachments_download_within_the_limit(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    let bytes: Vec<u8> = (0..=255).cycle().take(5000).collect();
    for (post, kind, name, said) in [
        (Post::image(&bytes, "look"), MediaKind::Image, None, "look"),
        (Post::voice(&bytes), MediaKind::Voice, None, ""),
        (Post::file("log.txt", &bytes, "read").declaring(1), MediaKind::File, Some("log.txt"), "read"),
    ] {
        rig.phone.post(post);
        let Body::Media { caption, media } = line.store().body else { panic!("expected media") };
        assert_eq!((&*caption, media.kind, media.file_name.as_deref()), (said, kind, name));
        assert_eq!(wait(line.connection.download(&media, 5000)).as_ref(), Ok(&bytes));
        for max_bytes in [4999, 100] {
            assert_eq!(wait(line.connection.download(&media, max_bytes)), Err(ChannelError::TooLarge { max_bytes }));
        }
    }
}

fn a_probe_is_heard_and_a_black_hole_is_not(rig: Rig<impl Phone>) {
    let line = rig.pair();
    let (before, probes) = (std::time::Instant::now(), rig.phone.seen().probes);
    wait(line.connection.probe()).unwrap();
    assert!(line.connection.last_heard() > Some(before) && rig.phone.seen().probes > probes);
    assert!(rig.phone.seen().received.is_empty());
    rig.phone.inject(Fault::BlackHole);
    let probe = async { tokio::time::timeout(std::time::Duration::from_millis(200), line.connection.probe()).await };
    assert!(wait(probe).is_err());
    let id = rig.phone.say("into the hole");
    line.close();
    rig.phone.heal();
    assert_eq!(rig.resume().store().id.0, id);
}

fn a_closed_connection_refuses_work(rig: Rig<impl Phone>) {
    let mut line = rig.pair();
    wait(line.connection.close());
    assert!(matches!(line.closure(), Closure::Failed(_)));
    assert_eq!(wait(line.connection.send(&text("3EB0A1", "late"))), Err(ChannelError::NotConnected));
    assert_eq!(wait(line.connection.probe()), Err(ChannelError::NotConnected));
}
