use crate::{Home, daemon::*};
use ccr_core::{TaskState::*, *};

#[test]
fn waiting_prints_its_own_answer_alone_with_questions_on_standard_error() {
    let home = Home::new();
    Daemon::start(&home, |request| match request {
        Request::Say { .. } => {
            vec![queued(), ended(6, Done, "Someone else's"), message("[ccr] main wants to push (k7m2q)")]
        }
        _ => vec![task_is(Running, ""), ended(7, Done, "Pushed.\x1b[2J")],
    });
    let ran = home.run("say --wait push");
    assert_eq!((ran.code, ran.errors.as_str()), (0, "[ccr] main wants to push (k7m2q)\n"));
    assert!(ran.output.starts_with("Pushed.") && !ran.output.contains('\x1b'), "{ran:?}");
}

#[test]
fn an_answer_ahead_of_the_reply_is_not_missed_and_is_printed_once() {
    let home = Home::new();
    Daemon::start(&home, |request| match request {
        Request::Say { .. } => vec![message("[ccr] main: Hello"), ended(7, Done, "Hello"), queued()],
        _ => vec![task_is(Done, "Hello")],
    });
    let ran = home.run("say hi --wait");
    assert_eq!((ran.output.as_str(), ran.errors.as_str()), ("Hello\n", ""));
}

#[test]
fn after_a_restart_it_asks_what_became_of_the_prompt_and_never_sends_it_again() {
    let home = Home::new();
    let daemon = Daemon::start(&home, |request| match request {
        Request::Say { .. } => vec![queued(), Step::HangUp],
        _ => vec![task_is(Uncertain, "ccrd restarted")],
    });
    let ran = home.run("say --wait deploy");
    assert!(ran.code == 1 && ran.output.is_empty() && ran.errors.contains("ccrd restarted"), "{ran:?}");
    assert_eq!(daemon.prompts(), ["deploy"]);
    assert_eq!(home.run("say --wait --json deploy").json()["state"], "uncertain");
}

#[test]
fn a_prompt_can_come_from_standard_input_up_to_the_limit() {
    let home = Home::new();
    let daemon = Daemon::start(&home, |_| vec![queued()]);
    assert_eq!(home.run_with(&["say", "-"], "- one\n- two\n", |_| {}).code, 0);
    let long = home.run_with(&["say", "-"], &"x".repeat(MAX_TEXT + 1), |_| {});
    assert!(long.code == 1 && long.errors.contains("256 KiB"), "{long:?}");
    assert_eq!(daemon.prompts(), ["- one\n- two"]);
}
