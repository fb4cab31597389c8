//! What the agents do.

use super::{World, name};
use ccr_core::{
    ApprovalId, SessionId, TaskId, TaskState,
    agent::{AgentCommand, AgentEvent, CallId, Ending},
    supervisor::{Input, Review, RunReport},
};
use ccr_guard_hook::{Action, Finding, Judgement, RuleId, Subject, Verdict};

pub fn ended(cause: &str) -> RunReport {
    RunReport::Ended { cause: cause.into(), output: Vec::new() }
}

pub fn finding(verdict: Verdict, verb: &str, reversible: bool) -> Finding {
    let reason = format!("It would {verb}.");
    let (rule, subject) = (RuleId::new("test.rule"), Subject::Other);
    Finding { rule, verdict, reason, verb: verb.into(), part: String::new(), reversible, subject }
}

pub fn call(command: &str, findings: Vec<Finding>) -> Review {
    Review {
        call: CallId("call".into()),
        action: Action::Shell { command: command.into() },
        input: command.into(),
        cwd: "/home/me/work".into(),
        judgement: Judgement::new(findings),
        consequences: Vec::new(),
        commit: Some("abc123".into()),
    }
}

pub fn push() -> Review {
    let consequences = ["New branch, 1 commit: \"Keep the refresh token on rotation\"", "2 files, +31 -6"];
    let review = call("git push origin fix/refresh", vec![finding(Verdict::Ask, "push", true)]);
    Review { consequences: consequences.map(Into::into).into(), ..review }
}

pub fn wipe() -> Review {
    call("rm -r ../photos", vec![finding(Verdict::Ask, "delete files outside the project", false)])
}

pub fn allowed() -> AgentCommand {
    AgentCommand::Allow { call: CallId("call".into()) }
}

impl World {
    fn input_from(&mut self, session: &SessionId, report: RunReport) -> Option<Input> {
        let generation = *self.processes.get(session)?;
        if matches!(report, RunReport::Ended { .. }) {
            self.processes.remove(session);
        }
        Some(Input::Ran { session: session.clone(), generation, report })
    }

    pub(super) fn queue_report(&mut self, session: &SessionId, report: RunReport) {
        let input = self.input_from(session, report);
        self.pending.extend(input);
    }

    #[track_caller]
    pub fn report(&mut self, session: &str, report: RunReport) {
        let input = self.input_from(&name(session), report).expect("it has a process");
        self.feed(input);
    }

    #[track_caller]
    pub fn agent(&mut self, session: &str, event: AgentEvent) {
        self.report(session, RunReport::Happened(event));
    }

    #[track_caller]
    pub fn crash(&mut self, session: &str) {
        let output = vec!["Error: out of cheese".into()];
        self.report(session, RunReport::Ended { cause: "It exited with status 1.".into(), output });
    }

    pub fn running_tasks(&self, session: &str) -> Vec<TaskId> {
        let open =
            self.store.range(("tasks".to_owned(), String::new())..).take_while(|((shelf, _), _)| shelf == "tasks");
        let tasks = open.map(|((_, key), _)| &self.seen.tasks[&TaskId(name(key))]);
        let running = tasks.filter(|task| task.state == TaskState::Running && task.session.as_str() == session);
        running.map(|task| task.id).collect()
    }

    #[track_caller]
    pub fn end_turn(&mut self, session: &str, ending: Ending) {
        let tasks = self.running_tasks(session);
        self.agent(session, AgentEvent::TurnEnded { tasks, ending, cost_usd: Some(0.25) });
    }

    #[track_caller]
    pub fn answer(&mut self, session: &str, text: &str) {
        self.end_turn(session, Ending::Answered(text.into()));
    }

    #[track_caller]
    pub fn tries(&mut self, session: &str, review: Review) {
        self.report(session, RunReport::Reviewed(Box::new(review)));
    }

    /// The id of the request that this call opens.
    #[track_caller]
    pub fn asks(&mut self, session: &str, review: Review) -> ApprovalId {
        let before = self.open_ids();
        self.tries(session, review);
        self.open_ids().into_iter().find(|id| !before.contains(id)).expect("a new request")
    }

    /// What the agents have been told since the last look.
    pub fn told(&mut self) -> Vec<AgentCommand> {
        self.seen.told.drain(..).map(|(_, command)| command).collect()
    }

    /// The prompts among that, each as `session: text`.
    pub fn prompts(&mut self) -> Vec<String> {
        let prompt = |(session, command)| match command {
            AgentCommand::Prompt { text, .. } => Some(format!("{session}: {text}")),
            _ => None,
        };
        self.seen.told.drain(..).filter_map(prompt).collect()
    }

    /// A prompt from the phone, a harmless call, a push that the phone allows, and an answer.
    pub fn round(&mut self, session: &str) {
        self.text(&format!("/ccr say --session {session} work"));
        self.tries(session, call("cargo test", Vec::new()));
        let id = self.asks(session, push());
        self.text(&format!("/ccr allow {id}"));
        self.answer(session, "Done.");
        self.wait(super::secs(5));
    }
}
