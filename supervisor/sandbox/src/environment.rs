//! The variables that a session does not inherit.

use std::ffi::OsStr;

const PREFIXES: &[&str] = &["CCR_", "DBUS_", "LISTEN_FD", "MEMORY_PRESSURE_", "WAHA_", "WATCHDOG_", "WHATSAPP_"];

const NAMES: &[&str] = &[
    "CREDENTIALS_DIRECTORY",
    "DISPLAY",
    "HYPRLAND_INSTANCE_SIGNATURE",
    "I3SOCK",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "KITTY_LISTEN_ON",
    "LISTEN_PID",
    "MAINPID",
    "MANAGERPID",
    "NOTIFY_SOCKET",
    "NVIM",
    "SESSION_MANAGER",
    "STY",
    "SWAYSOCK",
    "SYSTEMD_EXEC_PID",
    "TMUX",
    "TMUX_PANE",
    "VSCODE_IPC_HOOK_CLI",
    "WAYLAND_DISPLAY",
    "WEZTERM_UNIX_SOCKET",
    "XAUTHORITY",
    "ZELLIJ",
];

/// Whether a variable is ccr's own, or leads to something that runs commands outside the session.
pub fn is_withheld(name: &OsStr) -> bool {
    name.to_str().is_some_and(|name| NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix)))
}
