//! Exchanges that the tests on the real agents printed, played back. The agents' lines lack bulky fields that no driver
//! reads, and each line that a driver writes must be the one that the agent accepted.

use crate::run::{DIR, Peer, Run, start};
use ccr_agents::{Driver, Start};
use ccr_config::AgentKind;
use ccr_core::agent::{AgentCommand, AgentEvent, ConversationId, Ending};
use ccr_guard_hook::Action;
use std::{collections::VecDeque, path::Path};

struct Recording(VecDeque<String>);

impl Peer for Recording {
    fn write(&mut self, line: &str) {
        assert_eq!(Some(format!("> {}", line.trim_end())), self.0.pop_front());
    }

    fn read(&mut self) -> Option<String> {
        Some(self.0.pop_front()?.strip_prefix("< ").expect("the driver left a line unwritten").to_owned())
    }
}

fn play(start: Start, recording: &str, launch: u32) -> Run {
    let recording =
        recording.replace(r#""ccr","version":"0.1.0""#, &format!(r#""ccr","version":"{}""#, env!("CARGO_PKG_VERSION")));
    Run::open(Driver::new(start), Recording(recording.lines().map(str::to_owned).collect()), launch)
}

fn claude(recording: &str) -> Run {
    let mut run = play(start(AgentKind::Claude, "claude", 0), recording, 0);
    run.expect(&AgentEvent::Readied);
    run
}

#[test]
fn claude_codes_calls_come_with_the_folder_that_its_shell_has_moved_to() {
    let mut run = claude(include_str!("recordings/claude-commands.txt"));
    let task = run.say("go on");
    assert_eq!(run.allow().cwd, Some(DIR.into()));
    let denied = run.deny("Not on a Friday.");
    assert_eq!(
        (denied.action, denied.cwd),
        (Action::Shell { command: "touch no".into() }, Some(Path::new(DIR).join("sub")))
    );
    assert_eq!(run.ended(), (vec![task], Ending::Answered("Half done.".into())));
    assert!(run.events.contains(&AgentEvent::Said("Starting.".into())));
}

#[test]
fn claude_code_is_unfit_if_any_setting_of_the_launch_did_not_take_effect() {
    for (held, lost) in [
        (r#""ask":["*"]"#, r#""ask":[]"#),
        (r#""allowManagedHooksOnly":true"#, r#""allowManagedHooksOnly":false"#),
        (r#""allowManagedHooksOnly":true"#, r#""allowManagedHooksOnly":true,"allowManagedPermissionRulesOnly":true"#),
        (r#""disableSkillShellExecution":true"#, r#""other":true"#),
        (r#""autoAllowBashIfSandboxed":false"#, r#""autoAllowBashIfSandboxed":true"#),
    ] {
        let recording = include_str!("recordings/claude-commands.txt").replace(held, lost);
        let mut run = play(start(AgentKind::Claude, "claude", 0), &recording, 0);
        assert!(matches!(run.until(Some), AgentEvent::Unfit { why } if why.contains("did not apply")), "{lost}");
        run.say("go on");
        assert!(matches!(run.ended().1, Ending::Failed { .. }));
    }
}

#[test]
fn claude_codes_usage_limit_has_its_time() {
    let mut run = claude(include_str!("recordings/claude-limit.txt"));
    run.say("hello");
    assert!(matches!(run.ended().1, Ending::Limited { resets_at: Some(at) } if at.seconds() == 1_799_071_128));
}

#[test]
fn claude_code_is_interrupted_once_its_login_is_known_to_be_bad() {
    let mut run = claude(include_str!("recordings/claude-signed-out.txt"));
    run.say("hello");
    assert!(matches!(run.ended().1, Ending::SignedOut { .. }));
}

#[test]
fn claude_codes_lost_conversation_is_not_taken_for_a_crash() {
    let resume = Some(ConversationId("0e0c9d6a-58a4-4c4e-9d53-1f6f1c1b7a11".into()));
    let lost = Start { resume, ..start(AgentKind::Claude, "claude", 0) };
    let event = play(lost, include_str!("recordings/claude-lost.txt"), 0).until(Some);
    assert!(matches!(event, AgentEvent::ResumeFailed { why } if why.contains("No conversation found")));
}

#[test]
fn each_acp_agents_calls_are_read_and_a_refusals_reason_follows_as_a_prompt() {
    for (command, recording, answer) in [
        (
            "npx -y @agentclientprotocol/codex-acp@latest",
            include_str!("recordings/codex-commands.txt"),
            "Monday, then.",
        ),
        ("gemini --acp", include_str!("recordings/gemini-commands.txt"), "Done.\n\nMonday, then."),
        ("/opt/bin/opencode acp", include_str!("recordings/opencode-commands.txt"), "Monday, then."),
    ] {
        let mut run = play(start(AgentKind::Acp, command, 0), recording, 0);
        run.expect(&AgentEvent::Readied);
        let task = run.say("go on");
        assert_eq!(run.allow().action, Action::Shell { command: r#"echo 'x' "$HOME" >> yes"#.into() });
        assert_eq!(run.allow().action, Action::Write { path: Path::new(DIR).join("note") });
        assert_eq!(run.deny("Not on a Friday.").action, Action::Shell { command: "touch no".into() });
        assert_eq!(run.ended(), (vec![task], Ending::Answered(answer.into())));
    }
}

#[test]
fn a_known_agent_that_started_without_its_launcher_is_unfit() {
    for recording in [
        include_str!("recordings/codex-commands.txt"),
        include_str!("recordings/gemini-commands.txt"),
        include_str!("recordings/opencode-commands.txt"),
    ] {
        let mut run = play(start(AgentKind::Acp, "./agent.sh", 0), recording, 0);
        assert!(matches!(run.until(Some), AgentEvent::Unfit { why } if why.contains("without naming it")));
    }
}

#[test]
fn the_history_that_a_resumed_agent_replays_makes_no_event() {
    let conversation = ConversationId("61fe8133-df38-4d45-a75a-4fb737e8799d".into());
    let resumed = Start { resume: Some(conversation.clone()), ..start(AgentKind::Acp, "gemini --acp", 1) };
    let mut run = play(resumed, include_str!("recordings/gemini-resume.txt"), 1);
    run.expect(&AgentEvent::Readied);
    assert_eq!(run.events, [AgentEvent::Conversed(conversation), AgentEvent::Readied]);
    run.say("which word");
    let call = run.allow().call;
    run.tell(AgentCommand::Allow { call });
    assert_eq!(run.answer(), "Quince.");
}
