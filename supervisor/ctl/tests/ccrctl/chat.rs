use crate::{Home, Ran, daemon::*};
use ccr_core::{TaskState::*, *};
use std::io::{BufRead, BufReader, Write};

fn chat(home: &Home, input: &str) -> Ran {
    home.run_with(&["chat"], input, |_| {})
}

#[test]
fn piped_input_waits_for_its_answer() {
    let home = Home::new();
    let mut later = vec![ended(7, Done, "Hello"), message("[ccr] main: Hello")];
    let daemon = Daemon::start(&home, move |request| match request {
        Request::Approvals => vec![reply(Reply::Approvals(vec![]))],
        Request::Say { .. } => vec![queued()],
        _ => [told(status())].into_iter().chain(later.drain(..)).collect(),
    });
    let ran = chat(&home, "/ccr stauts\r\n\r\nsay hello to it");
    let lines: Vec<_> = ran.output.lines().collect();
    assert!(ran.code == 0 && lines.len() == 3 && lines.iter().all(|line| line.starts_with("[ccr] ")), "{ran:?}");
    assert!(lines[0].contains("status") && lines[2] == "[ccr] main: Hello", "{ran:?}");
    assert_eq!(daemon.prompts(), ["hello to it"]);
}

#[test]
fn piped_input_stops_waiting_at_a_request_that_it_cannot_answer() {
    let home = Home::new();
    let mut asked = false;
    Daemon::start(&home, move |request| match request {
        Request::Approvals => vec![reply(Reply::Approvals(vec![]))],
        Request::Say { .. } => vec![queued()],
        _ if std::mem::replace(&mut asked, true) => vec![told(Status { approvals: vec![approval()], ..status() })],
        _ => vec![told(status()), message("[ccr] main wants to push (k7m2q)")],
    });
    let ran = chat(&home, "push it\n");
    assert!(ran.output.ends_with("(k7m2q)\n") && ran.errors.contains("still open"), "{ran:?}");
}

#[test]
fn an_open_request_is_shown_at_the_start_and_answered_as_its_text_says() {
    let home = Home::new();
    let daemon = Daemon::start(&home, |request| match request {
        Request::Approvals => vec![reply(Reply::Approvals(vec![approval()]))],
        _ => vec![told(status())],
    });
    let ((input, mut keyboard), (screen, output)) = (std::io::pipe().unwrap(), std::io::pipe().unwrap());
    std::thread::spawn(move || {
        let mut lines = BufReader::new(screen).lines().map_while(Result::ok);
        let command = lines.find_map(|line| Some(line.split('`').nth(1)?.to_owned())).unwrap();
        writeln!(keyboard, "{command}").unwrap();
        drop(keyboard);
        lines.count()
    });
    home.run_with(&["chat"], "", |streams| (streams.input, streams.output) = (Some(input.into()), Box::new(output)));
    assert!(daemon.heard().contains(&Request::Allow { session: None, id: approval().id, always: false }));
}

#[test]
fn it_reconnects_and_shows_the_answer_that_it_missed() {
    let home = Home::new();
    let daemon = Daemon::start(&home, |request| match request {
        Request::Approvals => vec![reply(Reply::Approvals(vec![]))],
        Request::Say { text, .. } if text == "one" => vec![queued()],
        Request::Say { .. } => vec![Step::HangUp],
        Request::Task { .. } => vec![task_is(Done, "Finished")],
        _ => vec![told(status())],
    });
    let ran = chat(&home, "one\ntwo\n");
    assert!(ran.output.contains("went away before it answered") && ran.output.ends_with("main: Finished\n"), "{ran:?}");
    assert_eq!(daemon.prompts(), ["one", "two"]);
}
