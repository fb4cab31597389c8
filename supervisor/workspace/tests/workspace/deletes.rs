use crate::Repo;
use ccr_guard_hook::Subject;

fn delete(repo: &Repo, names: &[&str]) -> Vec<String> {
    repo.consequences(Subject::Delete { paths: names.iter().map(|name| repo.dir.join(name)).collect() }).lines
}

#[test]
fn a_delete_is_counted_and_says_what_git_has() {
    let repo = Repo::new();
    assert_eq!(delete(&repo, &["src", "src/a"]), ["1 file, 21 bytes", "All saved in git"]);
    repo.sh("commit src/b One; echo edited >> src/b; head -c 2000 /dev/zero > src/new; mkdir target; touch target/x");
    assert_eq!(delete(&repo, &["src"]), ["3 files, 2.0 kB", "git has 1; 2 would be lost"]);
    assert_eq!(delete(&repo, &["target"]), ["1 file, 0 bytes", "Not saved in git"]);
    assert_eq!(delete(&repo, &["absent"]), ["Nothing is there as things stand"]);
}

#[test]
fn git_is_no_comfort_when_it_goes_too() {
    assert_eq!(delete(&Repo::new(), &["."])[1], "Includes a git repository and its history");
}

#[test]
fn a_link_counts_as_itself_unless_a_slash_follows() {
    let repo = Repo::new();
    repo.sh("ln -s src link");
    assert_eq!(delete(&repo, &["link"]), ["1 file, 3 bytes", "Not saved in git"]);
    assert_eq!(delete(&repo, &["link/"]), ["1 file, 21 bytes", "All saved in git"]);
}

#[test]
fn a_count_that_runs_out_of_time_says_so() {
    let repo = Repo::new();
    let subject = Subject::Delete { paths: vec![repo.dir.join(".gitignore"), repo.dir.join("src")] };
    let lines = repo.consequences_within(std::time::Duration::ZERO, subject).lines;
    assert_eq!(lines, ["At least 1 file, 8 bytes", "Cannot tell whether git has them"]);
}
