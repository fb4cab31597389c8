//! A stand-in ACP agent with no model, so that what is timed is ccr. It asks about commands and never runs them.
//!
//! | Prompt | What it does | Answer |
//! |---|---|---|
//! | `calls N` | Asks about N harmless commands | Each wait |
//! | `stamp` | Nothing | When the prompt came |
//! | `risk` | Asks about a push | When it asked, and when it was answered |
//! | `job NAME` | Writes `ran NAME` in the ledger | `done NAME` |
//! | `push NAME` | Asks about a push, and if allowed writes `pushed NAME` | `done NAME` |
//!
//! Times are in microseconds.

use serde_json::{Value, json};
use std::{
    fs::File,
    io::{self, Write},
    os::unix::process::CommandExt,
    process::{Command, Stdio},
    time::{Instant, SystemTime, UNIX_EPOCH},
};

pub const HARMLESS: [&str; 4] = [
    "git status",
    "cargo test --workspace 2>&1 | tail -20",
    "grep -rn 'fn main' src | head",
    "ls -la && cat README.md",
];

pub fn micros_now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_micros() as u64
}

/// The `[agent]` table that runs it.
pub fn toml(detach: bool) -> String {
    let flag = if detach { ", \"--detach\"" } else { "" };
    format!("[agent]\nkind = \"acp\"\ncommand = [{}, \"agent\"{flag}]\n", json!(std::env::current_exe().unwrap()))
}

pub fn run(detach: bool) {
    if detach {
        // ccr must end it.
        #[allow(clippy::zombie_processes)]
        Command::new("sleep").arg("1d").process_group(0).stdin(Stdio::null()).stdout(Stdio::null()).spawn().unwrap();
    }
    loop {
        let request = read();
        let result = match request["method"].as_str() {
            Some("initialize") => json!({"protocolVersion": 1, "agentCapabilities": {"loadSession": true}}),
            Some("session/new" | "session/load") => json!({"sessionId": "s"}),
            Some("session/prompt") => {
                let text = answer(request["params"]["prompt"][0]["text"].as_str().unwrap());
                update(json!({"sessionUpdate": "agent_message_chunk", "content": {"type": "text", "text": text}}));
                json!({"stopReason": "end_turn"})
            }
            _ => continue,
        };
        write(json!({"id": request["id"], "result": result}));
    }
}

fn answer(prompt: &str) -> String {
    let timed = |command| {
        let start = Instant::now();
        assert!(is_allowed(command));
        start.elapsed().as_micros().to_string()
    };
    match prompt.split_once(' ').unwrap_or((prompt, "")) {
        ("calls", count) => {
            HARMLESS.into_iter().cycle().take(count.parse().unwrap()).map(timed).collect::<Vec<_>>().join(" ")
        }
        ("stamp", _) => format!("stamp {}", micros_now()),
        ("risk", _) => {
            let asked = micros_now();
            assert!(is_allowed("git push origin fix"));
            format!("risk {asked} {}", micros_now())
        }
        (verb @ ("job" | "push"), name) => {
            record("ran", name);
            if verb == "job" {
                assert!(HARMLESS.into_iter().all(is_allowed));
            } else if is_allowed(&format!("git push origin HEAD:{name}")) {
                record("pushed", name);
            }
            format!("done {name}")
        }
        _ => "noted".to_owned(),
    }
}

fn record(what: &str, name: &str) {
    let mut ledger = File::options().append(true).create(true).open("ledger").unwrap();
    ledger.write_all(format!("{what} {name}\n").as_bytes()).unwrap();
}

fn is_allowed(command: &str) -> bool {
    let id = micros_now().to_string();
    let options =
        [("yes", "allow_once"), ("no", "reject_once")].map(|(id, kind)| json!({"optionId": id, "kind": kind}));
    let call = json!({"toolCallId": id, "kind": "execute", "title": command, "rawInput": {"command": command}});
    let params = json!({"sessionId": "s", "toolCall": call, "options": options});
    write(json!({"id": id, "method": "session/request_permission", "params": params}));
    let answer = std::iter::repeat_with(read).find(|message| message["id"] == id).unwrap();
    update(json!({"sessionUpdate": "tool_call_update", "toolCallId": id, "status": "completed"}));
    answer["result"]["outcome"]["optionId"] == "yes"
}

/// Answers ccr's probes on the way.
fn read() -> Value {
    loop {
        let Some(Ok(line)) = io::stdin().lines().next() else { std::process::exit(0) };
        let message: Value = serde_json::from_str(&line).unwrap();
        if message["method"] != "_ccr/ping" {
            return message;
        }
        write(json!({"id": message["id"], "error": {"code": -32601, "message": "Method not found"}}));
    }
}

fn update(update: Value) {
    write(json!({"method": "session/update", "params": {"sessionId": "s", "update": update}}));
}

fn write(mut message: Value) {
    message["jsonrpc"] = "2.0".into();
    io::stdout().write_all(format!("{message}\n").as_bytes()).unwrap();
}
