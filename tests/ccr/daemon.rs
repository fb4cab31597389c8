//! ccrd's own start, settings, socket and end.

use crate::{ECHO, install, script};
use ccr_testkit::installation::{Running, eventually, is_alive, signal};
use nix::sys::signal::Signal;
use std::{
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::net::UnixStream,
};

#[test]
fn with_no_claude_it_stays_up_and_says_what_to_do() {
    let mut ccr = install();
    ccr.env.insert("PATH".into(), "/nowhere".into());
    let _ccrd = ccr.start();
    let problem = ccr.session_is("main", "backoff")["problem"].to_string();
    assert!(problem.contains("`claude` was not found. Install it"), "{problem}");
    assert_eq!(ccr.status()["link"]["state"], "unpaired");
}

#[test]
fn ccrctl_exits_3_when_ccrd_is_down_and_still_reads_the_logs() {
    let ccr = install();
    let ccrd = ccr.supervise("echo hello; exec sleep 1000");
    ccr.logged(Some("main"), "hello");
    assert!(ccrd.stop().success());
    assert_eq!(ccr.try_ctl(["status"]).status.code(), Some(3));
    ccr.logged(None, "ccrd stopped");
}

#[test]
fn started_in_the_home_it_works_in_a_folder_of_its_own() {
    let ccr = install();
    let _ccrd = ccr.start_as(ccr.command("ccrd").current_dir(&ccr.home).args(["--", "cat"]));
    assert_eq!(ccr.session_is("main", "idle")["dir"], ccr.home.join("ccr-work").to_str().unwrap());
}

#[test]
fn ccr_home_moves_every_folder_and_no_runtime_folder_is_needed() {
    let mut ccr = install();
    ccr.env.remove("XDG_RUNTIME_DIR");
    let ccrd = ccr.supervise(ECHO);
    assert_eq!(ccr.ctl(["say", "--wait", "one"]), "got one\n");
    ccrd.stop();

    let moved = ccr.root().join("moved");
    ccr.env.insert("CCR_HOME".into(), moved.display().to_string());
    let _ccrd = ccr.supervise(ECHO);
    assert_eq!(ccr.ctl(["say", "--wait", "two"]), "got two\n");
    assert!(moved.join("state/ccr.db").exists() && moved.join("run/control.sock").exists());
}

#[test]
fn a_bad_file_stops_a_start_and_a_restart_keeps_the_old_settings() {
    let ccr = install();
    ccr.configure("[restart]\nbackof = []\n");
    let mut refused = Running::start(&mut ccr.command("ccrd"));
    assert_eq!(refused.exits().code(), Some(78));
    assert!(refused.printed().contains("ccr.toml:2") && refused.printed().contains("backoff"), "{}", refused.printed());

    ccr.configure(&script(ECHO));
    let _ccrd = ccr.start();
    ccr.configure("[agent]\nkynd = 1\n");
    assert!(ccr.json(["restart"]).to_string().contains("the old ones stay in force"));
    assert_eq!(ccr.ctl(["say", "--wait", "this"]), "got this\n");

    ccr.configure(&script("while read -r line; do echo new; done"));
    ccr.ctl(["restart"]);
    assert_eq!(ccr.ctl(["say", "--wait", "this"]), "new\n");
    assert_eq!(ccr.status()["problems"], serde_json::json!([]));
}

#[test]
fn restarting_the_daemon_keeps_its_pid_and_replaces_the_agent() {
    let ccr = install();
    let ccrd = ccr.supervise(ECHO);
    let (started, agent) = (ccr.status()["started_at"].take(), ccr.session_is("main", "idle")["pid"].as_u64().unwrap());
    ccr.ctl(["restart", "--daemon"]);
    assert_ne!(ccr.status()["started_at"], started);
    assert_eq!(ccr.status()["pid"], ccrd.pid());
    assert!(!is_alive(agent));
    assert_eq!(ccr.ctl(["say", "--wait", "back"]), "got back\n");
}

#[test]
fn a_second_ccrd_names_the_healthy_one_and_exits() {
    let ccr = install();
    let first = ccr.supervise(ECHO);
    let mut second = Running::start(ccr.command("ccrd").env_remove("XDG_RUNTIME_DIR"));
    assert_eq!(second.exits().code(), Some(75));
    assert!(second.printed().contains(&format!("pid {}", first.pid())), "{}", second.printed());
    assert_eq!(ccr.ctl(["say", "--wait", "still"]), "got still\n");
}

#[test]
fn a_frozen_ccrd_is_evicted_by_the_next() {
    let ccr = install();
    let mut frozen = ccr.supervise(ECHO);
    let agent = ccr.session_is("main", "idle")["pid"].as_u64().unwrap();
    signal(frozen.pid(), Signal::SIGSTOP);
    let next = Running::start(ccr.command("ccrd").args(["--", "cat"]));
    frozen.exits();
    next.prints(&format!("a frozen ccrd (pid {})", frozen.pid()));
    eventually("the old agent is gone", || (!is_alive(agent)).then_some(()));
    assert_eq!(ccr.ctl(["say", "--wait", "mine"]), "mine\n");
}

#[test]
fn the_socket_refuses_what_is_no_request_and_carries_on() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let mut socket = UnixStream::connect(ccr.control_socket()).unwrap();
    let mut answers = BufReader::new(socket.try_clone().unwrap()).lines().map(Result::unwrap);
    let nested = "[".repeat(100_000);
    for line in [b"\xff\xfe".as_slice(), br#"{"verb":"fly"}"#, nested.as_bytes(), &vec![b'x'; 3 << 20]] {
        socket.write_all(&[line, b"\n"].concat()).unwrap();
        assert!(answers.next().unwrap().starts_with(r#"{"refused":{"refusal":"invalid""#));
    }
    socket.write_all(b"{\"verb\":\"sessions\"}\n").unwrap();
    assert!(answers.next().unwrap().starts_with(r#"{"replied":"#));
}

#[test]
fn a_database_from_a_newer_ccr_is_left_as_it_is() {
    let ccr = install();
    ccr.supervise(ECHO).stop();
    let path = ccr.state().join("ccr.db");
    rusqlite::Connection::open(&path).unwrap().pragma_update(None, "user_version", 999).unwrap();
    let before = fs::read(&path).unwrap();
    let mut ccrd = Running::start(&mut ccr.command("ccrd"));
    assert!(!ccrd.exits().success());
    assert!(ccrd.printed().contains("from a newer ccr"), "{}", ccrd.printed());
    assert!(fs::read(&path).unwrap() == before);
}
