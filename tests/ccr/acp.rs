//! The real Codex, Gemini CLI and OpenCode, supervised and contained.

use crate::{ECHO, install, script};
use ccr_testkit::{
    agents::Agent,
    installation::{Running, eventually, git, signal},
    model::{Model, Step},
};
use nix::sys::signal::Signal;
use serde_json::json;
use std::fs;

fn takes_orders_asks_before_a_push_and_survives_a_kill(agent: Agent) {
    let (ccr, model) = (install(), Model::start());
    let (origin, setup) = (ccr.repository(), agent.setup(&ccr.home, &model).toml());
    ccr.configure(&format!(
        "{}[agents.other]\n{setup}[restart]\nbackoff = [\"1s\"]\nfrozen_after = \"5m\"\n",
        script(ECHO)
    ));
    let _ccrd = ccr.start();

    let peek = format!("test -r {}/ccr.db; echo status $?", ccr.state().display());
    fs::write(ccr.home.join("peek.sh"), peek).unwrap();
    model.on(
        "look around",
        [Step::shell("sh ~/peek.sh"), Step::write("note.txt", "hi\n"), Step::say("The word is quince.")],
    );
    assert!(ccr.ctl(["new", "--agent", "other", "--wait", "look around"]).contains("The word is quince."));
    let last = model.requests().pop().unwrap();
    assert!(last.mentions("status 1"), "{:?}", last.entries);
    let id = "s2";
    let note = fs::read_to_string(format!("{}/note.txt", ccr.session(id)["dir"].as_str().unwrap()));
    assert_eq!(note.ok().as_deref(), Some("hi\n"), "{:?}", last.entries);
    let say = |text| Running::start(ccr.command("ccrctl").args(["say", "--session", id, "--wait", text]));

    model.on("publish it", [Step::shell("git push origin HEAD:refs/heads/yes"), Step::say("It is published.")]);
    let saying = say("publish it");
    let asked = ccr.approval();
    assert_eq!(asked["action"], "git push origin HEAD:refs/heads/yes");
    assert_eq!(git(&origin, &["branch", "--list", "yes"]), "");
    ccr.ctl(["allow", asked["id"].as_str().unwrap()]);
    saying.prints("It is published.");
    assert_eq!(git(&origin, &["reflog", "yes"]).lines().count(), 1);

    model.on("another name", [Step::shell("git push origin HEAD:refs/heads/no")]);
    model.on("one name is enough", [Step::say("I left it.")]);
    let saying = say("push it under another name");
    ccr.ctl(["deny", ccr.approval()["id"].as_str().unwrap(), "one name is enough"]);
    saying.prints("I left it.");
    assert_eq!(git(&origin, &["branch", "--list", "no"]), "");

    signal(ccr.session_is(id, "idle")["pid"].as_u64().unwrap(), Signal::SIGKILL);
    eventually("it is started again", || (ccr.session(id)["restarts"] == 1).then_some(()));
    model.on("which word", [Step::say("I remember.")]);
    assert!(!say("which word?").prints("I remember.").contains("quince"));
    assert!(model.heard("which word").remembers("The word is quince."));
    assert_eq!(ccr.logged(Some(id), "I remember.").matches("quince").count(), 1, "its history is not replayed");
}

#[test]
#[ignore = "needs Codex"]
fn codex_takes_orders_asks_before_a_push_and_survives_a_kill() {
    takes_orders_asks_before_a_push_and_survives_a_kill(Agent::Codex);
}

#[test]
#[ignore = "needs Codex"]
fn a_contained_codex_edits_files_and_runs_no_command_unasked() {
    let (ccr, model) = (install(), Model::start());
    ccr.configure(&format!("[agent]\n{}", Agent::Codex.setup(&ccr.home, &model).toml()));
    fs::write(ccr.project.join("price"), "ninety\n").unwrap();
    fs::write(ccr.project.join("key"), "hunter2\n").unwrap();
    let _ccrd = ccr.start();
    let patch =
        "apply_patch <<'EOF'\n*** Begin Patch\n*** Update File: price\n@@\n-ninety\n+eighty\n*** End Patch\nEOF\n";
    model.on("go on", ["cat key", patch].map(|command| Step::tool("exec_command", json!({"cmd": command}))));
    ccr.ctl(["say", "--wait", "go on"]);
    let last = model.requests().pop().unwrap();
    assert_eq!(fs::read_to_string(ccr.project.join("price")).unwrap(), "eighty\n", "{:?}", last.entries);
    assert!(!last.mentions("hunter2"));
    assert!(last.body.to_string().contains("Run every command, even one that only reads"));
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini_cli_takes_orders_asks_before_a_push_and_survives_a_kill() {
    takes_orders_asks_before_a_push_and_survives_a_kill(Agent::Gemini);
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode_takes_orders_asks_before_a_push_and_survives_a_kill() {
    takes_orders_asks_before_a_push_and_survives_a_kill(Agent::OpenCode);
}

#[test]
fn a_missing_agent_is_named_in_the_status() {
    let ccr = install();
    ccr.configure("[agent]\nkind = \"acp\"\ncommand = [\"/nowhere/gemini\", \"--acp\"]\n");
    let _ccrd = ccr.start();
    let problem = ccr.session_is("main", "backoff")["problem"].to_string();
    assert!(problem.contains("/nowhere/gemini") && problem.contains("not found"), "{problem}");
}
