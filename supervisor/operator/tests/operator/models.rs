//! Servers and models as they differ and fail.

use crate::assert_has;
use crate::session::*;
use ccr_config::{Secret, ToolProtocol};
use ccr_testkit::openai::Reply;
use serde_json::json;
use std::time::{Duration, Instant};

fn list() -> Reply {
    Reply::call("list_files", json!({}))
}

#[test]
fn the_model_is_offered_these_tools_and_no_others() {
    let mut session = Session::new();
    assert_eq!(session.prompt("Hello", [Reply::text("Hello.")]).answer(), "Hello.");
    let chat = session.model.chats().remove(0);
    let tools: Vec<_> = chat["tools"].as_array().unwrap().iter().map(|tool| &tool["function"]).collect();
    assert!(tools.iter().all(|tool| tool["parameters"]["type"] == "object"));
    assert_eq!(
        tools.iter().map(|tool| tool["name"].as_str().unwrap()).collect::<Vec<_>>().join(" "),
        "search_code list_files read_file write_file edit_file create_branch run_checks commit_and_push \
         create_pull_request summarize_pull_request list_workflow_runs workflow_run_details finish"
    );
}

#[test]
fn a_model_without_native_tools_is_moved_to_json_unless_the_owner_chose_native() {
    let mut session = Session::new();
    session.model.lack_tools();
    assert_has(&session.tool("list_files", json!({})), &["src/cart.py"]);
    let offered: Vec<_> = session.model.chats().iter().map(|chat| chat["tools"].is_array()).collect();
    assert_eq!(offered, [true, false, false]);
    session.kill();
    session.brief.model.tool_protocol = ToolProtocol::Native;
    assert_has(&session.prompt("Again", []).failure(), &["does not support tools", "tool_protocol"]);
}

#[test]
fn azure_is_addressed_by_deployment_and_given_its_own_header() {
    let mut session = Session::new();
    session.brief.model.base_url = Some(session.model.url().replace("/v1", "/"));
    session.brief.model.api_version = Some("2024-10-21".into());
    session.prompt("Hello", [finish("Hello.")]).answer();
    let request = session.model.requests().remove(0);
    assert_eq!(
        (&*request.path, &*request.query),
        ("/openai/deployments/scripted/chat/completions", "api-version=2024-10-21")
    );
    assert_eq!((request.header("api-key"), request.header("authorization")), (Some(API_KEY), None));
}

#[test]
fn the_address_works_however_it_was_pasted() {
    let mut session = Session::new();
    for ending in ["", "/", "/v1/", "/v1/chat/completions"] {
        session.kill();
        session.brief.model.base_url = Some(session.model.url().replace("/v1", ending));
        assert_eq!(session.prompt("Hello", [finish("Hello.")]).answer(), "Hello.");
    }
}

#[test]
fn a_busy_server_is_asked_again_no_sooner_than_it_said() {
    let mut session = Session::new();
    let start = Instant::now();
    let script = [Reply::error(503, "Overloaded"), Reply::rate_limit(2), finish("Hello.")];
    assert_eq!(session.prompt("Hello", script).answer(), "Hello.");
    assert!(start.elapsed() >= Duration::from_millis(2500));
}

#[test]
fn retries_end_and_a_long_wait_is_reported_at_once() {
    let mut session = Session::new();
    assert_has(&session.prompt("Hello", vec![Reply::rate_limit(0); 7]).failure(), &["429"]);
    assert_eq!(session.model.chats().len(), 7);
    assert_has(&session.prompt("Hello", [Reply::rate_limit(3600)]).failure(), &["Try again in 60 minutes"]);
    assert_eq!(session.model.chats().len(), 8);
}

#[test]
fn a_wrong_key_is_named_without_being_repeated() {
    let mut session = Session::new();
    session.brief.model.api_key = Some(Secret::new("sk-expired-111111111111"));
    let failure = session.prompt("Hello", []).failure();
    assert_has(&failure, &["401", "Check api_key"]);
    assert!(!failure.contains("sk-expired"), "{failure}");
    assert_eq!(session.model.chats().len(), 1);
}

#[test]
fn a_missing_model_is_named() {
    let mut session = Session::new();
    session.brief.model.model = None;
    assert_has(&session.prompt("Hello", []).failure(), &["Set base_url and model under [operator]"]);
}

#[test]
fn a_turn_stops_at_max_steps_and_can_be_continued() {
    let mut session = Session::new();
    session.brief.model.max_steps = 3;
    let ended = session.prompt("Look around", [list(), list(), list(), finish("Seen.")]);
    assert!(
        matches!(ended, Pause::Ended { stop, said } if stop == "max_turn_requests" && said.contains("after 3 steps"))
    );
    assert_eq!(session.model.chats().len(), 3);
    assert_eq!(session.prompt("continue", []).answer(), "Seen.");
}

#[test]
fn an_unusable_reply_is_corrected_and_three_in_a_row_end_the_turn() {
    let mut session = Session::new();
    session.brief.model.tool_protocol = ToolProtocol::Json;
    let broken = || Reply::text(r#"{"tool": "write_file", "arguments": {"path": "x", "content": "cut"#);
    assert_eq!(session.prompt("Hello", [Reply::text("Hi!"), broken(), finish("Hello.")]).answer(), "Hello.");
    assert_has(&session.model.told().join("\n"), &["held no tool call", "The JSON is not valid"]);
    assert_has(&session.prompt("Hello", vec![broken(); 3]).failure(), &["3 unusable replies"]);
    assert!(!session.root.join("x").exists());
}

#[test]
fn a_call_in_a_reply_that_was_cut_off_or_only_thought_about_is_not_run() {
    let mut session = Session::new();
    session.brief.model.tool_protocol = ToolProtocol::Json;
    let delete = json!({"tool": "write_file", "arguments": {"path": "README.md", "delete": true}});
    let script = [
        Reply::Choice(json!({"message": {"content": delete.to_string()}, "finish_reason": "length"})),
        Reply::Text(format!("<think>I could {delete}</think>\n{}", json!({"tool": "list_files"}))),
        Reply::Text(format!("I could {delete}\n</think>\n\nNo, better not.")),
        finish("Kept."),
    ];
    session.prompt("Tidy up", script).answer();
    assert_eq!(session.read("README.md"), "# Shop\n");
}

#[test]
fn a_wrong_call_comes_back_with_a_hint() {
    let mut session = Session::new();
    assert_has(&session.tool("bash", json!({"command": "ls"})), &["There is no tool \"bash\"", "search_code"]);
    assert_has(&session.tool("read_file", json!({"file": "x"})), &["Bad arguments", r#""required":["path"]"#]);
    assert_has(&session.tool("run_checks", json!({"command": "ls"})), &["Bad arguments"]);
    assert_has(&session.tool("read_file", json!({"path": "cart.py"})), &["does not exist", "list_files"]);
}

#[test]
fn each_of_several_calls_gets_its_result_and_finish_must_stand_alone() {
    let mut session = Session::new();
    let calls = [("read_file", json!({"path": "README.md"})), ("finish", json!({"answer": "Too early."}))];
    let script = [Reply::Calls(calls.map(|(tool, arguments)| (tool.to_owned(), arguments)).into()), finish("A shop.")];
    assert_eq!(session.prompt("What is this?", script).answer(), "A shop.");
    assert_has(&session.model.chats()[1]["messages"].to_string(), &["# Shop", "Call finish on its own"]);
}

#[test]
fn thoughts_and_signatures_go_back_only_to_a_server_that_sent_them() {
    let mut session = Session::new();
    session.tool("list_files", json!({}));
    let plain = session.model.chats()[1].to_string();
    assert!(!plain.contains("reasoning_content") && !plain.contains("extra_content"));

    let signature = json!({"google": {"thought_signature": "c2ln"}});
    let call = json!({"id": "a", "function": {"name": "list_files", "arguments": "{}"}, "extra_content": signature});
    let reply = Reply::Choice(json!({"message": {"reasoning_content": "Look first.", "tool_calls": [call]}}));
    session.prompt("Again", [reply, finish("Seen.")]).answer();
    let chat = session.model.chats().pop().unwrap();
    let own: Vec<_> = chat["messages"].as_array().unwrap().iter().filter(|m| m["role"] == "assistant").collect();
    assert_eq!(own.iter().map(|message| &message["reasoning_content"]).collect::<Vec<_>>(), ["", "", "Look first."]);
    assert_eq!(own[2]["tool_calls"][0]["extra_content"], signature);
}

#[test]
fn a_small_context_gets_less_history_and_keeps_the_prompt() {
    let mut session = Session::new();
    session.write("long.txt", "a line of text\n".repeat(300));
    session.model.limit_context(12_000);
    let read = || Reply::call("read_file", json!({"path": "long.txt"}));
    assert_eq!(session.prompt("Study long.txt", [read(), read(), read(), read(), finish("Read.")]).answer(), "Read.");
    assert_has(&session.model.chats().pop().unwrap().to_string(), &["Study long.txt", "[cut to save room]"]);
}

#[test]
fn an_endless_answer_is_cut() {
    let mut session = Session::new();
    let answer = session.prompt("Talk", [Reply::Text("é".repeat(100_000))]).answer();
    assert!(answer.len() < 33 << 10 && answer.ends_with("é…"));
}
