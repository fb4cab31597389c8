//! Without linger, a user's services stop at logout and do not start at boot.

use crate::systemctl::run;
use serde::Serialize;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "state", rename_all = "snake_case")]
pub enum Linger {
    WasOn,
    TurnedOn,
    /// The owner has to run `fix`.
    Off {
        cause: String,
        fix: String,
    },
}

fn user() -> String {
    nix::unistd::getuid().to_string()
}

pub fn is_on() -> bool {
    run("loginctl", &["show-user", &user(), "--property=Linger", "--value"]).is_ok_and(|answer| answer == "yes")
}

pub fn turn_on() -> Linger {
    if is_on() {
        return Linger::WasOn;
    }
    match run("loginctl", &["enable-linger", &user()]) {
        Ok(_) => Linger::TurnedOn,
        Err(cause) => Linger::Off { cause, fix: format!("sudo loginctl enable-linger {}", user()) },
    }
}
