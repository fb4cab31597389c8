//! One run of a session: its process tree, from the launch until all of it is gone.

mod agent;
mod checks;
mod feed;
mod pauses;
mod plain;

pub use agent::OPERATOR;

use crate::{
    daemon::{Daemon, Mail},
    errand::Errand,
    logs::Log,
    site::{self, Area},
    tree::Tree,
};
use anyhow::{Result, ensure};
use ccr_config::AgentKind;
use ccr_core::{
    Generation, SessionId,
    agent::{AgentCommand, AgentEvent},
    supervisor::{Input, Launch, RunReport, Workspace},
};
use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, SystemTime},
};
use tokio::{
    sync::{mpsc, watch},
    time::{Instant, MissedTickBehavior, interval_at, timeout},
};

const COMMAND_QUEUE: usize = 1024;
const LAST_LINES: usize = 8;
/// How long the pipes may take to empty once the tree is gone.
const DRAIN: Duration = Duration::from_secs(5);
/// The tree is weighed this many times in each `frozen_after`.
const WEIGHINGS: u32 = 4;

#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Fate {
    Live,
    Terminate,
    Kill,
}

/// The hub's handle.
pub struct Run {
    generation: Generation,
    commands: mpsc::Sender<AgentCommand>,
    /// Apart from the commands, so that a stop never waits in a queue.
    fate: watch::Sender<Fate>,
}

impl Run {
    pub fn start(daemon: Arc<Daemon>, launch: Launch) -> Self {
        let ((commands, orders), (fate, doom)) = (mpsc::channel(COMMAND_QUEUE), watch::channel(Fate::Live));
        let (session, generation) = (launch.workspace.session.clone(), launch.generation);
        let log = daemon.logs.open(&ccr_logs::session(&session));
        let reporter = Reporter { daemon, session, generation, log, began: SystemTime::now() };
        tokio::spawn(async move {
            // In a task of its own, so that even a panic is reported as an end.
            let cause = match tokio::spawn(live(reporter.clone(), launch, orders, doom)).await {
                Ok(Ok(cause)) => cause,
                Ok(Err(error)) => format!("It could not start: {}.", format!("{error:#}").trim_end_matches('.')),
                Err(error) => format!("ccrd lost track of it: {error}."),
            };
            reporter.ended(cause).await;
        });
        Self { generation, commands, fate }
    }

    pub fn tell(&self, generation: Generation, command: AgentCommand) {
        // An agent so far behind cannot be kept in step.
        if generation == self.generation
            && matches!(self.commands.try_send(command), Err(mpsc::error::TrySendError::Full(_)))
        {
            self.kill();
        }
    }

    pub fn terminate(&self) {
        self.fate
            .send_if_modified(|fate| *fate == Fate::Live && std::mem::replace(fate, Fate::Terminate) == Fate::Live);
    }

    pub fn kill(&self) {
        self.fate.send_replace(Fate::Kill);
    }
}

/// A run's way to the hub and to its log.
#[derive(Clone)]
struct Reporter {
    daemon: Arc<Daemon>,
    session: SessionId,
    generation: Generation,
    log: Log,
    began: SystemTime,
}

impl Reporter {
    async fn report(&self, report: RunReport) {
        self.daemon.tell(Input::Ran { session: self.session.clone(), generation: self.generation, report }).await;
    }

    async fn happened(&self, event: AgentEvent) {
        self.report(RunReport::Happened(event)).await;
    }

    async fn log(&self, write: impl FnOnce(&mut ccr_logs::Writer)) {
        if self.log.with(write) {
            self.daemon.post(Mail::LogFailed).await;
        }
    }

    async fn ended(self, cause: String) {
        self.log(ccr_logs::Writer::end_line).await;
        let last =
            self.daemon.logs.tail(&ccr_logs::session(&self.session), LAST_LINES, Some(self.began)).unwrap_or_default();
        self.report(RunReport::Ended { cause, output: last.into_iter().map(|line| line.text).collect() }).await;
    }
}

/// Talk with a running program.
enum Dialogue {
    Agent(Box<agent::Dialogue>),
    Plain(plain::Dialogue),
}

/// Returns why it ended.
async fn live(
    reporter: Reporter,
    mut launch: Launch,
    orders: mpsc::Receiver<AgentCommand>,
    mut doom: watch::Receiver<Fate>,
) -> Result<String> {
    let daemon = &reporter.daemon;
    tokio::select! {
        dir = place(daemon, &launch.workspace) => launch.workspace.dir = Some(dir?),
        _ = doom.changed() => return Ok("It was stopped before it started.".to_owned()),
    }
    let mut site = site::within(daemon, &launch.workspace)?;
    site.lock = Some(site::lock(&daemon.paths, &launch.workspace));
    let dir = site.dir.clone();
    let (mut tree, dialogue) = match launch.workspace.agent.kind {
        AgentKind::Command => {
            let (tree, dialogue) = plain::start(site, launch.workspace.agent.command).await?;
            (tree, Dialogue::Plain(dialogue))
        }
        AgentKind::Claude | AgentKind::Acp | AgentKind::Operator => {
            let (tree, dialogue) = agent::start(daemon, site, launch).await?;
            (tree, Dialogue::Agent(Box::new(dialogue)))
        }
    };
    let keeper = tree.child.id().unwrap_or_default();
    reporter.report(RunReport::Spawned { pid: ccr_sandbox::program_pid(keeper).unwrap_or(keeper), dir }).await;

    let (alive, gone) = watch::channel(());
    let talk = async {
        match dialogue {
            Dialogue::Agent(dialogue) => dialogue.hold(&reporter, orders, gone).await,
            Dialogue::Plain(dialogue) => dialogue.hold(&reporter, orders, gone).await,
        }
    };
    tokio::pin!(talk);
    let cause = tokio::select! {
        cause = oversee(&reporter, &mut tree, doom) => cause,
        () = &mut talk => unreachable!("a dialogue outlasts its program"),
    };
    drop(alive);
    let _ = timeout(DRAIN, talk).await;
    Ok(cause)
}

/// The session's folder: its project's, or a worktree when another session has that.
async fn place(daemon: &Daemon, workspace: &Workspace) -> Result<PathBuf> {
    if !workspace.apart {
        return Ok(workspace.base.clone());
    }
    let worktree = Area::Worktrees.make(&daemon.paths, &workspace.key)?;
    if let Some(dir) = workspace
        .dir
        .as_ref()
        .filter(|dir| dir.starts_with(&worktree) && worktree.join(".git").exists() && dir.is_dir())
    {
        return Ok(dir.clone());
    }
    let site = ccr_sandbox::Launch { dir: workspace.base.clone(), ..site::within(daemon, workspace)? };
    let dir: PathBuf =
        Errand::Place { worktree: worktree.clone(), branch: format!("ccr/{}", workspace.key) }.run(site).await?;
    let dir = dir.canonicalize()?;
    ensure!(
        dir.starts_with(&worktree) || dir == workspace.base.canonicalize()?,
        "git gave a folder outside the project"
    );
    Ok(dir)
}

/// Signals and weighs the tree until it is gone, and returns why it went.
async fn oversee(reporter: &Reporter, tree: &mut Tree, mut doom: watch::Receiver<Fate>) -> String {
    let period = reporter.daemon.settings().restart.frozen_after / WEIGHINGS;
    let mut scales = interval_at(Instant::now() + period, period);
    scales.set_missed_tick_behavior(MissedTickBehavior::Delay);
    loop {
        tokio::select! {
            ending = tree.wait() => return ending.err().unwrap_or_else(|| "It exited with status 0.".to_owned()),
            Ok(()) = doom.changed() => match *doom.borrow_and_update() {
                Fate::Live => {}
                Fate::Terminate => tree.terminate(),
                Fate::Kill => tree.kill(),
            },
            _ = scales.tick() => {
                let bytes = tree.child.id().map_or(0, ccr_sandbox::memory);
                // Most weighings need not wake the hub.
                if reporter.daemon.settings().restart.memory_cap.is_some_and(|cap| bytes > cap) {
                    reporter.report(RunReport::Weighed { bytes }).await;
                }
            }
        }
    }
}
