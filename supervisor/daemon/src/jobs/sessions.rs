//! Looks into a session's folder, and clears up after one that is removed.

use crate::{
    daemon::{Daemon, blocking},
    errand::Errand,
    site::{self, Area},
};
use anyhow::Result;
use ccr_config::AgentKind;
use ccr_core::{
    Check, Reply,
    supervisor::{Outcome, Workspace},
};
use ccr_sandbox::{Launch, LaunchError};
use ccr_workspace::{Diff, Released};
use std::{fs, sync::Arc};

pub async fn diff(daemon: &Daemon, workspace: Workspace) -> Result<Reply> {
    let Diff { summary, patch } = Errand::Diff.run(site::within(daemon, &workspace)?).await?;
    Ok(Reply::Diff { session: workspace.session, summary, patch })
}

pub async fn diagnose(daemon: &Daemon, workspace: &Workspace) -> Result<Vec<Check>> {
    let (agent, site) = (&workspace.agent, site::within(daemon, workspace)?);
    let program = agent.command.first().filter(|_| agent.kind != AgentKind::Operator).cloned();
    let inside: Vec<Check> = match (Errand::Diagnose { program }).run(site).await.map_err(anyhow::Error::downcast) {
        Ok(inside) => inside,
        Err(Ok(LaunchError::Refused { cause, fix })) => return Ok(vec![Check::failed("sandbox", cause, fix)]),
        Err(Ok(error)) => return Err(error.into()),
        Err(Err(error)) => return Err(error),
    };
    let mut checks = vec![match agent.sandbox {
        true => Check::ok("sandbox", "tried, and it works"),
        false => {
            Check::note("sandbox", "off: the agent can reach the pairing", "Remove `sandbox = false` from ccr.toml.")
        }
    }];
    checks.extend(inside);
    if agent.kind == AgentKind::Claude {
        let (home, dir) = (daemon.paths.home.clone(), workspace.base.clone());
        let off = blocking(move || ccr_agents::turned_off(&home, &dir)).await;
        let fix = "Hooks stay off, since they could answer for you. List the MCP servers you want in agent.mcp_config.";
        checks.extend((!off.is_empty()).then(|| Check::note("turned off", off.join(", "), fix)));
    }
    Ok(checks)
}

pub async fn release(daemon: Arc<Daemon>, workspace: Workspace) -> Result<Outcome> {
    let mut kept = None;
    if workspace.apart {
        let worktree = Area::Worktrees.make(&daemon.paths, &workspace.key)?;
        if worktree.read_dir()?.next().is_some() {
            let site = Launch { dir: workspace.base.clone(), ..site::within(&daemon, &workspace)? };
            let released = Errand::Release { worktree: worktree.clone() }.run(site).await;
            kept = (!matches!(released, Ok(Released::Removed))).then_some(worktree);
        }
    }
    blocking(move || {
        let data = site::data(&daemon.paths)?;
        // Any of these may never have been made.
        let _ = data.remove_dir(Area::Worktrees.of(&workspace.key));
        let _ = data.remove_dir_all(Area::Sessions.of(&workspace.key));
        let _ = fs::remove_file(site::lock(&daemon.paths, &workspace));
        Ok(Outcome::Released { kept })
    })
    .await
}
