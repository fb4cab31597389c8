//! The built-in agent of ccr, and code search.
//!
//! The operator is a child process that speaks the Agent Client Protocol, so the supervisor watches it, asks the owner
//! for it and audits it as it does any other agent. It runs no program but `git`.

mod acp;
mod brief;
mod conversation;
mod excerpt;
mod git;
mod github;
mod model;
mod retry;
pub mod search;
mod secrets;
mod state;
mod tools;
mod turn;
mod workspace;

pub use brief::Brief;
pub use conversation::Call;
pub use git::clone;
pub use model::json_protocol;

use anyhow::{Context, Result, anyhow};
use std::process::ExitCode;

/// The operator process: ACP on standard input and output, with the current folder as the workspace.
pub fn main() -> ExitCode {
    // A turn that panicked would never be answered, while an exit is noticed and restarted.
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        report(panic);
        std::process::exit(101);
    }));
    match run() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("operator: {error:#}");
            ExitCode::FAILURE
        }
    }
}

fn run() -> Result<()> {
    // Keys arrive later, and no other process of this user may read them from this one's memory or a core dump.
    nix::sys::prctl::set_dumpable(false).context("cannot protect its memory")?;
    let root = std::env::current_dir().context("the project's folder is gone")?;
    // Messages are read on this thread and turns run on the worker, so a slow disk never delays a liveness probe.
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(1).enable_all().build()?;
    let served = runtime.block_on(acp::serve(&root, tokio::io::stdin(), tokio::io::stdout()));
    runtime.shutdown_timeout(std::time::Duration::from_secs(2));
    Ok(served?)
}

fn random_id() -> Result<String> {
    Ok(format!("{:016x}", getrandom::u64().map_err(|error| anyhow!("no random numbers: {error}"))?))
}
