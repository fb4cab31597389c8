//! Pairing, the watchdog, rivals and alerts, on the real WhatsApp client.

use crate::{
    ECHO, install,
    linked::{Linked, linked},
};
use ccr_testkit::{
    installation::{Installation, Running, eventually},
    whatsapp::{Fault, OWNER, Phone, WhatsApp},
};
use std::{fs, net::TcpListener};

#[track_caller]
fn answers(phone: &WhatsApp, word: &str) {
    phone.say(&format!("/ccr say {word}"));
    phone.expect_text(&format!("got {word}"));
}

#[track_caller]
fn reconnects(phone: &WhatsApp, after: impl FnOnce()) {
    let before = phone.seen().connections;
    after();
    phone.wait_until("a new connection", &|seen| seen.connections > before && seen.online);
}

/// Runs `setup` in bash, and stays with whatever it has opened.
fn lingering(ccr: &Installation, setup: &str) -> Running {
    let script = format!("cd {}/whatsapp; {setup}; echo ready; exec sleep 1000", ccr.state().display());
    let process = Running::start(ccr.command("/bin/bash").args(["-c", &script]));
    process.prints("ready");
    process
}

#[test]
fn a_code_pairs_too_and_logout_unlinks_and_keeps_the_sessions() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let _ccrd = ccr.supervise(ECHO);
    let mut login = Running::start(ccr.command("ccrctl").args(["login", "--phone", &format!("+{OWNER}")]));
    let shown = login.prints("enter: ");
    phone.enter_code(shown.rsplit("enter: ").next().unwrap().trim());
    assert!(login.exits().success(), "{}", login.printed());
    answers(&phone, "paired");

    assert_eq!(ccr.json(["logout"])["unlinked"], true);
    assert!(!phone.seen().paired && !ccr.state().join("whatsapp/store.db").exists());
    ccr.link_is("unpaired");
    assert_eq!(ccr.ctl(["say", "--wait", "alone"]), "got alone\n");
    ccr.pair(&phone);
    answers(&phone, "again");
}

#[test]
fn logout_with_no_link_says_to_unlink_on_the_phone() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("");
    phone.inject(Fault::Outage);
    ccr.link_is("backoff");
    assert!(ccr.ctl(["logout"]).contains("on the phone"));
    assert!(!ccr.state().join("whatsapp/store.db").exists());
}

#[test]
fn a_first_run_on_a_terminal_shows_the_qr() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let terminal = nix::pty::openpty(None, None).unwrap();
    let mut ccrd = ccr.command("ccrd").args(["--", "cat"]).stdout(terminal.slave).spawn().unwrap();
    let mut lines =
        std::io::BufRead::lines(std::io::BufReader::new(fs::File::from(terminal.master))).map_while(Result::ok);
    let rows =
        lines.by_ref().take_while(|line| !line.contains("Linked devices")).filter(|line| line.contains('█')).count();
    ccrd.kill().unwrap();
    ccrd.wait().unwrap();
    assert!(rows > 20, "{rows} rows");
    assert_eq!(phone.seen().connections, 1);
}

#[test]
fn a_passkey_demand_is_explained() {
    let mut ccr = install();
    let phone = ccr.whatsapp();
    let _ccrd = ccr.supervise(ECHO);
    phone.inject(Fault::Passkey);
    let mut login = ccr.log_in(&phone, &[]);
    assert_eq!(login.exits().code(), Some(1));
    assert!(login.printed().contains("demands a passkey"), "{}", login.printed());
}

#[test]
fn a_quiet_link_is_probed_and_kept() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("probe_after = \"100ms\"");
    let before = phone.seen();
    phone.wait_until("twenty probes", &|seen| seen.probes >= before.probes + 20);
    assert_eq!((phone.seen().connections, phone.seen().received.len()), (before.connections, before.received.len()));
    assert_eq!(ccr.status()["link"]["reconnects"], 0);
}

#[test]
fn a_black_hole_is_replaced_under_the_default_settings() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("");
    let agent = ccr.session_is("main", "idle")["pid"].take();
    reconnects(&phone, || {
        phone.inject(Fault::BlackHole);
        phone.say("/ccr say into the hole");
    });
    phone.expect_text("got into the hole");
    ccr.logged(None, "it stopped answering");
    assert_eq!(ccr.session("main")["pid"], agent);
}

#[test]
fn a_reply_with_no_ack_ends_the_connection_and_is_sent_again_with_its_id() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("probe_timeout = \"3s\"");
    phone.inject(Fault::WithholdAcks);
    phone.say("/ccr sessions");
    let (first, second) = (phone.expect_text("main"), phone.expect_text("main"));
    assert_eq!(first.id, second.id);
    phone.heal();
    ccr.status_when("the outbox is empty", |status| status["link"]["outbox"] == 0);
    ccr.logged(None, "did not acknowledge");
}

#[test]
fn a_message_that_cannot_be_read_is_reported() {
    let Linked { phone, ccr: _ccr, ccrd: _ccrd, .. } = linked("probe_timeout = \"2s\"");
    reconnects(&phone, || {
        phone.inject(Fault::Undecryptable);
        phone.say("/ccr say garbled");
    });
    phone.expect_text("could not read");
    answers(&phone, "clear");
}

#[test]
fn a_reply_that_the_phone_cannot_read_is_sent_again_in_a_new_session() {
    let Linked { phone, ccr: _ccr, ccrd: _ccrd, .. } = linked("");
    answers(&phone, "first");
    phone.wait_for_acks();
    phone.inject(Fault::LostSession);
    phone.say("/ccr sessions");
    phone.expect_text("idle");
    answers(&phone, "second");
}

#[test]
fn a_logout_a_ban_and_an_outdated_client_each_stop_the_link_and_ring() {
    for (fault, advice) in
        [(Fault::Logout, "ccrctl login"), (Fault::Ban(3600), "banned"), (Fault::Outdated, "Update ccr")]
    {
        let Linked { ccr, phone, ccrd, ntfy } = linked("");
        phone.inject(fault);
        assert!(ccr.link_is("logged_out")["problem"].as_str().unwrap().contains(advice));
        ntfy.rings(advice);
        let connections = phone.seen().connections;
        ccrd.stop();
        let _ccrd = ccr.start();
        assert_eq!(ccr.ctl(["say", "--wait", "on"]), "got on\n");
        assert_eq!(
            (ccr.status()["link"]["state"].take(), phone.seen().connections),
            ("logged_out".into(), connections)
        );
        assert!(ccr.state().join("whatsapp/store.db").exists());
    }
}

#[test]
fn on_a_conflict_the_rival_is_evicted_and_named_and_bystanders_are_spared() {
    let Linked { ccr, phone, ccrd: _ccrd, .. } = linked("");
    let server = TcpListener::bind("127.0.0.1:0").unwrap();
    let online = format!("exec 4<>/dev/tcp/127.0.0.1/{}", server.local_addr().unwrap().port());
    let mut rival = lingering(&ccr, &format!("trap '' TERM; exec 3<>store.db; {online}"));
    let mut backup = lingering(&ccr, &format!("exec 3<store.db; {online}"));
    let mut editor = lingering(&ccr, "exec 3<>store.db");
    reconnects(&phone, || phone.inject(Fault::Conflict));
    assert!(!rival.exits().success());
    phone.expect_text(&format!("pid {}", rival.pid()));
    answers(&phone, "alone again");
    assert!(backup.is_running() && editor.is_running());
    assert_eq!(ccr.json(["audit", "--kind", "eviction"])["entries"].as_array().unwrap().len(), 1);
}

#[test]
fn a_holder_of_the_lock_is_evicted_before_connecting() {
    let Linked { ccr, phone, ccrd, .. } = linked("");
    ccrd.kill();
    let mut rival = lingering(&ccr, "exec 9>lock; flock 9");
    let _ccrd = ccr.start();
    assert!(!rival.exits().success());
    phone.expect_text(&format!("pid {}", rival.pid()));
}

#[test]
fn a_rival_on_another_machine_gets_an_alert_and_no_war() {
    let Linked { ccr, phone, ntfy, ccrd: _ccrd } = linked("");
    let connections = phone.seen().connections;
    phone.inject(Fault::Conflict);
    ntfy.rings("another machine");
    let link = ccr.link_is("conflict");
    assert!(link["next_attempt"].as_u64().unwrap() >= link["since"].as_u64().unwrap() + 45_000, "{link}");
    assert_eq!(phone.seen().connections, connections);
    ccr.ctl(["restart", "--link"]);
    answers(&phone, "back");
}

#[test]
#[ignore = "needs dbus-daemon"]
fn an_outage_is_shown_on_the_desktop() {
    let Linked { mut ccr, phone, ccrd, .. } = linked("");
    ccrd.stop();
    let address = format!("unix:path={}", ccr.root().join("bus").display());
    let bus = Running::start(ccr.command("/usr/bin/dbus-daemon").args([
        "--session",
        "--print-address",
        "--address",
        &address,
    ]));
    bus.prints("unix:");
    ccr.env.insert("DBUS_SESSION_BUS_ADDRESS".into(), address);
    let monitor = Running::start(ccr.command("/usr/bin/dbus-monitor").arg("interface=org.freedesktop.Notifications"));
    monitor.prints("NameLost");
    let _ccrd = ccr.start();
    ccr.link_is("up");
    phone.inject(Fault::Logout);
    eventually("the desktop is told", || monitor.printed().contains("WhatsApp is down.").then_some(()));
}
