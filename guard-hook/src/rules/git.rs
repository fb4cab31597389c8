//! Git and other version control. `programs::git` takes off git's own options and resolves aliases first.

use super::ask;

rules! {
    FORCE_PUSH = ask("git.force-push", "force-push", "It can overwrite commits on the remote.").for_good()
        .examples(
            &["git push -uf origin main", "git push origin +main", "git push --force-with-lease", "git push --mirror"],
            &["git push --force --dry-run", "git fetch --force"],
        )
        .on("git push -f|--force|--force-with-lease|--force-if-includes|--mirror !-n
            git push ... +* !-n");
    DELETE_REMOTE = ask("git.delete-remote", "delete a remote branch", "It deletes a branch or tag on the remote.")
        .for_good()
        .examples(&["git push origin --delete old", "git push origin :old"], &["git fetch --prune"])
        .on("git push -d|--delete|--prune !-n
            git push ... :* !-n");
    PUSH = ask("git.push", "push", "It publishes commits.")
        .examples(
            &["git push", "git -C . push origin fix", "git -c alias.up=push up", "git subtree push -P lib up main",
              "jj git push"],
            &["git push -n", "git stash push", "git commit -m 'git push'", "git push --help"],
        )
        .on("git push !-n
            git send-pack|http-push|send-email|imap-send
            git subtree|lfs push
            git svn dcommit
            git flow * publish
            jj git push
            hg|sl|dvc push
            svn commit|ci|import
            gt submit|ss");
    DISCARD = ask("git.discard", "discard changes", "It throws away changes that are not committed.").for_good()
        .examples(
            &["git reset --hard", "git reset HEAD~ --har", "git checkout -- a.rs", "git checkout .",
              "git checkout notes.txt", "git checkout main src/a.rs", "git restore a.rs", "git restore -SW a.rs",
              "git switch -f main"],
            &["git reset --soft HEAD~", "git reset a.rs", "git checkout -b fix main", "git checkout release/1.2",
              "git restore --staged a"],
        )
        .on("git reset --hard|--merge|--keep
            git restore !-S|--staged
            git restore -W|--worktree
            git checkout-index -f|--force
            git read-tree --reset -u
            git worktree remove -f|--force
            git submodule deinit|update -f|--force
            hg revert|purge|strip|rollback
            hg update|up -C|--clean
            svn revert");
    CLEAN = ask("git.clean", "delete untracked files", "It deletes files that git does not track.").for_good()
        .examples(&["git clean -fdx", "git clean --force"], &["git clean -nd", "git clean -f --dry-run"])
        .on("git clean !-n|--dry-run");
    DROP_STASH = ask("git.drop-stash", "drop a stash", "It throws away stashed changes.").for_good()
        .examples(&["git stash drop", "git stash clear"], &["git stash pop", "git stash -m drop"]);
    DELETE_REF = ask("git.delete-ref", "delete a branch or tag",
        "It drops a branch or tag, which may hold the only copy of commits.")
        .examples(
            &["git branch -D old", "git branch --delete --force old", "git tag -d v1",
              "git update-ref -d refs/heads/x"],
            &["git branch -d merged", "git branch -M main", "git tag v1"],
        )
        .on("git branch -D|-f|--force
            git tag -d|--delete
            git update-ref -d|--stdin
            git update-ref HEAD|refs/heads/*");
    REWRITE = ask("git.rewrite", "rewrite history", "It rewrites history, or removes the means to recover it.")
        .for_good()
        .examples(
            &["git filter-repo --path x", "git reflog expire --expire=now --all", "git gc --prune=now"],
            &["git gc", "git reflog", "git rebase main", "git commit --amend", "git filter-repo --analyze"],
        )
        .on("git filter-branch|filter-repo !--analyze
            git reflog expire|delete|drop !-n
            git gc --prune=now|--prune=all
            git prune !-n
            git lfs migrate import|export
            git-filter-repo|bfg !--analyze");
}
