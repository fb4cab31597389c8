//! Every request, against every role and origin.

use crate::world::*;
use ccr_config::Secret;
use ccr_core::{
    AuditFilter, Chat, Credential, Log, ProjectSource, Refusal, Request, Role,
    access::{Caller, Place, permit},
    supervisor::Origin,
};

/// Lists each request once, as a pattern, a sample and who may make it. The patterns form a `match`, so a
/// new request does not compile until it is here.
macro_rules! requests {
    ($($pattern:pat => $sample:expr, $role:ident, $places:literal;)*) => {
        fn requests() -> Vec<(Request, Role, &'static str)> {
            let row_of = |request: &Request| match request {
                $($pattern => stringify!($pattern),)*
            };
            vec![$({
                let sample = $sample;
                assert_eq!(row_of(&sample), stringify!($pattern));
                (sample, Role::$role, $places)
            },)*]
        }
    };
}

use Request as R;

// The least role, and where: terminal, web, direct chat, group, and a visitor who has not signed in.
// A capital leaves out viewers.
requests! {
    R::Health => R::Health, Viewer, "twdgv";
    R::SignIn { .. } => R::SignIn { credential: Credential::Link(Secret::new("x")) }, Viewer, "wv";
    R::SignOut => R::SignOut, Viewer, "w";
    R::SetPassword { .. } => R::SetPassword { password: Secret::new("long enough") }, Viewer, "w";
    R::Help => R::Help, Viewer, "twdg";
    R::Status { .. } => R::Status { session: None }, Viewer, "twdg";
    R::Sessions => R::Sessions, Viewer, "twdg";
    R::Use { .. } => R::Use { session: name("shop") }, Viewer, "twdG";
    R::Diff { .. } => R::Diff { session: Some(name("shop")) }, Viewer, "twdg";
    R::Approvals => R::Approvals, Viewer, "twdg";
    R::Projects => R::Projects, Viewer, "twdg";
    R::Logs { log: Log::Selected, .. } => R::Logs { log: Log::Selected, lines: 5 }, Viewer, "twd";
    R::Logs { log: Log::Session(_), .. } => R::Logs { log: Log::Session(name("shop")), lines: 5 }, Viewer, "twd";
    R::Tasks { .. } => R::Tasks { session: None, before: None }, Viewer, "tw";
    R::Task { .. } => R::Task { id: ccr_core::TaskId(1) }, Viewer, "tw";
    R::SearchProject { .. } => R::SearchProject { name: name("shop"), query: "x".into() }, Viewer, "tw";
    R::WhoAmI => R::WhoAmI, Viewer, "tw";
    R::Timeline => R::Timeline, Viewer, "tw";
    R::Watch => R::Watch, Viewer, "tw";
    R::New { .. } => R::New { project: Some(name("shop")), agent: None, prompt: "x".into() }, Developer, "twdg";
    R::Say { .. } => R::Say { session: Some(name("shop")), project: None, text: "x".into() }, Developer, "twdg";
    R::Start { .. } => R::Start { session: Some(name("shop")) }, Developer, "twdg";
    R::Stop { .. } => R::Stop { session: Some(name("shop")) }, Developer, "twdg";
    R::Restart { .. } => R::Restart { session: Some(name("shop")) }, Developer, "twdg";
    R::Clear { .. } => R::Clear { session: Some(name("shop")) }, Developer, "twdg";
    R::Remove { .. } => R::Remove { session: name("shop") }, Developer, "twdg";
    R::Deny { .. } => R::Deny { session: None, id: name("k7m2q"), reason: None }, Developer, "twdg";
    R::Answer { .. } => R::Answer { id: name("k7m2q"), text: "1".into() }, Developer, "twdg";
    R::Allow { .. } => allow(&name("k7m2q")), Admin, "twdg";
    R::Join { .. } => R::Join { project: name("shop") }, Admin, "dg";
    R::Logs { log: Log::Supervisor, .. } => R::Logs { log: Log::Supervisor, lines: 5 }, Admin, "tw";
    R::Login { .. } => R::Login { phone: None }, Admin, "tw";
    R::Logout => R::Logout, Admin, "tw";
    R::TestAlerts => R::TestAlerts, Admin, "tw";
    R::RestartLink => R::RestartLink, Admin, "tw";
    R::RestartDaemon => R::RestartDaemon, Admin, "tw";
    R::AddProject { .. } =>
        R::AddProject { name: name("x"), source: ProjectSource::Folder("/x".into()), checks: Vec::new() }, Admin, "tw";
    R::EditProject { .. } =>
        R::EditProject { name: name("shop"), members: None, chats: None, checks: None, default_branch: None }, Admin, "tw";
    R::RemoveProject { .. } => R::RemoveProject { name: name("bank") }, Admin, "tw";
    R::IndexProject { .. } => R::IndexProject { name: name("shop") }, Admin, "tw";
    R::Users => R::Users, Admin, "tw";
    R::AddUser { .. } => R::AddUser { name: name("dev"), phone: None, role: Role::Admin }, Admin, "tw";
    R::RemoveUser { .. } => R::RemoveUser { name: name("viewer") }, Admin, "tw";
    R::WebLink { .. } => R::WebLink { user: Some(name("owner")) }, Admin, "tw";
    R::Audit { .. } => R::Audit { filter: AuditFilter::default() }, Admin, "tw";
    R::Settings => R::Settings, Admin, "tw";
    R::Diagnose => R::Diagnose, Admin, "tw";
    R::Shutdown => R::Shutdown, Admin, "t";
}

const USERS: [(&str, &str, Role); 3] =
    [("viewer", VIEWER, Role::Viewer), ("dev", DEVELOPER, Role::Developer), ("admin", ADMIN, Role::Admin)];

fn may(role: Role, place: char, least: Role, places: &str) -> bool {
    role >= least && (places.contains(place) || (role > Role::Viewer && places.contains(place.to_ascii_uppercase())))
}

fn team() -> World {
    let mut world = World::with_team(|world| world.manners.narrate = false);
    world.text_from(DEVELOPER, "/ccr say begin");
    world.mail();
    world
}

#[test]
fn the_gate_decides_every_request_for_every_role_and_place() {
    for (request, least, places) in requests() {
        assert_eq!(permit(None, &request).is_ok(), places.contains('v'), "{request:?}");
        for (user, number, role) in USERS {
            let all = [
                ('t', Place::Terminal),
                ('w', Place::Web(name(user))),
                ('d', Place::Chat(Chat::Own)),
                ('d', Place::Chat(direct(number))),
                ('g', Place::Chat(group())),
            ];
            for (letter, place) in all {
                let caller = Caller { user: name(user), role, place };
                let expected = may(role, letter, least, places);
                assert_eq!(permit(Some(&caller), &request).is_ok(), expected, "{caller:?} {request:?}");
            }
        }
    }
}

#[test]
fn every_socket_goes_through_the_gate_and_a_refusal_changes_nothing() {
    for (request, least, places) in requests() {
        let users = USERS.map(|(user, _, role)| (user, may(role, 'w', least, places)));
        let others =
            [("terminal", places.contains('t')), ("visitor", places.contains('v')), ("forger", places.contains('v'))];
        for (who, expected) in users.into_iter().chain(others) {
            let mut world = team();
            let origin = match who {
                "terminal" => Origin::Terminal,
                "visitor" => Origin::Web { token: None },
                "forger" => web(&world.invite("admin")),
                user => web(&world.token(user)),
            };
            let before = (world.seen.writes, world.seen.jobs.len());
            let ticket = world.send(origin, request.clone());
            let reply = world.seen.replies.get(&ticket);
            let refused = matches!(reply, Some(Err(Refusal::Forbidden { .. } | Refusal::SignInNeeded)));
            assert_eq!(!refused, expected, "{who} {request:?} {reply:?}");
            assert!(reply.is_some() || world.seen.jobs.len() > before.1, "{request:?} is never answered");
            assert!(!refused || before == (world.seen.writes, world.seen.jobs.len()));
        }
    }
}

#[test]
fn every_chat_goes_through_the_gate() {
    let commands = "help|status|sessions|use shop|diff shop|approvals|projects|logs|logs shop|new --project shop x|\
        say --session shop x|resume shop|stop shop|restart shop|clear shop|remove shop|deny k7m2q|answer k7m2q 1|\
        allow k7m2q|join shop";
    let by_chat = requests().into_iter().filter(|(request, _, places)| places.contains('d') && *request != R::Health);
    let by_chat: Vec<_> = by_chat.collect();
    assert_eq!(by_chat.len(), commands.split('|').count());
    for (command, (request, least, places)) in commands.split('|').zip(by_chat) {
        for (_, number, role) in USERS {
            for (letter, chat) in [('d', direct(number)), ('g', group())] {
                let mut world = team();
                world.text_in(chat.clone(), number, &format!("/ccr {command}"));
                let said = world.texts_in(&chat).concat();
                let refused = ["Only an admin", "only read", "in a direct chat"].iter().any(|why| said.contains(why));
                assert_eq!(!refused, may(role, letter, least, places), "{role:?} {chat:?} {request:?}: {said}");
            }
        }
    }
}

#[test]
fn every_request_survives_the_socket() {
    for (request, ..) in requests() {
        assert_eq!(serde_json::from_str::<Request>(&serde_json::to_string(&request).unwrap()).unwrap(), request);
    }
}
