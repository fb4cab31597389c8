//! `doctor`: every check of an installation, each failure with its fix.

mod machine;

use crate::{
    alerts::rings,
    commands,
    connection::Connection,
    console::Console,
    failure::{Failure, Outcome},
};
use ccr_config::{Paths, Settings, TransportKind, find_program};
use ccr_core::{Check, LinkState, LinkView, Reply, Request, Status};
use ccr_guard_hook::Policy;
use std::{env, ffi::OsString, os::unix::fs::PermissionsExt};

pub fn run(paths: &Paths, console: &mut Console) -> Outcome {
    let settings = Settings::load(paths);
    let mut checks = vec![
        match &settings {
            Ok(settings) => config(settings, paths),
            Err(error) => Check::failed("config", error, MEND),
        },
        match Policy::load(paths) {
            Ok(policy) => Check::ok("guard", format!("{} rules", policy.rules().len())),
            Err(error) => Check::failed("guard", error, MEND),
        },
    ];
    let settings = settings.ok();
    let unit = ccr_systemd::inspect(paths);
    let daemon = Connection::open(paths).and_then(|mut connection| Ok((connection.status(console)?, connection)));
    let status = match daemon {
        Ok((status, mut connection)) => {
            checks.extend(running(&status));
            match connection.call(&Request::Diagnose, console) {
                Ok(Reply::Checks(inside)) => checks.extend(inside),
                Ok(other) => return Err(Failure::unexpected(other)),
                Err(failure) => {
                    checks.push(Check::failed("sandbox", failure.words(console).unwrap_or_default(), SEE_LOGS))
                }
            }
            Some(status)
        }
        Err(failure) => {
            let start = match (unit.manager, unit.installed) {
                (false, _) => "ccrd",
                (true, false) => "ccrctl service install",
                (true, true) => "systemctl --user restart ccr",
            };
            let detail = match failure {
                Failure::NotRunning => "not running, so the link, the sandbox and git were not tried".to_owned(),
                failure => failure.words(console).unwrap_or_default(),
            };
            checks.push(Check::failed(
                "ccrd",
                detail,
                format!("Run `{start}`. `ccrctl logs` tells why it last stopped."),
            ));
            checks.extend(settings.as_ref().and_then(agent));
            None
        }
    };
    checks.extend(machine::service(&unit, status.as_ref().map(|status| status.pid)));
    checks.extend([machine::clock(), machine::disk(&paths.state)]);
    checks.extend(settings.map(|settings| alerts(&settings, status.as_ref().map(|status| &status.link))));
    commands::show(&Reply::Checks(checks), console)
}

const MEND: &str = "Mend that line, then run `ccrctl restart`.";
const SEE_LOGS: &str = "See `ccrctl logs`.";

fn config(settings: &Settings, paths: &Paths) -> Check {
    let file = paths.settings();
    let Ok(found) = file.metadata() else {
        return Check::ok("config", format!("defaults; {} is absent", file.display()));
    };
    if settings.secrets().len() > settings.secret_files.len() && found.permissions().mode() & 0o077 != 0 {
        return Check::note(
            "config",
            "it holds secrets and is not private",
            format!("Run `chmod 600 {}`.", file.display()),
        );
    }
    Check::ok("config", file.display())
}

/// What can be told of the agent without ccrd.
fn agent(settings: &Settings) -> Option<Check> {
    let program = settings.agent.command.first()?;
    let path = settings.agent.env.get("PATH").map(OsString::from).or_else(|| env::var_os("PATH"));
    Some(match find_program(program, &path.unwrap_or_default()) {
        Some(found) => Check::ok("agent", found.display()),
        None if program.contains('/') && !program.starts_with('/') => return None,
        None => {
            Check::failed("agent", format!("{program} was not found"), "Install it, or set agent.command in ccr.toml.")
        }
    })
}

fn running(status: &Status) -> Vec<Check> {
    let own_version = env!("CARGO_PKG_VERSION");
    let mut checks = vec![match status.version == own_version {
        true => Check::ok("ccrd", format!("{}, pid {}", status.version, status.pid)),
        false => Check::note(
            "ccrd",
            format!("{}, but ccrctl is {own_version}", status.version),
            "Run `ccrctl restart --daemon`.",
        ),
    }];
    checks.extend(status.problems.iter().map(|problem| Check::failed("ccrd", problem, SEE_LOGS)));
    checks.push(link(&status.link));
    checks.extend(status.sessions.iter().filter_map(|session| {
        let fix = format!("See `ccrctl logs {0}`, then run `ccrctl restart {0}`.", session.id);
        let check = if session.state == ccr_core::SessionState::Backoff { Check::failed } else { Check::note };
        Some(check("session", format!("{}: {}", session.id, session.problem.as_ref()?), fix))
    }));
    checks
}

fn link(link: &LinkView) -> Check {
    let detail = |plain: &str| link.problem.clone().unwrap_or_else(|| plain.to_owned());
    match link.state {
        LinkState::Up | LinkState::Probing => {
            Check::ok("link", link.number.as_ref().map_or("up".to_owned(), |number| format!("up as {number}")))
        }
        LinkState::Off if link.transport == TransportKind::Off => Check::ok("link", "switched off in ccr.toml"),
        LinkState::Connecting => {
            Check::note("link", detail("still connecting"), "Run `ccrctl doctor` again in a minute.")
        }
        LinkState::Unpaired => Check::failed("link", detail("not paired"), "Run `ccrctl login`."),
        LinkState::LoggedOut => Check::failed("link", detail("the phone has unlinked it"), "Run `ccrctl login`."),
        LinkState::Conflict => Check::failed(
            "link",
            detail("another program is using the pairing"),
            "Stop the other program, then run `ccrctl restart --link`.",
        ),
        LinkState::Backoff | LinkState::Off => {
            Check::failed("link", detail("down"), "Check the network, then run `ccrctl restart --link`.")
        }
    }
}

fn alerts(settings: &Settings, link: Option<&LinkView>) -> Check {
    if rings(settings, link.and_then(|link| link.number.as_ref())) {
        Check::ok("alerts", "a phone should ring; `ccrctl alerts` sends a test")
    } else {
        Check::note("alerts", "no phone rings when the agent needs you", "Run `ccrctl alerts`.")
    }
}
