//! Runs ccrd as a systemd user service: the unit, installing it, readiness and the watchdog.

mod apparmor;
mod environment;
mod error;
mod linger;
pub mod notify;
mod service;
mod ssh_agent;
mod systemctl;
mod unit;

pub use apparmor::apparmor_profile;
pub use error::ServiceError;
pub use linger::Linger;
pub use service::{Inspection, Install, Installed, inspect, install, start, stop, uninstall};
pub use ssh_agent::find_ssh_agent;

pub const UNIT: &str = "ccr.service";

/// ccrd's status when its settings are bad (`EX_CONFIG`). The unit does not restart it.
pub const EXIT_BAD_CONFIG: u8 = 78;

/// ccrd's status when a healthy ccrd runs already (`EX_TEMPFAIL`). The unit does not restart it.
pub const EXIT_ALREADY_RUNNING: u8 = 75;
