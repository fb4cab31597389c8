//! What is particular to the native transport.

use crate::rig::*;
use ccr_channel::*;
use ccr_testkit::whatsapp::{Fault, Phone, Post, Route, WhatsApp};
use diesel::{Connection, SqliteConnection, connection::SimpleConnection};
use std::{
    collections::BTreeSet,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::fs::PermissionsExt,
    path::PathBuf,
    process::{Child, Command, Stdio},
    sync::Mutex,
};

fn files(rig: &Rig<WhatsApp>) -> Vec<PathBuf> {
    fs::read_dir(rig.folder.path().join("whatsapp")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

fn store_of(rig: &Rig<WhatsApp>) -> SqliteConnection {
    let mut store = SqliteConnection::establish(rig.folder.path().join("whatsapp/store.db").to_str().unwrap()).unwrap();
    store.batch_execute("PRAGMA busy_timeout = 30000").unwrap();
    store
}

fn on_disk(rig: &Rig<WhatsApp>, text: &str) -> bool {
    // Another process reads them: closing a file here would drop SQLite's locks on it.
    Command::new("grep").args(["-qs", text]).args(files(rig)).status().unwrap().success()
}

#[test]
fn each_ending_is_named_and_keeps_the_pairing() {
    let rig = native();
    let mut line = rig.pair();
    rig.phone.inject(Fault::Conflict);
    assert_eq!(line.closure(), Closure::Replaced);
    for (fault, closure) in
        [(Fault::Ban(3600), Closure::Banned { seconds: Some(3600) }), (Fault::Outdated, Closure::Outdated)]
    {
        rig.phone.inject(fault);
        assert_eq!(rig.resume().closure(), closure);
        rig.phone.heal();
    }
    rig.resume().comes_up();
    rig.phone.inject(Fault::Logout);
    assert_eq!(rig.resume().closure(), Closure::LoggedOut);
    assert!(rig.transport.is_paired());
}

#[test]
fn a_lost_connection_is_not_made_again() {
    let rig = native();
    let mut line = rig.pair();
    let connections = rig.phone.seen().connections;
    rig.phone.inject(Fault::Outage);
    assert!(matches!(line.closure(), Closure::Failed(why) if why.contains("lost")));
    assert!(matches!(rig.resume().closure(), Closure::Failed(why) if why.contains("could not reach WhatsApp")));
    assert_eq!(rig.phone.seen().connections, connections + 1);
}

#[test]
fn dropping_a_connection_closes_its_socket() {
    let rig = native();
    drop(rig.pair());
    rig.phone.wait_until("the socket to close", &|seen| !seen.online);
}

#[test]
fn an_abandoned_pairing_leaves_the_old_one() {
    let rig = native();
    let mut line = rig.open(Opening::PairByQr);
    line.qr();
    line.close();
    assert!(!rig.transport.is_paired());
    rig.pair().close();
    let mut line = rig.open(Opening::PairByQr);
    line.qr();
    line.close();
    rig.resume().comes_up();
}

#[test]
fn ccr_never_appears_online() {
    let rig = native();
    rig.pair().close();
    rig.phone.say("a backlog");
    let mut line = rig.resume();
    line.store();
    line.comes_up();
    line.send(&text("3EB0A1", "hello"));
    let presence = rig.phone.seen().presence;
    assert_eq!(presence.into_iter().collect::<BTreeSet<_>>(), ["unavailable".to_owned()].into());
}

#[test]
fn a_message_that_cannot_be_decrypted_is_reported_and_asked_for_again() {
    let rig = native();
    let mut line = rig.pair();
    for (route, chat) in [(Route::Own, Chat::Own), (Route::From(FRIEND.into()), Chat::Direct(number(FRIEND)))] {
        rig.phone.inject(Fault::UndecryptableOnce);
        let id = rig.phone.post(Post::text("/ccr status").via(route));
        assert_eq!(line.event(), LinkEvent::Unreadable(Some((chat, MessageId(id.clone())))));
        assert_eq!(line.store().id.0, id);
    }
    rig.phone.inject(Fault::Undecryptable);
    rig.phone.post(Post::text("private").via(Route::To(FRIEND.into())));
    rig.phone.wait_for_acks();
    line.send(&text("3EB0A1", "no event came before this one's"));
}

#[test]
fn a_crash_just_after_a_reply_leaves_the_session_in_step_though_a_message_crossed_it() {
    let rig = native();
    let (mut line, pairing) = (rig.pair(), rig.folder.path().join("whatsapp"));
    let snapshot = rig.folder.path().join("snapshot.db");
    for round in 0..20 {
        line.send(&text(&format!("3EB0A{round}"), "so that the next message brings a new key"));
        let reply = text(&format!("3EB0B{round}"), "crossing");
        let stored = std::thread::scope(|threads| {
            threads.spawn(|| wait(line.connection.send(&reply)).unwrap());
            rig.phone.say("crossing");
            rig.phone.expect_text("crossing");
            store_of(&rig).batch_execute(&format!("VACUUM INTO '{}'", snapshot.display()))
        });
        stored.unwrap();
        line.close();
        wait(rig.transport.forget()).unwrap();
        fs::rename(&snapshot, pairing.join("store.db")).unwrap();
        line = rig.resume();
        line.store();
        line.comes_up();
    }
    let seen = rig.phone.seen();
    assert_eq!((seen.retries_by_phone, seen.retries_by_ccr), (0, 0));
}

struct Log(Mutex<String>);

impl log::Log for Log {
    fn enabled(&self, _: &log::Metadata) -> bool {
        true
    }

    fn log(&self, record: &log::Record) {
        self.0.lock().unwrap().push_str(&record.args().to_string());
    }

    fn flush(&self) {}
}

#[test]
fn private_text_stays_neither_in_the_store_nor_in_the_log() {
    static LOG: Log = Log(Mutex::new(String::new()));
    log::set_logger(&LOG).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    let rig = native();
    let mut line = rig.pair();
    let secret = "confidential ".repeat(1000);
    rig.phone.post(Post::text(&secret).via(Route::To(FRIEND.into())));
    rig.phone.post(Post::text(&secret).via(Route::From(FRIEND.into())));
    let delivery = line.delivery();
    assert!(on_disk(&rig, "confidential"), "a message is kept until it is stored");
    delivery.stored.send(()).unwrap();
    rig.phone.wait_for_acks();
    wait(async {
        while on_disk(&rig, "confidential") {
            tokio::time::sleep(std::time::Duration::from_millis(20)).await;
        }
    });
    let log = LOG.0.lock().unwrap().clone();
    assert!(log.contains("decrypted") && !log.contains("confidential"));
    for file in files(&rig) {
        assert_eq!(fs::metadata(&file).unwrap().permissions().mode() & 0o777, 0o600, "{file:?}");
    }
}

/// Makes writes to a table of the pairing fail, as on a full disk, until the result is called.
fn refuse_writes(rig: &Rig<WhatsApp>, table: &str) -> impl FnOnce() + use<> {
    let mut store = store_of(rig);
    let refuse = format!("CREATE TRIGGER refuse BEFORE INSERT ON {table} BEGIN SELECT RAISE(FAIL, 'full'); END");
    store.batch_execute(&refuse).unwrap();
    move || store.batch_execute("DROP TRIGGER refuse").unwrap()
}

#[test]
fn a_message_that_the_library_cannot_buffer_is_reported_and_asked_for_again() {
    let rig = native();
    let mut line = rig.pair();
    let mend = refuse_writes(&rig, "pending_inbound_messages");
    rig.phone.post(Post::text("private").via(Route::To(FRIEND.into())));
    let id = MessageId(rig.phone.say("/ccr status"));
    assert_eq!(line.event(), LinkEvent::Unreadable(Some((Chat::Own, id.clone()))));
    assert!(rig.phone.seen().unacknowledged.contains(&id.0));
    mend();
    assert_eq!(line.store().id, id);
}

#[test]
fn a_message_that_was_not_buffered_is_reported_at_the_close_and_recovered_on_the_next_connection() {
    let rig = native();
    let mut line = rig.pair();
    let mend = refuse_writes(&rig, "pending_inbound_messages WHEN new.id = 'LOST'");
    let id = MessageId(rig.phone.post(Post::text("/ccr status").with_id("LOST")));
    rig.phone.say("a later one");
    line.store();
    rig.phone.inject(Fault::Drop);
    assert_eq!(line.event(), LinkEvent::Unreadable(Some((Chat::Own, id.clone()))));
    line.closure();
    mend();
    let mut line = rig.resume();
    while line.store().id != id {}
}

#[test]
fn a_damaged_pairing_is_named() {
    let rig = native();
    fs::create_dir(rig.folder.path().join("whatsapp")).unwrap();
    fs::write(rig.folder.path().join("whatsapp/store.db"), [7; 4096]).unwrap();
    assert!(matches!(rig.resume().closure(), Closure::Failed(why) if why.contains("store.db")));
}

#[test]
fn a_test_build_refuses_a_server_that_is_not_on_loopback() {
    for url in ["", "ws://whatsapp.invalid:80"] {
        let folder = tempfile::tempdir().unwrap();
        let closure =
            Line::open(&Transport::loopback(folder.path().into(), url, RESEND_FOR), Opening::PairByQr).closure();
        assert!(matches!(closure, Closure::Failed(why) if why.contains("loopback")));
    }
}

const FOLDER_VARIABLE: &str = "CCR_TEST_PAIRING";

/// Prints each delivery, and stores and answers it when its input allows. The test below runs it as a process.
fn act_as_client(folder: PathBuf) {
    let mut line = Line::open(&Transport::native(folder, RESEND_FOR), Opening::Resume { since: None });
    loop {
        let Delivery { message, stored } = line.delivery();
        let Body::Text(said) = message.body else { panic!("expected text") };
        println!("\ngot {said}");
        std::io::stdin().lines().next().unwrap().unwrap();
        stored.send(()).unwrap();
    }
}

#[test]
fn no_message_is_lost_when_the_client_is_killed() {
    if let Some(folder) = std::env::var_os(FOLDER_VARIABLE) {
        return act_as_client(folder.into());
    }
    let rig = native();
    let mut line = rig.pair();
    rig.phone.say("a session");
    line.store();
    rig.phone.wait_for_acks();
    line.close();
    let start = || -> Child {
        Command::new(std::env::current_exe().unwrap())
            .args(["--exact", "native::no_message_is_lost_when_the_client_is_killed", "--nocapture"])
            .env(FOLDER_VARIABLE, rig.folder.path().join("whatsapp"))
            .env(WhatsApp::URL_VARIABLE, rig.phone.url())
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let rounds = std::env::var("CCR_TEST_KILLS").map_or(8, |rounds| rounds.parse().unwrap());
    let (mut sent, mut stored) = (BTreeSet::new(), BTreeSet::new());
    for round in 0..=rounds {
        let mut client = start();
        // Odd rounds send to a live connection, and even ones mostly leave a backlog.
        let live = round % 2 == 1 && rig.phone.seen().unacknowledged.is_empty();
        if live {
            rig.phone.wait_until("the client", &|seen| seen.online);
        }
        for index in 0..4 {
            sent.insert(format!("{round}.{index}"));
            rig.phone.say(&format!("{round}.{index}"));
        }
        let output = BufReader::new(client.stdout.take().unwrap()).lines();
        for said in output.filter_map(|line| Some(line.unwrap().strip_prefix("got ")?.to_owned())) {
            if round < rounds && said == format!("{round}.{}", round % 5) {
                break;
            }
            writeln!(client.stdin.as_ref().unwrap()).unwrap();
            stored.insert(said);
            if stored == sent {
                break;
            }
        }
        client.kill().unwrap();
        client.wait().unwrap();
        rig.phone.wait_until("the socket to close", &|seen| !seen.online);
    }
    assert_eq!(stored, sent);
}
