//! The guard as a hook in agents that their owner runs by hand, with the agent's own prompts turned off.

use crate::install;
use ccr_testkit::{
    agents::Agent,
    installation::Running,
    model::{Model, Step},
};
use std::{fs, process::Stdio};

fn obeys_the_guard(agent: Agent, name: &str, args: &[&str]) {
    let (mut ccr, model) = (install(), Model::start());
    ccr.env.extend(agent.setup(&ccr.home, &model).env);
    ccr.configure("");
    let rules = "[[block]]\ncommand = \"touch marker\"\nreason = \"No markers here.\"\n\n[[ask]]\ncommand = \"touch doubtful\"\n";
    fs::write(ccr.config().join("guard.toml"), rules).unwrap();
    ccr.ctl(["guard", "install", name]);

    let steps = ["touch marker", "touch doubtful", "touch free"].map(Step::shell);
    model.on("go on", steps.into_iter().chain([Step::say("That is all.")]));
    let mut run = Running::start(ccr.command(agent.program()).args(args).arg("go on").stdin(Stdio::null()));
    assert!(run.exits().success() && run.printed().contains("That is all."), "{}", run.printed());
    // With ccrd down, nobody can say yes to the doubtful one.
    assert_eq!(["marker", "doubtful", "free"].map(|name| ccr.project.join(name).exists()), [false, false, true]);
    model.heard("No markers here.");
}

#[test]
#[ignore = "needs Claude Code"]
fn claude_code_runs_only_what_the_guard_passes() {
    obeys_the_guard(Agent::Claude, "claude", &["--allowedTools", "Bash", "--print"]);
}

#[test]
#[ignore = "needs Codex"]
fn codex_runs_only_what_the_guard_passes() {
    // The last flag stands for the owner's trusting the hook with /hooks.
    let args = ["exec", "--skip-git-repo-check", "--sandbox", "danger-full-access", "--dangerously-bypass-hook-trust"];
    obeys_the_guard(Agent::Codex, "codex", &args);
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_cli_runs_only_what_the_guard_passes() {
    obeys_the_guard(Agent::Gemini, "gemini", &["--skip-trust", "--yolo", "--prompt"]);
}

#[test]
fn the_hook_goes_where_a_variable_has_moved_the_agents_settings() {
    let mut ccr = install();
    let moved = ccr.home.join("elsewhere");
    ccr.env.insert("CODEX_HOME".into(), moved.display().to_string());
    ccr.ctl(["guard", "install", "codex"]);
    assert!(moved.join("hooks.json").exists() && !ccr.home.join(".codex").exists());
}
