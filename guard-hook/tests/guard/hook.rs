//! The hook's three dialects, with and without a daemon.

use crate::Home;
use ccr_guard_hook::hook::{Agent, Decision, Question, respond};
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader, Read, Write},
    os::unix::net::UnixListener,
    thread,
    time::Duration,
};

fn shell_event(home: &Home, agent: Agent, command: &str) -> Value {
    let mut event = json!({
        "cwd": home.context.cwd, "transcript_path": null,
        "hook_event_name": "PreToolUse", "tool_name": "Bash", "tool_input": { "command": command },
    });
    match agent {
        Agent::Claude => {}
        Agent::Codex => event["turn_id"] = "1".into(),
        Agent::Gemini => {
            (event["hook_event_name"], event["tool_name"]) = ("BeforeTool".into(), "run_shell_command".into())
        }
    }
    event
}

/// The decision and its reason, both empty for silence.
fn decide(home: &Home, event: &Value, timeout: Option<Duration>) -> (String, String) {
    let printed = respond(event.to_string().as_bytes(), None, timeout, &home.paths).unwrap();
    let reply: Value = if printed.is_empty() { Value::Null } else { serde_json::from_str(&printed).unwrap() };
    let text = |pointer| reply.pointer(pointer).and_then(Value::as_str).unwrap_or_default().to_owned();
    if event["hook_event_name"] == "BeforeTool" {
        return (text("/decision"), text("/reason"));
    }
    (text("/hookSpecificOutput/permissionDecision"), text("/hookSpecificOutput/permissionDecisionReason"))
}

/// A daemon that takes one question, sends `answer` and stays until the hook hangs up.
fn daemon(home: &Home, answer: Option<Decision>) -> thread::JoinHandle<Question> {
    std::fs::create_dir_all(&home.paths.run).unwrap();
    let listener = UnixListener::bind(home.paths.hook_socket()).unwrap();
    thread::spawn(move || {
        let (mut hook, mut line) = (BufReader::new(listener.accept().unwrap().0), String::new());
        hook.read_line(&mut line).unwrap();
        answer.into_iter().for_each(|answer| writeln!(hook.get_mut(), "{}", json!(answer)).unwrap());
        let _ = hook.read_to_end(&mut Vec::new());
        serde_json::from_str(&line).unwrap()
    })
}

#[test]
fn with_no_daemon_a_pass_is_silent_and_only_claude_is_told_to_prompt() {
    let home = Home::new();
    for (agent, on_ask) in [(Agent::Claude, "ask"), (Agent::Codex, "deny"), (Agent::Gemini, "deny")] {
        let decisions = ["ls", "git push", "rm -rf /"].map(|it| decide(&home, &shell_event(&home, agent, it), None));
        assert_eq!(decisions.each_ref().map(|(decision, _)| decision), ["", on_ask, "deny"], "{agent}");
        assert!(decisions[2].1.contains("[files.wipe: rm -rf /]"));
    }
}

#[test]
fn the_owners_yes_lets_the_call_run() {
    for (agent, decision, timeout) in [(Agent::Claude, "allow", 600), (Agent::Codex, "", 600), (Agent::Gemini, "", 60)]
    {
        let home = Home::new();
        let daemon = daemon(&home, Some(Decision::Allowed));
        assert_eq!(decide(&home, &shell_event(&home, agent, "git push"), None).0, decision);
        let question = daemon.join().unwrap();
        assert_eq!((question.agent, question.action.to_string()), (agent, "git push".into()));
        assert!(question.wait_secs < timeout);
    }
}

#[test]
fn the_owners_no_or_silence_denies_it() {
    let no = Decision::Denied { reason: "not today".into() };
    for (answer, timeout, cause) in [(Some(no), 600, "not today"), (None, 2, "did not answer")] {
        let home = Home::new();
        let daemon = daemon(&home, answer);
        let event = shell_event(&home, Agent::Claude, "git push");
        let (decision, reason) = decide(&home, &event, Some(Duration::from_secs(timeout)));
        assert!(decision == "deny" && reason.contains(cause), "{decision}: {reason}");
        daemon.join().unwrap();
    }
}

#[test]
fn the_other_agents_tools_are_read() {
    let home = Home::new();
    let rows = [
        (Agent::Codex, "apply_patch", json!({ "command": "*** Add File: a.md\n+x" }), ""),
        (Agent::Codex, "apply_patch", json!({ "command": "*** Add File: ../.bashrc\n+x" }), "deny"),
        (Agent::Codex, "shell", json!({ "command": ["bash", "-lc", "git push"] }), "deny"),
        (Agent::Codex, "update_plan", json!({}), ""),
        (Agent::Codex, "mcp__db__query", json!({}), "deny"),
        (Agent::Gemini, "run_shell_command", json!({ "command": "rm a", "dir_path": ".." }), "deny"),
        (Agent::Gemini, "read_many_files", json!({ "include": ["src/**", "**/.env"] }), "deny"),
        (Agent::Gemini, "replace", json!({ "file_path": "a.md" }), ""),
        (Agent::Gemini, "write_todos", json!({}), ""),
    ];
    for (agent, tool, input, decision) in rows {
        let mut event = shell_event(&home, agent, "");
        (event["tool_name"], event["tool_input"]) = (tool.into(), input);
        assert_eq!(decide(&home, &event, None).0, decision, "{event}");
    }
}

#[test]
fn bad_input_or_a_mistake_in_the_rules_blocks() {
    let home = Home::new();
    let refusal = |input: &[u8]| respond(input, None, None, &home.paths).unwrap_err();
    for input in [&b""[..], b"{", b"[]", b"\xff", br#"{"tool_name": "Bash"}"#] {
        assert!(refusal(input).contains("not valid"));
    }
    assert!(refusal(br#"{"tool_name": "Bash", "tool_input": {"command": 1}}"#).contains("lacks its command"));
    home.write("~/.keeper/config/guard.toml", "\n[[alow]]");
    assert!(refusal(shell_event(&home, Agent::Claude, "ls").to_string().as_bytes()).contains("guard.toml:2"));
}
