//! Installs, starts, inspects and removes the unit.

use crate::linger::{self, Linger};
use crate::systemctl::{Properties, systemctl};
use crate::{EXIT_ALREADY_RUNNING, EXIT_BAD_CONFIG, ServiceError, UNIT, environment, unit};
use ccr_config::Paths;
use serde::Serialize;
use std::fs::{self, DirBuilder};
use std::io::{self, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

#[derive(Clone, Debug)]
pub struct Install {
    pub ccrd: PathBuf,
    /// The folder that ccrd starts in.
    pub dir: PathBuf,
}

#[derive(Clone, Debug, Serialize)]
pub struct Installed {
    pub unit: PathBuf,
    pub environment: PathBuf,
    /// The names of the variables in the environment file.
    pub carried: Vec<String>,
    pub linger: Linger,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Inspection {
    /// Whether systemd's user manager answers.
    pub manager: bool,
    pub installed: bool,
    pub enabled: bool,
    pub active: bool,
    pub linger: bool,
    /// The service's ccrd, to tell it from one in a terminal.
    pub pid: Option<u32>,
}

fn unit_file(paths: &Paths) -> PathBuf {
    // The manager does not share the shell's XDG_CONFIG_HOME. If it has its own, enabling links the file there.
    paths.home.join(".config/systemd/user").join(UNIT)
}

fn environment_file(paths: &Paths) -> PathBuf {
    paths.config.join("service.env")
}

/// Writes and enables the unit, replacing an earlier one. [`start`] starts it.
pub fn install(paths: &Paths, install: &Install) -> Result<Installed, ServiceError> {
    let (unit, environment) = (unit_file(paths), environment_file(paths));
    let variables = environment::carried(paths);
    let unset: Vec<_> = environment::PLACES.into_iter().filter(|name| !variables.contains_key(*name)).collect();
    let text = unit::text(install, &environment, &unset)?;
    if !install.ccrd.is_file() {
        return Err(ServiceError::NoProgram(install.ccrd.clone()));
    }
    Properties::of_unit()?;
    replace(&environment, &environment::file(&variables)).map_err(about(&environment))?;
    replace(&unit, &text).map_err(about(&unit))?;
    systemctl(&["enable", &unit.to_string_lossy()])?;
    Ok(Installed { unit, environment, carried: variables.into_keys().collect(), linger: linger::turn_on() })
}

/// Starts or restarts the service, and waits until ccrd is ready.
pub fn start() -> Result<(), ServiceError> {
    let Err(refusal) = systemctl(&["restart", UNIT]) else { return Ok(()) };
    let unit = Properties::of_unit()?;
    Err(match unit.get("ExecMainStatus").parse() {
        _ if unit.get("LoadState") != "loaded" => refusal,
        Ok(EXIT_BAD_CONFIG) => ServiceError::BadConfig,
        Ok(EXIT_ALREADY_RUNNING) => ServiceError::AlreadyRunning,
        _ => ServiceError::NotStarted,
    })
}

pub fn stop() -> Result<(), ServiceError> {
    systemctl(&["stop", UNIT]).map(drop)
}

/// Stops the service and removes its two files, and says whether there was one. Linger stays, as other services
/// may rely on it.
pub fn uninstall(paths: &Paths) -> Result<bool, ServiceError> {
    let is_known = Properties::of_unit()?.get("LoadState") != "not-found";
    if is_known {
        stop()?;
        // This fails for a unit that has not failed.
        let _ = systemctl(&["reset-failed", UNIT]);
        systemctl(&["disable", "--no-reload", UNIT])?;
    }
    for file in [unit_file(paths), environment_file(paths)].iter().filter(|file| file.exists()) {
        fs::remove_file(file).map_err(about(file))?;
    }
    systemctl(&["daemon-reload"])?;
    Ok(is_known)
}

pub fn inspect(paths: &Paths) -> Inspection {
    let installed = unit_file(paths).exists();
    let Ok(unit) = Properties::of_unit() else { return Inspection { installed, ..Inspection::default() } };
    Inspection {
        manager: true,
        installed,
        enabled: unit.get("UnitFileState") == "enabled",
        active: unit.get("ActiveState") == "active",
        linger: linger::is_on(),
        pid: unit.get("MainPID").parse().ok().filter(|pid| *pid != 0),
    }
}

/// All or nothing, and with mode 0600 from the first byte.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    let folder = path.parent().ok_or(io::ErrorKind::InvalidInput)?;
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

fn about(path: &Path) -> impl FnOnce(io::Error) -> ServiceError {
    move |source| ServiceError::File { path: path.to_owned(), source }
}
