//! Stopping, the ladder and the memory cap, on plain programs.

use crate::{ECHO, install, script};
use ccr_testkit::{
    installation::{Installation, eventually, is_alive, signal},
    whatsapp::Phone,
};
use nix::sys::signal::Signal;
use std::{
    fs,
    time::{Duration, Instant, SystemTime},
};

/// Has a child, and a detached grandchild that ignores SIGTERM.
const FAMILY: &str = r#"sleep 1000 & (setsid sh -c "trap '' TERM; echo >>born; exec sleep 1000" &); exec cat"#;

fn lines(ccr: &Installation, file: &str) -> usize {
    fs::read_to_string(ccr.project.join(file)).unwrap_or_default().lines().count()
}

#[track_caller]
fn wait_for_lines(ccr: &Installation, file: &str, count: usize) {
    eventually(&format!("{file} has {count} lines"), || (lines(ccr, file) >= count).then_some(()));
}

/// Parents come before their children.
pub fn descendants(pid: u64) -> Vec<u64> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
    let lists: String = threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok()).collect();
    let children = lists.split_whitespace().map(|pid| pid.parse().unwrap());
    children.flat_map(|child| [vec![child], descendants(child)].concat()).collect()
}

/// Waits until the session is idle, and gives its program's pid.
#[track_caller]
pub fn idle_pid(ccr: &Installation, session: &str) -> u64 {
    ccr.session_is(session, "idle")["pid"].as_u64().unwrap()
}

/// Waits until `main` has failed `count` times.
#[track_caller]
pub fn failed(ccr: &Installation, count: u64) -> serde_json::Value {
    let has_failed = |main: &serde_json::Value| main["restarts"].as_u64() >= Some(count);
    eventually(&format!("main has failed {count} times"), || Some(ccr.session("main")).filter(has_failed))
}

/// The texts on the phone that hold `words`, once it has all that was queued so far.
pub fn told(phone: &dyn Phone, words: &str) -> usize {
    phone.say("/ccr help");
    phone.expect_text("Start each with");
    phone.seen().received.iter().filter(|message| message.text().is_some_and(|text| text.contains(words))).count()
}

#[test]
fn stop_is_term_then_a_grace_period_then_kill_and_is_no_crash() {
    let ccr = install();
    let stubborn = "trap 'echo >>termed' TERM; echo >>born; while :; do sleep 1000 & wait; done";
    ccr.configure(&(script(stubborn) + "[restart]\nstop_grace = \"3s\"\n"));
    let _ccrd = ccr.start();
    wait_for_lines(&ccr, "born", 1);
    let (pid, asked) = (idle_pid(&ccr, "main"), Instant::now());
    ccr.ctl(["stop"]);
    assert!(asked.elapsed() >= Duration::from_millis(2990) && !is_alive(pid));
    assert_eq!(lines(&ccr, "termed"), 1);
    let main = ccr.session_is("main", "stopped");
    assert!(main["restarts"] == 0 && main["problem"].is_null() && main["next_attempt"].is_null(), "{main}");
}

#[test]
fn no_descendant_survives_its_session_or_ccrd_with_or_without_the_sandbox() {
    for sandbox in [true, false] {
        for ending in ["stop", "restart", "crash", "keeper", "init", "term", "kill"] {
            let ccr = install();
            ccr.configure(&format!("{}sandbox = {sandbox}\n", script(FAMILY)));
            let ccrd = ccr.start();
            wait_for_lines(&ccr, "born", 1);
            let (program, family) = (idle_pid(&ccr, "main"), descendants(ccrd.pid()));
            assert!(family.len() >= 5, "{family:?}");
            let are_gone = || !family.iter().any(|pid| is_alive(*pid));
            match ending {
                "crash" => signal(program, Signal::SIGKILL),
                "keeper" => signal(family[0], Signal::SIGKILL),
                "init" => signal(family[1], Signal::SIGKILL),
                "kill" => ccrd.kill(),
                "term" => assert!(ccrd.stop().success() && are_gone()),
                verb => assert!(!ccr.ctl([verb]).is_empty() && are_gone(), "{verb}, sandbox = {sandbox}"),
            }
            eventually(&format!("all are gone after {ending}, sandbox = {sandbox}"), || are_gone().then_some(()));
        }
    }
}

#[test]
fn there_are_never_two_copies_of_a_session() {
    for sandbox in [true, false] {
        let ccr = install();
        // Every process of a copy inherits the lock.
        let exclusive = format!("exec 9>>lock; flock -n 9 || echo >>twins; {FAMILY}");
        ccr.configure(&format!("{}sandbox = {sandbox}\n", script(&exclusive)));
        for _ in 0..4 {
            let born = lines(&ccr, "born");
            let ccrd = ccr.start();
            wait_for_lines(&ccr, "born", born + 1);
            std::thread::scope(|scope| {
                for verb in ["restart", "stop", "start", "restart"] {
                    let ccr = &ccr;
                    scope.spawn(move || ccr.try_ctl([verb]));
                }
            });
            ccr.ctl(["start"]);
            descendants(ccrd.pid()).into_iter().take(2).for_each(|guardian| signal(guardian, Signal::SIGSTOP));
            ccrd.kill();
        }
        assert_eq!(lines(&ccr, "twins"), 0, "sandbox = {sandbox}");
    }
}

#[test]
fn the_ladders_step_its_next_attempt_and_the_owners_wish_survive_ccrd() {
    let ccr = install();
    ccr.configure(&(script("echo >>born; exit 3") + "[restart]\nbackoff = [\"10ms\", \"2s\", \"1h\"]\n"));
    let ccrd = ccr.start();
    failed(&ccr, 2);
    ccrd.kill();

    let ccrd = ccr.start();
    let next_attempt = failed(&ccr, 3)["next_attempt"].as_u64().unwrap();
    assert!(SystemTime::UNIX_EPOCH + Duration::from_millis(next_attempt) > SystemTime::now() + Duration::from_mins(50));
    let born = lines(&ccr, "born");
    ccrd.kill();

    let ccrd = ccr.start();
    assert_eq!(ccr.session_is("main", "backoff")["next_attempt"], next_attempt);
    ccr.ctl(["stop"]);
    ccrd.kill();

    let _ccrd = ccr.start();
    assert_eq!((ccr.session("main")["state"].as_str(), lines(&ccr, "born")), (Some("stopped"), born));
}

#[test]
fn the_ladder_resets_after_a_stable_run() {
    let ccr = install();
    ccr.configure(&(script(ECHO) + "[restart]\nbackoff = [\"10ms\", \"1h\"]\nstable_after = \"200ms\"\n"));
    let _ccrd = ccr.start();
    signal(idle_pid(&ccr, "main"), Signal::SIGKILL);
    ccr.logged(None, "main has recovered");
    signal(idle_pid(&ccr, "main"), Signal::SIGKILL);
    failed(&ccr, 2);
    idle_pid(&ccr, "main");
}

#[test]
fn a_leak_anywhere_in_the_tree_restarts_it_at_the_memory_cap() {
    let ccr = install();
    let leaky =
        format!("[ -e leaked ] || (: >leaked; x=$(head -c 40000000 /dev/zero | tr '\\0' x); sleep 1000; :) & {ECHO}");
    let restart = "[restart]\nmemory_cap = \"20MB\"\nfrozen_after = \"400ms\"\nbackoff = [\"10ms\"]\n";
    ccr.configure(&(script(&leaky) + restart));
    let _ccrd = ccr.start();
    ccr.logged(None, "past its memory cap of 20 MB");
    assert_eq!(ccr.ctl(["say", "--wait", "lean"]), "got lean\n");
    assert_eq!(ccr.session("main")["restarts"], 1);
}

#[test]
fn a_crash_loop_sends_one_message_and_one_on_recovery_and_the_phone_is_answered_throughout() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let fragile = script("[ ! -e broken ] || { echo 'no such table: orders' >&2; exit 7; }; exec cat");
    let configure = |stable_after| {
        let restart = format!("[restart]\nbackoff = [\"100ms\"]\nstable_after = \"{stable_after}\"\n");
        ccr.configure(&format!("{fragile}{restart}[whatsapp]\npace = \"5ms\"\n"));
    };
    configure("5s");
    let _ccrd = ccr.start();
    ccr.pair(&phone);
    fs::write(ccr.project.join("broken"), "").unwrap();
    ccr.try_ctl(["restart"]);
    let alarm = phone.expect_text("main is down").text().unwrap().to_owned();
    assert!(alarm.contains("status 7") && alarm.contains("no such table: orders"), "{alarm}");
    failed(&ccr, 5);
    phone.say("/ccr status");
    phone.expect_text("restarts");
    phone.say("/ccr logs");
    phone.expect_text("no such table: orders");

    fs::remove_file(ccr.project.join("broken")).unwrap();
    phone.expect_text("main has recovered");
    assert_eq!((told(&phone, "main is down"), told(&phone, "has recovered")), (1, 1));

    fs::write(ccr.project.join("broken"), "").unwrap();
    signal(idle_pid(&ccr, "main"), Signal::SIGKILL);
    phone.expect_text("main is down");
    phone.say("/ccr stop");
    phone.expect_text("Stopped main");
    ccr.session_is("main", "stopped");
    fs::remove_file(ccr.project.join("broken")).unwrap();
    phone.say("/ccr restart");
    phone.expect_text("Restarted main");
    idle_pid(&ccr, "main");
}

#[test]
fn sessions_run_side_by_side_and_fail_alone() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    assert_eq!(ccr.ctl(["new", "--wait", "two"]), "got two\n");
    assert_eq!(ccr.ctl(["new", "--wait", "three"]), "got three\n");
    let [main, second, third] = ["main", "s2", "s3"].map(|session| idle_pid(&ccr, session));
    signal(second, Signal::SIGKILL);
    ccr.logged(None, "s2 is down");
    assert_eq!(ccr.ctl(["say", "--session", "main", "--wait", "one"]), "got one\n");
    assert_eq!([main, third], ["main", "s3"].map(|session| idle_pid(&ccr, session)));
    assert!(!ccr.ctl(["logs", "s3"]).contains("got one"));
}
