//! Session logs, and a disk that fills up.

use crate::{
    ECHO, install, script,
    stage::{USER, shell, staged},
};
use ccr_testkit::{
    agents::Agent,
    installation::{Installation, Running, eventually, git},
    model::{Model, Step},
};
use std::fs;

const SMALL_DISK: &str = "mkdir /tmp/small; mount -t tmpfs -o size=8m,mode=1777 none /tmp/small";

fn peak_megabytes(ccrd: &Running) -> u64 {
    let status = fs::read_to_string(format!("/proc/{}/status", ccrd.pid())).unwrap();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")).unwrap();
    peak.trim_end_matches("kB").trim().parse::<u64>().unwrap() >> 10
}

#[track_caller]
fn ends_with(ccr: &Installation, text: &str) {
    eventually(&format!("the log ends with {text}"), || {
        ccr.ctl(["logs", "main", "-n", "1"]).contains(text).then_some(())
    });
}

/// Fills the disk until the status has a problem with `words`.
#[track_caller]
fn fill_disk(ccr: &Installation, words: &str) {
    eventually(&format!("the status says {words:?}"), || {
        shell(ccr, "! cat /dev/zero >>/tmp/small/filler");
        ccr.try_ctl(["use", "main"]);
        ccr.ctl(["status"]).contains(words).then_some(())
    });
}

#[track_caller]
fn free_disk(ccr: &Installation) {
    fs::remove_file("/tmp/small/filler").unwrap();
    ccr.status_when("the problems are gone", |status| status["problems"] == serde_json::json!([]));
}

#[test]
fn a_flood_is_stamped_and_loses_no_line_even_when_the_program_exits_at_once() {
    let ccr = install();
    ccr.configure(&(script("seq 200000") + "[restart]\nbackoff = [\"1h\"]\n"));
    let _ccrd = ccr.start();
    ccr.session_is("main", "backoff");
    let log = ccr.ctl(["logs", "main", "--since", "1h"]);
    let (stamps, texts): (Vec<_>, Vec<_>) = log.lines().map(|line| line.rsplit_once(' ').unwrap()).unzip();
    assert!(texts.iter().map(|text| text.parse::<u32>().unwrap()).eq(1..=200_000));
    assert!(stamps.is_sorted() && stamps.iter().all(|stamp| stamp.len() == "2027-01-02 18:15:16".len()));
}

#[test]
fn one_endless_line_is_rotated_within_bounds_and_costs_no_memory() {
    let ccr = install();
    let ccrd = ccr.supervise("while read -r size; do head -c $size /dev/zero | tr '\\0' x; echo; echo end $size; done");
    ccr.ctl(["say", "--wait", "1000000"]);
    let before = peak_megabytes(&ccrd);
    ccr.ctl(["say", "300000000"]);
    ends_with(&ccr, "end 300000000");
    assert!(peak_megabytes(&ccrd) < before + 20, "{before} MB grew to {}", peak_megabytes(&ccrd));

    let files = fs::read_dir(ccr.state().join("logs")).unwrap().map(Result::unwrap);
    let parts = files.filter(|file| file.file_name().to_string_lossy().starts_with("session-main.log"));
    let megabytes: Vec<_> = parts.map(|file| file.metadata().unwrap().len() >> 20).collect();
    assert!(megabytes.len() == 8 && megabytes.iter().all(|size| *size <= 32), "{megabytes:?}");
}

#[test]
fn an_agents_line_of_100_mb_is_skipped_in_bounded_memory() {
    let ccr = install();
    let huge =
        script("until [ -e go ]; do sleep 0.1; done; head -c 100000000 /dev/zero | tr '\\0' x; echo; sleep 1000");
    ccr.configure(&huge.replace("kind = \"command\"", "kind = \"acp\""));
    let ccrd = ccr.start();
    ccr.logged(None, "main started");
    let before = peak_megabytes(&ccrd);
    fs::write(ccr.project.join("go"), "").unwrap();
    ccr.logged(Some("main"), "skipped a line");
    assert!(peak_megabytes(&ccrd) < before + 50, "{before} MB grew to {}", peak_megabytes(&ccrd));
}

#[test]
fn escapes_reach_neither_the_log_nor_the_answer_nor_the_report_of_a_crash() {
    let ccr = install();
    let ccrd = ccr.supervise(r"read -r _; printf '\033[31mred\033[0m \033]0;title\007\n'; read -r _; exit 1");
    let answer = ccr.ctl(["say", "--wait", "paint"]);
    ccr.ctl(["say", "crash"]);
    let file = fs::read_to_string(ccr.state().join("logs/session-main.log")).unwrap();
    for text in [answer, file, ccr.ctl(["logs", "main"]), ccrd.prints("Last output")] {
        assert!(text.contains(r"red \u{1b}]0;title\u{7}") && !text.contains(['\x1b', '\x07']), "{text:?}");
    }
}

#[test]
fn a_follower_keeps_up_across_restarts_of_the_session_and_of_ccrd() {
    let ccr = install();
    let follower = Running::start(ccr.command("ccrctl").args(["logs", "main", "-f"]));
    for word in ["one", "two"] {
        let _ccrd = ccr.supervise(ECHO);
        ccr.ctl(["restart"]);
        ccr.ctl(["say", "--wait", word]);
    }
    assert_eq!(follower.prints("got two").matches("got one").count(), 1);
}

#[test]
#[ignore = "needs Claude Code"]
fn an_agents_log_reads_as_a_conversation() {
    let (ccr, model) = (install(), Model::start());
    ccr.configure(&format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, &model).toml()));
    let _ccrd = ccr.start();
    model.on("add up", [Step::shell("expr 40 + 2").after_saying("Let me see."), Step::say("It is 42.")]);
    ccr.ctl(["say", "--wait", "add up"]);
    let log = ccr.ctl(["logs", "main"]);
    let texts: Vec<_> = log.lines().map(|line| line.splitn(3, ' ').last().unwrap()).collect();
    assert_eq!(texts, ["you: add up", "agent: Let me see.", "tool: expr 40 + 2", "  result: 42", "agent: It is 42."]);
}

#[test]
#[ignore = "needs root and systemd"]
fn a_full_disk_blocks_neither_the_child_nor_a_stop_shows_in_status_and_heals() {
    staged(&[USER], SMALL_DISK, |mut ccr| {
        ccr.env.insert("XDG_STATE_HOME".into(), "/tmp/small".into());
        let chatty = "while :; do echo tick; [ ! -e flood ] || { seq 500000; mv flood flooded; }; sleep 0.05; done";
        let ccrd = ccr.supervise(chatty);
        fill_disk(&ccr, "missing from the logs: No space left");
        fill_disk(&ccr, "Free some disk space");
        shell(&ccr, "touch flood");
        eventually("the child has written its flood", || ccr.project.join("flooded").exists().then_some(()));
        assert!(ccr.refused(["say", "more"]).contains("disk"));
        ccr.ctl(["stop"]);

        free_disk(&ccr);
        ccr.logged(Some("main"), "bytes of this log were lost");
        ccrd.kill();
        let _ccrd = ccr.supervise(ECHO);
        assert_eq!(ccr.session("main")["state"], "stopped");
        ccr.ctl(["start"]);
        assert_eq!(ccr.ctl(["say", "--wait", "room"]), "got room\n");
    });
}

#[test]
#[ignore = "needs root, systemd and Claude Code"]
fn on_a_full_disk_the_guard_still_refuses() {
    staged(&[USER], SMALL_DISK, |mut ccr| {
        ccr.env.insert("XDG_STATE_HOME".into(), "/tmp/small".into());
        let (model, origin) = (Model::start(), ccr.repository());
        ccr.configure(&format!("[agent]\n{}", Agent::Claude.setup(&ccr.home, &model).toml()));
        let _ccrd = ccr.start();
        model.on("publish", [Step::shell("git push origin main:copy").held(), Step::shell("touch harmless")]);
        ccr.ctl(["say", "publish"]);
        model.heard("publish");
        fill_disk(&ccr, "Free some disk space");
        model.release();
        model.heard("The disk is full");
        ccr.session_is("main", "idle");
        assert!(git(&origin, &["branch", "--list", "copy"]).is_empty() && ccr.project.join("harmless").exists());

        free_disk(&ccr);
        ccr.ctl(["say", "publish"]);
        assert_eq!(ccr.approval()["action"], "git push origin main:copy");
    });
}
