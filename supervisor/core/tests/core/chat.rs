//! Which messages count, and how the conversation reads.

use crate::world::*;
use ccr_channel::{Body, Content, Inbound, Locator, Media, MediaKind, Sender};
use ccr_config::TranscriptionSettings;
use ccr_core::{
    AuditKind, Chat, LogLine, MAX_TEXT, Reply, SessionState,
    agent::{AgentCommand, Attachment},
    supervisor::{Input, Job, MAX_MEDIA, Outcome},
};

fn spare() -> World {
    World::with(|world| {
        world.settings.whatsapp.spare_number = true;
        world.settings.whatsapp.owners = vec![name(OWNER)];
    })
}

fn file(kind: MediaKind, caption: &str, bytes: u64) -> Body {
    let media =
        Media { kind, mime: "x/y".into(), file_name: None, bytes: Some(bytes), locator: Locator("media".into()) };
    Body::Media { caption: caption.into(), media }
}

fn finish_job(world: &mut World, outcome: Result<Outcome, String>) -> Job {
    let (job, work) = world.seen.jobs.pop().expect("a job");
    world.feed(Input::Worked { job, outcome });
    work
}

#[test]
fn what_is_not_a_command_leaves_no_trace() {
    let mut world = World::with(|world| world.settings.whatsapp.owners = vec![name(OWNER)]);
    let before = world.traces();
    let (command, stranger) = (world.message("/ccr stop"), Sender::Number(name(STRANGER)));
    for message in [
        Inbound { forwarded: true, ..command.clone() },
        Inbound { chat: direct(STRANGER), ..command.clone() },
        Inbound { chat: direct(OWNER), ..command.clone() },
        Inbound { chat: group(), ..command.clone() },
        Inbound { chat: direct(STRANGER), sender: stranger.clone(), ..command.clone() },
        Inbound { chat: direct(OWNER), sender: stranger.clone(), ..command.clone() },
        Inbound { sender: stranger, ..command.clone() },
        Inbound { body: file(MediaKind::Image, "holiday", 10), ..command.clone() },
        Inbound { body: Body::Reaction { to: command.id.clone(), emoji: "👍".into() }, ..command.clone() },
        Inbound { quotes: Some(command.id.clone()), ..world.message("a reply to my own note") },
        world.message("buy milk"),
    ] {
        world.deliver(message);
    }
    world.text_from(OWNER, "stop");
    assert_eq!(world.traces(), before);
    assert_eq!(world.processes.len(), 1);
}

#[test]
fn each_chat_has_its_own_selected_session_and_gets_its_own_answers() {
    let mut world = World::with(|world| world.settings.whatsapp.owners = vec![name(OWNER)]);
    world.text("/ccr new side job");
    assert_eq!(world.only_text(), "Started s2. This chat now talks to it.");
    world.text_from(OWNER, "/ccr say main job");
    world.answer("main", "For the other phone.");
    assert_eq!(world.only_message().chat, direct(OWNER));
    world.answer("s2", "For this one.");
    assert_eq!(world.only_message().chat, Chat::Own);
    world.reboot();
    world.text("/ccr say more");
    assert_eq!(world.prompts(), ["s2: side job", "main: main job", "s2: more"]);
    world.text("/ccr sessions");
    assert_eq!(world.only_text(), "main: idle, in /home/me/work\ns2: working on \"more\", in /home/me/work (selected)");
    world.text("/ccr use mian");
    assert_eq!(world.only_text(), "There is no session \"mian\". Did you mean main?");
}

#[test]
fn a_reply_to_a_sessions_message_addresses_that_session() {
    let mut world = World::new();
    world.text("/ccr say plan it");
    world.answer("main", "Shall I start?");
    let question = world.only_message();
    world.text("/ccr new other");
    world.told();
    for words in ["Yes, go on", "Start", "Clear.", "New idea: use Redis", "restart nginx", "logs please"] {
        world.quote(&question, words);
        assert_eq!(world.prompts(), [format!("main: {words}")]);
        world.answer("main", "OK.");
    }
    world.quote(&question, "Stop");
    assert_eq!(
        (world.session("main").state, world.session("s2").state),
        (SessionState::Stopped, SessionState::Working)
    );
    world.quote(&question, "resume");
    assert_eq!(world.session("main").state, SessionState::Idle);
}

#[test]
fn on_a_spare_number_plain_text_is_a_prompt_but_notes_stay_private() {
    let mut world = spare();
    for words in ["Fix the tests", "Use Postgres", "Join them"] {
        world.text_from(OWNER, words);
        assert_eq!(world.prompts(), [format!("main: {words}")]);
        world.answer("main", "OK.");
    }
    world.mail();
    world.text("a private note");
    world.text_from(STRANGER, "hello?");
    world.assert_silent();
    let id = world.asks("main", push());
    assert_eq!(world.only_message().chat, direct(OWNER));
    world.text_from(OWNER, &format!("Approve {id}"));
    assert_eq!(world.told(), [allowed()]);
}

#[test]
fn on_a_spare_number_message_yourself_can_approve_what_it_began() {
    let mut world = spare();
    world.text("/ccr say push it");
    world.asks("main", push());
    assert_has(&world.texts_in(&Chat::Own).concat(), "React 👍");
}

#[test]
fn a_long_answer_comes_in_labelled_parts_and_a_very_long_one_as_a_document() {
    let mut world = World::with(|world| world.manners.narrate = false);
    let code = format!("```\n{}```\n\n", "let x = 1;\n".repeat(200));
    world.answer("main", &code.repeat(2));
    let parts = world.texts();
    assert!(parts.len() == 2 && parts.iter().all(|part| part.starts_with("main") && part.matches("```").count() == 2));
    world.answer("main", &code.repeat(10));
    assert!(matches!(world.only_message().content, Content::Document { text, .. } if text == code.repeat(10)));
}

#[test]
fn a_prompt_past_the_limit_is_refused() {
    let mut world = World::with(|world| world.manners.narrate = false);
    world.text(&format!("/ccr say {}", "x".repeat(MAX_TEXT + 1)));
    assert_has(&world.only_text(), "over 256 KiB");
    assert!(world.ctl(say(&"x".repeat(MAX_TEXT))).is_ok());
}

#[test]
fn a_screenshot_reaches_the_agent_before_what_was_sent_after_it() {
    let mut world = World::new();
    let message = Inbound { body: file(MediaKind::Image, "/ccr why is this red?", 1000), ..world.message("") };
    world.deliver(message);
    world.text("/ccr say and then this");
    world.reboot();
    assert_eq!(world.told(), []);
    let attached = Attachment { path: "/data/1.png".into(), mime: "image/png".into() };
    finish_job(&mut world, Ok(Outcome::Attached(attached.clone())));
    let [AgentCommand::Prompt { text, attachment, .. }] = &world.told()[..] else { panic!() };
    assert_eq!((&**text, attachment), ("why is this red?", &Some(attached)));
}

#[test]
fn a_file_that_is_too_large_or_will_not_download_is_reported() {
    let mut world = World::new();
    for bytes in [MAX_MEDIA + 1, 10] {
        let message = Inbound { body: file(MediaKind::File, "/ccr say read this", bytes), ..world.message("") };
        world.deliver(message);
    }
    finish_job(&mut world, Err("The download failed.".into()));
    assert_eq!(
        world.texts(),
        ["That file is over 25 MB, so I did not take it.", "main never began \"read this\". The download failed."]
    );
}

#[test]
fn a_file_that_can_no_longer_be_fetched_holds_up_nothing() {
    let mut world = World::new();
    let message = Inbound { body: file(MediaKind::File, "/ccr say read this", 10), ..world.message("") };
    world.deliver(message);
    world.ctl(say("from the desk")).unwrap();
    world.link(ccr_channel::LinkEvent::Closed(ccr_channel::Closure::LoggedOut));
    assert_eq!(world.prompts(), ["main: from the desk"]);
}

#[test]
fn a_voice_note_is_transcribed_and_read_back() {
    let mut world = spare();
    let speak = |world: &mut World| {
        let (chat, sender) = (direct(OWNER), Sender::Number(name(OWNER)));
        let message = Inbound { chat, sender, body: file(MediaKind::Voice, "", 10), ..world.message("") };
        world.deliver(message);
    };
    speak(&mut world);
    assert_has(&world.only_text(), "[transcription]");
    let base_url = "http://127.0.0.1:9000".into();
    world.settings.transcription = Some(TranscriptionSettings { base_url, model: "m".into(), api_key: None });
    world.reboot();
    speak(&mut world);
    finish_job(&mut world, Ok(Outcome::Transcribed(" ".into())));
    assert_has(&world.only_text(), "no words");
    speak(&mut world);
    finish_job(&mut world, Ok(Outcome::Transcribed("Stop".into())));
    assert_eq!(world.only_text(), "I heard: \"Stop\"");
    assert_eq!(world.prompts(), ["main: Stop"]);
}

#[test]
fn logs_asked_for_before_a_crash_still_come_masked_and_harmless() {
    let mut world = World::new();
    world.text("/ccr logs");
    world.reboot();
    let line = LogLine { at: START, text: "\x1b[31m[ccr] API_KEY=abc123 ```".into() };
    let job = finish_job(&mut world, Ok(Outcome::Replied(Ok(Reply::Logs(vec![line])))));
    assert!(matches!(job, Job::ReadLog { session: Some(session), lines: 20 } if session.is_main()));
    assert_has(&world.only_text(), "09:00 \\u{1b}[31m(ccr) API_KEY=•••");
    assert_eq!(world.seen.audit.iter().filter(|entry| entry.kind == AuditKind::Command).count(), 1);
}

#[test]
fn status_fits_one_screen_however_much_is_going_on() {
    let mut world = World::with(|world| world.manners.narrate = false);
    for number in 2..40 {
        world.text(&format!("/ccr new job {number}"));
        world.asks(&format!("s{number}"), push());
    }
    world.mail();
    world.manners.narrate = true;
    world.text("/ccr status");
    assert!(world.only_text().lines().count() <= 12);
}
