//! Hands each effect to its adapter. Nothing here waits on an agent, a caller or the network.

use super::{Hub, Parting};
use crate::{jobs, run::Run};
use ccr_core::{
    JobId,
    agent::AgentCommand,
    supervisor::{Effect, Input, Job, Outcome},
};
use ccr_guard_hook::hook::Decision;

impl Hub {
    pub(super) async fn carry_out(&mut self, effect: Effect) {
        let saved = self.saver.is_current();
        match effect {
            Effect::Reply { ticket, result } => self.callers.answer(ticket, result),
            Effect::Push { ticket, update } => self.urgent.extend(self.callers.push(ticket, update)),
            Effect::Dismiss(ticket) => self.callers.forget(ticket),
            Effect::Decide { ticket, decision: Decision::Allowed } if !saved => {
                let reason = "ccr cannot record the owner's answer, because its disk is full.".to_owned();
                self.callers.decide(ticket, Decision::Denied { reason });
            }
            Effect::Decide { ticket, decision } => self.callers.decide(ticket, decision),
            Effect::Launch(launch) => {
                self.runs.insert(launch.workspace.session.clone(), Run::start(self.daemon.clone(), *launch));
            }
            Effect::Tell { binding: true, ref command, .. }
                if !saved && !matches!(command, AgentCommand::Deny { .. }) =>
            {
                self.held.push(effect)
            }
            Effect::Tell { session, generation, command, .. } => {
                self.runs.get(&session).inspect(|run| run.tell(generation, command));
            }
            Effect::Terminate(session) => drop(self.runs.get(&session).inspect(|run| run.terminate())),
            Effect::Kill(session) => drop(self.runs.get(&session).inspect(|run| run.kill())),
            Effect::Link(command) => self.link.command(command),
            Effect::Alert { headline, text } => self.alerts.raise(headline, text),
            Effect::Work { id, job } => self.work(id, job),
            Effect::Configure(settings) => {
                self.daemon.configure(settings);
                self.configure().await;
            }
            Effect::Log(text) => tracing::info!("{}", text.trim_end()),
            Effect::Exit { restart } => self.parting = Some(if restart { Parting::Restart } else { Parting::Stop }),
        }
    }

    pub(super) async fn configure(&mut self) {
        self.urgent.extend(self.dashboard.configure(&self.daemon).await);
        self.urgent.extend(self.daemon.gate.refresh().1);
    }

    fn work(&mut self, id: JobId, job: Job) {
        if let Job::ReadSettings = job {
            let settings = self.daemon.source.read(&self.daemon.paths).map_err(|error| format!("{error:#}"));
            let transport = self.link.transport(settings.as_ref().unwrap_or(&self.daemon.settings()));
            let outcome = Outcome::SettingsRead { paired: transport.is_some_and(|it| it.is_paired()), settings };
            return self.urgent.push_back(Input::Worked { job: id, outcome: Ok(outcome) });
        }
        jobs::start(&self.daemon, &mut self.link, id, job);
    }
}
