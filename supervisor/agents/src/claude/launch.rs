//! The launch that makes Claude Code ask about every tool call, and the proof that it took effect.

use crate::{Start, driver::Launch};
use serde_json::{Value, json};
use std::path::Path;

const FLAGS: &str = "-p --input-format stream-json --output-format stream-json --verbose --replay-user-messages \
    --permission-prompt-tool stdio --permission-mode default --strict-mcp-config";

const SCRUBBED: &[&str] = &[
    // These turn off the hook that reports the current folder.
    "CLAUDE_CODE_SIMPLE",
    "CLAUDE_CODE_SAFE_MODE",
    // Would run a tool call again after a crash.
    "CLAUDE_CODE_RESUME_INTERRUPTED_TURN",
    // Would retry at a usage limit for ever, and so hide it.
    "CLAUDE_CODE_RETRY_WATCHDOG",
    // Would leave nothing to resume.
    "CLAUDE_CODE_SKIP_PROMPT_HISTORY",
    // Inherited when ccrd is started from inside Claude Code.
    "CLAUDECODE",
    "CLAUDE_CODE_ENTRYPOINT",
];

pub(crate) fn launch(start: &Start) -> Launch {
    let settings = json!({
        "permissions": {"ask": ["*"]},
        "disableSkillShellExecution": true,
        "disableAllHooks": false,
        "sandbox": {"autoAllowBashIfSandboxed": false},
        // A settings file can set variables too.
        "env": {"CLAUDE_CODE_SIMPLE": "0", "CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "0"},
    });
    let mut argv = start.command.clone();
    argv.extend(FLAGS.split(' ').map(str::to_owned));
    if let Some(file) = &start.mcp_config {
        argv.extend(["--mcp-config".to_owned(), file.display().to_string()]);
    }
    // A project's own hook could otherwise answer a permission request before ccr does.
    argv.extend(["--managed-settings".to_owned(), json!({"allowManagedHooksOnly": true}).to_string()]);
    argv.extend(["--settings".to_owned(), settings.to_string()]);
    argv.extend(match &start.resume {
        Some(conversation) => ["--resume".to_owned(), conversation.0.clone()],
        None => ["--session-id".to_owned(), start.fresh.to_string()],
    });
    let mut switches = vec!["CLAUDE_CODE_EMIT_SESSION_STATE_EVENTS"];
    if start.command.iter().any(|word| word == "--bare") {
        // With no hook to report the shell's folder, it must stay where it started.
        switches.push("CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR");
    }
    let env = switches.into_iter().map(|name| (name.to_owned(), "1".to_owned())).collect();
    Launch { argv, env, scrubbed: SCRUBBED }
}

/// Checks the answer to `get_settings`. One bad value voids a whole source of settings, silently.
pub(super) fn verify(settings: &Value) -> Result<(), String> {
    if let Some(error) = settings["errors"].get(0) {
        let parts: Vec<_> = ["file", "path", "message"].iter().filter_map(|key| error[key].as_str()).collect();
        let what = if parts.is_empty() { error.to_string() } else { parts.join(": ") };
        return Err(format!("Claude Code rejects one of its settings ({what}). Correct it, then restart the session."));
    }
    let effective = &settings["effective"];
    let asks = effective["permissions"]["ask"].as_array().is_some_and(|rules| rules.iter().any(|rule| rule == "*"));
    let held = [
        ("permissions.ask", asks && effective["allowManagedPermissionRulesOnly"] != true),
        ("allowManagedHooksOnly", effective["allowManagedHooksOnly"] == true),
        ("disableSkillShellExecution", effective["disableSkillShellExecution"] == true),
        ("sandbox.autoAllowBashIfSandboxed", effective["sandbox"]["autoAllowBashIfSandboxed"] == false),
    ];
    match held.iter().find(|(_, held)| !held) {
        None => Ok(()),
        Some((key, _)) => Err(format!(
            "Claude Code did not apply the setting {key}, so tools could run unasked. \
             Update Claude Code, or see whether an administrator's policy overrides it."
        )),
    }
}

/// The owner's Claude Code hooks and MCP servers that a session in `dir` runs without, one line for each.
pub fn turned_off(home: &Path, dir: &Path) -> Vec<String> {
    // A file that is missing or broken gives Claude Code nothing either.
    let read = |file: &Path| -> Value {
        std::fs::read(file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok()).unwrap_or_default()
    };
    let names =
        |table: &Value| table.as_object().into_iter().flat_map(|table| table.keys().cloned()).collect::<Vec<_>>();
    let mut found = Vec::new();
    for file in
        [home.join(".claude/settings.json"), dir.join(".claude/settings.json"), dir.join(".claude/settings.local.json")]
    {
        let settings = read(&file);
        for event in names(&settings["hooks"]) {
            let groups = settings["hooks"][&event].as_array().into_iter().flatten();
            let mut hooks = groups.filter_map(|group| group["hooks"].as_array()).flatten();
            // The session has the guard anyway. Commands stay out of the list, as they may hold tokens.
            if hooks.any(|hook| !hook["command"].as_str().is_some_and(|command| command.contains("ccr-guard"))) {
                found.push(format!("{event} hook in {}", file.display()));
            }
        }
    }
    let (user_file, project_file) = (home.join(".claude.json"), dir.join(".mcp.json"));
    let (user, project) = (read(&user_file), read(&project_file));
    let local = &user["projects"][dir.to_string_lossy().as_ref()];
    for (scope, file) in [(&user, &user_file), (local, &user_file), (&project, &project_file)] {
        found.extend(names(&scope["mcpServers"]).iter().map(|name| format!("MCP server {name} in {}", file.display())));
    }
    found
}
