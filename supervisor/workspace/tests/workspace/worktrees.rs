use crate::Repo;
use ccr_workspace::{Released, place, release};

#[test]
fn a_subfolder_gets_its_twin_in_a_worktree_that_is_found_again() {
    let repo = Repo::new();
    let tree = repo.root.path().join("trees/two");
    let again = || assert_eq!(place(&repo.dir.join("src"), &tree, "ccr/two").unwrap(), tree.join("src"));
    again();
    repo.sh("cd ../trees/two; commit b Kept");
    again();
    repo.sh("rm -rf ../trees");
    again();
    assert_eq!(repo.sh("cat ../trees/two/b; git branch --show-current"), "Kept\nmain");
}

#[test]
fn a_folder_with_nothing_committed_is_used_as_it_is() {
    let repo = Repo::new();
    repo.sh("mkdir loose ../plain; git init -q ../unborn");
    for name in ["loose", "../plain", "../unborn"] {
        let base = repo.dir.join(name);
        assert_eq!(place(&base, &repo.root.path().join("tree"), "ccr/tree").unwrap(), base);
    }
}

#[test]
fn a_worktree_is_kept_while_it_holds_the_only_copy_of_anything() {
    let repo = Repo::new();
    let tree = repo.root.path().join("tree");
    place(&repo.dir, &tree, "ccr/tree").unwrap();
    for step in ["echo x > new", "git add new", "git commit -qm New", "git switch -q --detach; commit b Loose"] {
        repo.sh(&format!("cd ../tree; {step}"));
        assert_eq!(release(&tree), Ok(Released::Kept), "{step}");
    }
    repo.sh("git merge -q $(git -C ../tree rev-parse HEAD); mkdir ../tree/target; touch ../tree/target/x");
    assert_eq!(release(&tree), Ok(Released::Removed));
    assert!(!tree.exists());
    assert_eq!(repo.sh("git branch"), "* main");
}

#[test]
fn an_ignored_folder_keeps_a_worktree_unless_a_build_made_it() {
    let repo = Repo::new();
    let tree = repo.root.path().join("tree");
    place(&repo.dir, &tree, "ccr/tree").unwrap();
    repo.sh("echo results/ >> .git/info/exclude; mkdir ../tree/results; touch ../tree/results/run-1.csv");
    assert_eq!(release(&tree), Ok(Released::Kept));
    repo.sh("touch ../tree/results/CACHEDIR.TAG");
    assert_eq!(release(&tree), Ok(Released::Removed));
}

#[test]
fn releasing_deletes_no_unmerged_branch_and_none_of_the_owner() {
    let repo = Repo::new();
    let tree = repo.root.path().join("tree");
    place(&repo.dir, &tree, "ccr/tree").unwrap();
    repo.sh("git branch develop; cd ../tree; commit b Unmerged; git switch -q develop");
    assert_eq!(release(&tree), Ok(Released::Removed));
    assert_eq!(repo.sh("git branch --format='%(refname:short)'"), "ccr/tree\ndevelop\nmain");
}
