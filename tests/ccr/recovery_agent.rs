//! What can go wrong with the real Claude Code, and what the owner hears of it.

use crate::{
    install,
    recovery::{failed, idle_pid, told},
};
use ccr_testkit::{
    agents::{Agent, Setup},
    installation::{Installation, Running, eventually, is_alive, signal},
    model::{Model, Step},
    whatsapp::{Phone, WhatsApp},
};
use nix::sys::signal::Signal;
use std::{fs, time::SystemTime};

struct Scene {
    ccrd: Running,
    ccr: Installation,
    model: Model,
    phone: WhatsApp,
}

impl Scene {
    /// `restart` holds more keys of that table.
    fn new(restart: &str) -> Self {
        Self::adjusted(restart, |_| {})
    }

    fn adjusted(restart: &str, adjust: impl FnOnce(&mut Setup)) -> Self {
        let (mut ccr, model) = (install(), Model::start());
        let (phone, mut claude) = (ccr.whatsapp(), Agent::Claude.setup(&ccr.home, &model));
        adjust(&mut claude);
        let rest = format!("[whatsapp]\npace = \"5ms\"\n[restart]\nbackoff = [\"10ms\"]\n{restart}\n");
        ccr.configure(&format!("[agent]\n{}{rest}", claude.toml()));
        let ccrd = ccr.start();
        ccr.pair(&phone);
        idle_pid(&ccr, "main");
        Self { ccrd, ccr, model, phone }
    }

    /// Has the selected session answer `prompt`, and says whether the model was also shown `earlier`.
    #[track_caller]
    fn answers(&self, prompt: &str, earlier: &str) -> bool {
        let answer = format!("Answered {prompt}.");
        self.model.on(prompt, [Step::say(&answer)]);
        self.phone.say(&format!("/ccr say {prompt}"));
        self.phone.expect_text(&answer);
        self.model.heard(prompt).mentions(earlier)
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn a_frozen_agent_is_replaced_under_the_default_settings_and_keeps_its_conversation() {
    let scene = Scene::new("");
    scene.answers("first words", "");
    let frozen = idle_pid(&scene.ccr, "main");
    signal(frozen, Signal::SIGSTOP);
    scene.phone.expect_text("It froze: no sign of life for 40");
    assert!(!is_alive(frozen));
    assert!(scene.answers("second words", "first words"));
}

#[test]
#[ignore = "needs Claude Code"]
fn a_stalled_turn_is_interrupted_then_restarted_and_the_owner_is_told() {
    let scene = Scene::new("stalled_after = \"15s\"");
    let stalled = idle_pid(&scene.ccr, "main");
    scene.model.on("think hard", [Step::hang()]);
    scene.phone.say("/ccr say think hard");
    scene.phone.expect_text("It made no progress for 15");
    scene.ccr.logged(Some("main"), "ended: interrupted");
    failed(&scene.ccr, 1);
    assert!(!is_alive(stalled));
    scene.answers("something else", "");
}

#[test]
#[ignore = "needs Claude Code"]
fn an_agent_that_is_idle_in_a_long_tool_or_waiting_for_the_owner_is_left_alone() {
    let Scene { ccrd: _ccrd, ccr, model, .. } =
        &Scene::new("frozen_after = \"20s\"\nstalled_after = \"15s\"\npark_after = \"15s\"");
    let main = idle_pid(ccr, "main");
    model.on("publish", [Step::shell("git push origin main")]);
    ccr.ctl(["new", "publish"]);
    let waiting = ccr.session_is("s2", "waiting")["pid"].take();
    // The tool outlasts each of the limits.
    model.on("take your time", [Step::shell("sleep 28"), Step::say("Rested.")]);
    assert_eq!(ccr.ctl(["new", "--wait", "take your time"]), "Rested.\n");

    assert_eq!((idle_pid(ccr, "main"), ccr.session_is("s2", "waiting")["pid"].take()), (main, waiting));
    assert_eq!(["main", "s2", "s3"].map(|session| ccr.session(session)["restarts"].take()), [0, 0, 0]);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_usage_limit_parks_the_work_until_it_resets() {
    let scene = Scene::adjusted("", |claude| {
        claude.env.remove("ANTHROPIC_API_KEY");
        claude.env.insert("CLAUDE_CODE_OAUTH_TOKEN".into(), "sk-ant-oat01-dummy".into());
    });
    let now = || SystemTime::UNIX_EPOCH.elapsed().unwrap().as_secs();
    let resets_at = now() + 15;
    scene.model.always(Some(Step::Limit { resets_at }));
    scene.phone.say("/ccr say count the stock");
    scene.phone.expect_text("usage limit. It will carry on by itself");
    assert!(scene.ccr.session_is("main", "limited")["next_attempt"].as_u64() >= Some(resets_at * 1000));

    scene.model.always(Some(Step::say("The stock is counted.")));
    scene.phone.expect_text("The stock is counted.");
    assert!(now() >= resets_at && scene.model.requests().last().unwrap().mentions("count the stock"));
    assert_eq!(scene.ccr.session("main")["restarts"], 0);
}

#[test]
#[ignore = "needs Claude Code"]
fn an_expired_login_is_reported_once_with_its_fix() {
    let scene = Scene::new("");
    scene.model.always(Some(Step::unauthorized()));
    for (index, prompt) in ["first try", "second try"].into_iter().enumerate() {
        scene.ccr.try_ctl(["say", "--wait", prompt]);
        let tasks = scene.ccr.json(["tasks"])["tasks"].take();
        assert!(tasks.as_array().unwrap().len() == index + 1 && tasks[0]["state"] == "failed", "{tasks}");
    }
    assert_eq!(told(&scene.phone, "claude auth login"), 1);
    assert!(scene.ccr.ctl(["status"]).contains("claude auth login"));
    scene.model.always(None);
    scene.answers("signed in again", "");
}

#[test]
#[ignore = "needs Claude Code"]
fn a_conversation_that_will_not_resume_is_replaced_and_the_owner_is_told() {
    let scene = Scene::new("");
    scene.answers("first words", "");
    scene.ccr.ctl(["stop"]);
    fs::remove_dir_all(scene.ccr.home.join(".claude/projects")).unwrap();
    scene.ccr.ctl(["start"]);
    scene.phone.expect_text("could not resume its conversation and has a fresh one");
    assert!(!scene.answers("second words", "first words"));
    assert_eq!(told(&scene.phone, "is down"), 0);
}

#[test]
#[ignore = "needs Claude Code"]
fn a_prompt_that_a_kill_of_the_agent_or_of_ccrd_cut_off_is_uncertain_and_never_run_again() {
    let mut scene = Scene::new("");
    for victim in ["agent", "ccrd"] {
        let (prompt, ledger) = (format!("charge the {victim}"), scene.ccr.project.join(victim));
        scene.model.on(&prompt, [Step::shell(format!("echo charged >>{victim}; sleep 1000"))]);
        let agent = idle_pid(&scene.ccr, "main");
        scene.phone.say(&format!("/ccr say {prompt}"));
        eventually("the tool has begun", || fs::read(&ledger).ok().filter(|text| !text.is_empty()));
        if victim == "agent" {
            signal(agent, Signal::SIGKILL);
        } else {
            scene.ccrd.kill();
            scene.ccrd = scene.ccr.start();
        }
        assert!(scene.phone.expect_text("uncertain").text().unwrap().contains(&prompt));
        assert_eq!(scene.ccr.json(["tasks"])["tasks"][0]["state"], "uncertain");
        scene.answers(&format!("news since the {victim} died"), "");
        assert_eq!(fs::read_to_string(&ledger).unwrap(), "charged\n");
    }
}

#[test]
#[ignore = "needs Claude Code"]
fn an_extra_session_that_sits_idle_is_parked_and_resumes_on_its_next_message() {
    let scene = Scene::new("park_after = \"1s\"");
    let main = idle_pid(&scene.ccr, "main");
    scene.phone.say("/ccr new first words");
    scene.phone.expect_text("s2: Done.");
    eventually("s2 has no process", || scene.ccr.session_is("s2", "parked")["pid"].as_null());
    assert!(scene.answers("second words", "first words"));
    assert_eq!((idle_pid(&scene.ccr, "main"), scene.ccr.session("s2")["restarts"].as_u64()), (main, Some(0)));
}
