//! A real agent under a driver, in a fresh home, on the scripted model.

use crate::run::{Peer, Run, start};
use ccr_agents::{Driver, Start};
use ccr_config::AgentKind;
use ccr_core::agent::{AgentEvent, Attachment, ConversationId};
use ccr_testkit::{
    agents::{Agent, Setup},
    model::Model,
};
use nix::{
    sys::signal::{Signal, killpg},
    unistd::Pid,
};
use std::{
    cell::Cell,
    fs,
    io::{BufRead, BufReader, Write},
    os::unix::process::CommandExt,
    path::{Path, PathBuf},
    process::{Child, Stdio},
    sync::mpsc,
    time::Duration,
};
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(180);

pub struct Rig {
    pub agent: Agent,
    pub model: Model,
    pub setup: Setup,
    pub home: PathBuf,
    pub dir: PathBuf,
    launches: Cell<u32>,
    _root: TempDir,
}

impl Rig {
    pub fn new(agent: Agent) -> Self {
        let root = TempDir::new().unwrap();
        let home = root.path().canonicalize().unwrap();
        let dir = home.join("shop");
        fs::create_dir(&dir).unwrap();
        let model = Model::start();
        Self { agent, launches: Cell::new(0), setup: agent.setup(&home, &model), model, home, dir, _root: root }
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
        let launch = self.launches.replace(self.launches.get() + 1);
        let kind = if self.agent == Agent::Claude { AgentKind::Claude } else { AgentKind::Acp };
        let (command, dir) = (self.setup.command.clone(), self.dir.clone());
        let driver = Driver::new(Start { command, dir, resume, ..start(kind, "", launch) });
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
        Run::open(driver, Process { child, lines }, launch)
    }

    pub fn ready(&self, resume: Option<ConversationId>) -> Run {
        let mut run = self.launch(resume);
        run.expect(&AgentEvent::Readied);
        run
    }
}

/// Dropping it is `kill -9`.
struct Process {
    child: Child,
    lines: mpsc::Receiver<String>,
}

impl Peer for Process {
    fn write(&mut self, line: &str) {
        // An agent that has exited is noticed by its silence.
        let _ = self.child.stdin.as_mut().unwrap().write_all(line.as_bytes());
    }

    fn read(&mut self) -> Option<String> {
        self.lines.recv_timeout(PATIENCE).ok()
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        let _ = killpg(Pid::from_raw(self.child.id().cast_signed()), Signal::SIGKILL);
        let _ = self.child.wait();
    }
}
