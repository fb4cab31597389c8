//! An errand's own process.

use super::{Errand, Word};
use anyhow::Result;
use ccr_core::Check;
use ccr_operator::search;
use serde_json::{Value, to_value};
use std::{env, io, process::ExitCode};

const MOST_HITS: usize = 10;

pub fn main() -> ExitCode {
    say(&Word::Finished(carry_out().map_err(|error| format!("{error:#}"))));
    ExitCode::SUCCESS
}

fn say(word: &Word<Value>) {
    println!("{}", serde_json::json!(word));
}

fn carry_out() -> Result<Value> {
    // Tokens are about to arrive, and a repository's helpers run beside this process.
    nix::sys::prctl::set_dumpable(false)?;
    let mut line = String::new();
    io::stdin().read_line(&mut line)?;
    let here = env::current_dir()?;
    let runtime = || tokio::runtime::Builder::new_current_thread().enable_all().build();
    Ok(match serde_json::from_str(&line)? {
        Errand::Consequences { cwd, findings } => to_value(ccr_workspace::consequences(&cwd, &findings)),
        Errand::Place { worktree, branch } => to_value(ccr_workspace::place(&here, &worktree, &branch)?),
        Errand::Release { worktree } => to_value(ccr_workspace::release(&worktree)?),
        Errand::Diff => to_value(ccr_workspace::diff(&here)?),
        Errand::Inspect => to_value(ccr_workspace::inspect(&here)?),
        Errand::Diagnose { program } => {
            to_value(Vec::from_iter(program.as_deref().map(find).into_iter().chain(ccr_workspace::diagnose(&here))))
        }
        Errand::Clone { url, token, github_url } => {
            ccr_operator::clone(&url, &here, token.as_ref(), &github_url)?;
            to_value(ccr_workspace::inspect(&here)?)
        }
        Errand::Index { db, model } => {
            to_value(runtime()?.block_on(search::index(&here, &db, &model, |done| say(&Word::Progressed(done))))?)
        }
        Errand::Search { db, model, query } => {
            let found = runtime()?.block_on(search::find(&here, &db, &model, &query, MOST_HITS))?;
            to_value((found.hits, found.caveat))
        }
    }?)
}

fn find(program: &str) -> Check {
    let folders = if program.contains('/') { ".".into() } else { env::var_os("PATH").unwrap_or_default() };
    match ccr_config::find_program(program, &folders) {
        Some(found) => Check::ok("agent", found.display()),
        None => {
            Check::failed("agent", format!("{program} was not found"), "Install it, or set agent.command in ccr.toml.")
        }
    }
}
