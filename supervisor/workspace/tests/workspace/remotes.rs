use crate::Repo;
use ccr_core::Grade;
use ccr_workspace::{diagnose, inspect};

#[test]
fn the_origin_is_given_without_credentials() {
    let repo = Repo::new();
    for (written, kept) in [
        ("https://me:p@ss@git.example/shop.git", "https://git.example/shop.git"),
        ("https://token@git.example/a@b.git", "https://git.example/a@b.git"),
        ("ssh://git@git.example/shop.git", "ssh://git@git.example/shop.git"),
        ("git@git.example:shop.git", "git@git.example:shop.git"),
    ] {
        repo.sh(&format!("git remote set-url origin {written}"));
        let found = inspect(&repo.dir.join("src/..")).unwrap();
        assert_eq!((found.dir, found.url.as_deref()), (repo.dir.clone(), Some(kept)));
    }
    assert!(inspect(&repo.dir.join("src/a")).unwrap_err().to_string().ends_with("not a folder"));
}

#[test]
fn a_dead_remote_and_a_failing_signer_each_come_with_a_fix() {
    let repo = Repo::new();
    assert!(diagnose(&repo.dir).iter().all(|check| check.grade == Grade::Ok));
    repo.sh("rm -rf ../origin.git; git config commit.gpgsign true
        git config gpg.format openpgp; git config gpg.program false");
    let checks = diagnose(&repo.dir);
    assert_eq!(checks.iter().filter(|check| check.grade == Grade::Failed && check.fix.is_some()).count(), 2);
}

#[test]
fn trying_to_sign_leaves_nothing_in_the_repository() {
    let repo = Repo::new();
    repo.sh(
        "printf '#!/bin/sh\\ncat >/dev/null; echo signature; printf \"\\\\n[GNUPG:] SIG_CREATED \" >&2\\n' > ../gpg
        chmod +x ../gpg; git config commit.gpgsign true
        git config gpg.format openpgp; git config gpg.program \"$HOME/gpg\"",
    );
    let before = repo.sh("find .git | sort");
    assert_eq!(diagnose(&repo.dir)[1].detail, "signing works");
    assert_eq!(repo.sh("find .git | sort"), before);
}
