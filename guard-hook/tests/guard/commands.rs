//! Exact verdicts in an empty repository, and what a finding tells.

use crate::{ASKED, BLOCKED, Home, PASSED, cases};
use ccr_guard_hook::{Action, LONGEST_COMMAND, Subject, Verdict::*};
use serde_json::json;

#[test]
fn what_no_owner_means_is_blocked() {
    Home::new().expect(Block, cases(BLOCKED));
}

#[test]
fn what_is_risky_asks() {
    Home::new().expect(Ask, cases(ASKED));
}

#[test]
fn ordinary_work_and_mere_mentions_pass() {
    Home::new().expect(Pass, cases(PASSED));
}

#[test]
fn a_push_names_its_part_folder_and_arguments() {
    let home = Home::new();
    let judgement = home.shell("cargo test && git -C web push -f origin fix | tail -1");
    let rules: Vec<_> = judgement.findings.iter().map(|it| (it.rule.as_str(), it.verb.as_str())).collect();
    assert_eq!(rules, [("git.force-push", "force-push"), ("git.push", "push")]);
    let args = ["-f", "origin", "fix"].map(String::from).into();
    assert_eq!(judgement.findings[0].subject, Subject::Push { dir: home.path("web"), args });
    assert_eq!(judgement.findings[0].part, "git -C web push -f origin fix");
    assert!(!judgement.reversible() && home.shell("git push").reversible());
}

#[test]
fn sudo_is_refused_in_the_sandbox_but_asks_on_another_machine() {
    let mut home = Home::new();
    home.context.sandboxed = true;
    home.expect(Block, ["sudo ls", "sh -c 'doas true'"]);
    home.expect(Ask, ["ssh web sudo ls"]);
    assert!(home.shell("sudo ls").findings[0].reason.contains("sandbox"));
}

#[test]
fn each_of_claudes_tools_has_a_verdict() {
    let home = Home::new();
    let verdict = |tool, input| home.judge(&Action::from_claude(tool, &input)).verdict;
    let harmless = "Task Agent AskUserQuestion CronCreate CronDelete CronList EnterPlanMode EnterWorktree ExitPlanMode \
        ExitWorktree ListAgents ReportFindings ScheduleWakeup SendMessage Skill TaskStop ToolSearch \
        WebSearch Workflow Glob Grep";
    harmless.split(' ').for_each(|tool| assert_eq!(verdict(tool, json!({})), Pass, "{tool}"));
    for tool in ["PowerShell", "SendUserFile", "RemoteTrigger", "Artifact", "mcp__github__get_issue", "Bash"] {
        assert_eq!(verdict(tool, json!({})), Ask, "{tool}");
    }
    assert_eq!(verdict("Monitor", json!({ "command": "rm -rf ~" })), Block);
    assert_eq!(verdict("WebFetch", json!({ "url": "https://example.com" })), Pass);
    assert_eq!(verdict("Grep", json!({ "glob": "**/.env*" })), Ask);
    assert_eq!(verdict("NotebookEdit", json!({ "notebook_path": "../a.ipynb" })), Ask);
    assert_eq!(home.judge(&Action::Publish { summary: "Push fix".into(), details: Vec::new() }).verdict, Ask);
}

#[test]
fn a_megabyte_is_read_to_its_end_and_more_than_the_limit_is_blocked() {
    let home = Home::new();
    let text = "a line of an ordinary file\n".repeat(40_000);
    home.expect(Pass, [format!("cat > a.txt <<EOF\n{text}EOF")]);
    assert_eq!(
        home.shell(&format!("{}git push", "echo one more ordinary line\n".repeat(40_000))).findings[0].verb,
        "push"
    );
    assert_eq!(home.shell(&"x".repeat(LONGEST_COMMAND + 1)).findings[0].rule.as_str(), "shell.oversized");
}

#[test]
fn nesting_of_any_kind_asks_and_leaves_the_stack_alone() {
    let home = Home::new();
    let kinds =
        ["$(", "${a:-", "\"$(", "(", "{ ", "<(", "if ", "a=(", "f() ", "eval ", "env ", "xargs ", "$((", "ssh a "];
    for opener in kinds {
        let judgement = home.shell(&format!("{}x", opener.repeat(3000)));
        assert_eq!(judgement.findings[0].rule.as_str(), "shell.too-complex", "{opener}");
    }
}

#[test]
fn what_multiplies_without_bound_asks() {
    let doubling = format!("x=ab; {}", "x=$x$x; ".repeat(60));
    let calls: String = (0..40).map(|n| format!("f{n}() {{ f{0}; f{0}; }}; ", n + 1)).collect();
    Home::new().expect(Ask, [doubling, calls + "f0", format!("echo {}", "{a,b}".repeat(60))]);
}

#[test]
fn a_comment_hides_no_statement_from_a_database() {
    let home = Home::new();
    let mysql = |text| format!("mysql shop <<'END'\n# The user's rows\n{text};\nEND");
    let mongo = |text| format!("mongosh <<'END'\n// The user's rows\ndb.users.{text}\nEND");
    home.expect(Ask, [mysql("drop table users"), mongo("deleteMany({})")]);
    home.expect(Ask, ["psql -c \"select a #> '{b}' from t; drop table t\""]);
    home.expect(Pass, [mysql("select 1"), mongo("find() // not .drop()")]);
}
