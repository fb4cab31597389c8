//! From the command line to a running hub, and out again.

use crate::{
    DrawQr,
    daemon::Daemon,
    front,
    hub::{Hub, Parting},
    instance::{Claim, Instance},
    logs::Logs,
    settings::Source,
    signals,
    store::Store,
};
use anyhow::{Context, Result};
use ccr_config::{Paths, Settings};
use ccr_core::supervisor::Input;
use ccr_systemd::{EXIT_ALREADY_RUNNING, EXIT_BAD_CONFIG, notify};
use clap::Parser;
use std::{
    env, fs,
    os::unix::{fs::PermissionsExt, process::CommandExt},
    process::{Command, ExitCode},
    sync::Arc,
};

/// Keeps a coding agent running, and puts it on WhatsApp. Control it with ccrctl.
#[derive(Parser)]
#[command(name = "ccrd", version)]
struct Cli {
    /// Supervise this line-oriented command instead of the agent in ccr.toml
    #[arg(last = true, value_name = "COMMAND")]
    command: Vec<String>,
}

pub fn main(draw_qr: DrawQr) -> ExitCode {
    let cli = Cli::parse();
    share_one_heap();
    let prepared = Paths::from_env().context("set HOME").and_then(|paths| {
        let source = Source::new(cli.command)?;
        Ok((source.read(&paths)?, source, paths))
    });
    let (outcome, status) = match prepared {
        Ok((settings, source, paths)) => (supervise(paths, source, settings, draw_qr), ExitCode::FAILURE),
        Err(error) => (Err(error), EXIT_BAD_CONFIG.into()),
    };
    outcome.unwrap_or_else(|error| {
        eprintln!("ccrd: {error:#}");
        notify::status(&format!("{error:#}"));
        status
    })
}

fn supervise(paths: Paths, source: Source, settings: Arc<Settings>, draw_qr: DrawQr) -> Result<ExitCode> {
    // Asked now, because an upgrade replaces the file.
    let program = env::current_exe().context("cannot find its own program")?;
    make_folders(&paths)?;
    let (instance, evicted) = match Instance::claim(&paths)? {
        Claim::Won { instance, evicted } => (instance, evicted),
        Claim::Lost { pid } => {
            eprintln!("ccrd: another ccrd is running, with pid {pid}. See `ccrctl status`.");
            return Ok(EXIT_ALREADY_RUNNING.into());
        }
    };
    let logs = Logs::new(paths.logs());
    let echo = logs.take_tracing();
    let runtime = tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let parting = runtime.block_on(async {
        let (daemon, mail) = Daemon::new(paths.clone(), source, settings, logs);
        let store = Store::open(&paths)?;
        signals::forward(&daemon)?;
        front::control::listen(&daemon)?;
        front::hook::listen(&daemon)?;
        let mut hub = Hub::start(daemon.clone(), store, instance).await?;
        if let Some(rival) = evicted {
            hub.feed(Input::Evicted(vec![rival])).await;
        }
        notify::ready();
        tokio::spawn(front::terminal::offer_pairing(daemon, draw_qr));
        anyhow::Ok(hub.run(mail).await)
    });
    runtime.shutdown_background();
    let parting = parting.inspect_err(|error| tracing::error!(target: crate::logs::FILE_ONLY, "{error:#}"))?;
    drop(echo);
    match parting {
        Parting::Stop => {
            ccr_sandbox::tidy(&paths);
            Ok(ExitCode::SUCCESS)
        }
        Parting::Restart => {
            let error = Command::new(&program).args(env::args_os().skip(1)).exec();
            Err(error).with_context(|| format!("cannot start {} again", program.display()))
        }
    }
}

/// glibc gives each thread a heap of its own. The stores' work passes between threads, and would swell every one.
fn share_one_heap() {
    // SAFETY: takes numbers alone, and no other thread has started.
    #[cfg(target_env = "gnu")]
    #[allow(unsafe_code)]
    unsafe {
        nix::libc::mallopt(nix::libc::M_ARENA_MAX, 1);
    }
}

fn make_folders(paths: &Paths) -> Result<()> {
    [&paths.state, &paths.run, &paths.logs(), &paths.data].into_iter().try_for_each(|folder| {
        let made =
            fs::create_dir_all(folder).and_then(|()| fs::set_permissions(folder, fs::Permissions::from_mode(0o700)));
        made.with_context(|| format!("cannot make {}", folder.display()))
    })
}
