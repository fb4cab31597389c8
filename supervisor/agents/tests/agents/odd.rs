//! Lines that the real agents do not write on request: the operator's, an unknown agent's, and broken ones.

use crate::run::start;
use ccr_agents::{Driver, Output, Start};
use ccr_config::AgentKind;
use ccr_core::{
    TaskId,
    agent::{AgentCommand, AgentEvent, CallId, ConversationId, Ending},
};
use ccr_guard_hook::Action;
use serde_json::{Value, json};
use uuid::Uuid;

fn feed(driver: &mut Driver, message: Value) -> Vec<Output> {
    driver.read(message.to_string().as_bytes())
}

fn written(outputs: &[Output]) -> Vec<Value> {
    let line =
        |output: &Output| if let Output::Write(line) = output { serde_json::from_slice(line).ok() } else { None };
    outputs.iter().filter_map(line).collect()
}

fn events(outputs: Vec<Output>) -> Vec<AgentEvent> {
    outputs
        .into_iter()
        .filter_map(|output| if let Output::Event(event) = output { Some(event) } else { None })
        .collect()
}

fn initialized(start: Start) -> Driver {
    let mut driver = Driver::new(start);
    driver.open();
    feed(&mut driver, json!({"id": 1, "result": {"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}}));
    driver
}

/// An ACP agent in the middle of a turn, whose prompt is request 3.
fn working(kind: AgentKind) -> Driver {
    let mut driver = initialized(start(kind, "agent", 0));
    feed(&mut driver, json!({"id": 2, "result": {"sessionId": "s"}}));
    driver.command(AgentCommand::Prompt { task: TaskId(1), uuid: Uuid::nil(), text: "go".into(), attachment: None });
    driver
}

fn ask(driver: &mut Driver, mut call: Value, kinds: &[&str]) -> (CallId, Action) {
    call["toolCallId"] = json!("t");
    let options: Vec<_> = kinds.iter().map(|kind| json!({"optionId": kind, "kind": kind})).collect();
    let params = json!({"sessionId": "s", "toolCall": call, "options": options});
    match events(feed(driver, json!({"id": "r", "method": "session/request_permission", "params": params}))).pop() {
        Some(AgentEvent::ToolRequested(asked)) => (asked.call, asked.action),
        other => panic!("{other:?}"),
    }
}

const ONCE: &[&str] = &["allow_once", "reject_once"];

#[test]
fn a_request_that_does_not_say_what_it_does_is_unreadable() {
    for call in [
        json!({"title": "ls", "kind": "execute"}),
        json!({"title": "ls", "kind": "execute", "rawInput": {"command": ["ls", 7]}}),
        json!({"title": "ls", "rawInput": {"command": "ls"}}),
        json!({"title": "ls", "kind": "edit", "locations": []}),
        json!({"title": "ls", "kind": "move", "locations": [{"path": "/a"}, {"path": "/b"}]}),
        json!({"title": "ls", "kind": "other", "rawInput": {"ccr_publish": {"summary": "Push", "details": []}}}),
    ] {
        let (_, action) = ask(&mut working(AgentKind::Acp), call, ONCE);
        assert!(matches!(&action, Action::Unreadable { title } if title.starts_with("ls")), "{action:?}");
    }
}

#[test]
fn a_gemini_search_whose_folder_cannot_be_told_is_not_taken_for_one_of_the_project() {
    let mut driver = initialized(start(AgentKind::Acp, "gemini --acp", 0));
    let mut search = |title: &str| ask(&mut driver, json!({"kind": "search", "title": title}), ONCE).1;
    assert_eq!(search("'it's' within ../keys"), Action::Read { path: "../keys".into() });
    for title in ["'password' within ../last year's keys", "'password' within ../.../profiles/default"] {
        let action = search(title);
        assert!(matches!(action, Action::Unreadable { .. }), "{action:?}");
    }
}

#[test]
fn a_command_given_as_words_keeps_each_word_whole() {
    let call = json!({"kind": "execute", "rawInput": {"command": ["echo", "a; b"]}});
    assert_eq!(ask(&mut working(AgentKind::Acp), call, ONCE).1, Action::Shell { command: "echo 'a; b'".into() });
}

#[test]
fn a_yes_never_picks_a_choice_that_the_agent_would_remember() {
    let mut driver = working(AgentKind::Acp);
    let (call, _) = ask(&mut driver, json!({}), &["allow_always", "reject_once"]);
    assert_eq!(written(&driver.command(AgentCommand::Allow { call }))[0]["result"]["outcome"]["outcome"], "cancelled");
}

#[test]
fn a_request_that_cannot_be_served_gets_an_error_and_leaves_nobody_waiting() {
    for method in ["session/request_permission", "fs/write_text_file", "terminal/create", "_ccr/run_checks"] {
        let outputs = feed(&mut working(AgentKind::Acp), json!({"id": 7, "method": method, "params": {}}));
        assert!(matches!(&written(&outputs)[..], [answer] if answer["id"] == 7 && answer["error"].is_object()));
        assert_eq!(events(outputs), []);
    }
    let request = json!({"type": "control_request", "request_id": "r", "request": {"subtype": "can_use_tool"}});
    let outputs = feed(&mut Driver::new(start(AgentKind::Claude, "claude", 0)), request);
    assert_eq!(written(&outputs)[0]["response"]["subtype"], "error");
}

#[test]
fn a_turn_that_keeps_being_refused_comes_to_an_end() {
    let mut driver = working(AgentKind::Acp);
    let ended = (3..20).find_map(|prompt| {
        let (call, _) = ask(&mut driver, json!({}), ONCE);
        driver.command(AgentCommand::Deny { call, reason: "no".into() });
        events(feed(&mut driver, json!({"id": prompt, "result": {"stopReason": "cancelled"}}))).pop()
    });
    assert!(
        matches!(ended, Some(AgentEvent::TurnEnded { ending: Ending::Failed { why }, .. }) if why.contains("refused"))
    );
}

#[test]
fn a_fault_that_stops_a_fresh_conversation_too_does_not_cost_the_old_one() {
    let mut driver =
        initialized(Start { resume: Some(ConversationId("old".into())), ..start(AgentKind::Acp, "agent", 0) });
    let error = json!({"code": -32603, "message": "Internal error", "data": {"details": "bad settings"}});
    assert_eq!(events(feed(&mut driver, json!({"id": 2, "error": error}))), []);
    let events = events(feed(&mut driver, json!({"id": 3, "error": error})));
    assert!(matches!(&events[..], [AgentEvent::Unfit { why }] if why.contains("bad settings")), "{events:?}");
}

#[test]
fn an_agent_with_no_login_or_another_version_says_so() {
    let mut driver = initialized(start(AgentKind::Acp, "gemini --acp", 0));
    let refused = events(feed(&mut driver, json!({"id": 2, "error": {"code": -32000, "message": "No key"}})));
    assert!(matches!(&refused[..], [AgentEvent::SignedOut { fix }] if fix.contains("GEMINI_API_KEY")));

    let mut driver = Driver::new(start(AgentKind::Acp, "agent", 0));
    driver.open();
    let newer = events(feed(&mut driver, json!({"id": 1, "result": {"protocolVersion": 2}})));
    assert!(matches!(&newer[..], [AgentEvent::Unfit { why }] if why.contains("version 2")));
}

#[test]
fn noise_is_logged_and_text_cut_inside_an_emoji_is_kept() {
    let mut driver = working(AgentKind::Acp);
    assert_eq!(driver.read(b"Loading \xff\n"), [Output::Log("Loading \u{fffd}".into())]);
    let update = r#"{"sessionUpdate":"agent_message_chunk","content":{"text":"\ud83d\ude00 \\ud83d \ud83d"}}"#;
    driver.read(format!(r#"{{"method":"session/update","params":{{"sessionId":"s","update":{update}}}}}"#).as_bytes());
    let ended = events(feed(&mut driver, json!({"id": 3, "result": {"stopReason": "end_turn"}})));
    let ending = Ending::Answered("😀 \\ud83d \u{fffd}".into());
    assert_eq!(ended, [AgentEvent::TurnEnded { tasks: vec![TaskId(1)], ending, cost_usd: None }]);
}

#[test]
fn the_operator_gets_its_brief_its_checks_and_the_reason_for_a_no() {
    let briefed = Start { meta: Some(json!({"has_checks": true})), ..start(AgentKind::Operator, "ccrd", 0) };
    assert_eq!(written(&Driver::new(briefed).open())[0]["params"]["_meta"]["ccr"]["has_checks"], true);

    let mut driver = working(AgentKind::Operator);
    let outputs = feed(&mut driver, json!({"id": 1, "method": "_ccr/run_checks"}));
    let [Output::RunChecks(call)] = &outputs[..] else { panic!("{outputs:?}") };
    let checks = json!({"checks": [{"command": "make", "passed": true, "output": ""}]});
    assert_eq!(
        written(&driver.checked(call.clone(), checks.clone())),
        [json!({"jsonrpc": "2.0", "id": 1, "result": checks})]
    );
    assert_eq!(driver.checked(call.clone(), checks), []);

    let step = json!({"summary": "Push fix", "details": ["1 file"]});
    let (call, action) = ask(&mut driver, json!({"kind": "other", "rawInput": {"ccr_publish": step}}), ONCE);
    assert_eq!(action, Action::Publish { summary: "Push fix".into(), details: vec!["1 file".into()] });
    let answer = written(&driver.command(AgentCommand::Deny { call, reason: "Not yet.".into() }));
    assert_eq!(answer[0]["result"]["_meta"]["reason"], "Not yet.");
    assert!(written(&feed(&mut driver, json!({"id": 3, "result": {"stopReason": "end_turn"}}))).is_empty());
}
