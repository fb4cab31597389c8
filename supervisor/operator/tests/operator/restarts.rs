//! What survives `kill -9`.

use crate::assert_has;
use crate::session::*;
use ccr_config::ToolProtocol;
use ccr_testkit::openai::Reply;
use serde_json::json;

#[test]
fn the_conversation_survives_a_restart_even_into_the_other_protocol() {
    let mut session = Session::new();
    let read = Reply::call("read_file", json!({"path": "src/cart.py"}));
    session.prompt("Why is the total wrong?", [read, finish("It takes one off.")]).answer();
    for protocol in [ToolProtocol::Native, ToolProtocol::Json] {
        session.kill();
        session.brief.model.tool_protocol = protocol;
        session.prompt("Are you sure?", [finish("Yes.")]).answer();
        let history = session.model.chats().pop().unwrap()["messages"].to_string();
        assert_has(&history, &["Why is the total wrong?", "sum(items) - 1", "It takes one off."]);
    }
}

#[test]
fn a_push_that_was_waiting_is_asked_again_in_the_same_words_and_committed_once() {
    let mut session = Session::new();
    let before = session.prompt("Fix it", [branch(), edit(), push()]).question();
    session.kill();
    let after = session.prompt("Continue", [push(), finish("Pushed.")]).question();
    assert_has(&session.model.chats().pop().unwrap().to_string(), &["Interrupted before it finished"]);
    assert_eq!((&after.summary, &after.details), (&before.summary, &before.details));
    assert!(session.github.writes().is_empty());
    session.allow(after).answer();
    assert_eq!(session.github.git(&["rev-list", "--count", "main..fix/total"]), "1");
}

#[test]
fn nothing_is_pushed_or_opened_twice() {
    let mut session = Session::new();
    session.push_fix();
    session.allowed_tool("create_pull_request", json!({"title": "Fix the total"}));
    let writes = session.github.writes().len();
    session.kill();
    let answer = session.prompt("Continue", [push(), open_pull(), finish("Done.")]).answer();
    assert_has(&answer, &[&session.github.pull_url(1)]);
    assert_eq!(session.github.writes().len(), writes);
}

#[test]
fn a_file_written_before_a_restart_is_committed_after_it() {
    let mut session = Session::new();
    session.tool("write_file", json!({"path": "NEWS", "content": "Fixed.\n"}));
    session.kill();
    assert_has(&session.prompt("Push it", [branch(), push()]).question().details, &["Files: NEWS"]);
}

#[test]
fn a_turn_that_waits_for_the_model_still_answers_a_probe_and_can_be_cancelled() {
    let mut session = Session::new();
    session.model.script([Reply::Silence]);
    session.begin("Think hard");
    session.send(json!({"id": "probe", "method": "_ccr/ping"}));
    assert_eq!(session.receive()["id"], "probe");
    assert!(matches!(session.cancel(), Pause::Ended { stop, .. } if stop == "cancelled"));
}
