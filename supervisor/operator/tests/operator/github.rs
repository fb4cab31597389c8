//! Reading pull requests and workflow runs, and GitHub's refusals.

use crate::assert_has;
use crate::session::*;
use ccr_config::Secret;
use ccr_testkit::github::{Job, Pull, READER_TOKEN, RateLimit, Remark, Run, Step, TOKEN};
use serde_json::json;
use std::time::{Duration, SystemTime};

fn step(name: &str, passed: bool, output: &str) -> Step {
    Step { name: name.into(), passed, output: output.into() }
}

fn passing(name: String) -> Job {
    Job { name, steps: vec![step("make", true, "fine")] }
}

#[test]
fn a_summary_has_the_diff_without_secrets_and_remarks_from_every_page() {
    let mut session = Session::new();
    session.github.commit("tax", "Add tax", &[("src/tax.py", "RATE = 0.2\n"), (".env", "PASSWORD=hunter2\n")]);
    let mut remarks: Vec<_> = (1..=130).map(|n| Remark::Comment(format!("comment {n}"))).collect();
    remarks.push(Remark::Review { state: "CHANGES_REQUESTED", body: "Needs a test.".into() });
    remarks.push(Remark::OnLine { path: "src/tax.py".into(), line: 1, body: "Why 0.2?".into() });
    let (title, head, base) = ("Add tax".into(), "tax".into(), "main".into());
    session.github.add_pull(Pull { title, head, base, remarks, ..Pull::default() });
    let summary = session.tool("summarize_pull_request", json!({"number": 1}));
    assert_has(&summary, &["#1 Add tax (open)", "from tax into main", "1 commit, 2 files, +2 -0", "+RATE = 0.2"]);
    assert_has(&summary, &["(changes requested): Needs a test.", "on src/tax.py:1: Why 0.2?", "comment 130"]);
    assert!(!summary.contains("hunter2"), "{summary}");

    assert_has(&session.tool("summarize_pull_request", json!({})), &["main has no open pull request"]);
    session.tool("create_branch", json!({"name": "tax", "existing": true}));
    assert_eq!(session.tool("summarize_pull_request", json!({})), summary);
}

#[test]
fn runs_are_listed_newest_first_by_branch_and_status() {
    let mut session = Session::new();
    session.github.commit("fix/a&b", "Fix it", &[("a", "a")]);
    for (branch, passed) in [("main", false), ("fix/a&b", false), ("fix/a&b", true)] {
        let jobs = vec![Job { name: "test".into(), steps: vec![step("make", passed, "")] }];
        session.github.add_run(Run { branch: branch.into(), jobs });
    }
    let mut ids = |filter| {
        let listed = session.tool("list_workflow_runs", filter);
        listed.lines().map(|line| line.split(':').next().unwrap()).collect::<Vec<_>>().join(", ")
    };
    assert_eq!(ids(json!({})), "Run 3, Run 2, Run 1");
    assert_eq!(ids(json!({"branch": "fix/a&b", "status": "failure"})), "Run 2");
    assert_eq!(ids(json!({"limit": 1})), "Run 3");
}

#[test]
fn a_failed_run_shows_the_log_of_the_failing_step_alone_and_the_token_does_not_follow_it() {
    let mut session = Session::new();
    let output = format!("{}\x1b[31mFAILED\x1b[0m test_total: expected 3", "passed\n".repeat(10_000));
    let steps = vec![step("checkout", true, "Cloning"), step("pytest", false, &output), step("tidy", true, "Removing")];
    let mut jobs: Vec<_> = (0..120).map(|n| passing(format!("shard {n}"))).collect();
    jobs.push(Job { name: "unit".into(), steps });
    session.github.add_run(Run { branch: "main".into(), jobs });
    let details = session.tool("workflow_run_details", json!({"run_id": 1}));
    assert_has(&details, &["unit failed at the step \"pytest\"", "\nFAILED test_total: expected 3\n"]);
    assert!(details.ends_with("exit code 1.") && !details.contains("Cloning"), "{details}");
    let downloads = session.github.storage_requests();
    assert_eq!(downloads.iter().map(|request| request.header("authorization")).collect::<Vec<_>>(), [None]);
}

#[test]
fn a_short_rate_limit_is_waited_out_with_one_retry() {
    let mut session = Session::new();
    session.tool("list_files", json!({}));
    for limit in [|until| RateLimit::Primary { until }, |until| RateLimit::Secondary { until }] {
        let before = session.github.requests().len();
        session.github.limit_rate(limit(SystemTime::now() + Duration::from_secs(2)));
        assert_eq!(session.tool("list_workflow_runs", json!({})), "No workflow runs match.");
        assert!(session.github.requests().len() - before <= 2);
    }
}

#[test]
fn a_long_rate_limit_is_reported_with_its_end() {
    let mut session = Session::new();
    session.github.limit_rate(RateLimit::Primary { until: SystemTime::now() + Duration::from_secs(30 * 60 - 2) });
    assert_has(&session.tool("list_workflow_runs", json!({})), &["rate limit is used up", "in 30 minutes"]);
}

#[test]
fn each_refusal_comes_with_advice() {
    let mut session = Session::new();
    for (token, advice) in [
        (Some("ghp_expired"), ["401: Bad credentials", "wrong or has expired"]),
        (Some(READER_TOKEN), ["403: Resource not accessible", "needs \"Actions: read\" on acme/shop"]),
        (Some(TOKEN), ["404: Not Found", "Check the number"]),
        (None, ["404: Not Found", "must set github_token"]),
    ] {
        session.kill();
        session.brief.model.github_token = token.map(Secret::new);
        assert_has(&session.tool("workflow_run_details", json!({"run_id": 7})), &advice);
    }
}

#[test]
fn a_pull_request_that_github_finds_invalid_gives_its_reason() {
    let mut session = Session::new();
    session.github.refuse_drafts();
    session.push_fix();
    let refusal = session.allowed_tool("create_pull_request", json!({"title": "Fix", "draft": true}));
    assert_has(&refusal, &["422: Validation Failed: Draft pull requests are not supported", "Correct what it names"]);
}
