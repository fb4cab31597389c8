//! The supervisor process. One hub owns the state; every other module is an adapter that feeds it inputs or carries
//! out its effects.

mod alerts;
mod clock;
mod daemon;
mod errand;
mod front;
mod gate;
mod hub;
mod instance;
mod jobs;
mod lines;
mod link;
mod logs;
mod run;
mod settings;
mod signals;
mod site;
mod start;
mod store;
mod tree;

use std::process::ExitCode;

/// Draws a pairing QR for a terminal.
pub type DrawQr = fn(&str) -> String;

/// ccrd also plays the parts that run inside a session, so that an upgrade cannot mix two versions.
pub fn main(draw_qr: DrawQr) -> ExitCode {
    match std::env::args_os().nth(1).as_deref().and_then(|part| part.to_str()) {
        Some(ccr_sandbox::ENTRY) => ccr_sandbox::enter(),
        Some(run::OPERATOR) => ccr_operator::main(),
        Some(errand::ENTRY) => errand::main(),
        _ => start::main(draw_qr),
    }
}
