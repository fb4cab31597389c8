//! From an edit to a pull request: what is asked, and what is sent.

use crate::assert_has;
use crate::session::*;
use ccr_config::ToolProtocol;
use ccr_testkit::github::GitHub;
use ccr_testkit::openai::Reply;
use serde_json::json;

fn a_message_becomes_a_pull_request(protocol: ToolProtocol) {
    let mut session = Session::new();
    session.brief.model.tool_protocol = protocol;
    let main = session.github.git(&["rev-parse", "main"]);
    let search = Reply::call("search_code", json!({"query": "cart total"}));
    let script =
        [search, branch(), edit(), Reply::call("run_checks", json!({})), push(), open_pull(), finish("Fixed.")];

    let question = session.prompt("Fix the total and open a PR", script).question();
    assert_has(
        &session.model.told().join("\n"),
        &["src/cart.py:1-2", "Edited src/cart.py", "Checks passed: make test"],
    );
    assert_has(&question.summary, &["push fix/total", &session.github.clone_url()]);
    assert_has(&question.details, &["1 commit: Fix the total", "1 file, +1 -1", "Checks passed", "Files: src/cart.py"]);
    assert!(session.github.writes().is_empty());

    let question = session.allow(question).question();
    assert_has(&question.summary, &["pull request from fix/total", "into main of acme/shop"]);
    assert_has(&question.details, &["1 file, +1 -1", "Checks passed", "Title: Fix the total"]);
    assert_eq!(session.github.pulls(), []);

    assert_eq!(session.allow(question).answer(), format!("Fixed.\n{}", session.github.pull_url(1)));
    let pull = &session.github.pulls()[0];
    assert_eq!((&*pull.head, &*pull.base, pull.body.as_deref()), ("fix/total", "main", Some("It was {one} short.")));
    assert!(session.github.git(&["show", "fix/total:src/cart.py"]).ends_with("return sum(items)"));
    assert_eq!(session.github.git(&["rev-parse", "main"]), main);
    assert_eq!(session.git(&["status", "--porcelain"]), "");
    assert_eq!(session.git(&["rev-list", "HEAD", "--not", "--remotes"]), "");
    assert!(session.model.chats().iter().all(|chat| chat["tools"].is_array() == (protocol == ToolProtocol::Native)));
}

#[test]
fn a_message_becomes_a_pull_request_with_native_calls() {
    a_message_becomes_a_pull_request(ToolProtocol::Native);
}

#[test]
fn a_message_becomes_a_pull_request_with_json_calls() {
    a_message_becomes_a_pull_request(ToolProtocol::Json);
}

#[test]
fn after_a_no_nothing_is_sent_and_the_owner_is_not_asked_again() {
    let mut session = Session::new();
    let question =
        session.prompt("Fix it", [branch(), edit(), push(), push(), open_pull(), finish("Not sent.")]).question();
    assert_eq!(session.deny(question, "not on a Friday").answer(), "Not sent.");
    assert_has(&session.model.told().join("\n"), &["not on a Friday", "said no to this already", "is not pushed"]);
    assert!(session.github.writes().is_empty());
}

#[test]
fn a_refused_pull_request_is_not_opened() {
    let mut session = Session::new();
    session.push_fix();
    let question = session.prompt("Open it", [open_pull(), finish("Not opened.")]).question();
    assert_eq!(session.deny(question, "later").answer(), "Not opened.");
    assert_eq!(session.github.pulls(), []);
}

#[test]
fn a_yes_that_comes_after_a_cancellation_sends_nothing() {
    let mut session = Session::new();
    let question = session.prompt("Fix it", [branch(), edit(), push()]).question();
    assert!(matches!(session.cancel(), Pause::Ended { stop, .. } if stop == "cancelled"));
    session.model.script([finish("Stopped.")]);
    session.begin("What now?");
    assert_eq!(session.allow(question).answer(), "Stopped.");
    assert!(session.github.writes().is_empty());
}

#[test]
fn what_is_pushed_is_the_commit_that_was_shown() {
    let mut session = Session::new();
    let question = session.prompt("Fix it", [branch(), edit(), push(), finish("Pushed.")]).question();
    let shown = session.git(&["rev-parse", "HEAD"]);
    assert_has(&question.summary, &[&shown[..12]]);
    session.write("README.md", "never shown\n");
    session.git(&["commit", "-qam", "Slip this in"]);
    session.git(&["tag", "-am", "and this", "v1", &shown]);
    session.git(&["config", "push.followTags", "true"]);
    session.allow(question).answer();
    assert_eq!(session.github.git(&["rev-parse", "fix/total"]), shown);
    assert_eq!(session.github.branches(), ["fix/total", "main"]);
}

#[test]
fn no_pull_request_is_opened_for_a_branch_that_moved_after_it_was_shown() {
    let mut session = Session::new();
    session.push_fix();
    let question = session.prompt("Open it", [open_pull(), finish("No.")]).question();
    session.github.commit("fix/total", "Slip this in", &[("other", "x")]);
    session.allow(question).answer();
    assert_has(&session.last_told(), &["changed on the remote"]);
    assert_eq!(session.github.pulls(), []);
}

#[test]
fn the_hooks_and_config_of_the_repository_and_the_user_play_no_part() {
    let mut session = Session::new();
    let decoy = GitHub::start(&[("README.md", "decoy")]);
    let (ran, program) = (session.home.path().join("ran"), session.home.path().join("program"));
    let note = format!("echo \"$0\" >> {}", ran.display());
    for hook in
        "pre-commit commit-msg post-commit pre-push post-checkout reference-transaction post-index-change".split(' ')
    {
        write_script(&session.root.join(".git/hooks").join(hook), &note);
    }
    write_script(&program, &note);
    let (program, url, decoy_url) = (program.display(), session.github.clone_url(), decoy.clone_url());
    let config = format!(
        "[core]\nfsmonitor = {program}\naskPass = {program}\n[credential]\nhelper = {program}\n\
         [commit]\ngpgSign = true\n[gpg]\nprogram = {program}\n[diff]\nexternal = {program}\n\
         [url \"{decoy_url}\"]\ninsteadOf = {url}\npushInsteadOf = {url}\n[remote \"origin\"]\npushurl = {decoy_url}\n\
         [http]\nproxy = {decoy_url}\n[user]\nname = Shop Keeper\n"
    );
    write(&session.home.path().join(".gitconfig"), &config);
    session.write(".git/config", session.read(".git/config") + &config);

    session.push_fix();
    assert_eq!(session.github.git(&["log", "-1", "--format=%an: %s", "fix/total"]), "Shop Keeper: Fix the total");
    assert_eq!(std::fs::read_to_string(ran).ok(), None);
    assert!(decoy.requests().is_empty());
}

#[test]
fn a_file_that_needs_a_git_filter_is_not_published_without_it() {
    let mut session = Session::new();
    session.write(".git/info/attributes", "*.py filter=git-crypt\n");
    session.prepare_fix();
    assert_has(&session.tool("commit_and_push", json!({"message": "Fix"})), &["git filter \"git-crypt\""]);
}

#[test]
fn a_file_that_needs_a_git_filter_is_not_checked_out_without_it() {
    let mut session = Session::new();
    session.write(".git/info/attributes", "*.bin filter=lfs\n");
    session.github.commit("main", "Add a model", &[("model.bin", "a pointer\n")]);
    assert_has(&session.tool("create_branch", json!({"name": "fix/total"})), &["model.bin", "git filter \"lfs\""]);
    assert_eq!(session.git(&["branch", "--show-current"]), "main");
}

#[test]
fn the_default_branch_is_never_pushed_to() {
    let mut session = Session::new();
    session.prompt("Fix it on main", [edit(), push(), finish("No.")]).answer();
    assert_has(&session.last_told(), &["main is the default branch"]);
    for name in ["main", "refs/heads/main", "HEAD", "x:main", "--force"] {
        assert_has(&session.tool("create_branch", json!({"name": name, "existing": true})), &["Error"]);
    }
    assert!(session.github.writes().is_empty());
}

#[test]
fn a_branch_starts_from_the_latest_default_branch() {
    let mut session = Session::new();
    session.git(&["switch", "-qc", "experiment"]);
    session.git(&["commit", "-q", "--allow-empty", "-m", "Try something"]);
    session.github.commit("main", "Add a licence", &[("LICENSE", "MIT\n")]);
    session.push_fix();
    assert_eq!(session.github.git(&["log", "--format=%s", "fix/total"]), "Fix the total\nAdd a licence\nOpen the shop");
}

#[test]
fn a_linked_worktree_is_published_and_the_main_checkout_left_alone() {
    let mut session = Session::new();
    let worktree = session.home.path().join("worktree");
    session.git(&["worktree", "add", "-qb", "ccr/task", worktree.to_str().unwrap()]);
    session.git(&["pack-refs", "--all"]);
    let checkout = std::mem::replace(&mut session.root, worktree);
    session.push_fix();
    assert_eq!(session.git(&["rev-parse", "HEAD"]), session.github.git(&["rev-parse", "fix/total"]));
    session.root = checkout;
    assert_eq!(session.git(&["status", "--porcelain", "--branch"]), "## main...origin/main");
}

#[test]
fn a_project_that_is_one_folder_of_a_repository_commits_only_that_folder() {
    let mut session = Session::new();
    session.write("README.md", "# Someone else's edit\n");
    session.root.push("src");
    let create = Reply::call("write_file", json!({"path": "tax.py", "content": "RATE = 0.2\n"}));
    let question = session.prompt("Add tax", [branch(), create, push(), finish("Pushed.")]).question();
    assert_has(&question.details, &["Files: src/tax.py\nNot committed: README.md"]);
    session.allow(question).answer();
    assert_eq!(session.github.git(&["diff", "--name-only", "main", "fix/total"]), "src/tax.py");
}

#[test]
fn failing_checks_stop_a_push_before_the_owner_is_asked() {
    let mut session = Session::new();
    session.check = |_| Some("test_total: expected 3, got 2".into());
    session.prepare_fix();
    assert_has(&session.tool("commit_and_push", json!({"message": "Fix"})), &["$ make test", "expected 3, got 2"]);
    assert!(session.github.writes().is_empty());
}

#[test]
fn files_that_change_under_the_checks_are_checked_again() {
    let mut session = Session::new();
    session.check = |root| std::fs::write(root.join("README.md"), "# Formatted\n").err().map(|error| error.to_string());
    let question = session.prompt("Fix it", [branch(), edit(), push(), push()]).question();
    assert_has(&session.last_told(), &["Files changed while the checks ran"]);
    assert_has(&question.details, &["Files: README.md, src/cart.py"]);
}

#[test]
fn a_project_without_checks_says_so_in_the_question() {
    let mut session = Session::new();
    session.brief.has_checks = false;
    assert_has(&session.prompt("Fix it", [branch(), edit(), push()]).question().details, &["No checks are set"]);
}

#[test]
fn secrets_stray_files_and_ignored_files_stay_out_of_a_commit_and_are_named() {
    let mut session = Session::new();
    session.write(".env", "KEY=1\n");
    session.write("notes.txt", "mine\n");
    let create = |path: &str| Reply::call("write_file", json!({"path": path, "content": "new\n"}));
    let delete = Reply::call("write_file", json!({"path": "README.md", "delete": true}));
    let script = [branch(), create("src/tax é.py"), create("build/rules.py"), delete, push(), finish("Pushed.")];
    let question = session.prompt("Add tax", script).question();
    assert_has(&question.details, &["Not committed: .env, notes.txt, build/rules.py"]);
    session.allow(question).answer();
    let pushed = session.github.git(&["ls-tree", "-rz", "--name-only", "fix/total"]);
    assert_eq!(pushed, ".gitignore\0src/cart.py\0src/tax é.py\0");
}

#[test]
fn a_file_of_the_owner_that_the_model_failed_to_overwrite_stays_out_of_a_commit() {
    let mut session = Session::new();
    session.write("customers.db", "SQLite format 3\0");
    assert_has(&session.tool("write_file", json!({"path": "customers.db", "content": ""})), &["binary file"]);
    let question = session.prompt("Fix it", [branch(), edit(), push()]).question();
    assert_has(&question.details, &["Files: src/cart.py\nNot committed: customers.db"]);
}

#[test]
fn a_private_key_that_the_owner_put_in_a_tracked_file_stays_out_of_a_commit() {
    let mut session = Session::new();
    session.write("README.md", format!("-----BEGIN PRIVATE KEY-----\n{}\n", "A".repeat(64)));
    let question = session.prompt("Fix it", [branch(), edit(), push()]).question();
    assert_has(&question.details, &["Files: src/cart.py\nNot committed: README.md"]);
}

#[test]
fn a_push_is_never_forced_and_an_existing_branch_can_be_continued() {
    let mut session = Session::new();
    session.push_fix();
    session.github.commit("fix/total", "Add a test", &[("test.py", "pass\n")]);
    session.tool("write_file", json!({"path": "NEWS", "content": "Fixed.\n"}));
    assert_has(&session.tool("commit_and_push", json!({"message": "Add news"})), &["never forced"]);
    session.tool("create_branch", json!({"name": "fix/total", "existing": true}));
    session.allowed_tool("commit_and_push", json!({"message": "Add news"}));
    assert_eq!(session.github.git(&["log", "--format=%s", "main..fix/total"]), "Add news\nAdd a test\nFix the total");
}
