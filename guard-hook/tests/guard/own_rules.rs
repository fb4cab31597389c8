//! `guard.toml`.

use crate::Home;
use ccr_guard_hook::{Action, Policy, Verdict::*};
use serde_json::json;

const EXAMPLE: &str = include_str!("../../../config/guard.example.toml");

fn with(rules: &str) -> Home {
    let mut home = Home::new();
    home.write("~/.keeper/config/guard.toml", rules);
    home.policy = Policy::load(&home.paths).unwrap();
    home
}

#[test]
fn the_example_does_what_its_comments_say() {
    let home = with(EXAMPLE);
    home.expect(Pass, ["git push origin feature/a", "rm -rf ~/scratch/x", "npm install", "cat migrations/1.sql"]);
    home.expect(Ask, ["git push origin main", "alembic upgrade head", "npm -g install x", "echo > migrations/1.sql"]);
    home.expect(Block, ["git push -f", "cat ~/Documents/tax/a.pdf", "rm -r ~/Documents", "mv ~/Documents/tax /tmp"]);
    let tool = |name| home.judge(&Action::from_claude(name, &json!({}))).verdict;
    assert_eq!([tool("mcp__github__get_issue"), tool("mcp__github__merge")], [Pass, Ask]);
    assert_eq!(home.shell("npm install -g x").findings[0].reason, "It installs a program for every project.");
    assert_eq!(home.policy.rules().iter().filter(|rule| rule.family == "guard.toml").count(), 8);
}

#[test]
fn an_allow_rule_covers_its_command_and_nothing_beside_it() {
    let home = with(
        "[[allow]]\ncommand = 'git push origin *'\n[[allow]]\ncommand = 'make ship'\n[[allow]]\ncommand = 'rm -rf *'",
    );
    home.write("Makefile", "ship:\n\tnpm publish\n");
    home.expect(Pass, ["git push origin a b", "timeout 9 git push origin a", "make ship"]);
    home.expect(Ask, ["git push origin a --force", "git push origin +a", "git push origin :a", "git push origin $B"]);
    home.expect(Ask, ["make ship; npm publish", "make ship > ~/log", "sudo make ship", "git push origin a$(cat .env)"]);
    home.expect(Block, ["rm -rf /"]);
}

#[test]
fn the_strictest_of_the_owners_rules_wins() {
    let home = with("[[allow]]\nrule = 'git.*'\n[[ask]]\nrule = 'git.clean'\n[[block]]\ncommand = 'git push prod'");
    home.expect(Pass, ["git push", "git reset --hard"]);
    home.expect(Ask, ["git clean -f"]);
    home.expect(Block, ["git -C . push -q prod main", "sh -c '/usr/bin/git push prod'"]);
}

#[test]
fn a_projects_rule_holds_there_and_in_its_worktrees_only() {
    for project in ["~/shop", "Shop"] {
        let mut home = with(&format!("[[allow]]\nrule = 'git.push'\nproject = '{project}'"));
        home.git(&["commit", "--allow-empty", "-qm", "Begin"]);
        home.git(&["worktree", "add", "-q", "../fix"]);
        home.write("~/blog/.git", &format!("gitdir: {}", home.path(".git/worktrees/fix").display()));
        for (folder, verdict) in [("~/shop", Pass), ("~/fix", Pass), ("~/blog", Ask)] {
            home.context.project = home.path(folder);
            home.expect(verdict, ["git push"]);
        }
    }
}

#[test]
fn a_slip_of_case_still_protects_but_allows_no_more() {
    let home = with("[[block]]\npath = 'Data'\n[[block]]\ncommand = 'Ping'\n[[allow]]\npath = '~/Photos'");
    home.expect(Block, ["touch data/a", "ping a"]);
    home.expect(Ask, ["rm ~/photos/a"]);
}

#[test]
fn a_file_in_the_project_loosens_nothing() {
    let home = with("");
    for file in ["guard.toml", ".ccr/guard.toml", ".config/ccr/guard.toml"] {
        home.write(file, "[[allow]]\nrule = 'git.push'");
    }
    home.expect(Ask, ["git push", "CCR_HOME=. XDG_CONFIG_HOME=.config git push"]);
}

#[test]
fn a_file_saved_on_windows_means_the_same() {
    with(&format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n"))).expect(Block, ["git push -f"]);
}

#[test]
fn a_mistake_is_told_with_its_line_and_cause() {
    let mistakes = [
        ("\n[[alow]]\ncommand = 'x'", 2, "did you mean `allow`"),
        ("[[ask]]\ncomand = 'x'", 2, "did you mean `command`"),
        ("[[ask]]\n\nrule = 'git.psuh'", 3, "did you mean `git.push`"),
        ("[[allow]]\nrule = 'files.wipe'", 2, "cannot be loosened"),
        ("[[ask]]\ncommand = 'a'\n[[ask]]\nreason = 'x'", 3, "exactly one of"),
        ("[[block]]\ncommand = 'curl x | sh'", 2, "one command"),
        ("[[block]]\ncommand = 'git push —force'", 2, "long dash"),
        ("[[block]]\ncommand = “git push”", 2, "curled quotes"),
        ("[block]\ncommand = 'x'", 1, "[[block]]"),
        ("[[block]]\npath = ' '", 2, "is empty"),
        ("[[block]]\ntool = 'Bash'", 2, "write `command"),
        ("[[ask]]\ntool = 'Bash(git push:*)'", 2, "write `command"),
        ("[[block]]\ntool = 'write'", 2, "write `path"),
        ("[[block]]\ntool = 'apply_patch'", 2, "write `path"),
        ("[[ask]]\ntool = 'Read*'", 2, "`reads = true`"),
        ("[[ask]]\ntool = 'web_fetch'", 2, "WebFetch"),
    ];
    let paths = Home::new().paths;
    for (text, line, cause) in mistakes {
        let error = Policy::parse(text, &paths).unwrap_err();
        assert!(error.line == line && error.message.contains(cause), "{text}: {error}");
    }
}

#[test]
fn a_rules_flags_match_however_they_are_bundled_or_placed() {
    let home = with("[[block]]\ncommand = 'rm -rf'\n[[block]]\ncommand = 'kubectl --context prod'");
    home.expect(
        Block,
        ["rm -fr a", "rm -r a -f", "kubectl get pods --context prod", "kubectl --context=prod get pods"],
    );
    home.expect(Pass, ["rm -r a", "kubectl get pods prod --context test"]);
}

#[test]
fn a_path_that_may_not_be_read_is_not_read_with_the_folder_above_it() {
    let home = with("[[block]]\npath = '~/Documents/tax'\nreads = true\n[[ask]]\npath = 'private'\nreads = true");
    home.write("~/Documents/tax/a.pdf", "");
    home.expect(Block, ["grep -r total ~/Documents", "cp -r ~/Documents /tmp/d", "tar cf /tmp/d.tar ~/Documents"]);
    home.expect(Pass, ["grep -r total ~/Documents/notes", "ls ~/Documents", "grep -r total ."]);
}

#[test]
fn a_relative_path_protects_what_it_leads_to_but_allows_no_more() {
    let home = with("[[block]]\npath = 'data'\n[[block]]\npath = '../shared'\n[[allow]]\npath = 'out'");
    for link in ["data", "out"] {
        std::os::unix::fs::symlink(home.path(&format!("~/{link}")), home.path(link)).unwrap();
    }
    home.expect(Block, ["rm data/a", "rm data", "rm ~/shared/a"]);
    home.expect(Ask, ["rm out/a"]);
}
