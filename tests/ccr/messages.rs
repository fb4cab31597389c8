//! Which messages are commands, and that none is lost or run twice.

use crate::linked::{Linked, ledger, linked};
use ccr_testkit::{
    installation::Running,
    whatsapp::{OWNER, Phone, Place, Post, Route},
};
use std::{
    fs,
    path::Path,
    time::{SystemTime, UNIX_EPOCH},
};

const SECOND_NUMBER: &str = "15550002222";
const FRIEND: &str = "15550003333";

fn holds(path: &Path, words: &str) -> bool {
    match path.read_dir() {
        Ok(entries) => entries.flatten().any(|entry| holds(&entry.path(), words)),
        Err(_) => String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).contains(words),
    }
}

#[test]
fn only_the_owner_commands_and_everything_else_leaves_no_trace() {
    let Linked { ccr, phone, ccrd, .. } = linked("owners = [\"+1 (555) 000-2222\"]");
    let private = || Post::text("/ccr say PRIVATE");
    let (friend, group) = (|| FRIEND.to_owned(), || "120363000000000001".to_owned());
    for route in [
        Route::To(friend()),
        Route::From(friend()),
        Route::FromLid(friend()),
        Route::Group(group(), friend()),
        Route::Group(group(), OWNER.to_owned()),
        Route::Status(friend()),
        Route::Status(OWNER.to_owned()),
        Route::Newsletter,
        Route::ToBot,
        Route::FromBot,
        Route::Sync,
    ] {
        phone.post(private().via(route));
    }
    phone.post(private().forwarded());
    phone.post(Post::text("[ccr] /ccr say PRIVATE").via(Route::Echo));
    phone.say("a PRIVATE note");

    phone.post(Post::text("/ccr say by lid").via(Route::OwnByLid));
    assert_eq!(phone.expect_text("got by lid").place, Place::Own);
    phone.post(Post::text("/ccr say listed").via(Route::FromLid(SECOND_NUMBER.to_owned())));
    assert_eq!(phone.expect_text("got listed").place, Place::Number(SECOND_NUMBER.to_owned()));
    assert_eq!(ledger(&ccr), ["by lid", "listed"]);
    let known = [Place::Own, Place::Number(SECOND_NUMBER.to_owned())];
    assert!(phone.seen().received.iter().all(|message| known.contains(&message.place)));
    assert!(holds(&ccr.state(), "by lid") && !holds(&ccr.state(), "PRIVATE") && !ccrd.printed().contains("PRIVATE"));
}

#[test]
fn an_answer_goes_only_to_where_its_prompt_came_from() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("");
    ccr.ctl(["say", "--wait", "at the desk"]);
    phone.say("/ccr say on the road");
    phone.expect_text("got on the road");
    assert!(!format!("{:?}", phone.seen().received).contains("at the desk"));
}

#[test]
fn commands_sent_while_ccrd_was_down_run_in_order_with_one_note() {
    let Linked { ccr, phone, ccrd, .. } = linked("");
    ccrd.kill();
    phone.wait_until("the link is down", &|seen| !seen.online);
    for word in ["one", "two", "three"] {
        phone.say(&format!("/ccr say {word}"));
    }
    let _ccrd = ccr.start();
    phone.expect_text("got three");
    assert_eq!(ledger(&ccr), ["one", "two", "three"]);
    let texts: Vec<_> = phone.seen().received.iter().filter_map(|message| message.text().map(str::to_owned)).collect();
    assert_eq!(texts.iter().filter(|text| text.contains("out of reach")).count(), 1, "{texts:?}");
}

#[test]
fn a_repeated_command_runs_once_even_after_a_crash_and_a_stale_one_never() {
    let Linked { ccr, phone, ccrd, .. } = linked("");
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs().cast_signed();
    let id = phone.post(Post::text("/ccr say once").at(now));
    phone.post(Post::text("/ccr say same second").at(now));
    phone.expect_text("got same second");
    phone.repeat(&id);
    ccrd.kill();
    let _ccrd = ccr.start();
    ccr.link_is("up");
    phone.post(Post::text("/ccr say once").with_id(&id));
    phone.post(Post::text("/ccr say old").at(now - 25 * 3600));
    phone.expect_text("more than 24 hours old");
    phone.post(Post::text("/ccr say early").at(now + 3600));
    phone.post(Post::text("/ccr say undated").undated());
    phone.say("/ccr say last");
    phone.expect_text("got last");
    assert_eq!(ledger(&ccr), ["once", "same second", "last"]);
}

/// `CCR_TEST_KILLS` sets the number of kills.
#[test]
fn killed_at_random_under_traffic_it_runs_nothing_twice_and_loses_no_reply() {
    let kills: usize = std::env::var("CCR_TEST_KILLS").map_or(15, |kills| kills.parse().unwrap());
    let Linked { ccr, phone, mut ccrd, .. } = linked("");
    let (mut dice, mut jobs, mut probes) = (fastrand::Rng::with_seed(4), Vec::new(), Vec::new());
    let mut connections = 0;
    for _ in 0..kills {
        // The moments are the point of this test: while it starts, as a command arrives, or within its turn.
        let moment = [dice.u64(..150), dice.u64(..25), dice.u64(400..1200)][dice.usize(..3)];
        if dice.u8(..4) > 0 {
            phone.wait_until("a new connection", &|seen| seen.online && seen.connections > connections);
        }
        jobs.push(format!("job{}x", jobs.len()));
        phone.say(&format!("/ccr say {}", jobs.last().unwrap()));
        probes.push(format!("none{}x", probes.len()));
        phone.say(&format!("/ccr stop {}", probes.last().unwrap()));
        std::thread::sleep(std::time::Duration::from_millis(moment));
        ccrd.kill();
        connections = phone.seen().connections;
        ccrd = Running::start(&mut ccr.command("ccrd"));
    }
    jobs.iter().for_each(|job| drop(phone.expect_text(job)));
    phone.say("/ccr say the end");
    phone.expect_text("got the end");
    phone.wait_for_acks();

    // A resend keeps its id, and the phone shows it once.
    let shown: std::collections::BTreeMap<_, _> =
        phone.seen().received.into_iter().map(|it| (it.id.clone(), it)).collect();
    let about =
        |word: &str| shown.values().filter_map(|it| it.text()).filter(|text| text.contains(word)).collect::<Vec<_>>();
    let (ledger, mut done) = (ledger(&ccr), 0);
    for job in &jobs {
        let (runs, replies) = (ledger.iter().filter(|line| *line == job).count(), about(job));
        match replies[..] {
            [reply] if reply.contains("uncertain") => assert!(runs <= 1, "{job} ran {runs} times"),
            [reply] if reply.contains("got") => {
                assert_eq!(runs, 1, "{job}");
                done += 1;
            }
            _ => panic!("{job} ran {runs} times, with the replies {replies:?}"),
        }
    }
    for probe in &probes {
        assert_eq!(about(probe).len(), 1, "{probe} is refused once");
    }
    let order: Vec<_> = ledger.iter().filter_map(|line| jobs.iter().position(|job| job == line)).collect();
    assert!(order.is_sorted(), "{order:?}");
    println!("{kills} kills: {done} done, {} uncertain, {} refused", jobs.len() - done, probes.len());
}
