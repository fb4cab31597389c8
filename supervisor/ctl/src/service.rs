//! `service`: hands ccrd to systemd, and takes it back.

use crate::{
    args::Service,
    connection::Connection,
    console::Console,
    failure::{Failure, Outcome},
    programs::sibling,
    settings_file,
};
use ccr_config::{Paths, Settings};
use ccr_core::{LinkState, Request};
use ccr_guard_hook::Policy;
use ccr_systemd::{Install, Linger, UNIT};
use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::{Pid, PidfdFlags, pidfd_open},
};
use serde_json::json;
use std::{fs, path::Path};

pub fn run(command: &Service, paths: &Paths, console: &mut Console) -> Outcome {
    match command {
        Service::Install => install(paths, console),
        Service::Uninstall => {
            let removed = ccr_systemd::uninstall(paths).map_err(Failure::of)?;
            let words = match removed {
                true => format!("Removed {UNIT}. Your settings, sessions and pairing are kept."),
                false => format!("{UNIT} is not installed."),
            };
            console.either(&json!({ "removed": removed }), &words)
        }
        Service::Apparmor => {
            let profile = ccr_systemd::apparmor_profile(&sibling("ccrd")?);
            console.either(&json!({ "profile": profile }), profile.trim_end())
        }
    }
}

fn install(paths: &Paths, console: &mut Console) -> Outcome {
    // A running ccrd is not given up for one that would refuse to start.
    let settings = Settings::load(paths).map_err(Failure::of)?;
    Policy::load(paths).map_err(Failure::of)?;
    let here = std::env::current_dir().map_err(|error| Failure::file(Path::new("."), error))?;
    let dir = paths.workplace(settings.agent.dir.as_deref().unwrap_or(&here));
    if dir == paths.workplace(&paths.home) {
        fs::create_dir_all(&dir).map_err(|error| Failure::file(&dir, error))?;
    } else if !dir.is_dir() {
        return Err(Failure::file(&dir, "agent.dir in ccr.toml is not a folder"));
    }
    let installed =
        ccr_systemd::install(paths, &Install { ccrd: sibling("ccrd")?, dir: dir.clone() }).map_err(Failure::of)?;
    if !paths.settings().exists() {
        settings_file::edit(paths, [])?;
    }
    let took_over = take_over(paths, console)?;
    console.spin("Starting ccrd");
    ccr_systemd::start().map_err(Failure::of)?;

    let mut lines = vec![
        format!("{UNIT} is running{}.", if took_over { ", in place of the ccrd in a terminal" } else { "" }),
        format!("Working folder: {}", dir.display()),
        format!("Settings: {}", paths.settings().display()),
    ];
    if let Linger::Off { fix, .. } = &installed.linger {
        lines.push(format!("It will stop when you log out, until you run: {fix}"));
    }
    let status = Connection::open(paths).and_then(|mut connection| connection.status(console));
    if status.is_ok_and(|status| matches!(status.link.state, LinkState::Unpaired | LinkState::LoggedOut)) {
        lines.push("Next, link WhatsApp: ccrctl login".to_owned());
    }
    let mut data = serde_json::to_value(&installed).map_err(Failure::of)?;
    data["dir"] = dir.to_string_lossy().into();
    console.either(&data, &lines.join("\n"))
}

/// Ends a ccrd that is not the service's, and says whether there was one.
fn take_over(paths: &Paths, console: &mut Console) -> Outcome<bool> {
    // One that is absent or frozen is left to the new ccrd.
    let Ok(mut connection) = Connection::open(paths) else { return Ok(false) };
    let Ok(status) = connection.status(console) else { return Ok(false) };
    if ccr_systemd::inspect(paths).pid == Some(status.pid) {
        return Ok(false);
    }
    let process = Pid::from_raw(status.pid.cast_signed()).and_then(|pid| pidfd_open(pid, PidfdFlags::empty()).ok());
    connection.see_off(&Request::Shutdown, console)?;
    // It holds its locks until it has exited, which comes after it closes the socket.
    if let Some(process) = process {
        let _ = poll(&mut [PollFd::new(&process, PollFlags::IN)], Some(&Timespec { tv_sec: 60, tv_nsec: 0 }));
    }
    Ok(true)
}
