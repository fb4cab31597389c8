//! Tells systemd how ccrd is doing. Outside a unit these do nothing.

use sd_notify::NotifyState;
use std::time::Duration;

pub fn ready() {
    send(NotifyState::Ready);
}

/// The line that `systemctl --user status ccr` shows.
pub fn status(text: &str) {
    // A second line would be read as another message.
    send(NotifyState::Status(&text.replace(char::is_control, " ")));
}

pub fn stopping() {
    send(NotifyState::Stopping);
}

pub fn feed_watchdog() {
    send(NotifyState::Watchdog);
}

/// How often to call [`feed_watchdog`]: half of the time that systemd allows. `None` with no watchdog.
pub fn watchdog_period() -> Option<Duration> {
    sd_notify::watchdog_enabled().map(|allowed| allowed / 2)
}

fn send(state: NotifyState) {
    // If systemd cannot hear, its own timeouts deal with that.
    let _ = sd_notify::notify(&[state]);
}
