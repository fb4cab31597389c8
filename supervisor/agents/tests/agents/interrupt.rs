//! An interrupt, which means the same to each real agent.

use crate::rig::Rig;
use ccr_core::agent::{AgentCommand, AgentEvent, Ending};
use ccr_testkit::{agents::Agent, model::Step};

fn an_interrupt_ends_a_hung_turn_or_withdraws_a_call_and_the_session_goes_on(agent: Agent) {
    let rig = Rig::new(agent);
    rig.model.on("hang now", [Step::hang()]).on("ask now", [Step::shell("touch ran")]);
    let mut run = rig.ready(None);
    let task = run.say("hang now");
    rig.model.heard("hang now");
    run.tell(AgentCommand::Probe);
    run.expect(&AgentEvent::Ponged);
    run.tell(AgentCommand::Interrupt);
    assert_eq!(run.ended(), (vec![task], Ending::Interrupted));

    let task = run.say("ask now");
    let call = run.asked().call;
    run.tell(AgentCommand::Probe);
    run.expect(&AgentEvent::Ponged);
    run.tell(AgentCommand::Interrupt);
    run.expect(&AgentEvent::Withdrew { call: call.clone() });
    run.tell(AgentCommand::Allow { call });
    assert_eq!(run.ended(), (vec![task], Ending::Interrupted));
    rig.model.on("still there", [Step::say("Yes.")]);
    run.say("still there");
    assert_eq!((run.answer().as_str(), rig.read("ran")), ("Yes.", None));
}

#[test]
#[ignore = "needs Claude Code"]
fn claude() {
    an_interrupt_ends_a_hung_turn_or_withdraws_a_call_and_the_session_goes_on(Agent::Claude);
}

#[test]
#[ignore = "needs Codex"]
fn codex() {
    an_interrupt_ends_a_hung_turn_or_withdraws_a_call_and_the_session_goes_on(Agent::Codex);
}

#[test]
#[ignore = "needs Gemini CLI"]
fn gemini() {
    an_interrupt_ends_a_hung_turn_or_withdraws_a_call_and_the_session_goes_on(Agent::Gemini);
}

#[test]
#[ignore = "needs OpenCode"]
fn opencode() {
    an_interrupt_ends_a_hung_turn_or_withdraws_a_call_and_the_session_goes_on(Agent::OpenCode);
}
