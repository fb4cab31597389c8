use crate::Repo;
use ccr_guard_hook::Subject;
use ccr_workspace::Consequences;

fn push(repo: &Repo, args: &str) -> Consequences {
    repo.consequences(Subject::Push { dir: repo.dir.clone(), args: args.split_whitespace().map(Into::into).collect() })
}

#[test]
fn a_new_branch_is_told_by_its_commit_and_size() {
    let repo = Repo::new();
    repo.sh("git switch -qc fix/refresh; seq 4 > src/a; seq 31 > b; git add .
        git commit -qm 'Keep the refresh token on rotation'");
    let told = push(&repo, "-u -o ci.skip origin fix/refresh");
    assert_eq!(told.lines, ["New branch, 1 commit: \"Keep the refresh token on rotation\"", "2 files, +31 -6"]);
    assert_eq!(told.commit, Some(repo.sh("git rev-parse HEAD")));
}

#[test]
fn a_push_that_does_not_name_its_branch_is_told_where_it_goes() {
    let repo = Repo::new();
    repo.sh("commit b One; commit b Two");
    for args in ["", "origin", "origin HEAD"] {
        assert_eq!(push(&repo, args).lines, ["To main, 2 commits, last: \"Two\"", "1 file, +2 -0"], "{args}");
    }
    assert_eq!(push(&repo, "origin HEAD:main").lines[0], "2 commits, last: \"Two\"");
    repo.sh("git switch -qc topic; git branch -qu origin/main; git config push.default upstream");
    assert_eq!(push(&repo, "origin topic").lines[0], "To main, 2 commits, last: \"Two\"");
}

#[test]
fn work_that_the_same_command_may_commit_first_is_mentioned() {
    let repo = Repo::new();
    assert_eq!(push(&repo, "").lines, ["Nothing to push to main as things stand"]);
    repo.sh("echo more >> src/a; echo KEY=1 > .env");
    assert_eq!(push(&repo, "").lines[1], "Plus 2 uncommitted files, including .env, if committed first");
    assert_eq!(push(&repo, "origin later").lines[0], "later does not exist here yet");
}

#[test]
fn a_force_push_says_what_it_drops() {
    let repo = Repo::new();
    repo.sh("commit b Theirs; git push -q; git reset -q --hard HEAD~; commit c Mine");
    for args in ["--force-with-lease origin main", "origin +main", "-uf origin main"] {
        assert_eq!(push(&repo, args).lines[..3], ["1 commit: \"Mine\"", "Drops 1 commit: \"Theirs\"", "1 file, +1 -0"]);
    }
    assert_eq!(push(&repo, "origin main").lines[1], "Behind the remote by 1 commit: \"Theirs\"");
}

#[test]
fn deleting_a_branch_says_whether_its_commits_survive() {
    let repo = Repo::new();
    repo.sh("git push -q origin main:merged; git switch -qc lone; commit b Lone; git push -q origin lone");
    assert_eq!(push(&repo, "origin :lone").lines, ["Deletes branch lone from the remote", "Drops 1 commit: \"Lone\""]);
    assert_eq!(push(&repo, "origin --delete merged").lines[1], "Its commits are on other branches there");
}

#[test]
fn several_refs_and_tags_are_each_named() {
    let repo = Repo::new();
    repo.sh("git tag -am Release v1; git switch -qc topic; commit .env Keys");
    let expected = ["New branch topic, 1 commit: \"Keys\"", "1 file, +1 -0, including .env", "Tag v1, no new commits"];
    assert_eq!(push(&repo, "origin main topic v1").lines, expected);
    assert_eq!(push(&repo, "--all").lines, expected[..2]);
    repo.sh("for n in 2 3 4 5 6; do git tag v$n; done");
    assert_eq!(push(&repo, "--tags").lines, ["Pushes 6 tags"]);
    assert!(push(&repo, "--mirror").lines.contains(&"Deletes what only the remote has".to_owned()));
}

#[test]
fn a_push_to_an_unknown_place_counts_the_whole_history() {
    let repo = Repo::new();
    let lines = push(&repo, "../elsewhere.git main").lines;
    assert_eq!(lines, ["To main (never fetched), 1 commit: \"First\"", "2 files, +11 -0"]);
}

#[test]
fn the_commit_changes_when_a_pushed_branch_moves_and_head_does_not() {
    let repo = Repo::new();
    repo.sh("git switch -qc topic; commit b One; git switch -q main");
    let before = push(&repo, "origin topic").commit;
    assert_eq!(push(&repo, "origin topic").commit, before);
    repo.sh("git switch -q topic; commit b Two; git switch -q main");
    assert_ne!(push(&repo, "origin topic").commit, before);
}

#[test]
fn a_subject_stays_on_one_short_line() {
    let repo = Repo::new();
    repo.sh("commit b \"$(printf 'Fix\\r\\033[2J%0200d' 0)\"");
    let line = &push(&repo, "origin main").lines[0];
    assert!(line.chars().count() < 90 && !line.contains(char::is_control), "{line}");
}

#[test]
fn a_git_that_hangs_is_given_up_on() {
    let repo = Repo::new();
    repo.sh("echo '* filter=slow' > .git/info/attributes; git config filter.slow.clean 'sleep 600'
        touch -d 2001-01-01 src/a");
    let subject = Subject::Push { dir: repo.dir.clone(), args: Vec::new() };
    assert_eq!(
        repo.consequences_within(std::time::Duration::from_secs(4), subject).lines.last().unwrap(),
        "Plus anything that it commits first"
    );
}
