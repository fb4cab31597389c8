//! A real agent under a driver, in a fresh home, on the scripted model.

use ccr_agents::{Driver, Output, Start};
use ccr_config::AgentKind;
use ccr_core::{
    TaskId,
    agent::{AgentCommand, AgentEvent, Attachment, ConversationId, Ending, ToolCall},
};
use ccr_testkit::{
    agents::{Agent, Setup},
    model::Model,
};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use std::{
    collections::VecDeque,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Stdio},
    sync::{
        atomic::{AtomicU64, Ordering},
        mpsc,
    },
    time::Duration,
};
use tempfile::TempDir;
use uuid::Uuid;

const PATIENCE: Duration = Duration::from_secs(90);

fn serial() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

fn uuid() -> Uuid {
    uuid::Builder::from_random_bytes(u128::from(serial()).to_be_bytes()).into_uuid()
}

pub struct Rig {
    pub model: Model,
    pub setup: Setup,
    pub home: PathBuf,
    pub dir: PathBuf,
    _root: TempDir,
}

impl Rig {
    pub fn new(agent: Agent) -> Self {
        let root = TempDir::new().unwrap();
        let home = root.path().canonicalize().unwrap();
        let dir = home.join("shop");
        fs::create_dir(&dir).unwrap();
        let model = Model::start();
        Self { setup: agent.setup(&home, &model), model, home, dir, _root: root }
    }

    /// `name` is relative to the project.
    pub fn write(&self, name: impl AsRef<Path>, text: impl ToString) {
        let file = self.dir.join(name);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text.to_string()).unwrap();
    }

    pub fn read(&self, name: &str) -> Option<String> {
        fs::read_to_string(self.dir.join(name)).ok()
    }

    pub fn picture(&self) -> Attachment {
        const DOT: &[u8] = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\x01\0\0\0\x01\x08\x06\0\0\0\x1f\x15\xc4\x89\0\0\0\rIDATx\xdac\xfc\xcf\xc0P\x0f\0\x04\x85\x01\x80\x84\xa9\x8c!\0\0\0\0IEND\xaeB`\x82";
        let path = self.home.join("dot.png");
        fs::write(&path, DOT).unwrap();
        Attachment { path, mime: "image/png".into() }
    }

    pub fn launch(&self, resume: Option<ConversationId>) -> Run {
        let mut driver = Driver::new(Start {
            kind: if self.setup.kind == "claude" { AgentKind::Claude } else { AgentKind::Acp },
            command: self.setup.command.clone(),
            dir: self.dir.clone(),
            mcp_config: None,
            resume,
            fresh: uuid(),
            meta: None,
        });
        let argv = driver.argv();
        let mut command = self.setup.run(&argv[0]);
        for name in driver.scrubbed() {
            command.env_remove(name);
        }
        command.args(&argv[1..]).envs(driver.env()).current_dir(&self.dir).process_group(0);
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let (sender, lines) = mpsc::channel();
        let stdout = BufReader::new(child.stdout.take().unwrap());
        std::thread::spawn(move || stdout.lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
        let opening = driver.open();
        let mut run = Run { driver, child, lines, unread: VecDeque::new(), events: Vec::new() };
        run.apply(opening);
        run
    }

    pub fn ready(&self, resume: Option<ConversationId>) -> Run {
        let mut run = self.launch(resume);
        run.expect(&AgentEvent::Readied);
        run
    }
}

/// Dropping it is `kill -9`.
pub struct Run {
    driver: Driver,
    child: Child,
    lines: mpsc::Receiver<String>,
    unread: VecDeque<AgentEvent>,
    /// Every event so far.
    pub events: Vec<AgentEvent>,
}

impl Run {
    fn apply(&mut self, outputs: Vec<Output>) {
        for output in outputs {
            match output {
                Output::Write(line) => {
                    print!("> {}", String::from_utf8_lossy(&line));
                    // An agent that has exited is noticed by its silence.
                    let _ = self.child.stdin.as_mut().unwrap().write_all(&line);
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
        let task = TaskId(serial().cast_signed());
        self.tell(AgentCommand::Prompt { task, uuid: uuid(), text: text.into(), attachment });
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
            let line = self.lines.recv_timeout(PATIENCE).expect("the agent said no more");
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

impl Drop for Run {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGKILL);
        let _ = self.child.wait();
    }
}
