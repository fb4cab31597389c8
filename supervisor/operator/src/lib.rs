//! The built-in agent of ccr, and code search.
#![allow(dead_code)]

mod brief;
mod excerpt;
mod git;
mod model;
mod retry;
pub mod search;
mod secrets;
mod workspace;

pub use brief::Brief;
pub use git::clone;

pub fn main() -> std::process::ExitCode {
    eprintln!("the operator is not part of this build");
    std::process::ExitCode::FAILURE
}

fn random_id() -> anyhow::Result<String> {
    Ok(format!("{:016x}", getrandom::u64().map_err(|error| anyhow::anyhow!("no random numbers: {error}"))?))
}
