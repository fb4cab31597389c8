//! Where tokens go, and where they never do.

use crate::assert_has;
use crate::session::*;
use base64::prelude::{BASE64_STANDARD, Engine};
use ccr_config::Secret;
use ccr_testkit::github::{GitHub, READER_TOKEN, TOKEN};
use ccr_testkit::openai::Reply;
use serde_json::json;
use std::fs;

#[test]
fn tokens_reach_no_file_command_line_log_message_or_model() {
    let mut session = Session::new();
    let home = session.home.path().to_owned();
    let record = format!("echo \"$@\" >> {}/command-lines\nPATH=${{PATH#*:}} exec git \"$@\"", home.display());
    write_script(&home.join("bin/git"), &record);
    // The owner's own copies, which the tools come across.
    session.write("notes.txt", format!("deploy with {TOKEN} and {API_KEY}\n"));
    session.check = |_| Some(format!("cannot log in with {TOKEN}"));
    let read = Reply::call("read_file", json!({"path": "notes.txt"}));
    let search = Reply::call("search_code", json!({"query": "deploy"}));
    let script = [read, search, Reply::call("run_checks", json!({})), finish("Seen.")];
    session.prompt(&format!("My token is {TOKEN}"), script).answer();
    assert!(session.model.told().iter().all(|told| told.contains("[hidden by ccr]")));
    fs::remove_file(session.root.join("notes.txt")).unwrap();
    session.check = |_| None;
    session.push_fix();
    session.allowed_tool("create_pull_request", json!({"title": "Fix the total"}));
    assert_has(&fs::read_to_string(home.join("command-lines")).unwrap(), &["ls-remote", "fetch", "push"]);

    let mut places = vec![
        ("the model's context".to_owned(), json!(session.model.chats()).to_string()),
        ("messages to the supervisor".to_owned(), json!(session.heard).to_string()),
    ];
    for file in ignore::WalkBuilder::new(&home).standard_filters(false).build().flatten() {
        let text = String::from_utf8_lossy(&fs::read(file.path()).unwrap_or_default()).into_owned();
        places.push((file.path().display().to_string(), text));
    }
    assert!(places.iter().any(|(place, _)| place.ends_with(".git/config")));
    for secret in [TOKEN, API_KEY, &BASE64_STANDARD.encode(format!("x-access-token:{TOKEN}"))] {
        for (place, text) in &places {
            assert!(!text.contains(secret), "{secret} is in {place}");
        }
    }
}

#[test]
fn the_token_of_a_project_is_used_in_place_of_the_overall_one() {
    let mut session = Session::new();
    session.brief.model.github_token = Some(Secret::new(READER_TOKEN));
    session.prepare_fix();
    assert_has(&session.allowed_tool("commit_and_push", json!({"message": "Fix"})), &["Contents: read and write"]);
    session.kill();
    session.brief.github_token = Some(Secret::new(format!("{TOKEN}\n")));
    assert_has(&session.allowed_tool("commit_and_push", json!({"message": "Fix"})), &["Pushed fix/total"]);
}

#[test]
fn a_clone_sends_the_token_only_to_its_own_github_and_explains_a_refusal() {
    let (own, other, folder) =
        (GitHub::start(&[("a", "a")]), GitHub::start(&[("b", "b")]), tempfile::tempdir().unwrap());
    let refusal = |url: &str, token: &str| {
        let cloned = ccr_operator::clone(url, &folder.path().join("shop"), Some(&Secret::new(token)), &own.api_url());
        cloned.unwrap_err().to_string()
    };
    assert_has(&refusal(&other.clone_url(), TOKEN), &["sent only to the host of github_url"]);
    assert!(other.requests().iter().all(|request| request.header("authorization").is_none()));
    assert_has(&refusal(&own.clone_url(), "ghp_expired"), &["GitHub refused the token"]);
    assert_has(&refusal(&own.clone_url().replace("shop", "shpo"), TOKEN), &["Check the URL"]);
    let pasted = refusal(&own.clone_url().replace("://", &format!("://me:{TOKEN}@")), TOKEN);
    assert!(pasted.contains("put the token in github_token") && !pasted.contains(TOKEN), "{pasted}");
    assert!(!folder.path().join("shop").exists());
}
