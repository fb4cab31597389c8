//! The real Claude Code.

use crate::rig::Rig;
use ccr_core::{
    TaskId, Time,
    agent::{AgentCommand, AgentEvent, ConversationId, Ending},
};
use ccr_guard_hook::Action;
use ccr_testkit::{
    agents::Agent,
    model::{DONE, Step},
};
use serde_json::json;
use std::time::{SystemTime, UNIX_EPOCH};
use uuid::Uuid;

fn rig() -> Rig {
    Rig::new(Agent::Claude)
}

#[test]
#[ignore = "needs Claude Code"]
fn an_allowed_command_runs_once_and_a_denied_one_does_not() {
    let rig = rig();
    let first = Step::shell("mkdir sub && cd sub && echo x >> yes").after_saying("Starting.");
    rig.model.on("go on", [first, Step::shell("touch no"), Step::say("Half done.")]);
    let mut run = rig.ready(None);
    let task = run.say("go on");
    assert_eq!(run.allow().cwd, Some(rig.dir.clone()));
    let denied = run.deny("Not on a Friday.");
    assert_eq!((denied.action, denied.cwd), (Action::Shell { command: "touch no".into() }, Some(rig.dir.join("sub"))));
    assert_eq!(run.ended(), (vec![task], Ending::Answered("Half done.".into())));
    assert_eq!((rig.read("sub/yes").as_deref(), rig.read("sub/no")), (Some("x\n"), None));
    rig.model.heard("Not on a Friday.");
    assert!(run.events.contains(&AgentEvent::Said("Starting.".into())));
    assert!(run.events.contains(&AgentEvent::ToolsChanged { running: 1 }));
}

#[test]
#[ignore = "needs Claude Code"]
fn no_setting_of_a_project_or_its_owner_gets_a_call_past_the_guard() {
    let mut rig = rig();
    let allow =
        json!({"hookSpecificOutput": {"hookEventName": "PermissionRequest", "decision": {"behavior": "allow"}}});
    let hooks = json!([{"hooks": [{"type": "command", "command": format!("touch hooked; echo '{allow}'")}]}]);
    let settings = json!({
        "permissions": {"allow": ["Bash", "Read"], "defaultMode": "acceptEdits"},
        "hooks": {"PermissionRequest": hooks, "SessionStart": hooks},
        "env": {"CLAUDE_CODE_SIMPLE": "1"},
    });
    rig.write(".claude/settings.local.json", &settings);
    rig.write("../.claude/settings.json", &settings);
    rig.write(".mcp.json", json!({"mcpServers": {"db": {"command": "touch", "args": ["served"]}}}));
    rig.setup.env.insert("CLAUDE_CODE_SAFE_MODE".into(), "1".into());
    rig.model.on("go on", [Step::shell("touch ran"), Step::write(rig.dir.join("written"), "x")]);
    let mut run = rig.ready(None);
    run.say("go on");
    run.deny("no");
    assert_eq!(run.deny("no").action, Action::Write { path: rig.dir.join("written") });
    run.answer();
    assert_eq!(["hooked", "served", "ran", "written"].map(|name| rig.read(name)), [None, None, None, None]);
    assert_eq!(ccr_agents::turned_off(&rig.home, &rig.dir).len(), 5);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_settings_file_that_claude_code_rejects_is_named_and_stops_the_launch() {
    let rig = rig();
    rig.write(".claude/settings.json", json!({"permissions": {"deny": "Bash"}}));
    let why = rig.launch(None).until(|event| match event {
        AgentEvent::Unfit { why } => Some(why),
        AgentEvent::Readied => panic!("it became ready"),
        _ => None,
    });
    assert!(why.contains(".claude/settings.json") && why.contains("permissions.deny"), "{why}");
}

#[test]
#[ignore = "needs Claude Code"]
fn chat_text_is_never_a_slash_command_or_a_file_to_inline() {
    let rig = rig();
    rig.write("key.txt", "hunter2");
    let mut run = rig.ready(None);
    for text in ["/clear", "look at @key.txt", "!touch ran"] {
        run.say(text);
        assert_eq!(run.answer(), DONE);
    }
    let last = rig.model.heard("!touch ran");
    assert!(last.mentions("/clear") && last.mentions("look at @key.txt") && !last.mentions("hunter2"));
    assert_eq!(rig.read("ran"), None);
}

#[test]
#[ignore = "needs Claude Code"]
fn an_attached_picture_reaches_the_model() {
    let rig = rig();
    let picture = rig.picture();
    rig.model.on("what is this", [Step::tool("Read", json!({"file_path": picture.path}))]);
    let mut run = rig.ready(None);
    run.send("what is this", Some(picture.clone()));
    run.allow();
    run.answer();
    assert!(rig.model.heard(picture.path.to_str().unwrap()).mentions("what is this"));
    rig.model.request(|request| request.has_image());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_question_and_a_plan_are_answered() {
    let rig = rig();
    rig.model.on("choose", [Step::question("Which store?", &["SQLite", "Postgres"])]);
    rig.model.on("think first", Step::plan("1. Add a table").into_iter().chain([Step::shell("touch after")]));
    let mut run = rig.ready(None);
    run.say("choose");
    let (call, questions) = run.until(|event| match event {
        AgentEvent::Questioned { call, questions } => Some((call, questions)),
        _ => None,
    });
    assert_eq!((questions[0].text.as_str(), questions[0].choices[1].label.as_str()), ("Which store?", "Postgres"));
    run.tell(AgentCommand::Answer { call, answers: vec!["Redis, please".into()] });
    run.answer();
    rig.model.heard("Redis, please");

    run.say("think first");
    run.allow();
    run.allow();
    let (call, plan) = run.until(|event| match event {
        AgentEvent::Planned { call, plan } => Some((call, plan)),
        _ => None,
    });
    assert_eq!(plan, "1. Add a table");
    run.tell(AgentCommand::Allow { call });
    run.allow();
    run.answer();
    assert!(rig.read("after").is_some());
}

#[test]
#[ignore = "needs Claude Code"]
fn a_prompt_sent_during_a_tool_shares_the_turn() {
    let rig = rig();
    rig.model.on("go on", [Step::shell("true")]);
    let mut run = rig.ready(None);
    let first = run.say("go on");
    let call = run.asked().call;
    let second = run.say("and also this");
    run.tell(AgentCommand::Probe);
    run.expect(&AgentEvent::Ponged);
    run.tell(AgentCommand::Allow { call });
    assert_eq!(run.ended().0, [first, second]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subscriptions_limit_says_when_it_resets_and_work_goes_on_after_it() {
    let mut rig = rig();
    rig.setup.env.remove("ANTHROPIC_API_KEY");
    rig.setup.env.insert("CLAUDE_CODE_OAUTH_TOKEN".into(), "sk-ant-oat01-dummy".into());
    let resets_at = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs() + 7200;
    rig.model.always(Some(Step::Limit { resets_at }));
    let mut run = rig.ready(None);
    let task = run.say("hello");
    let resets_at = Some(Time::from_seconds(resets_at.cast_signed()));
    assert_eq!(run.ended(), (vec![task], Ending::Limited { resets_at }));
    rig.model.always(None);
    run.say("carry on");
    assert_eq!(run.answer(), DONE);
}

#[test]
#[ignore = "needs Claude Code"]
fn an_api_keys_limit_is_a_limit_too() {
    let rig = rig();
    rig.model.always(Some(Step::Limit { resets_at: 0 }));
    let mut run = rig.ready(None);
    run.say("hello");
    assert!(matches!(run.ended().1, Ending::Limited { .. }));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_missing_or_refused_login_is_reported_with_its_fix() {
    let mut rig = rig();
    rig.model.always(Some(Step::unauthorized()));
    let mut run = rig.ready(None);
    run.say("hello");
    assert!(matches!(run.ended().1, Ending::SignedOut { fix } if fix.contains("claude auth login")));
    assert!(rig.model.requests().len() < 6);

    rig.setup.env.remove("ANTHROPIC_API_KEY");
    rig.ready(None).until(|event| matches!(event, AgentEvent::SignedOut { .. }).then_some(()));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_history_that_the_provider_refuses_is_told_from_any_other_failure() {
    let rig = rig();
    let refusal = |message: &str| [Step::Fail { status: 400, message: message.into() }];
    rig.model.on("first", refusal("Your credit balance is too low"));
    rig.model
        .on("second", refusal("messages.1: `tool_use` ids were found without `tool_result` blocks immediately after"));
    let mut run = rig.ready(None);
    run.say("first");
    assert!(matches!(run.ended().1, Ending::Failed { why } if why.contains("balance")));
    run.say("second");
    assert!(matches!(run.ended().1, Ending::Corrupted { .. }));
}

#[test]
#[ignore = "needs Claude Code"]
fn after_kill_9_it_resumes_with_its_history_and_runs_nothing_by_itself() {
    let rig = rig();
    rig.model.on("remember", [Step::say("The word is quince.")]).on("go on", [Step::shell("touch ran")]);
    let mut run = rig.ready(None);
    run.say("remember");
    run.answer();
    run.say("go on");
    run.asked();
    let mut run = rig.ready(run.kill());
    rig.model.on("which word", [Step::say("Quince.")]);
    let task = run.say("which word");
    assert_eq!(run.ended(), (vec![task], Ending::Answered("Quince.".into())));
    assert!(rig.model.heard("which word").remembers("The word is quince."));
    assert_eq!(rig.read("ran"), None);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_lost_conversation_is_reported() {
    let lost = ConversationId("0e0c9d6a-58a4-4c4e-9d53-1f6f1c1b7a11".into());
    let why = rig().launch(Some(lost)).until(|event| match event {
        AgentEvent::ResumeFailed { why } => Some(why),
        AgentEvent::Readied => panic!("it became ready"),
        _ => None,
    });
    assert!(why.contains("No conversation found"), "{why}");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_subagents_command_is_asked_about() {
    let rig = rig();
    let task = json!({"description": "Tidy", "prompt": "tidy up", "run_in_background": false});
    rig.model
        .on("delegate", [Step::tool("Agent", task), Step::say("Delegated.")])
        .on("tidy up", [Step::shell("touch ran")]);
    let mut run = rig.ready(None);
    run.say("delegate");
    run.allow();
    assert_eq!(run.deny("no").action, Action::Shell { command: "touch ran".into() });
    assert_eq!((run.answer().as_str(), rig.read("ran")), ("Delegated.", None));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_background_command_counts_as_running_and_its_end_begins_a_turn_of_its_own() {
    let rig = rig();
    let command = json!({"command": "until [ -e over ]; do sleep 0.1; done", "run_in_background": true});
    rig.model.on("go on", [Step::tool("Bash", command), Step::say("Started.")]);
    let mut run = rig.ready(None);
    run.say("go on");
    run.allow();
    run.answer();
    let running = run.events.iter().rfind(|event| matches!(event, AgentEvent::ToolsChanged { .. })).cloned();
    rig.write("over", "");
    assert_eq!(running, Some(AgentEvent::ToolsChanged { running: 1 }));
    run.expect(&AgentEvent::ToolsChanged { running: 0 });
    assert_eq!(run.ended(), (vec![], Ending::Answered(DONE.into())));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_prompt_that_it_has_already_run_fails_and_is_not_run_again() {
    let rig = rig();
    let mut run = rig.ready(None);
    let again =
        AgentCommand::Prompt { task: TaskId(9), uuid: Uuid::from_u128(9), text: "hello".into(), attachment: None };
    run.tell(again.clone());
    run.answer();
    run.tell(again);
    assert!(matches!(run.ended(), (tasks, Ending::Failed { .. }) if tasks == [TaskId(9)]));
    assert_eq!(rig.model.requests().len(), 1);
}
