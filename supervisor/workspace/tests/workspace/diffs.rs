use crate::Repo;
use ccr_workspace::{Error, diff};
use std::{path::PathBuf, process::Command};

#[test]
fn a_diff_of_commits_edits_and_new_files_rebuilds_the_work() {
    let repo = Repo::new();
    assert_eq!(diff(&repo.dir).unwrap().summary, "No changes");
    repo.sh("git switch -qc topic; commit b One; echo 11 >> src/a; printf 'x\\ny' > 'new file'
        mkdir target; touch target/x");
    let found = diff(&repo.dir.join("src")).unwrap();
    assert_eq!(found.summary, "3 files, +4 -0, with 1 unpushed commit");
    std::fs::write(repo.root.path().join("patch"), found.patch).unwrap();
    repo.sh("git clone -q ../origin.git ../copy; git -C ../copy apply ../patch; diff -r -x .git -x target . ../copy");
}

#[test]
fn secret_files_are_named_and_not_shown() {
    let repo = Repo::new();
    repo.sh("commit src/.env.local hunter2; echo hunter2 > .env; ln -s .env link; echo sample > .env.example");
    let patch = diff(&repo.dir).unwrap().patch;
    assert!(!patch.contains("hunter2") && patch.contains("+sample"), "{patch}");
    assert!(patch.contains("secrets: \".env\"") && patch.contains("secrets: \"src/.env.local\""), "{patch}");
}

#[test]
fn a_copy_of_a_secret_file_and_a_file_in_a_folder_of_logins_are_not_shown_either() {
    let repo = Repo::new();
    repo.sh("mkdir .ssh .docker
        for file in .env-prod .env~ terraform.tfstate.backup id_rsa.old secrets.prod.yaml service-account.json \\
            kubeconfig .ssh/deploy .docker/config.json; do echo hunter2 > $file; done
        echo code > secrets.rs");
    let patch = diff(&repo.dir).unwrap().patch;
    assert!(!patch.contains("hunter2") && patch.contains("+code"), "{patch}");
}

#[test]
fn a_home_that_is_kept_in_git_is_not_the_repository_of_a_folder_in_it() {
    const FOLDER: &str = "CCR_TEST_FOLDER";
    if let Some(dir) = std::env::var_os(FOLDER).map(PathBuf::from) {
        assert_eq!(diff(&dir), Err(Error::NoRepository(dir.clone())));
        return assert_eq!(ccr_workspace::inspect(&dir).unwrap().url, None);
    }
    let repo = Repo::new();
    repo.sh("mkdir work; echo private > .bash_history; ln -s shop ../home");
    // Only another process can have another home.
    let mut again = Command::new(std::env::current_exe().unwrap());
    again.env("HOME", repo.root.path().join("home")).env(FOLDER, repo.dir.join("work"));
    let output = again.arg("a_home_that_is_kept_in_git").output().unwrap();
    let printed = String::from_utf8_lossy(&output.stdout);
    assert!(printed.contains("ok. 1 passed"), "{printed}");
}

#[test]
fn a_huge_diff_is_cut_with_a_note() {
    let repo = Repo::new();
    for script in ["seq 900000 > big", "git add big"] {
        repo.sh(script);
        let found = diff(&repo.dir).unwrap();
        assert!(found.patch.len() < 4_000_100 && found.patch.ends_with("limit of 4.0 MB.\n"));
        assert!(found.summary.ends_with("(cut short)"));
    }
}

#[test]
fn programs_named_by_the_repository_are_not_run_and_its_index_is_not_written() {
    let repo = Repo::new();
    repo.sh("printf '#!/bin/sh\\ntouch %s/ran\\n' \"$HOME\" > ../spy; chmod +x ../spy
        echo '* diff=spy' > .git/info/attributes
        for key in core.fsmonitor diff.external diff.spy.textconv core.pager; do git config $key \"$HOME/spy\"; done
        cp ../spy .git/hooks/post-checkout; echo 11 >> src/a; touch -d 2001-01-01 .gitignore");
    let index = repo.sh("cksum .git/index");
    assert_eq!(diff(&repo.dir).unwrap().summary, "1 file, +1 -0");
    ccr_workspace::place(&repo.dir, &repo.root.path().join("tree"), "ccr/tree").unwrap();
    assert!(!repo.root.path().join("ran").exists());
    assert_eq!(repo.sh("cksum .git/index"), index);
}

#[test]
fn a_repository_with_no_commit_has_a_diff_and_a_plain_folder_has_none() {
    let repo = Repo::new();
    repo.sh("rm -rf .git");
    assert_eq!(diff(&repo.dir), Err(Error::NoRepository(repo.dir.clone())));
    repo.sh("git init -q; git add src");
    assert_eq!(diff(&repo.dir).unwrap().summary, "2 files, +11 -0");
}
