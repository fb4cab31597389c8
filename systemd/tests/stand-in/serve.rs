//! Stands in for ccrctl when given a verb, and for ccrd when given none.
//!
//! As ccrd it records its folder and environment in the home, and exits with the status in `~/status` if that exists.

use ccr_systemd::{Install, ServiceError, notify};
use std::{env, fs, process::ExitCode};

fn main() -> ExitCode {
    let paths = ccr_config::Paths::from_env().unwrap();
    let outcome: Result<String, ServiceError> = match env::args().nth(1).as_deref() {
        Some("install") => {
            let install = Install { ccrd: env::current_exe().unwrap(), dir: env::current_dir().unwrap() };
            ccr_systemd::install(&paths, &install).map(|installed| format!("{:?}", installed.linger))
        }
        Some("start") => ccr_systemd::start().map(|()| "started".into()),
        Some("uninstall") => ccr_systemd::uninstall(&paths).map(|removed| format!("removed: {removed}")),
        Some("inspect") => Ok(format!("{:?}", ccr_systemd::inspect(&paths))),
        Some("ssh-agent") => Ok(ccr_systemd::find_ssh_agent().unwrap_or("none".into()).display().to_string()),
        _ => return serve(&paths),
    };
    println!("{}", outcome.as_ref().map_or_else(ToString::to_string, Clone::clone));
    ExitCode::from(u8::from(outcome.is_err()))
}

fn serve(paths: &ccr_config::Paths) -> ExitCode {
    if let Ok(status) = fs::read_to_string(paths.home.join("status")) {
        return ExitCode::from(status.trim().parse::<u8>().unwrap());
    }
    let seen = paths.home.join("seen");
    fs::create_dir_all(&seen).unwrap();
    let folders = [("dir".into(), env::current_dir().unwrap()), ("config".into(), paths.config.clone())];
    for (name, value) in env::vars().chain(folders.map(|(name, path)| (name, path.display().to_string()))) {
        fs::write(seen.join(name), value).unwrap();
    }
    notify::status("link up\nSTOPPING=1");
    notify::ready();
    let period = notify::watchdog_period().unwrap();
    for beat in 0.. {
        notify::feed_watchdog();
        fs::write(seen.join("beats"), beat.to_string()).unwrap();
        std::thread::sleep(period);
    }
    ExitCode::SUCCESS
}
