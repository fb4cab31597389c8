//! An agent's own questions and plans.

use crate::{approvals::denial, world::*};
use ccr_channel::Outbound;
use ccr_core::agent::{AgentCommand, AgentEvent, CallId, Choice, Question};

fn question(text: &str, labels: &[&str], several: bool) -> Question {
    let choices = labels.iter().map(|&label| Choice { label: label.into(), description: String::new() });
    Question { text: text.into(), choices: choices.collect(), several }
}

fn database() -> Question {
    question("Which database?", &["Postgres", "SQLite"], false)
}

fn consulted(event: AgentEvent) -> (World, Outbound) {
    let mut world = World::new();
    world.text("/ccr say build it");
    world.told();
    world.agent("main", event);
    let message = world.only_message();
    (world, message)
}

fn asked(questions: Vec<Question>) -> (World, Outbound) {
    consulted(AgentEvent::Questioned { call: CallId("call".into()), questions })
}

fn planned() -> (World, Outbound) {
    consulted(AgentEvent::Planned { call: CallId("call".into()), plan: "## Plan\n\n- Add a table\n- Test it".into() })
}

#[track_caller]
fn answers(world: &mut World) -> Vec<String> {
    let [AgentCommand::Answer { answers, .. }] = &world.told()[..] else { panic!("no answer") };
    answers.clone()
}

#[test]
fn a_question_is_answered_by_number_or_in_words() {
    for (words, answer) in [("2", "SQLite"), ("1.", "Postgres"), ("No database", "No database"), ("yes", "yes")] {
        let (mut world, message) = asked(vec![database()]);
        assert_has(&text_of(&message), "Which database?\n1. Postgres\n2. SQLite\n");
        world.quote(&message, words);
        assert_eq!(answers(&mut world), [answer]);
    }
}

#[test]
fn several_questions_are_numbered_straight_through() {
    let (mut world, message) = asked(vec![database(), question("Which extras?", &["Auth", "Search", "Mail"], true)]);
    assert_has(&text_of(&message), "Which extras? (pick any)\n3. Auth\n");
    assert!(text_of(&message).ends_with(" 1 3"));
    for wrong in ["1", "1 2 3", "1 9", "0"] {
        world.quote(&message, wrong);
    }
    world.react(&message, "👍");
    assert_eq!((world.texts().len(), world.told()), (5, Vec::new()));
    let id = world.open_ids().remove(0);
    world.text(&format!("/ccr answer {id} 2, 3 and 5"));
    assert_eq!(answers(&mut world), ["SQLite", "Auth, Mail"]);
}

#[test]
fn a_secret_among_the_choices_is_masked() {
    let (_, message) = asked(vec![question("Which key?", &["ghp_0123456789abcdefghij"], false)]);
    assert_has(&text_of(&message), "1. •••");
}

#[test]
fn an_answer_after_a_restart_reaches_the_agent_as_a_prompt() {
    let (mut world, message) = asked(vec![database()]);
    world.reboot();
    world.quote(&message, "2");
    assert_has(&world.prompts().concat(), "Which database?\nThe answer:\nSQLite");
}

#[test]
fn a_plan_is_accepted_or_sent_back() {
    for words in ["1", "Yes", "👍"] {
        let (mut world, message) = planned();
        assert_has(&text_of(&message), "*Plan*\n\n- Add a table\n- Test it\n\n1. Go ahead\n2. Keep planning");
        world.quote(&message, words);
        assert_eq!(world.told(), [allowed()]);
    }
    for (words, reason) in
        [("2", "keep planning"), ("Yes, but skip the table", "skip the table"), ("No, smaller", "smaller")]
    {
        let (mut world, message) = planned();
        world.quote(&message, words);
        assert_has(&denial(&mut world), reason);
    }
}
