//! Getting into the dashboard.

use crate::world::*;
use ccr_config::Secret;
use ccr_core::{Credential, Refusal, Reply, Request, Role, Update, supervisor::Origin};
use std::time::Duration;

const PASSWORD: &str = "correct horse battery";

fn password(user: &str, password: &str) -> Credential {
    Credential::Password { user: name(user), password: Secret::new(password) }
}

fn is_in(world: &mut World, token: &Secret) -> bool {
    world.request(web(token), Request::WhoAmI).is_ok()
}

fn with_password() -> (World, Secret) {
    let mut world = World::with_team(|_| {});
    let token = world.token("dev");
    assert_eq!(
        world.request(web(&token), Request::SetPassword { password: Secret::new(PASSWORD) }),
        Ok(Reply::PasswordSet)
    );
    (world, token)
}

#[test]
fn a_link_works_once_and_its_token_for_thirty_days() {
    let mut world = World::new();
    let link = world.invite("owner");
    assert!(!is_in(&mut world, &link));
    let token = world.sign_in(Credential::Link(link.clone())).unwrap();
    world.now = world.now + secs(1);
    world.reboot();
    assert_eq!(world.sign_in(Credential::Link(link.clone())), Err(Refusal::WrongCredential));
    assert_eq!(world.sign_in(Credential::Link(token.clone())), Err(Refusal::WrongCredential));
    assert!(!world.traces().contains(token.expose()) && !world.traces().contains(link.expose()));
    world.now = START + Duration::from_hours(30 * 24) - secs(1);
    assert!(is_in(&mut world, &token));
    world.now = world.now + secs(1);
    assert!(!is_in(&mut world, &token));
}

#[test]
fn the_owners_link_lasts_a_quarter_hour_and_an_invitation_two_days() {
    for (user, life) in [("owner", mins(15)), ("dev", Duration::from_hours(48))] {
        let mut world = World::with_team(|_| {});
        let (early, late) = (world.invite(user), world.invite(user));
        world.now = START + life - secs(1);
        let token = world.sign_in(Credential::Link(early)).unwrap();
        assert!(matches!(world.request(web(&token), Request::WhoAmI), Ok(Reply::User(me)) if me.name == name(user)));
        world.now = START + life;
        assert_eq!(world.sign_in(Credential::Link(late)), Err(Refusal::WrongCredential));
        assert!(world.ctl(Request::WebLink { user: Some(name("nobody")) }).is_err());
    }
}

#[test]
fn a_wrong_password_an_unset_one_and_an_unknown_name_look_alike() {
    let (mut world, token) = with_password();
    for credential in [password("dev", "wrong"), password("owner", ""), password("nobody", PASSWORD)] {
        assert_eq!(world.sign_in(credential), Err(Refusal::WrongCredential));
    }
    assert!(world.sign_in(password("dev", PASSWORD)).is_ok());
    assert!(!world.traces().contains(PASSWORD));
    assert!(world.request(web(&token), Request::SetPassword { password: Secret::new("short") }).is_err());
}

#[test]
fn five_wrong_passwords_close_that_name_for_five_minutes() {
    let (mut world, _) = with_password();
    (0..5).for_each(|_| assert_eq!(world.sign_in(password("dev", "wrong")), Err(Refusal::WrongCredential)));
    world.wait(mins(4));
    assert_eq!(world.sign_in(password("dev", PASSWORD)), Err(Refusal::TooManyAttempts { until: START + mins(5) }));
    assert_eq!(world.sign_in(password("admin", "wrong")), Err(Refusal::WrongCredential));
    world.wait(mins(1));
    assert!(world.sign_in(password("dev", PASSWORD)).is_ok());
}

#[test]
fn guessing_across_names_is_limited_too_and_never_locks_out_a_link() {
    let (mut world, _) = with_password();
    let tried = (0..200).map(|number| world.sign_in(password(&format!("user{number}"), "guess")));
    assert_eq!(tried.filter(|result| *result == Err(Refusal::WrongCredential)).count(), 50);
    let token = world.token("owner");
    assert!(is_in(&mut world, &token));
}

#[test]
fn a_new_password_signs_its_user_out_everywhere_else() {
    let (mut world, old) = with_password();
    let (new, other) = (world.token("dev"), world.token("viewer"));
    world.request(web(&new), Request::SetPassword { password: Secret::new("another long one") }).unwrap();
    assert_eq!([&old, &new, &other].map(|token| is_in(&mut world, token)), [false, true, true]);
    assert_eq!(world.sign_in(password("dev", PASSWORD)), Err(Refusal::WrongCredential));
}

#[test]
fn a_removed_user_loses_token_invitation_password_and_watch_for_good() {
    let (mut world, token) = with_password();
    let (invitation, watch) = (world.invite("dev"), world.send(web(&token), Request::Watch));
    world.ctl(Request::RemoveUser { name: name("dev") }).unwrap();
    assert_eq!(world.seen.dismissed, [watch]);
    world.ctl(Request::AddUser { name: name("dev"), phone: None, role: Role::Admin }).unwrap();
    assert!(!is_in(&mut world, &token));
    assert!(world.sign_in(Credential::Link(invitation)).is_err() && world.sign_in(password("dev", PASSWORD)).is_err());
}

#[test]
fn signing_out_or_a_lower_role_takes_effect_at_once() {
    let mut world = World::with_team(|_| {});
    let token = world.token("admin");
    world.ctl(Request::AddUser { name: name("admin"), phone: None, role: Role::Viewer }).unwrap();
    assert!(matches!(world.request(web(&token), Request::Users), Err(Refusal::Forbidden { .. })));
    world.request(web(&token), Request::SignOut).unwrap();
    assert!(!is_in(&mut world, &token));
}

#[test]
fn a_members_page_learns_only_that_something_changed() {
    let mut world = World::with_team(|world| world.paired = false);
    let token = world.token("viewer");
    let (page, terminal) = (world.send(web(&token), Request::Watch), world.send(Origin::Terminal, Request::Watch));
    world.ctl(Request::Login { phone: None }).unwrap();
    world.link(ccr_channel::LinkEvent::QrShown("2@abc".into()));
    world.ctl(say("private")).unwrap();
    world.asks("main", push());
    world.answer("main", "Private.");
    let sent_to = |ticket| world.seen.pushes.iter().filter(move |(to, _)| *to == ticket).map(|(_, update)| update);
    assert!(sent_to(page).count() > 0 && sent_to(page).all(|update| *update == Update::Changed));
    assert_eq!(sent_to(terminal).count(), 4);
}
