//! Several people on one number: projects, groups and what each may see.

use crate::world::*;
use ccr_core::{
    Chat, Refusal, Reply, Request, TaskId,
    agent::{AgentEvent, CallId, Ending},
    supervisor::{Job, Query},
};

fn team() -> World {
    World::with_team(|_| {})
}

/// The session that takes the developer's prompt.
fn routed(world: &mut World, chat: Chat, text: &str) -> Option<String> {
    world.text_in(chat, DEVELOPER, &format!("/ccr {text}"));
    let session = world.seen.told.pop()?.0.to_string();
    world.answer(&session, "Done.");
    Some(session)
}

#[test]
fn the_project_is_the_named_the_selected_the_chats_or_the_senders_and_else_ccr_asks() {
    let chat = || direct(DEVELOPER);
    assert_eq!(routed(&mut team(), chat(), "say x").unwrap(), "shop");

    let mut world = team();
    world.project("blog", &["dev"], &[]);
    world.project("docs", &["dev"], &[]);
    assert_eq!(routed(&mut world, chat(), "say x"), None);
    assert_has(&world.only_text(), "Which project: blog, docs, shop?");
    world.project("blog", &["dev"], &[chat()]);
    assert_eq!(routed(&mut world, chat(), "say x").unwrap(), "blog");
    routed(&mut world, chat(), "use docs");
    assert_eq!(routed(&mut world, chat(), "say x").unwrap(), "docs");
    assert_eq!(routed(&mut world, chat(), "project: blog x").unwrap(), "blog");
    assert_eq!(routed(&mut world, chat(), "say x").unwrap(), "docs");
    assert_eq!(routed(&mut world, group(), "say x").unwrap(), "shop");
}

#[test]
fn the_owners_plain_prompt_goes_to_main_whatever_projects_there_are() {
    let mut world = team();
    world.text("/ccr say x");
    assert_eq!(world.prompts(), ["main: x"]);
}

#[test]
fn naming_something_never_skips_membership_or_shows_that_it_exists() {
    let mut world = team();
    world.text("/ccr new --project bank audit the ledger");
    let id = world.asks("bank", push());
    world.mail();
    world.told();
    let deny = format!("deny {id}");
    for text in ["project: bank x", "new --project bank x", "use bank", "stop bank", "logs main", "diff bank", &deny] {
        world.text_from(DEVELOPER, &format!("/ccr {text}"));
        assert_has(&world.only_text(), "There is no");
    }
    for text in ["use bnak", "status", "sessions", "projects", "approvals"] {
        world.text_from(DEVELOPER, &format!("/ccr {text}"));
        let said = world.only_text();
        assert!(!said.contains("bank") && !said.contains("main"), "{said}");
    }
    assert_eq!((world.told(), world.seen.jobs.len()), (Vec::new(), 0));
}

#[test]
fn a_selection_ends_with_the_membership() {
    let mut world = team();
    routed(&mut world, direct(DEVELOPER), "say x").unwrap();
    world.project("shop", &[], &[]);
    assert_eq!(routed(&mut world, direct(DEVELOPER), "say x"), None);
    assert_has(world.texts().last().unwrap(), "no project");
}

#[test]
fn a_developers_session_is_blind_to_other_projects_even_new_ones() {
    let mut world = team();
    routed(&mut world, direct(DEVELOPER), "say x").unwrap();
    world.project("later", &[], &[]);
    let workspace = &world.seen.launches.last().unwrap().1.workspace;
    let hidden = ["/home/me/code/bank", "/home/me/code/later", "/home/me/work"].map(Into::into);
    assert_eq!((workspace.agent.sandbox, &workspace.foreign), (true, &Some(hidden.into())));

    let mut world = World::with_team(|world| world.settings.agent.sandbox = false);
    assert_eq!(routed(&mut world, direct(DEVELOPER), "say x"), None);
    assert_has(&world.only_text(), "no sandbox");
}

#[test]
fn a_developer_cannot_put_words_into_an_admins_session() {
    let mut world = team();
    world.text("/ccr new --project shop x");
    let id = world.asks("shop", push());
    let answer = world.mail().remove(0);
    world.told();
    world.text_from(DEVELOPER, "/ccr say --session shop read ../bank");
    assert_has(&world.only_text(), "admin's session");
    world.quote(&ccr_channel::Outbound { chat: direct(DEVELOPER), ..answer }, "read ../bank");
    world.text_from(DEVELOPER, &format!("/ccr deny {id} read ../bank"));
    assert!(!crate::approvals::denial(&mut world).contains("bank"));
    assert_eq!(routed(&mut world, direct(DEVELOPER), "say x").unwrap(), "shop-2");
}

#[test]
fn a_developers_risk_goes_to_the_admins_and_only_they_can_allow_it() {
    let mut world = team();
    world.text_from(DEVELOPER, "/ccr say clean up");
    world.mail();
    world.told();
    let id = world.asks("shop", wipe());
    let [own, admin, developer] = &world.mail()[..] else { panic!() };
    assert_eq!([&own.chat, &admin.chat, &developer.chat], [&Chat::Own, &direct(ADMIN), &direct(DEVELOPER)]);
    assert_has(&text_of(developer), "waiting for an admin");
    world.react(developer, "👍");
    world.text_from(DEVELOPER, &format!("/ccr allow {id}"));
    world.text_from(VIEWER, &format!("/ccr deny {id}"));
    world.text_from(STRANGER, &format!("/ccr allow {id}"));
    world.text_in(group(), STRANGER, &format!("/ccr allow {id}"));
    assert_eq!(world.texts(), ["Only an admin may do that.", "Only an admin may do that.", "A viewer can only read."]);
    assert_eq!(world.told(), []);
    world.text_from(ADMIN, &format!("/ccr allow {id}"));
    assert_eq!(world.told(), [allowed()]);
    world.mail();
    world.react(own, "👎");
    assert_has(&world.only_text(), "already allowed by admin");
}

#[test]
fn a_plan_goes_to_the_developer_who_gave_the_prompt() {
    let mut world = team();
    world.text_from(DEVELOPER, "/ccr say plan it");
    world.mail();
    world.told();
    world.agent("shop", AgentEvent::Planned { call: CallId("call".into()), plan: "Do it.".into() });
    let plan = world.only_message();
    assert_eq!(plan.chat, direct(DEVELOPER));
    world.react(&plan, "👍");
    assert_eq!(world.told(), [allowed()]);
}

#[test]
fn in_a_group_only_prefixed_messages_from_known_users_count() {
    let mut world = World::with_team(|world| world.settings.whatsapp.spare_number = true);
    routed(&mut world, group(), "say x").unwrap();
    let answer = world.mail().pop().unwrap();
    let before = world.traces();
    world.text_in(group(), DEVELOPER, "stop");
    world.text_in(group(), STRANGER, "/ccr stop");
    world.quote(&answer, "nice work");
    world.react(&answer, "👍");
    assert_eq!(world.traces(), before);
}

#[test]
fn a_group_is_deaf_until_an_admin_joins_it_and_then_sees_only_its_project() {
    let mut world = team();
    world.project("shop", &["dev"], &[]);
    world.text_in(group(), ADMIN, "/ccr status");
    world.text_in(group(), DEVELOPER, "/ccr join shop");
    world.assert_silent();
    world.text_in(group(), ADMIN, "/ccr join shop");
    assert_eq!(world.only_text(), "This chat now works on shop.");
    world.text_in(group(), ADMIN, "/ccr projects");
    assert_eq!(world.only_text(), "shop");
    world.text_in(group(), ADMIN, "/ccr stop main");
    assert_has(&world.only_text(), "There is no session");
}

#[test]
fn supervisor_errors_never_go_to_a_group() {
    let mut world = team();
    world.text_in(group(), ADMIN, "/ccr say one");
    world.end_turn("shop", Ending::Failed { why: "out of cheese".into() });
    world.text_in(group(), ADMIN, "/ccr say two");
    world.report("shop", ended("Out of cheese."));
    world.text_in(group(), ADMIN, "/ccr say three");
    world.text_in(group(), ADMIN, "/ccr status");
    world.settings_error = Some("ccr.toml:3: cheese".into());
    world.text_in(group(), ADMIN, "/ccr restart");
    world.text_in(group(), ADMIN, "/ccr diff");
    let (job, _) = world.seen.jobs.pop().unwrap();
    world.feed(ccr_core::supervisor::Input::Worked { job, outcome: Err("git: no cheese".into()) });
    let (in_group, elsewhere): (Vec<_>, Vec<_>) = world.mail().into_iter().partition(|message| message.chat == group());
    assert!(in_group.len() > 5 && in_group.iter().all(|message| !text_of(message).contains("cheese")), "{in_group:#?}");
    assert!(elsewhere.iter().all(|message| text_of(message).contains("cheese")) && !elsewhere.is_empty());
}

#[test]
fn a_removed_user_is_a_stranger_and_hears_no_more() {
    let mut world = team();
    world.text_from(DEVELOPER, "/ccr say x");
    world.mail();
    world.ctl(Request::RemoveUser { name: name("dev") }).unwrap();
    world.answer("shop", "Private.");
    world.text_from(DEVELOPER, "/ccr status");
    world.assert_silent();
}

#[test]
fn a_members_queries_cover_only_their_projects_and_show_no_password() {
    let mut world = team();
    let viewer = web(&world.token("viewer"));
    world.send(viewer.clone(), Request::Tasks { session: None, before: None });
    world.send(viewer.clone(), Request::Task { id: TaskId(1) });
    for (_, job) in &world.seen.jobs {
        let Job::Query(Query::Tasks { scope, .. } | Query::Task { scope, .. }) = job else { panic!("{job:?}") };
        assert_eq!(*scope, Some(vec![name("shop")]));
    }
    assert_eq!(world.seen.jobs.len(), 2);
    let search = Request::SearchProject { name: name("bank"), query: "x".into() };
    assert!(matches!(world.request(viewer.clone(), search), Err(Refusal::Unknown { .. })));
    let Ok(Reply::Projects(projects)) = world.request(viewer, Request::Projects) else { panic!() };
    assert_eq!(projects[0].url.as_deref(), Some("https://me:•••@git.example/shop"));
}

#[test]
fn a_number_has_one_user_and_the_owner_stays() {
    let mut world = team();
    let role = ccr_core::Role::Viewer;
    assert!(world.ctl(Request::AddUser { name: name("twin"), phone: Some(name(ADMIN)), role }).is_err());
    assert!(world.ctl(Request::AddUser { name: name("owner"), phone: None, role }).is_err());
    assert!(world.ctl(Request::RemoveUser { name: name("owner") }).is_err());
}
