//! A running ccrd that is paired with a loopback phone.

use crate::{install, script};
use ccr_testkit::{
    installation::{Installation, Running},
    ntfy::Ntfy,
    whatsapp::WhatsApp,
};
use std::{fs, io::Write, process::Stdio};

/// Writes each prompt down, and answers it.
const CLERK: &str = r#"while read -r line; do echo "$line" >>ledger; echo "got $line"; done"#;

pub struct Linked {
    pub ccrd: Running,
    pub ccr: Installation,
    pub phone: WhatsApp,
    pub ntfy: Ntfy,
}

/// `whatsapp` holds more keys of that table.
pub fn configure(ccr: &Installation, ntfy: &Ntfy, whatsapp: &str) {
    let alerts = format!("[alerts]\nntfy = \"{}\"\n", ntfy.topic());
    ccr.configure(&format!("{}{alerts}[whatsapp]\npace = \"5ms\"\n{whatsapp}\n", script(CLERK)));
}

pub fn linked(whatsapp: &str) -> Linked {
    let (mut ccr, ntfy) = (install(), Ntfy::start());
    let phone = ccr.whatsapp();
    configure(&ccr, &ntfy, whatsapp);
    let ccrd = ccr.start();
    ccr.pair(&phone);
    Linked { ccrd, ccr, phone, ntfy }
}

/// The prompts that the agent has been given.
pub fn ledger(ccr: &Installation) -> Vec<String> {
    fs::read_to_string(ccr.project.join("ledger")).unwrap_or_default().lines().map(str::to_owned).collect()
}

/// `ccr-guard`, as a Claude Code run by hand would call it before `command`.
pub fn hook(ccr: &Installation, command: &str) -> Running {
    let call = serde_json::json!({
        "hook_event_name": "PreToolUse", "session_id": "s", "cwd": ccr.project,
        "tool_name": "Bash", "tool_input": { "command": command },
    });
    let mut guard = Running::start(ccr.command("ccr-guard").stdin(Stdio::piped()));
    guard.child.stdin.take().unwrap().write_all(call.to_string().as_bytes()).unwrap();
    guard
}
