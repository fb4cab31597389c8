//! A driver and whatever is at the other end of it. It prints the exchange, which a failed test shows.

use ccr_agents::{Driver, Output, Start};
use ccr_config::AgentKind;
use ccr_core::{
    TaskId,
    agent::{AgentCommand, AgentEvent, Attachment, ConversationId, Ending, ToolCall},
};
use std::collections::VecDeque;
use uuid::Uuid;

pub const DIR: &str = "/home/me/shop";

pub trait Peer {
    fn write(&mut self, line: &str);
    fn read(&mut self) -> Option<String>;
}

/// The same in each run of a test, so that a recording can be played back.
fn uuid(launch: u32, prompt: TaskId) -> Uuid {
    uuid::Builder::from_random_bytes((u128::from(launch) << 32 | prompt.0 as u128).to_be_bytes()).into_uuid()
}

pub fn start(kind: AgentKind, command: &str, launch: u32) -> Start {
    let (command, fresh) = (command.split(' ').map(str::to_owned).collect(), uuid(launch, TaskId(0)));
    Start { kind, command, dir: DIR.into(), mcp_config: None, resume: None, fresh, meta: None }
}

pub struct Run {
    driver: Driver,
    peer: Box<dyn Peer>,
    launch: u32,
    task: TaskId,
    unread: VecDeque<AgentEvent>,
    /// Every event so far.
    pub events: Vec<AgentEvent>,
}

impl Run {
    pub fn open(mut driver: Driver, peer: impl Peer + 'static, launch: u32) -> Self {
        let opening = driver.open();
        let mut run =
            Self { driver, peer: Box::new(peer), launch, task: TaskId(0), unread: VecDeque::new(), events: Vec::new() };
        run.apply(opening);
        run
    }

    fn apply(&mut self, outputs: Vec<Output>) {
        for output in outputs {
            match output {
                Output::Write(line) => {
                    let line = String::from_utf8(line).unwrap();
                    print!("> {line}");
                    self.peer.write(&line);
                }
                Output::Event(event) => {
                    println!("= {event:?}");
                    self.events.push(event.clone());
                    self.unread.push_back(event);
                }
                Output::Log(_) | Output::RunChecks(_) => {}
            }
        }
    }

    pub fn tell(&mut self, command: AgentCommand) {
        let outputs = self.driver.command(command);
        self.apply(outputs);
    }

    pub fn send(&mut self, text: &str, attachment: Option<Attachment>) -> TaskId {
        let task = self.task.advance();
        self.tell(AgentCommand::Prompt { task, uuid: uuid(self.launch, task), text: text.into(), attachment });
        task
    }

    pub fn say(&mut self, text: &str) -> TaskId {
        self.send(text, None)
    }

    /// Passes over events until one is wanted. One that would leave either side waiting fails the test.
    #[track_caller]
    pub fn until<T>(&mut self, wanted: impl Fn(AgentEvent) -> Option<T>) -> T {
        loop {
            while let Some(event) = self.unread.pop_front() {
                if let Some(found) = wanted(event.clone()) {
                    return found;
                }
                use AgentEvent::{ResumeFailed, SignedOut, ToolRequested, TurnEnded, Unfit};
                let final_word = matches!(event, ResumeFailed { .. } | SignedOut { .. } | Unfit { .. });
                assert!(!final_word && !matches!(event, ToolRequested(_) | TurnEnded { .. }), "unexpected {event:?}");
            }
            let line = self.peer.read().expect("the agent said no more");
            println!("< {line}");
            let outputs = self.driver.read(line.as_bytes());
            self.apply(outputs);
        }
    }

    #[track_caller]
    pub fn expect(&mut self, wanted: &AgentEvent) {
        self.until(|event| (event == *wanted).then_some(()));
    }

    #[track_caller]
    pub fn asked(&mut self) -> ToolCall {
        self.until(|event| if let AgentEvent::ToolRequested(call) = event { Some(call) } else { None })
    }

    #[track_caller]
    pub fn allow(&mut self) -> ToolCall {
        let asked = self.asked();
        self.tell(AgentCommand::Allow { call: asked.call.clone() });
        asked
    }

    #[track_caller]
    pub fn deny(&mut self, reason: &str) -> ToolCall {
        let asked = self.asked();
        self.tell(AgentCommand::Deny { call: asked.call.clone(), reason: reason.into() });
        asked
    }

    #[track_caller]
    pub fn ended(&mut self) -> (Vec<TaskId>, Ending) {
        self.until(|event| match event {
            AgentEvent::TurnEnded { tasks, ending, .. } => Some((tasks, ending)),
            _ => None,
        })
    }

    #[track_caller]
    pub fn answer(&mut self) -> String {
        match self.ended().1 {
            Ending::Answered(text) => text,
            ending => panic!("no answer: {ending:?}"),
        }
    }

    /// Kills it, and gives the conversation to resume.
    pub fn kill(self) -> Option<ConversationId> {
        let named = |event: &AgentEvent| if let AgentEvent::Conversed(id) = event { Some(id.clone()) } else { None };
        Some(self.events.iter().rev().find_map(named).expect("it never named its conversation"))
    }
}
