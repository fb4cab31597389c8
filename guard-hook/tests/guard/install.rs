//! Editing the agents' settings.

use crate::Home;
use ccr_guard_hook::{hook::Agent, install, uninstall};
use serde_json::Value;
use std::{fs, os::unix::fs::symlink, path::Path};

const THEIRS: &str = r#"{
  "theme": "dark",
  "hooks": {
    "PreToolUse": [
      {"matcher": "Bash", "hooks": [{"type": "command", "command": "audit ccr-guard"}]}
    ]
  },
  "env": {"B": 1.50, "A": 2}
}
"#;

#[test]
fn uninstalling_gives_back_the_settings_as_they_were() {
    let home = Home::new();
    home.write("~/dotfiles/claude.json", THEIRS);
    fs::create_dir(home.path("~/.claude")).unwrap();
    symlink(home.path("~/dotfiles/claude.json"), home.path("~/.claude/settings.json")).unwrap();
    let text = || fs::read_to_string(home.path("~/dotfiles/claude.json")).unwrap();
    install(Agent::Claude, &home.paths, Path::new("/old/ccr-guard")).unwrap();
    install(Agent::Claude, &home.paths, Path::new("/my tools/ccr-guard")).unwrap();
    let groups = serde_json::from_str::<Value>(&text()).unwrap()["hooks"]["PreToolUse"].take();
    assert_eq!(groups.as_array().unwrap().len(), 2);
    assert_eq!(groups[1]["hooks"][0]["command"], "'/my tools/ccr-guard' claude --timeout 3600");
    assert_eq!(groups[1]["hooks"][0]["onFailure"], "block");
    assert!(uninstall(Agent::Claude, &home.paths).unwrap().changed);
    assert_eq!(text(), THEIRS);
}

#[test]
fn doing_it_twice_changes_nothing() {
    let home = Home::new();
    for agent in Agent::ALL {
        let add = || install(agent, &home.paths, Path::new("/bin/ccr-guard")).unwrap().changed;
        let remove = || uninstall(agent, &home.paths).unwrap().changed;
        assert_eq!([remove(), add(), add(), remove(), remove()], [false, true, false, true, false], "{agent}");
    }
}

#[test]
fn settings_that_cannot_be_read_are_left_alone() {
    let home = Home::new();
    for (text, cause) in [("{\n\"a\": 1,,\n}", "line 2"), ("[]", "expected a map"), (r#"{"hooks": 1}"#, "\"hooks\"")] {
        home.write("~/.gemini/settings.json", text);
        let error = install(Agent::Gemini, &home.paths, Path::new("/bin/ccr-guard")).unwrap_err();
        assert!(error.message.contains(cause), "{error}");
        assert_eq!(fs::read_to_string(error.file).unwrap(), text);
    }
}

#[test]
fn comments_and_windows_line_ends_are_kept() {
    let home = Home::new();
    let theirs = "\u{feff}{\r\n\t// Mine, é\r\n\t\"url\": \"http://a/\\\"//\" /* why */ // so\r\n}";
    home.write("~/.gemini/settings.json", theirs);
    let file = install(Agent::Gemini, &home.paths, Path::new("/bin/ccr-guard")).unwrap().file;
    assert!(fs::read_to_string(&file).unwrap().contains("\"timeout\": 3600000"));
    uninstall(Agent::Gemini, &home.paths).unwrap();
    assert_eq!(fs::read_to_string(file).unwrap(), theirs);
}

#[test]
fn a_hook_that_shares_the_guards_group_stays() {
    let home = Home::new();
    let group = |hooks| format!(r#"{{"hooks": {{"PreToolUse": [{{"matcher": "*", "hooks": [{hooks}]}}]}}}}"#);
    home.write("~/.codex/hooks.json", &group(r#"{"command": "ccr-guard"},{"command": "audit"}"#));
    let file = uninstall(Agent::Codex, &home.paths).unwrap().file;
    assert_eq!(fs::read_to_string(file).unwrap(), group(r#"{"command": "audit"}"#));
}
