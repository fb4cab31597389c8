//! Commands as phones type them.

use crate::world::*;
use ccr_channel::{Body, Inbound};
use ccr_core::{
    Log, Noun, Refusal, Request,
    agent::Ending,
    grammar::{Prefix, Vote, read, read_vote},
};
use ccr_guard_hook::Verdict;

#[track_caller]
fn command(text: &str) -> Request {
    read(text, Prefix::Required).unwrap_or_else(|| panic!("{text:?} was ignored")).unwrap()
}

#[track_caller]
fn refusal(text: &str) -> Refusal {
    read(text, Prefix::Required).unwrap().unwrap_err()
}

#[test]
fn every_command_is_read() {
    let (shop, id) = (|| Some(name("shop")), || name("k7m2q"));
    for (text, request) in [
        ("", Request::Help),
        ("help", Request::Help),
        ("sessions", Request::Sessions),
        ("projects", Request::Projects),
        ("approvals", Request::Approvals),
        ("use shop", Request::Use { session: name("shop") }),
        ("status", Request::Status { session: None }),
        ("status shop", Request::Status { session: shop() }),
        ("logs", Request::Logs { log: Log::Selected, lines: 20 }),
        ("diff shop", Request::Diff { session: shop() }),
        ("stop", Request::Stop { session: None }),
        ("resume shop", Request::Start { session: shop() }),
        ("restart shop", Request::Restart { session: shop() }),
        ("clear", Request::Clear { session: None }),
        ("remove shop", Request::Remove { session: name("shop") }),
        ("join shop", Request::Join { project: name("shop") }),
        ("say --session shop hi", Request::Say { session: shop(), project: None, text: "hi".into() }),
        ("project: shop hi", Request::Say { session: None, project: Some(name("shop")), text: "hi".into() }),
        ("allow shop k7m2q", Request::Allow { session: shop(), id: id(), always: false }),
        ("allow shop2 k7m2q", Request::Allow { session: Some(name("shop2")), id: id(), always: false }),
        ("approve k7m2q always", Request::Allow { session: None, id: id(), always: true }),
        ("reject k7m2q", Request::Deny { session: None, id: id(), reason: None }),
        ("deny k7m2q Use a PR.", Request::Deny { session: None, id: id(), reason: Some("Use a PR.".into()) }),
        ("deny k7m2q http2 first", Request::Deny { session: None, id: id(), reason: Some("http2 first".into()) }),
        ("answer k7m2q 1, 3", Request::Answer { id: id(), text: "1, 3".into() }),
    ] {
        assert_eq!(command(&format!("/ccr {text}")), request);
    }
}

#[test]
fn a_phones_tidying_changes_nothing() {
    for text in [
        "/CCR Allow K7M2Q.",
        "  /Ccr   allow\u{a0}k7m2q \n",
        "\u{200e}/ccr\u{202f}allow\u{200b} k7m2q\u{200f}",
        "/ccr: allow “k7m2q”!",
        "/ccr. Allow (k7m2q)",
        "/ccr\nallow\r\n*k7m2q*",
        "/ccr allow k7m2q …",
    ] {
        assert_eq!(command(text), allow(&name("k7m2q")), "{text:?}");
    }
    for option in
        ["--project shop", "—project shop", "–Project “Shop”", "--project=shop", "-project shop,", "Project: shop"]
    {
        let expected = Request::New { project: Some(name("shop")), agent: None, prompt: "Fix it".into() };
        assert_eq!(command(&format!("/ccr New {option} Fix it")), expected, "{option}");
    }
    assert_eq!(command("/ccr stop Shop–2."), Request::Stop { session: Some(name("shop-2")) });
    assert_eq!(command("/ccr?"), Request::Help);
}

#[test]
fn a_prompt_reaches_the_agent_unchanged() {
    for text in
        ["Don’t use “rm” — ever.\n\n  * Keep  THIS\t👩‍💻 ", "--force is wrong", "- project notes", "/ccr stop", "..."]
    {
        assert_eq!(command(&format!("/CCR Say {text}")), say(text));
        assert_eq!(
            command(&format!("/ccr new\n{text}")),
            Request::New { project: None, agent: None, prompt: text.into() }
        );
    }
}

#[test]
fn notes_are_not_commands() {
    for text in ["", "stop", "buy milk /ccr stop", "/ccrd stop", "/cc", "ccr stop", "/ccré", "[ccr] /ccr stop"] {
        assert_eq!(read(text, Prefix::Required), None, "{text:?}");
    }
}

#[test]
fn a_slip_does_nothing_and_gets_a_suggestion() {
    let suggestion = Some("status".into());
    assert_eq!(refusal("/ccr stauts"), Refusal::Unknown { noun: Noun::Command, name: "stauts".into(), suggestion });
    for (text, advice) in [
        ("new --porject shop fix it", "--project"),
        ("say —sesion shop fix it", "--session"),
        ("new --project", "which project"),
        ("new --project shop", "PROMPT"),
        ("say", "say TEXT"),
        ("allow", "allow ID"),
        ("allow k7m2q p3x4d", "ID [always]"),
        ("stop the build now", "one word too many"),
        ("use ../etc", "not a name"),
    ] {
        assert_has(&format!("{:?}", refusal(&format!("/ccr {text}"))), advice);
    }
}

#[test]
fn with_no_prefix_needed_only_a_whole_command_is_one() {
    let read = |text| read(text, Prefix::Optional).unwrap().unwrap();
    assert_eq!(read("Status"), Request::Status { session: None });
    assert_eq!(read("Approve K7M2Q"), allow(&name("k7m2q")));
    for text in
        ["Fix the tests", "Stop using tabs in there", "Help me debug this", "Allow guests", "Reject empty names"]
    {
        assert_eq!(read(text), say(text));
    }
}

#[test]
fn only_a_plain_yes_is_a_yes() {
    for text in ["yes", "Yes.", "Y", "OK!", "Yep", "yes please", "👍", "👍🏿", "👍\u{fe0f}"] {
        assert_eq!(read_vote(text), Some(Vote::Yes), "{text}");
    }
    for text in ["", "Yes, but only the tests", "ok?", "yesterday", "not yet", "❤️", "👌"] {
        assert_eq!(read_vote(text), None, "{text}");
    }
    assert_eq!(read_vote("👎🏽"), Some(Vote::No { reason: None }));
    assert_eq!(read_vote("No, open a PR"), Some(Vote::No { reason: Some("open a PR".into()) }));
}

fn noise(dice: &mut fastrand::Rng) -> String {
    const PIECES: &str = "/ccr |/ccr|/CCR\n|[ccr]|[|]|allow |deny |say |new |stop|use |answer |logs|status |main|k7m2q|\
        --project |—agent=|project:|always|yes|no |👍🏽|İ|ß|é| |  |\n|\n\n|\u{a0}|\u{200b}|\u{202e}|\0|\x1b[2J|```|*|_|> |- |1|.|:|=|\"";
    let pieces: Vec<_> = PIECES.split('|').collect();
    let piece = |dice: &mut fastrand::Rng| match dice.u8(..12) {
        0 => dice.char(..).to_string(),
        _ => pieces[dice.usize(..pieces.len())].to_owned(),
    };
    (0..dice.usize(..8)).map(|_| piece(dice)).collect()
}

#[test]
fn no_text_makes_the_reader_panic_or_alter_a_prompt() {
    let mut dice = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let text = noise(&mut dice);
        read_vote(&text);
        for reading in [read(&format!("/ccr {text}"), Prefix::Required), read(&text, Prefix::Optional)] {
            if let Some(Ok(Request::Say { text: prompt, .. } | Request::New { prompt, .. })) = reading {
                assert!(text.ends_with(&prompt), "{text:?} became {prompt:?}");
            }
        }
    }
}

#[test]
fn nothing_that_ccr_sends_reads_back_as_a_command() {
    for seed in 0..60 {
        let _seed = Seed(seed);
        let mut dice = fastrand::Rng::with_seed(seed);
        let mut world = World::with(|world| {
            world.manners.narrate = false;
            (world.settings.whatsapp.notifications, world.settings.whatsapp.spare_number) = (true, true);
            world.settings.whatsapp.owners = vec![name(OWNER)];
        });
        for _ in 0..25 {
            let text = noise(&mut dice);
            let (running, last) = (world.processes.contains_key(&name("main")), world.seen.wire.last().cloned());
            match (dice.u8(..8), last) {
                (0, _) if running => world.answer("main", &text),
                (1, _) if running => world.answer("main", &format!("{text} /ccr stop\n").repeat(dice.usize(..600))),
                (2, _) if running => world.end_turn("main", Ending::Failed { why: text }),
                (3, _) if running => world.tries("main", call(&text, vec![finding(Verdict::Ask, &text, true)])),
                (4, Some((_, message))) => world.quote(&message, &text),
                (5, _) => world.text(&format!("/ccr {text}")),
                _ => world.text_from(OWNER, &text),
            }
        }
        let mail = world.mail();
        let writes = world.seen.writes;
        for message in &mail {
            let text = words(&message.content).unwrap();
            assert_eq!(text.to_lowercase().matches("[ccr]").count(), 1, "{text:?}");
            let echo = Inbound { body: Body::Text(text.into()), ..world.reply_to(message, "") };
            world.deliver(echo);
        }
        assert_eq!(world.seen.writes, writes);
    }
}
