//! The real ccrd on the WAHA transport.

use crate::{
    install,
    linked::{configure, hook, ledger},
    request_id,
};
use ccr_testkit::{
    installation::{Installation, Running},
    ntfy::Ntfy,
    waha::{Engine, Waha},
    whatsapp::{Fault, Phone, Post},
};

/// `whatsapp` holds more keys of that table.
fn paired(engine: Engine, whatsapp: &str) -> (Running, Installation, Waha, Ntfy) {
    let (ccr, phone, ntfy) = (install(), Waha::start(engine), Ntfy::start());
    configure(&ccr, &ntfy, &format!("transport = \"waha\"\n{whatsapp}\n{}", phone.settings()));
    let ccrd = ccr.start();
    ccr.pair(&phone);
    (ccrd, ccr, phone, ntfy)
}

#[test]
fn on_each_engine_a_command_and_a_quoted_reply_are_answered() {
    for engine in [Engine::Gows, Engine::Noweb, Engine::Webjs] {
        let (_ccrd, ccr, phone, _ntfy) = paired(engine, "");
        let id = phone.say("/ccr say hello");
        let answer = phone.expect_text("got hello");
        phone.expect_reaction(&id, "✅");
        phone.post(Post::text("and again").quoting(&answer.id));
        phone.expect_text("got and again");
        assert_eq!(ledger(&ccr), ["hello", "and again"]);
    }
}

#[test]
fn a_request_is_answered_by_a_quote_or_a_reaction() {
    let (_ccrd, ccr, phone, _ntfy) = paired(Engine::Gows, "");
    ccr.repository();
    let ask = || (hook(&ccr, "git push origin main:next"), phone.expect_text("wants to push"));
    let (guard, prompt) = ask();
    phone.post(Post::text("No, not on a Friday").quoting(&prompt.id));
    assert!(guard.prints("not on a Friday").contains("\"deny\""));
    let (guard, prompt) = ask();
    phone.post(Post::reaction(&prompt.id, "👍🏿"));
    guard.prints("\"allow\"");
    phone.say(&format!("/ccr deny {}", request_id(&prompt)));
    phone.expect_text("already allowed");
}

#[test]
fn a_file_over_the_limit_is_refused_whatever_size_it_claims() {
    let (_ccrd, ccr, phone, _ntfy) = paired(Engine::Gows, "");
    let id = phone.post(Post::file("dump.sql", &vec![0; 26 << 20], "/ccr say load it").declaring(5));
    phone.expect_reaction(&id, "⚠️");
    phone.expect_text("over 25 MB");
    assert!(ledger(&ccr).is_empty());
}

#[test]
fn what_no_webhook_brought_while_ccrd_was_down_comes_from_the_history_and_runs_once() {
    let (ccrd, ccr, phone, _ntfy) = paired(Engine::Gows, "");
    let before = phone.say("/ccr say before");
    phone.expect_text("got before");
    ccrd.kill();
    phone.inject(Fault::LoseWebhooks);
    let missed = phone.say("/ccr say missed");
    phone.heal();
    phone.say("/ccr say retried");
    let _ccrd = ccr.start();
    phone.expect_text("got retried");
    [before, missed].iter().for_each(|id| phone.repeat(id));
    phone.say("/ccr say after");
    phone.expect_text("got after");
    assert_eq!(ledger(&ccr), ["before", "missed", "retried", "after"]);
}

#[test]
fn a_black_hole_is_noticed_and_what_was_sent_meanwhile_runs_afterwards() {
    let (_ccrd, ccr, phone, _ntfy) = paired(Engine::Noweb, "probe_after = \"200ms\"\nprobe_timeout = \"3s\"");
    phone.inject(Fault::BlackHole);
    phone.say("/ccr say meanwhile");
    ccr.status_when("the link is given up", |status| {
        !["up", "probing"].iter().any(|it| status["link"]["state"] == *it)
    });
    phone.heal();
    phone.expect_text("got meanwhile");
    phone.say("/ccr say after");
    phone.expect_text("got after");
    assert_eq!(ledger(&ccr), ["meanwhile", "after"]);
}

#[test]
fn a_logout_on_the_phone_rings_and_one_at_the_desk_unlinks() {
    let (ccrd, ccr, phone, ntfy) = paired(Engine::Gows, "");
    phone.inject(Fault::Logout);
    ccr.link_is("logged_out");
    ntfy.rings("ccrctl login");
    ccr.pair(&phone);
    phone.say("/ccr say back");
    phone.expect_text("got back");
    assert!(ccr.ctl(["logout"]).contains("Unlinked"));
    ccr.link_is("unpaired");
    assert!(!phone.seen().paired);
    ccrd.stop();
    let _ccrd = ccr.start();
    ccr.link_is("unpaired");
}
