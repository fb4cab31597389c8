//! Requests that outlive the agent that made them.

use crate::{approvals::waiting, world::*};
use ccr_core::{ApprovalId, supervisor::Review};

/// The machine rebooted with a push waiting, and then the owner said yes to the old message.
fn granted() -> (World, ApprovalId) {
    let (mut world, id, prompt) = waiting(push());
    world.reboot();
    assert_has(&world.only_text(), &format!("You can still answer {id}."));
    world.react(&prompt, "👍");
    assert_has(&world.only_text(), "may do this once");
    let told = world.prompts().concat();
    assert_has(&told, "allowed it, once");
    assert_has(&told, "git push origin fix/refresh");
    (world, id)
}

#[test]
fn a_yes_after_a_restart_is_good_for_that_call_once() {
    let (mut world, _) = granted();
    world.tries("main", push());
    assert_eq!(world.told(), [allowed()]);
    world.assert_silent();
    world.asks("main", push());
    assert_eq!(world.told(), []);
}

#[test]
fn a_used_grant_stays_used_after_another_reboot() {
    let (mut world, _) = granted();
    world.tries("main", push());
    world.reboot();
    world.asks("main", push());
    assert_eq!(world.told(), [allowed()]);
    assert!(!world.texts().concat().contains("did not use"));
}

#[test]
fn another_input_folder_commit_or_session_asks_afresh() {
    let (mut world, _) = granted();
    world.text("/ccr new other");
    world.told();
    world.asks("main", Review { input: "git push -f origin fix/refresh".into(), ..push() });
    world.asks("main", Review { cwd: "/home/me/other".into(), ..push() });
    world.asks("main", Review { commit: Some("def456".into()), ..push() });
    world.asks("main", Review { commit: None, ..push() });
    world.asks("s2", push());
    assert_eq!(world.told(), []);
    world.tries("main", push());
    assert_eq!(world.told(), [allowed()]);
}

#[test]
fn an_unused_grant_is_reported_and_gone() {
    let endings: [fn(&mut World); 3] =
        [|world| world.answer("main", "It is no longer needed."), World::reboot, |world| world.text("/ccr restart")];
    for end in endings {
        let (mut world, id) = granted();
        end(&mut world);
        assert_has(
            &world.texts().concat(),
            &format!("main did not use your yes to {id}, so this has not run: git push"),
        );
        world.asks("main", push());
        assert_eq!(world.told(), []);
    }
}

#[test]
fn a_grant_waits_for_an_agent_that_is_down() {
    let (mut world, id, _) = waiting(push());
    world.crash("main");
    world.ctl(allow(&id)).unwrap();
    world.reboot();
    world.wait(secs(5));
    assert_eq!(world.prompts().len(), 1);
    world.tries("main", push());
    assert_eq!(world.told(), [allowed()]);
}

#[test]
fn the_same_call_after_a_restart_takes_over_the_message_on_the_phone() {
    let (mut world, id, prompt) = waiting(push());
    world.reboot();
    world.mail();
    world.tries("main", push());
    world.assert_silent();
    world.react(&prompt, "👍");
    assert_eq!((world.told(), world.only_text()), (vec![allowed()], format!("Allowed {id}.")));
}

#[test]
fn a_no_after_a_restart_wakes_the_agent_only_to_give_a_reason() {
    for (words, prompts) in [("no", 0), ("no, rebase first", 1)] {
        let (mut world, _, prompt) = waiting(push());
        world.reboot();
        world.quote(&prompt, words);
        let told = world.prompts();
        assert!(told.len() == prompts && told.iter().all(|text| text.contains("rebase first")));
        world.asks("main", push());
    }
}
