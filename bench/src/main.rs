//! The benchmark and the soak. `bench/run` builds what they need and starts them.

mod agent;
mod paths;
mod peers;
mod processes;
mod scale;
mod soak;
mod timing;

use clap::{Parser, ValueEnum};
use std::{path::PathBuf, time::Duration};

#[derive(Parser)]
enum Cli {
    /// Times ccr beside its peers, and prints tables in Markdown
    Speed {
        /// Holds release/ and loopback/ with ccr's programs, and the peers
        tools: PathBuf,
        part: Part,
    },
    /// Runs mixed traffic with random faults against a checker
    Soak {
        /// A ccrd that is built for the loopback server
        ccrd: PathBuf,
        minutes: u64,
        #[arg(default_value_t = 1)]
        seed: u64,
    },
    #[command(hide = true)]
    Agent {
        #[arg(long)]
        detach: bool,
    },
}

#[derive(Clone, ValueEnum)]
enum Part {
    Peers,
    Start,
    Guard,
    Link,
    Scale,
}

fn main() {
    match Cli::parse() {
        Cli::Speed { tools, part } => {
            let (release, loopback) = (tools.join("release/ccrd"), tools.join("loopback/ccrd"));
            match part {
                Part::Peers => peers::compare(&release, &tools),
                Part::Start => paths::start(&release),
                Part::Guard => paths::guard(&release, &tools.join("bin/cc-toolgate")),
                Part::Link => paths::link(&loopback),
                Part::Scale => scale::compare(&loopback),
            }
        }
        Cli::Soak { ccrd, minutes, seed } => soak::run(&ccrd, Duration::from_mins(minutes), seed),
        Cli::Agent { detach } => agent::run(detach),
    }
}
