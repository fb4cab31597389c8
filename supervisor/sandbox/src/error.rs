//! Why a program did not start, worded for the owner.

use nix::libc;
use serde::{Deserialize, Serialize};
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
pub enum LaunchError {
    #[error("`{0}` was not found. Install it, or give its full path as `command` in ccr.toml")]
    Missing(String),
    #[error("the folder {} does not exist, or sessions may not enter it", .0.display())]
    NoFolder(PathBuf),
    #[error("the sandbox cannot start: {cause}. To mend it: {fix}")]
    Refused { cause: String, fix: String },
    #[error("{0}")]
    Other(String),
}

/// Names the step at which a system call failed.
pub trait Step<T> {
    fn step(self, what: impl fmt::Display) -> Result<T, LaunchError>;

    /// For the steps that a system without user namespaces refuses.
    fn namespace_step(self, what: &str) -> Result<T, LaunchError>;
}

impl<T, E: Into<io::Error>> Step<T> for Result<T, E> {
    fn step(self, what: impl fmt::Display) -> Result<T, LaunchError> {
        self.map_err(|error| LaunchError::Other(format!("could not {what}: {}", error.into())))
    }

    fn namespace_step(self, what: &str) -> Result<T, LaunchError> {
        self.map_err(|error| refusal(what, &error.into(), Path::new("/")))
    }
}

fn refusal(what: &str, error: &io::Error, root: &Path) -> LaunchError {
    let is = |key: &str, value: &str| {
        fs::read_to_string(root.join("proc/sys").join(key)).is_ok_and(|text| text.trim() == value)
    };
    let sysctl = |setting: &str| {
        format!("echo {setting} | sudo tee /etc/sysctl.d/60-ccr.conf && sudo sysctl -p /etc/sysctl.d/60-ccr.conf")
    };
    let do_without = "set `sandbox = false` under [agent] in ccr.toml, which lets the agent reach all that you can";
    let (cause, fix) = match error.raw_os_error() {
        Some(libc::ENOSYS) => ("it needs Linux 5.12 or later".into(), format!("upgrade, or {do_without}")),
        Some(libc::ENOSPC) => (
            "the system allows no more namespaces".into(),
            sysctl("user.max_user_namespaces=15000 user.max_mnt_namespaces=15000 | xargs -n1"),
        ),
        Some(libc::EPERM | libc::EACCES | libc::EINVAL) => {
            if [".dockerenv", "run/.containerenv"].iter().any(|mark| root.join(mark).exists()) {
                let options = ["seccomp", "apparmor", "systempaths"].map(|o| format!("--security-opt {o}=unconfined"));
                ("this container refuses user namespaces".into(), format!("docker run {} ...", options.join(" ")))
            } else if is("kernel/unprivileged_userns_clone", "0") {
                ("user namespaces are switched off".into(), sysctl("kernel.unprivileged_userns_clone=1"))
            } else if is("kernel/apparmor_restrict_unprivileged_userns", "1") {
                let load = "sudo tee /etc/apparmor.d/ccrd && sudo apparmor_parser -r /etc/apparmor.d/ccrd";
                ("AppArmor refuses user namespaces to ccrd".into(), format!("ccrctl service apparmor | {load}"))
            } else {
                (format!("the system refused to {what} ({error})"), do_without.into())
            }
        }
        _ => return LaunchError::Other(format!("could not {what}: {error}")),
    };
    LaunchError::Refused { cause, fix }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn advice(file: &str, content: &str) -> String {
        let root = tempfile::tempdir().unwrap();
        let file = root.path().join(file);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, content).unwrap();
        refusal("make namespaces", &io::Error::from_raw_os_error(libc::EPERM), root.path()).to_string()
    }

    #[test]
    fn each_kind_of_refusal_names_its_own_mend() {
        let apparmor = "proc/sys/kernel/apparmor_restrict_unprivileged_userns";
        assert!(advice(apparmor, "1\n").contains("ccrctl service apparmor | sudo tee"));
        assert!(advice(apparmor, "0\n").contains("sandbox = false"));
        assert!(advice("proc/sys/kernel/unprivileged_userns_clone", "0\n").contains("unprivileged_userns_clone=1"));
        assert!(advice(".dockerenv", "").contains("--security-opt seccomp=unconfined"));
    }
}
