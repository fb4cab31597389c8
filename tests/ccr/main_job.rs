//! The whole path: the real Claude Code, supervised, takes orders and asks permission over the real WhatsApp client.

use crate::{install, request_id};
use ccr_testkit::{
    agents::Agent,
    installation::{Running, git, signal},
    model::{Model, Step},
    whatsapp::Phone,
};
use nix::sys::signal::Signal;
use std::{io::Write, process::Stdio};

#[test]
#[ignore = "needs Claude Code"]
fn an_agent_takes_orders_asks_before_a_push_and_survives_a_kill() {
    let (mut ccr, model) = (install(), Model::start());
    let (phone, origin) = (ccr.whatsapp(), ccr.repository());
    ccr.configure(&format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, &model).toml()));
    let _ccrd = ccr.start();
    ccr.session_is("main", "idle");
    assert_eq!(phone.seen().connections, 0, "nothing connects before the owner asks to pair");
    ccr.pair(&phone);

    let fix = "git switch -c fix && echo mended > fix.txt && git add . && git commit -m 'Mend the till'";
    model.on("mend the till", [Step::shell(fix), Step::say("The till is mended.")]);
    phone.say("/ccr say mend the till");
    phone.expect_text("The till is mended.");
    assert_eq!(git(&ccr.project, &["log", "-1", "--format=%s"]), "Mend the till");

    model.on("publish it", [Step::shell("git push origin fix"), Step::say("It is published.")]);
    phone.say("/ccr say publish it");
    let prompt = phone.expect_text("wants to push");
    for part in ["git push origin fix", "New branch, 1 commit: \"Mend the till\"", "1 file, +1 -0"] {
        assert!(prompt.text().unwrap().contains(part), "{prompt:?}");
    }
    ccr.session_is("main", "waiting");
    assert_eq!(git(&origin, &["branch", "--list", "fix"]), "");
    let allow = format!("/ccr allow {}", request_id(&prompt));
    phone.say(&allow);
    phone.expect_text("It is published.");
    phone.say(&allow);
    phone.expect_text("already");
    assert_eq!(git(&origin, &["rev-parse", "fix"]), git(&ccr.project, &["rev-parse", "HEAD"]));
    assert_eq!(git(&origin, &["reflog", "fix"]).lines().count(), 1);

    model.on("another name", [Step::shell("git push origin fix:other"), Step::say("I left it.")]);
    phone.say("/ccr say push it under another name");
    phone.say(&format!("/ccr deny {} one name is enough", request_id(&phone.expect_text("fix:other"))));
    phone.expect_text("I left it.");
    model.heard("one name is enough");
    assert_eq!(git(&origin, &["branch", "--list", "other"]), "");

    let agent = ccr.session_is("main", "idle")["pid"].as_u64().unwrap();
    signal(agent, Signal::SIGKILL);
    phone.expect_text("SIGKILL");
    let back = ccr.session_is("main", "idle");
    let crash = ccr.json(["audit", "--text", "SIGKILL"])["entries"][0]["at"].as_u64().unwrap();
    assert!(back["up_since"].as_u64().unwrap() >= crash + 5000, "{back}");
    assert_eq!((back["restarts"].as_u64(), back["pid"] == agent), (Some(1), false));
    model.on("what did you do", [Step::say("I remember.")]);
    phone.say("/ccr say what did you do?");
    phone.expect_text("I remember.");
    assert!(model.heard("what did you do").mentions("mend the till"), "the conversation is resumed");
    assert!(phone.seen().presence.iter().all(|presence| presence == "unavailable"));
}

/// `CCR_TEST_INSTALLED` names a folder of installed programs to try instead.
#[test]
#[ignore = "needs Claude Code"]
fn with_no_phone_the_same_job_is_done_through_chat() {
    let (mut ccr, model) = (install(), Model::start());
    ccr.programs = std::env::var_os("CCR_TEST_INSTALLED").map_or(ccr.programs.clone(), Into::into);
    let origin = ccr.repository();
    // As the README has it: no settings for the agent, and `claude` on the PATH.
    ccr.env.extend(Agent::Claude.setup(&ccr.home, &model).env);
    let bin = ccr.root().join("bin");
    std::fs::create_dir(&bin).unwrap();
    std::os::unix::fs::symlink(Agent::Claude.program(), bin.join("claude")).unwrap();
    ccr.env.insert("PATH".into(), format!("{}:{}", bin.display(), ccr.env["PATH"]));
    let _ccrd = ccr.start();

    let steps = ["git commit --allow-empty -m Mend", "git push origin HEAD:fix"].map(Step::shell);
    model.on("mend it", steps.into_iter().chain([Step::say("It is pushed.")]));
    let mut chat = Running::start(ccr.command("ccrctl").arg("chat").stdin(Stdio::piped()));
    let mut keys = chat.child.stdin.take().unwrap();
    writeln!(keys, "mend it and push").unwrap();
    let id = ccr.approval()["id"].as_str().unwrap().to_owned();
    chat.prints(&format!("wants to push ({id})"));
    assert_eq!(git(&origin, &["branch", "--list", "fix"]), "");
    writeln!(keys, "/ccr allow {id}").unwrap();
    chat.prints("It is pushed.");
    assert_eq!(git(&origin, &["log", "-1", "--format=%s", "fix"]), "Mend");
    drop(keys);
    assert!(chat.exits().success());
}
