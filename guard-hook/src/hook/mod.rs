//! `ccr-guard`.

mod wire;

pub use wire::{Agent, Decision, Question, UnknownAgent};

/// Blocks every call.
pub fn main() -> std::process::ExitCode {
    eprintln!("ccr-guard speaks no agent's dialect yet");
    2.into()
}
