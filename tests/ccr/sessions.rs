//! Sessions, projects and their history, through ccrctl.

use crate::{ECHO, install, script};
use ccr_testkit::installation::{eventually, git};
use std::{fs, path::PathBuf};

#[test]
fn a_prompt_is_one_line_and_the_output_answers_it() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    assert_eq!(ccr.ctl(["say", "--wait", "two\nlines, $(and) `more`"]), "got two lines, $(and) `more`\n");
    ccr.logged(Some("main"), "got two lines");
    let task = &ccr.json(["tasks"])["tasks"][0];
    assert_eq!((task["state"].as_str(), task["by"].as_str()), (Some("done"), Some("owner")));
}

#[test]
fn chat_takes_the_phones_commands() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    let typed = ccr.root().join("typed");
    fs::write(&typed, "/ccr help\n/CCR Say hello there\n/ccr stauts\n").unwrap();
    let output = ccr.command("ccrctl").arg("chat").stdin(fs::File::open(typed).unwrap()).output().unwrap();
    let said = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    for expected in ["allow", "got hello there", "Did you mean status?"] {
        assert!(said.contains(expected), "{said}");
    }
}

#[test]
fn a_second_session_on_a_repository_gets_a_worktree_that_goes_with_it() {
    let ccr = install();
    ccr.repository();
    let _ccrd = ccr.supervise("while read -r line; do $line; done");
    ccr.ctl(["project", "add", "shop", "."]);
    let dir = PathBuf::from(ccr.ctl(["new", "--project", "shop", "--wait", "pwd"]).trim());
    assert!(dir.starts_with(ccr.home.join(".local/share/ccr")) && dir.join("README.md").exists(), "{dir:?}");

    fs::write(dir.join("new.txt"), "fresh\n").unwrap();
    assert!(ccr.ctl(["diff", "shop"]).contains("+fresh"));
    fs::remove_file(dir.join("new.txt")).unwrap();
    ccr.ctl(["remove", "shop"]);
    eventually("the worktree is gone", || (git(&ccr.project, &["branch"]) == "* main" && !dir.exists()).then_some(()));
}

#[test]
fn a_project_is_cloned_from_a_url_and_the_home_is_refused() {
    let ccr = install();
    let url = format!("file://{}", ccr.repository().display());
    ccr.configure(&script("while read -r line; do $line; done"));
    let _ccrd = ccr.start();
    assert_eq!(ccr.json(["project", "add", "copy", &url])["url"], url);
    assert_eq!(ccr.ctl(["new", "--project", "copy", "--wait", "cat README.md"]), "# Shop\n");
    assert!(ccr.refused(["project", "add", "all", ccr.home.to_str().unwrap()]).contains("cannot be a project"));
    assert!(ccr.refused(["new", "--project", "cpoy", "hello"]).contains("copy"));
}

#[test]
fn the_audit_log_pages_and_filters_and_cannot_be_changed() {
    let ccr = install();
    let _ccrd = ccr.supervise(ECHO);
    for text in ["first", "100% sure", "third"] {
        ccr.ctl(["say", text]);
    }
    let page = ccr.json(["audit", "--kind", "command", "-n", "2"]);
    assert_eq!(page["entries"].as_array().unwrap().len(), 2);
    let rest = ccr.json(["audit", "--kind", "command", "--before", &page["next"].to_string()]);
    assert!(rest["entries"][0]["text"].as_str().unwrap().ends_with("first") && rest["next"].is_null(), "{rest}");
    assert_eq!(ccr.json(["audit", "--text", "%"])["entries"].as_array().unwrap().len(), 1);

    let db = rusqlite::Connection::open(ccr.state().join("ccr.db")).unwrap();
    for sql in ["UPDATE audit SET text = ''", "DELETE FROM audit"] {
        assert!(db.execute(sql, []).unwrap_err().to_string().contains("append-only"));
    }
}

#[test]
fn history_past_the_retention_is_removed() {
    let ccr = install();
    ccr.supervise(ECHO).stop();
    let db = rusqlite::Connection::open(ccr.state().join("ccr.db")).unwrap();
    db.execute("INSERT INTO audit VALUES (0, 1000, 'command', 'owner', NULL, NULL, 'ancient', '')", []).unwrap();
    let _ccrd = ccr.supervise(ECHO);
    let count = |text| ccr.json(["audit", "--text", text])["entries"].as_array().unwrap().len();
    eventually("the old entry is gone", || (count("ancient") == 0).then_some(()));
    assert_eq!(count("ccrd started"), 2);
}

#[test]
fn doctor_tries_the_sandbox_and_the_remote() {
    let ccr = install();
    ccr.repository();
    let _ccrd = ccr.supervise(ECHO);
    let checks: serde_json::Value = serde_json::from_slice(&ccr.try_ctl(["--json", "doctor"]).stdout).unwrap();
    let grade =
        |name: &str| checks.as_array().unwrap().iter().find(|check| check["name"] == name).map(|check| &check["grade"]);
    for (name, expected) in [("sandbox", "ok"), ("agent", "ok"), ("git remote", "ok"), ("link", "failed")] {
        assert_eq!(grade(name).and_then(|grade| grade.as_str()), Some(expected), "{name} in {checks:#}");
    }
}
