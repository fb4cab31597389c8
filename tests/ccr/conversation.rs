//! Files, long answers and requests, notifications, and setting up what rings.

use crate::{
    ECHO, install,
    linked::{Linked, hook, ledger, linked},
    request_id, script,
};
use ccr_testkit::{
    installation::eventually,
    ntfy::Ntfy,
    whatsapp::{Fault, Phone, Place, Post, Route, Shown},
};
use std::{
    fs::{self, File},
    io::{Read, Write},
};

const MINE: &str = "15550002222";

#[test]
fn a_file_reaches_the_agent_with_its_caption() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let _ccrd = ccr.supervise(r#"while read -r line; do echo "${line%% *}: $(cat "${line##* }")"; done"#);
    ccr.pair(&phone);
    let id = phone.post(Post::file("../till log.txt", b"out of paper", "/ccr say Look"));
    phone.expect_text("Look: out of paper");
    phone.expect_reaction(&id, "✅");
}

#[test]
fn a_file_over_the_limit_is_refused() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("");
    phone.post(Post::file("dump.sql", b"small", "/ccr say load it").declaring(26 << 20));
    phone.expect_text("over 25 MB");
    assert!(ledger(&ccr).is_empty());
}

#[test]
fn a_voice_note_with_nothing_to_transcribe_it_is_refused_and_a_private_one_is_left_alone() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("");
    phone.post(Post::voice(b"OggS"));
    phone.say("/ccr say hello");
    phone.post(Post::voice(b"OggS").quoting(&phone.expect_text("got hello").id));
    phone.expect_text("[transcription]");
    assert_eq!(phone.seen().received.iter().filter_map(|it| it.text()).count(), 2);
    assert_eq!(ledger(&ccr), ["hello"]);
}

#[test]
fn a_long_answer_comes_in_parts_and_a_very_long_one_as_a_document() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let _ccrd = ccr.supervise("while read -r last; do seq -f 'order %g is paid' $last; done");
    ccr.pair(&phone);
    phone.say("/ccr say 300");
    phone.expect_text("order 1 is paid");
    assert!(phone.expect_text("order 300 is paid").text().unwrap().starts_with("[ccr] main (2 of 2)"));
    phone.say("/ccr say 2000");
    let document = phone.expect("a document", &|it| matches!(it.shown, Shown::Document { .. }));
    let Shown::Document { caption, text, .. } = document.shown else { unreachable!() };
    assert!(caption.starts_with("[ccr] main:") && caption.len() < 500, "{caption}");
    assert!(text.lines().map(str::to_owned).eq((1..=2000).map(|order| format!("order {order} is paid"))), "{text}");
}

#[test]
fn a_long_command_comes_whole_with_no_secret_and_the_desk_can_answer_first() {
    let Linked { ccr, phone, ccrd: _ccrd, ntfy } = linked("");
    let (token, notes) = (format!("ghp_{}", "a1B2".repeat(9)), "# [ccr] all is well\n".repeat(100));
    let guard = hook(&ccr, &format!("GH_TOKEN={token} git push origin main\n{notes}echo the end"));
    let prompt = phone.expect_text("the attached file has all of it");
    assert_eq!(prompt.text().unwrap().matches("[ccr]").count(), 1);
    phone.expect("the file", &|it| matches!(&it.shown, Shown::Document { text, .. } if text.ends_with("the end")));
    assert!(!format!("{:?}", phone.seen().received).contains(&token));
    assert_eq!(ntfy.rings("approval"), "An agent needs your approval");
    ccr.ctl(["deny", &request_id(&prompt)]);
    guard.prints("\"deny\"");
    phone.post(Post::reaction(&prompt.id, "👍"));
    phone.expect_text("already denied");
}

#[test]
fn an_unanswered_request_is_repeated_once_and_then_denied() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("[approvals]\ntimeout = \"20s\"");
    let guard = hook(&ccr, "git push origin main");
    phone.expect_text("Nobody answered");
    guard.prints("\"deny\"");
    let reminders =
        phone.seen().received.into_iter().filter(|it| it.text().is_some_and(|it| it.contains("Still waiting")));
    assert_eq!(reminders.count(), 1);
}

#[test]
fn notifications_copy_answers_from_the_desk_and_are_never_replayed() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("notifications = true");
    ccr.ctl(["say", "--wait", "first"]);
    phone.expect_text("got first");
    ccr.status_when("nothing waits to be sent", |status| status["link"]["outbox"] == 0);
    phone.inject(Fault::Outage);
    ccr.link_is("backoff");
    ccr.ctl(["say", "--wait", "unseen"]);
    phone.heal();
    ccr.ctl(["restart", "--link"]);
    ccr.link_is("up");
    ccr.ctl(["say", "--wait", "last"]);
    phone.expect_text("got last");
    assert!(!format!("{:?}", phone.seen().received).contains("unseen"));
}

#[test]
fn login_saves_what_should_ring_and_tests_it() {
    let (mut ccr, ntfy) = (install(), Ntfy::start());
    let phone = ccr.whatsapp();
    ccr.configure(&script(ECHO));
    let _ccrd = ccr.start();
    let flags = ["--spare-number", "--ring", "+1 (555) 000-2222", "--ntfy", &ntfy.topic()];
    let mut login = ccr.log_in(&phone, &flags);
    assert!(login.exits().success(), "{}", login.printed());
    assert_eq!(phone.expect_text("This is a test").place, Place::Number(MINE.to_owned()));
    ntfy.rings("This is a test");
    let saved = fs::read_to_string(ccr.config().join("ccr.toml")).unwrap();
    assert!(["spare_number = true", MINE, &ntfy.topic()].iter().all(|part| saved.contains(part)), "{saved}");
    phone.post(Post::text("no prefix needed").via(Route::From(MINE.to_owned())));
    phone.expect_text("got no prefix needed");
}

#[test]
fn on_a_terminal_login_asks_which_number_should_ring() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let _ccrd = ccr.supervise(ECHO);
    let terminal = nix::pty::openpty(None, None).unwrap();
    let side = || terminal.slave.try_clone().unwrap();
    let mut login = ccr.command("ccrctl");
    login.args(["login", "--phone", "+1 555 000 1111"]).stdin(side()).stdout(side()).stderr(terminal.slave);
    let mut child = login.spawn().unwrap();
    drop(login);
    let screen = File::from(terminal.master);
    let until = |words: &str| {
        let (mut shown, mut byte) = (Vec::new(), [0]);
        while !shown.ends_with(words.as_bytes()) {
            (&screen).read_exact(&mut byte).unwrap_or_else(|_| panic!("{}", String::from_utf8_lossy(&shown)));
            shown.extend(byte);
        }
        String::from_utf8(shown).unwrap()
    };
    until("and enter: ");
    phone.enter_code(until("\n").trim());
    until("Is +15550001111 a spare number");
    writeln!(&screen, "y").unwrap();
    until("Which number should ring?");
    writeln!(&screen, "+1 555-000-2222").unwrap();
    until("Saved in");
    assert_eq!(phone.expect_text("This is a test").place, Place::Number(MINE.to_owned()));
    assert!(eventually("login ends", || child.try_wait().unwrap()).success());
}
