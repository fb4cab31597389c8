//! The command line of ccr. It sends requests and shows replies, and decides nothing.

mod alerts;
mod args;
mod chat;
mod colour;
mod commands;
mod connection;
mod console;
mod doctor;
mod failure;
mod guard;
mod login;
mod logs;
mod programs;
mod prompt;
mod qr;
mod service;
mod settings_file;

pub use console::Streams;
pub use qr::qr;

use args::Cli;
use ccr_config::Paths;
use clap::Parser;
use console::Console;
use std::{ffi::OsString, process::ExitCode};

pub fn main() -> ExitCode {
    match Paths::from_env() {
        Ok(paths) => run(std::env::args_os(), &paths, Streams::standard()).into(),
        Err(error) => {
            eprintln!("ccrctl: {error}. Set HOME.");
            ExitCode::FAILURE
        }
    }
}

/// Runs one command line, whose first word is the program's name, and returns its exit code.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString> + Clone>, paths: &Paths, streams: Streams) -> u8 {
    let mut console = Console::new(streams);
    let outcome = match Cli::try_parse_from(args) {
        Ok(cli) => {
            console.json = cli.json;
            commands::run(cli.command, paths, &mut console)
        }
        Err(error) => console.usage(&error),
    };
    outcome.and(console.flush()).map_or_else(|failure| failure.report(&mut console), |()| 0)
}
