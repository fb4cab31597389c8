//! Any agent that speaks the Agent Client Protocol.

use crate::{
    Start,
    driver::{Launch, Protocol},
    output::Outputs,
};
use ccr_core::agent::AgentCommand;

pub(crate) fn launch(start: &Start) -> Launch {
    Launch { argv: start.command.clone(), ..Launch::default() }
}

pub(crate) struct Acp;

impl Acp {
    pub fn new(_: Start) -> Self {
        Self
    }
}

impl Protocol for Acp {
    fn open(&mut self, out: &mut Outputs) {
        out.unfit("ccr does not speak the Agent Client Protocol yet".into());
    }

    fn read(&mut self, line: &[u8], out: &mut Outputs) {
        out.stray(line);
    }

    fn command(&mut self, _: AgentCommand, _: &mut Outputs) {}
}
