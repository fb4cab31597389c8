//! Talks with an agent through its driver. Every tool call is judged here before the hub hears of it.

use super::{Reporter, checks, feed::Feed, pauses::Pauses};
use crate::{
    daemon::Daemon,
    errand, gate,
    lines::{Line, Lines},
    site::{self, Area},
    tree::Tree,
};
use anyhow::{Context as _, Result};
use ccr_agents::{Driver, Output, Start};
use ccr_config::AgentKind;
use ccr_core::{
    Mask,
    agent::{AgentCommand, AgentEvent, CallId, ToolCall},
    supervisor::{Launch, Review, RunReport, Workspace},
};
use ccr_guard_hook::{Context, Verdict};
use ccr_operator::Brief;
use serde_json::Value;
use std::process::Stdio;
use tokio::{
    io::AsyncReadExt,
    process::{ChildStderr, ChildStdout},
    sync::{mpsc, watch},
    task::JoinSet,
};

/// The first argument that makes ccrd the built-in operator.
pub const OPERATOR: &str = "__operator";
/// A line of the protocol can carry a whole file or image.
const LONGEST_LINE: usize = 16 << 20;

pub struct Dialogue {
    driver: Driver,
    workspace: Workspace,
    site: ccr_sandbox::Launch,
    mask: Mask,
    feed: Feed,
    stdout: Lines<ChildStdout>,
    stderr: ChildStderr,
    checks: JoinSet<(CallId, Value)>,
    pauses: Pauses,
}

pub async fn start(daemon: &Daemon, site: ccr_sandbox::Launch, launch: Launch) -> Result<(Tree, Dialogue)> {
    let Launch { workspace, resume, fresh, .. } = launch;
    let agent = &workspace.agent;
    let (command, meta) = match agent.kind {
        AgentKind::Operator => (
            vec![ccr_sandbox::SELF.to_owned(), OPERATOR.to_owned()],
            Some(serde_json::to_value(brief(daemon, &workspace)?)?),
        ),
        _ => (agent.command.clone(), None),
    };
    let mcp_config = agent.mcp_config.clone();
    let driver =
        Driver::new(Start { kind: agent.kind, command, dir: site.dir.clone(), mcp_config, resume, fresh, meta });

    let mut process = ccr_sandbox::Launch { command: driver.argv(), ..site.clone() };
    let scrubbed: Vec<String> = driver.scrubbed().iter().map(ToString::to_string).collect();
    process.env.retain(|name, _| !scrubbed.contains(name));
    process.env.extend(driver.env());
    let mut tree = Tree::start(process, move |command| {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        for name in scrubbed {
            command.env_remove(name);
        }
    })
    .await?;
    let (stdout, stderr) = tree.child.stdout.take().zip(tree.child.stderr.take()).context("no pipes")?;
    let (feed, stdout) = (Feed::new(tree.child.stdin.take()), Lines::new(stdout, LONGEST_LINE));
    let mask = Mask::new(&daemon.settings());
    Ok((
        tree,
        Dialogue { driver, workspace, site, mask, feed, stdout, stderr, checks: JoinSet::new(), pauses: Pauses::new() },
    ))
}

fn brief(daemon: &Daemon, workspace: &Workspace) -> Result<Brief> {
    let (settings, project) = (daemon.settings(), workspace.project.as_ref());
    let state_dir = Area::Sessions.make(&daemon.paths, &workspace.key)?;
    let index = match project.filter(|_| !workspace.apart && workspace.foreign.is_none()) {
        Some(project) => site::project_index(&daemon.paths, &project.name)?,
        None => state_dir.join("index.db"),
    };
    Ok(Brief {
        model: settings.operator.clone(),
        github_token: project.and_then(|project| settings.projects.get(project.name.as_str())?.github_token.clone()),
        remote_url: project.and_then(|project| project.url.clone()),
        default_branch: project.and_then(|project| project.default_branch.clone()),
        has_checks: project.is_some_and(|project| !project.checks.is_empty()),
        state_dir,
        index,
    })
}

impl Dialogue {
    /// Returns once the agent is `gone` and all its output is read.
    pub async fn hold(
        mut self,
        reporter: &Reporter,
        mut orders: mpsc::Receiver<AgentCommand>,
        mut gone: watch::Receiver<()>,
    ) {
        let mut outputs = self.driver.open();
        let (mut noise, mut speaking, mut noisy) = (Vec::with_capacity(8 * 1024), true, true);
        loop {
            for output in outputs {
                self.carry_out(reporter, output).await;
            }
            let clogged = self.feed.is_clogged();
            outputs = tokio::select! {
                () = self.feed.pump() => Vec::new(),
                line = self.stdout.next(), if speaking && !clogged => match line {
                    Some(Line::Whole(line)) => self.driver.read(&line),
                    Some(Line::TooLong) => vec![Output::Log(format!("ccr: skipped a line of over {LONGEST_LINE} bytes"))],
                    None => {
                        speaking = false;
                        Vec::new()
                    }
                },
                read = self.stderr.read_buf(&mut noise), if noisy => {
                    noisy = read.is_ok_and(|bytes| bytes > 0);
                    reporter.log(|log| log.write(&noise)).await;
                    noise.clear();
                    Vec::new()
                }
                Some(order) = orders.recv() => {
                    if let AgentCommand::Prompt { .. } = order {
                        self.pauses.end();
                    }
                    self.driver.command(order)
                }
                Some(Ok((call, checks))) = self.checks.join_next() => self.driver.checked(call, checks),
                _ = gone.changed(), if !speaking && !noisy => return,
            };
        }
    }

    async fn carry_out(&mut self, reporter: &Reporter, output: Output) {
        match output {
            Output::Write(line) => self.feed.push(&line),
            Output::Log(entry) => reporter.log(|log| log.line(&self.mask.command(&entry))).await,
            Output::Event(AgentEvent::ToolRequested(call)) => {
                self.pauses.end();
                let review = review(reporter, &self.site, &self.pauses, call).await;
                reporter.report(RunReport::Reviewed(Box::new(review))).await
            }
            Output::Event(event) => {
                if let AgentEvent::TurnEnded { .. } = event {
                    self.checks.abort_all();
                    self.pauses.begin();
                }
                reporter.happened(event).await;
            }
            Output::RunChecks(call) => {
                let project =
                    self.workspace.project.as_ref().filter(|_| self.workspace.agent.kind == AgentKind::Operator);
                let commands = project.map(|project| project.checks.clone()).unwrap_or_default();
                let (base, data) = (self.workspace.base.clone(), reporter.daemon.paths.data.clone());
                let checked = checks::run(self.site.clone(), base, data, commands);
                self.checks.spawn(async { (call, checked.await) });
            }
        }
    }
}

async fn review(reporter: &Reporter, site: &ccr_sandbox::Launch, pauses: &Pauses, call: ToolCall) -> Review {
    let ToolCall { call, action, cwd, input } = call;
    let cwd = cwd.map_or_else(|| site.dir.clone(), |cwd| site.dir.join(cwd));
    let (started, pauses) = (reporter.began, pauses.past());
    let context = Context { cwd, project: site.dir.clone(), started, pauses, sandboxed: site.walls.is_some() };
    let judgement = gate::judge(&reporter.daemon, &action, &context).await;
    let found = match judgement.verdict {
        Verdict::Ask => errand::consequences(site.clone(), &context.cwd, &judgement.findings).await,
        Verdict::Pass | Verdict::Block => Default::default(),
    };
    Review { call, action, input, cwd: context.cwd, judgement, consequences: found.lines, commit: found.commit }
}
