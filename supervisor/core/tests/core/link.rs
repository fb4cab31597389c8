//! The link: dead or quiet, backoff, rivals and pairing.

use crate::world::*;
use ccr_channel::{Closure, Inbound, LinkEvent, Opening};
use ccr_core::{
    LinkState, Pairing, Reply, Request, Update,
    supervisor::{Input, LinkCommand, LinkReport, Origin},
};
use std::time::Duration;

impl World {
    pub fn drop_link(&mut self) {
        self.link(LinkEvent::Closed(Closure::Failed("connection reset".into())));
    }

    /// Waits for the next attempt, and says how long that took.
    pub fn await_attempt(&mut self) -> Duration {
        let wait = self.status().link.next_attempt.expect("an attempt").since(self.now);
        self.wait(wait);
        wait
    }

    fn link_state(&mut self) -> LinkState {
        self.status().link.state
    }

    fn lose_to_a_rival(&mut self, evicted: bool) {
        self.link(LinkEvent::Closed(Closure::Replaced));
        assert!(matches!(self.seen.link.last(), Some((_, LinkCommand::Hunt))));
        self.feed(Input::Linked { generation: self.connection, report: LinkReport::Hunted { evicted } });
    }

    fn pair(&mut self) {
        self.link(LinkEvent::Paired);
        self.link(LinkEvent::Connected { number: name(LINKED) });
    }

    fn pairing_steps(&self) -> Vec<&Pairing> {
        let updates = self.seen.pushes.iter().map(|(_, update)| update);
        updates
            .filter_map(|update| if let Update::Pairing { pairing } = update { Some(pairing) } else { None })
            .collect()
    }
}

#[test]
fn a_quiet_day_gives_no_reconnect_and_no_visible_traffic() {
    let mut world = World::new();
    world.wait(Duration::from_hours(24));
    assert_eq!((world.openings().len(), world.seen.wire.len(), world.seen.alerts.len()), (1, 0, 0));
    assert_eq!(world.link_state(), LinkState::Up);
}

#[test]
fn a_busy_link_is_not_probed() {
    let mut world = World::new();
    for _ in 0..100 {
        world.wait(secs(14));
        world.feed(Input::Linked { generation: world.connection, report: LinkReport::Heard(world.now) });
    }
    assert_eq!(world.seen.link.len(), 1);
}

#[test]
fn a_black_hole_is_replaced_within_30_seconds_whenever_it_opens() {
    for offset in 0..31 {
        let mut world = World::new();
        world.wait(secs(100 + offset));
        (world.manners.server_pongs, world.manners.server_acks) = (false, false);
        // What ccr itself sends proves nothing.
        world.crash("main");
        world.wait(secs(30));
        assert_eq!(world.openings().len(), 2, "at {offset}");
    }
}

#[test]
fn waking_from_suspend_probes_at_once() {
    let mut world = World::with(|world| world.manners.server_pongs = false);
    world.now = world.now + Duration::from_hours(8);
    world.feed(Input::ClockJumped);
    assert_eq!(world.link_state(), LinkState::Probing);
    world.wait(secs(11));
    assert_eq!(world.openings().len(), 2);
}

#[test]
fn connecting_has_a_deadline() {
    let mut world = World::with(|world| world.manners.server_connects = false);
    world.wait(secs(91));
    assert_eq!(world.openings().len(), 2);
}

#[test]
fn backoff_doubles_with_jitter_and_resets_only_after_a_steady_minute() {
    let mut world = World::new();
    let mut jittered = 0;
    for full in [1, 2, 4, 8, 16, 32, 64, 120, 120].map(secs) {
        world.wait(secs(59));
        world.drop_link();
        let wait = world.await_attempt();
        assert!(full.mul_f64(0.74) <= wait && wait <= full, "{wait:?} for {full:?}");
        jittered += usize::from(wait != full);
    }
    assert!(jittered > 5);
    world.wait(secs(60));
    world.drop_link();
    assert!(world.await_attempt() <= secs(1));
}

#[test]
fn a_blip_rings_nothing_and_an_outage_rings_twice() {
    let mut world = World::new();
    world.drop_link();
    world.wait(mins(5));
    assert_eq!(world.seen.alerts, []);
    world.manners.server_connects = false;
    world.drop_link();
    world.wait(mins(30));
    world.manners.server_connects = true;
    world.wait(mins(10));
    let [(down, _), (back, _)] = &world.seen.alerts[..] else { panic!("{:?}", world.seen.alerts) };
    assert_eq!(down, "WhatsApp is down. The connection failed: connection reset.");
    assert_has(back, "WhatsApp is back after 3");
}

#[test]
fn a_requested_reconnect_soon_after_a_blip_rings_nothing() {
    let mut world = World::new();
    world.drop_link();
    world.wait(secs(55));
    world.manners.server_connects = false;
    world.ctl(Request::RestartLink).unwrap();
    world.wait(secs(20));
    assert_eq!(world.seen.alerts, []);
}

#[test]
fn a_logout_a_ban_or_an_old_client_stops_the_link_until_the_owner_acts() {
    let endings = [
        (Closure::LoggedOut, "ccrctl login"),
        (Closure::Banned { seconds: Some(7200) }, "banned this number for 2h"),
        (Closure::Outdated, "Update ccr"),
    ];
    for (closure, advice) in endings {
        let mut world = World::new();
        world.link(LinkEvent::Closed(closure));
        world.wait(mins(90));
        world.reboot();
        world.wait(mins(90));
        assert_eq!((world.openings().len(), world.link_state()), (1, LinkState::LoggedOut));
        let [(headline, _)] = &world.seen.alerts[..] else { panic!("{:?}", world.seen.alerts) };
        assert_has(headline, advice);
        assert_has(&world.status().link.problem.unwrap(), advice);
        world.ctl(Request::RestartLink).unwrap();
        assert_eq!(world.link_state(), LinkState::Up);
    }
}

#[test]
fn a_rival_here_is_evicted_and_named() {
    let mut world = World::new();
    world.lose_to_a_rival(true);
    world.feed(Input::Evicted(vec!["node bridge.js (pid 4242)".into()]));
    world.wait(secs(1));
    assert_has(&world.only_text(), "node bridge.js (pid 4242)");
    assert_eq!(world.seen.alerts, []);
}

#[test]
fn a_rival_elsewhere_gets_backoff_and_one_alert_not_a_war() {
    let mut world = World::new();
    while world.now < START + Duration::from_hours(6) {
        world.lose_to_a_rival(false);
        assert_eq!(world.link_state(), LinkState::Conflict);
        assert!(world.await_attempt() >= secs(45));
        world.wait(secs(90));
    }
    assert!(world.openings().len() <= 15, "{}", world.openings().len());
    let [(headline, _)] = &world.seen.alerts[..] else { panic!("{:?}", world.seen.alerts) };
    assert_has(headline, "another machine");
}

#[test]
fn a_hunt_that_never_reports_does_not_end_the_link() {
    let mut world = World::new();
    world.link(LinkEvent::Closed(Closure::Replaced));
    world.wait(mins(3));
    assert_eq!(world.link_state(), LinkState::Up);
}

#[test]
fn events_of_an_old_connection_are_ignored() {
    let mut world = World::new();
    let generation = world.connection;
    world.drop_link();
    world.await_attempt();
    world.feed(Input::Linked { generation, report: LinkReport::Happened(LinkEvent::Closed(Closure::LoggedOut)) });
    assert_eq!(world.link_state(), LinkState::Up);
}

#[test]
fn a_live_socket_that_acknowledges_nothing_is_replaced() {
    let mut world = World::with(|world| world.manners.server_acks = false);
    world.text("/ccr help");
    world.wait(secs(19));
    world.manners.server_acks = true;
    world.wait(secs(3));
    assert_eq!((world.openings().len(), world.status().link.outbox), (2, 0));
}

#[test]
fn the_next_connection_reads_from_where_the_history_stopped_working() {
    let mut world = World::new();
    world.link(LinkEvent::BacklogEnded);
    world.wait(mins(30));
    let failed_at = world.now.seconds();
    world.link(LinkEvent::FellBehind);
    world.wait(mins(120));
    world.reboot();
    let since = world.seen.link.iter().rev().find_map(|(_, command)| match command {
        LinkCommand::Open { opening: Opening::Resume { since }, .. } => *since,
        _ => None,
    });
    assert!((failed_at - 20 * 60..failed_at).contains(&since.unwrap()), "{since:?}");
}

fn unreadable(message: &Inbound) -> LinkEvent {
    LinkEvent::Unreadable(Some((message.chat.clone(), message.id.clone())))
}

#[test]
fn an_unreadable_message_is_no_news_if_it_comes_again_has_run_already_or_is_from_a_stranger() {
    let mut world = World::new();
    let (note, command) = (world.message("a note"), world.message("/ccr help"));
    let strange = Inbound { chat: direct(STRANGER), ..world.message("hello") };
    world.deliver(command.clone());
    world.only_text();
    [&note, &command, &strange].into_iter().for_each(|message| world.link(unreadable(message)));
    world.deliver(note);
    world.wait(mins(1));
    assert_eq!((world.openings().len(), world.texts().len()), (1, 0));
}

#[test]
fn an_unreadable_message_is_reported_once_despite_later_ones_and_a_restart() {
    let mut world = World::new();
    let lost = world.message("/ccr stop");
    world.link(unreadable(&lost));
    world.text("a later note");
    world.reboot();
    let openings = world.openings().len();
    for _ in 0..3 {
        world.wait(secs(40));
        world.link(unreadable(&lost));
    }
    assert_eq!(world.openings().len(), openings + 1);
    assert_eq!(world.texts().iter().filter(|text| text.contains("could not read")).count(), 1);
}

#[test]
fn nameless_unreadable_messages_replace_the_link_each_time_and_are_reported_once_in_a_row() {
    let mut world = World::new();
    for openings in [3, 5] {
        for _ in 0..2 {
            world.link(LinkEvent::Unreadable(None));
            world.wait(secs(40));
        }
        assert_eq!(world.openings().len(), openings);
        assert_has(&world.only_text(), "could not read");
        world.text("a note");
    }
}

#[test]
fn nothing_connects_until_the_owner_pairs() {
    let mut world = World::with(|world| world.paired = false);
    world.wait(mins(60));
    assert_eq!((world.seen.link.len(), world.link_state()), (0, LinkState::Unpaired));
    world.send(Origin::Terminal, Request::Watch);
    assert_eq!(world.ctl(Request::Login { phone: None }), Ok(Reply::PairingStarted));
    world.link(LinkEvent::QrShown("2@abc".into()));
    world.pair();
    assert_eq!(
        world.pairing_steps(),
        [&Pairing::Qr { payload: "2@abc".into() }, &Pairing::Paired { number: name(LINKED) }]
    );
    assert!(world.ctl(Request::Login { phone: None }).is_err());
}

#[test]
fn pairing_gives_up_after_five_minutes_or_at_a_passkey() {
    let mut world = World::with(|world| world.paired = false);
    world.send(Origin::Terminal, Request::Watch);
    world.ctl(Request::Login { phone: Some(name(LINKED)) }).unwrap();
    world.wait(mins(3));
    world.link(LinkEvent::Closed(Closure::PairingExpired));
    assert!(matches!(world.seen.link.last(), Some((_, LinkCommand::Open { opening: Opening::PairByCode(_), .. }))));
    world.wait(mins(2));
    world.ctl(Request::Login { phone: None }).unwrap();
    world.link(LinkEvent::Closed(Closure::PasskeyDemanded));
    world.wait(mins(60));
    let [Pairing::Failed { why: late }, Pairing::Failed { why: passkey }] = world.pairing_steps()[..] else { panic!() };
    assert_has(late, "five minutes");
    assert_has(passkey, "passkey");
    assert_eq!((world.openings().len(), world.link_state()), (3, LinkState::Unpaired));
}

#[test]
fn answers_outlast_a_logout_by_whatsapp() {
    let mut world = World::new();
    (0..8).for_each(|number| world.text(&format!("/ccr say job {number}")));
    world.link(LinkEvent::Closed(Closure::LoggedOut));
    (0..8).for_each(|number| world.answer("main", &format!("answer {number}")));
    world.ctl(Request::Login { phone: None }).unwrap();
    world.pair();
    assert_eq!(world.texts(), (0..8).map(|number| format!("main: answer {number}")).collect::<Vec<_>>());
}

#[test]
fn logout_keeps_the_sessions_and_connects_no_more() {
    let mut world = World::new();
    assert_eq!(world.ctl(Request::Logout), Ok(Reply::LoggedOut { unlinked: true }));
    world.link(LinkEvent::Closed(Closure::LoggedOut));
    world.wait(mins(60));
    assert_eq!((world.link_state(), world.openings().len()), (LinkState::Unpaired, 1));
    assert_eq!((world.processes.len(), world.seen.alerts.len()), (1, 0));
}

#[test]
fn after_downtime_the_transport_is_told_how_far_back_to_look() {
    let mut world = World::new();
    world.wait(mins(120));
    let died = world.now;
    world.now = died + mins(300);
    world.reboot();
    let Some((_, LinkCommand::Open { opening: Opening::Resume { since: Some(since) }, .. })) = world.seen.link.last()
    else {
        panic!("{:?}", world.seen.link.last())
    };
    assert!(((died - mins(21)).seconds()..died.seconds()).contains(since));
}
