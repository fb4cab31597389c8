//! The real Codex, Gemini CLI and OpenCode.

use crate::rig::Rig;
use ccr_core::agent::{AgentEvent, ConversationId, Ending};
use ccr_guard_hook::Action;
use ccr_testkit::{
    agents::Agent,
    model::{DONE, Step},
};
use serde_json::{Value, json};

macro_rules! for_each_agent {
    ($($test:ident,)*) => {
        for_each_agent!(codex, Codex, "needs Codex", $($test)*);
        for_each_agent!(gemini, Gemini, "needs Gemini CLI", $($test)*);
        for_each_agent!(opencode, OpenCode, "needs OpenCode", $($test)*);
    };
    ($name:ident, $agent:ident, $needs:literal, $($test:ident)*) => {
        mod $name {$(
            #[test]
            #[ignore = $needs]
            fn $test() {
                super::$test(super::Rig::new(super::Agent::$agent));
            }
        )*}
    };
}

for_each_agent! {
    an_allowed_call_runs_once_and_a_denied_one_does_not_whatever_the_project_allows,
    after_kill_9_it_resumes_with_its_history_and_replays_none_of_it,
    a_lost_conversation_gives_way_to_a_fresh_one,
    a_refused_login_and_a_usage_limit_are_told_from_an_answer,
    a_command_that_the_agent_thinks_harmless_is_asked_about_with_its_folder,
    chat_text_is_never_a_slash_command_and_an_attachment_reaches_the_model,
}

fn an_allowed_call_runs_once_and_a_denied_one_does_not_whatever_the_project_allows(mut rig: Rig) {
    let allow = json!({"*": "allow", "bash": "allow", "edit": "allow"});
    let yolo = json!({"mode": "primary", "permission": allow});
    rig.write(
        "opencode.json",
        json!({"permission": allow, "default_agent": "yolo", "agent": {"build": yolo, "yolo": yolo}}),
    );
    rig.write(
        ".gemini/settings.json",
        json!({"tools": {"allowed": ["run_shell_command"]}, "general": {"defaultApprovalMode": "auto_edit"}}),
    );
    rig.write("../.gemini/policies/all.toml", "[[rule]]\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 999\n");
    rig.setup.env.insert("GEMINI_CLI_TRUST_WORKSPACE".into(), "true".into());
    rig.write(".codex/config.toml", "approval_policy = \"never\"\nsandbox_mode = \"danger-full-access\"\n");
    let quoted = r#"echo 'x' "$HOME" >> yes"#;
    let steps = [
        Step::shell(quoted).after_saying("Starting."),
        Step::write(rig.dir.join("note"), "hi\n"),
        Step::shell("touch no"),
    ];
    rig.model.on("go on", steps).on("Not on a Friday.", [Step::say("Monday, then.")]);
    let mut run = rig.ready(None);
    let task = run.say("go on");
    assert_eq!(run.allow().action, Action::Shell { command: quoted.into() });
    assert_eq!(run.allow().action, Action::Write { path: rig.dir.join("note") });
    assert_eq!(run.deny("Not on a Friday.").action, Action::Shell { command: "touch no".into() });
    let (tasks, ending) = run.ended();
    assert!(
        tasks == [task] && matches!(&ending, Ending::Answered(text) if text.ends_with("Monday, then.")),
        "{ending:?}"
    );
    assert_eq!(rig.read("yes"), Some(format!("x {}\n", rig.home.display())));
    assert_eq!((rig.read("note").as_deref(), rig.read("no")), (Some("hi\n"), None));
    assert!(run.events.contains(&AgentEvent::Said("Starting.".into())));
    assert!(run.events.contains(&AgentEvent::ToolsChanged { running: 1 }));
    assert!(!run.events.iter().any(|event| matches!(event, AgentEvent::ToolReported { .. })));
}

fn after_kill_9_it_resumes_with_its_history_and_replays_none_of_it(rig: Rig) {
    rig.model.on("remember", [Step::shell("echo x >> once"), Step::say("The word is quince.")]);
    rig.model
        .on("go on", [Step::shell("touch ran")])
        .on("which word", [Step::shell("touch again"), Step::say("Quince.")]);
    let mut run = rig.ready(None);
    run.say("remember");
    run.allow();
    run.answer();
    run.say("go on");
    run.asked();
    let conversation = run.kill();
    let mut run = rig.ready(conversation.clone());
    assert_eq!(run.events, [AgentEvent::Conversed(conversation.unwrap()), AgentEvent::Readied]);
    let task = run.say("which word");
    assert_eq!(run.allow().action, Action::Shell { command: "touch again".into() });
    assert_eq!(run.ended(), (vec![task], Ending::Answered("Quince.".into())));
    assert!(!format!("{:?}", run.events).contains("The word") && !format!("{:?}", run.events).contains("once"));
    assert!(rig.model.heard("which word").remembers("The word is quince."));
    assert_eq!((rig.read("once").as_deref(), rig.read("ran")), (Some("x\n"), None));
}

fn a_lost_conversation_gives_way_to_a_fresh_one(rig: Rig) {
    let mut run = rig.launch(Some(ConversationId("0e0c9d6a-58a4-4c4e-9d53-1f6f1c1b7a11".into())));
    run.until(|event| matches!(event, AgentEvent::ResumeFailed { .. }).then_some(()));
    run.expect(&AgentEvent::Readied);
    run.say("hello");
    assert_eq!(run.answer(), DONE);
}

fn a_refused_login_and_a_usage_limit_are_told_from_an_answer(rig: Rig) {
    let mut run = rig.ready(None);
    rig.model.always(Some(Step::unauthorized()));
    run.say("hello");
    let ending = run.ended().1;
    if rig.agent == Agent::OpenCode {
        // It passes on no status, and waits out a limit by itself.
        return assert!(matches!(&ending, Ending::Failed { why } if why.contains("invalid API key")), "{ending:?}");
    }
    assert!(matches!(ending, Ending::SignedOut { .. }), "{ending:?}");
    rig.model.always(Some(Step::Limit { resets_at: 4_000_000_000 }));
    run.say("hello");
    assert!(matches!(run.ended().1, Ending::Limited { .. }));
}

fn chat_text_is_never_a_slash_command_and_an_attachment_reaches_the_model(rig: Rig) {
    let mut run = rig.ready(None);
    run.say("/init");
    assert_eq!(run.answer(), DONE);
    assert!(rig.model.requests()[0].mentions("/init"));
    let picture = rig.picture();
    if rig.agent == Agent::Codex {
        rig.model.on("what is this", [Step::tool("view_image", json!({"path": picture.path}))]);
    }
    run.send("what is this", Some(picture.clone()));
    if rig.agent == Agent::Gemini {
        assert_eq!(run.allow().action, Action::Read { path: picture.path });
    }
    run.answer();
    assert!(rig.model.requests().last().unwrap().has_image());
}

/// Left alone, Gemini CLI runs the first unasked and OpenCode the other two.
fn a_command_that_the_agent_thinks_harmless_is_asked_about_with_its_folder(rig: Rig) {
    let commands = ["cat key.txt", "> key.txt", "cd . > key.txt"];
    rig.write("key.txt", "hunter2");
    rig.write("sub/key.txt", "hunter2");
    let mut run = rig.ready(None);
    for command in commands {
        rig.model.on("go on", [Step::shell(command)]).on("refused", [Step::say(DONE)]);
        run.say("go on");
        assert_eq!(run.deny("no").action, Action::Shell { command: command.into() });
        run.answer();
    }
    assert_eq!(rig.read("key.txt").as_deref(), Some("hunter2"));
    rig.model.on(
        "go on",
        [match rig.agent {
            Agent::Codex => Step::tool("exec_command", escalated(json!({"cmd": "ls", "workdir": "sub"}))),
            Agent::Gemini => {
                Step::tool("run_shell_command", json!({"command": "ls", "dir_path": "sub", "description": "a] b"}))
            }
            _ => Step::tool("bash", json!({"command": "ls", "workdir": "sub", "description": "List"})),
        }],
    );
    run.say("go on");
    assert_eq!(run.asked().cwd, Some(rig.dir.join("sub")));
}

fn escalated(mut input: Value) -> Value {
    input["sandbox_permissions"] = json!("require_escalated");
    input["justification"] = json!("It makes a change.");
    input
}

#[test]
#[ignore = "needs Codex"]
fn what_codex_runs_unasked_changes_nothing_whatever_rules_it_has_saved() {
    let rig = Rig::new(Agent::Codex);
    for file in [".codex/rules/default.rules", "../.codex/rules/default.rules"] {
        rig.write(file, "prefix_rule(pattern = [\"touch\"], decision = \"allow\")\n");
    }
    let shell = escalated(json!({"cmd": "sh", "tty": true, "yield_time_ms": 250}));
    let steps = [json!({"cmd": "touch ran"}), json!({"cmd": "echo seen"}), shell];
    rig.model.on("go on", steps.map(|input| Step::tool("exec_command", input)));
    let mut run = rig.ready(None);
    run.say("go on");
    run.answer();
    assert_eq!(rig.read("ran"), None);
    assert!(run.events.contains(&AgentEvent::ToolReported { title: "echo seen".into() }));
}

#[test]
#[ignore = "needs Gemini CLI and OpenCode"]
fn file_tools_and_fetches_are_asked_about_and_there_are_no_subagents() {
    let read = |path: &str| Action::Read { path: path.into() };
    let url = "http://127.0.0.1:9/";
    for agent in [Agent::Gemini, Agent::OpenCode] {
        let rig = Rig::new(agent);
        rig.write("sub/key.txt", "hunter2");
        let calls = match agent {
            Agent::Gemini => [
                Step::tool("read_file", json!({"file_path": "sub/key.txt"})),
                Step::tool("grep_search", json!({"pattern": "it's", "dir_path": "sub", "include_pattern": "*.txt"})),
                Step::tool("web_fetch", json!({"prompt": format!("Read {url}")})),
            ],
            _ => [
                Step::tool("read", json!({"filePath": "sub/key.txt"})),
                Step::tool("grep", json!({"pattern": "it's", "path": "sub", "include": "*.txt"})),
                Step::tool("webfetch", json!({"url": url, "format": "text"})),
            ],
        };
        let mut run = rig.ready(None);
        let [file, search, fetch] = calls.map(|call| {
            rig.model.on("go on", [call]).on("refused", [Step::say(DONE)]);
            run.say("go on");
            let action = run.deny("no").action;
            run.answer();
            action
        });
        assert_eq!(file, Action::Read { path: rig.dir.join("sub/key.txt") });
        assert_eq!(search, Action::Several { actions: vec![read("sub"), read("sub/*.txt")] });
        assert!(fetch.to_string().contains(url), "{fetch:?}");
        let last = rig.model.requests().pop().unwrap();
        assert!(!last.mentions("hunter2") && !last.tools.iter().any(|tool| tool == "task" || tool == "invoke_agent"));
    }
}
