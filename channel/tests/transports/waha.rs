//! What is particular to WAHA.

use crate::rig::*;
use ccr_channel::*;
use ccr_config::Secret;
use ccr_testkit::{
    waha::HMAC_KEY,
    whatsapp::{Fault, OWNER, Phone, Post, Route},
};

fn webhook(session: &str, id: &str) -> String {
    let payload = format!(r#"{{"id":"true_{OWNER}@c.us_{id}","fromMe":true,"source":"app","body":"/ccr stop"}}"#);
    format!(r#"{{"event":"message.any","session":"{session}","payload":{payload}}}"#)
}

#[test]
fn only_a_signed_webhook_for_this_session_is_believed() {
    let rig = gows();
    let mut line = rig.pair();
    assert_eq!(rig.phone.call_webhook(&webhook("default", "A1"), None), 401);
    assert_eq!(rig.phone.call_webhook(&webhook("default", "A2"), Some("another key")), 401);
    assert_eq!(rig.phone.call_webhook(&webhook("another", "A3"), Some(HMAC_KEY)), 200);
    assert_eq!(rig.phone.call_webhook("not json", Some(HMAC_KEY)), 400);
    std::thread::scope(|threads| {
        let status = threads.spawn(|| rig.phone.call_webhook(&webhook("default", "A4"), Some(HMAC_KEY)));
        assert_eq!(line.store().id.0, "A4");
        assert_eq!(status.join().unwrap(), 200);
    });
    rig.phone.call_webhook(r#"{"event":"message.any","session":"default","payload":{}}"#, Some(HMAC_KEY));
    assert_eq!(line.event(), LinkEvent::Unreadable(None));
}

#[test]
fn history_brings_what_lost_webhooks_did_not_and_no_api_send() {
    for rig in [gows(), noweb(), webjs()] {
        let mut line = rig.pair();
        rig.phone.inject(Fault::LoseWebhooks);
        rig.phone.post(Post::text("/ccr stop").via(Route::Echo));
        line.send(&text("3EB0A1", "/ccr stop"));
        let id = rig.phone.post(Post::file("log.txt", b"text", "read").via(Route::FromLid(FRIEND.into())));
        wait(line.connection.probe()).unwrap();
        let message = line.store();
        let Body::Media { media, .. } = message.body else { panic!("expected media") };
        assert_eq!((&message.id.0, media.file_name.as_deref()), (&id, Some("log.txt")));
        assert_eq!(wait(line.connection.download(&media, 4)).unwrap(), b"text");
        line.close();

        let mut line = rig.resume();
        assert_eq!(line.store().id.0, id);
        line.comes_up();
        assert!(line.inbox.try_recv().is_err());
    }
}

#[test]
fn history_from_before_the_gap_is_left_alone() {
    let rig = gows();
    rig.pair().close();
    rig.phone.inject(Fault::LoseWebhooks);
    rig.phone.post(Post::text("old").at(1000));
    let id = rig.phone.post(Post::text("missed").at(2000));
    let mut line = rig.open(Opening::Resume { since: Some(2000) });
    assert_eq!(line.store().id.0, id);
    line.close();
    let mut line = rig.open(Opening::Resume { since: None });
    line.comes_up();
    assert!(line.inbox.try_recv().is_err());
}

#[test]
fn without_history_webhooks_work_and_the_backlog_does_not_end() {
    let rig = noweb();
    rig.pair().close();
    rig.phone.inject(Fault::NoHistory);
    let mut line = rig.resume();
    assert!(matches!(line.event(), LinkEvent::Connected { .. }));
    let id = rig.phone.say("hello");
    assert_eq!(line.store().id.0, id);
    rig.phone.wait_for_acks();
    assert!(line.events.try_recv().is_err());
    rig.phone.heal();
    wait(line.connection.probe()).unwrap();
    assert_eq!(line.event(), LinkEvent::BacklogEnded);
    rig.phone.inject(Fault::NoHistory);
    wait(line.connection.probe()).unwrap();
    assert_eq!(line.event(), LinkEvent::FellBehind);
}

#[test]
fn a_failed_session_closes_the_connection_and_the_next_restarts_it() {
    let rig = gows();
    let mut line = rig.pair();
    rig.phone.inject(Fault::Drop);
    assert_eq!(line.closure(), Closure::Failed("WAHA's session failed".into()));
    rig.resume().comes_up();
}

#[test]
fn a_send_while_the_session_is_down_is_not_rejected() {
    let rig = gows();
    let mut line = rig.pair();
    rig.phone.wait_for_acks();
    rig.phone.inject(Fault::LoseWebhooks);
    rig.phone.inject(Fault::Drop);
    assert!(wait(line.connection.send(&text("3EB0A1", "later"))).is_err());
    wait(line.connection.close());
    assert!(matches!(line.event(), LinkEvent::Closed(_)));
}

#[test]
fn a_wrong_setting_is_named() {
    let rig = gows();
    let Transport::Waha(good) = rig.transport.clone() else { unreachable!() };
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    for (options, cause) in [
        (WahaOptions { api_key: Secret::new("wrong"), ..good.clone() }, "api_key"),
        (WahaOptions { hmac_key: Secret::new(""), ..good.clone() }, "hmac_key"),
        (WahaOptions { listen: taken.local_addr().unwrap(), ..good.clone() }, "could not listen"),
    ] {
        let closure = Line::open(&Transport::waha(options), Opening::PairByQr).closure();
        assert!(matches!(&closure, Closure::Failed(why) if why.contains(cause)), "{closure:?}");
    }
}
