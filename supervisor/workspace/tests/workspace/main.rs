//! The errands, against real repositories.

mod deletes;
mod diffs;
mod pushes;
mod remotes;
mod worktrees;

use ccr_guard_hook::{Finding, RuleId, Subject, Verdict};
use ccr_workspace::Consequences;
use std::{path::PathBuf, process::Command, time::Duration};
use tempfile::TempDir;

/// A clone whose `main` is pushed to a bare repository beside it.
struct Repo {
    root: TempDir,
    dir: PathBuf,
}

impl Repo {
    fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let dir = root.path().canonicalize().unwrap().join("shop");
        std::fs::create_dir(&dir).unwrap();
        let repo = Self { root, dir };
        repo.sh("git init -q --bare -b main ../origin.git; git init -q -b main
            git config user.name Test; git config user.email test@example.com; git config commit.gpgsign false
            git remote add origin ../origin.git
            mkdir src; seq 10 > src/a; echo target/ > .gitignore; git add .; git commit -qm First
            git push -qu origin main");
        repo
    }

    /// `commit FILE SUBJECT` adds a line to a file and commits it.
    fn sh(&self, script: &str) -> String {
        let script =
            format!("commit() {{ echo \"$2\" >> \"$1\"; git add -f \"$1\"; git commit -qm \"$2\"; }}\n{script}");
        let mut sh = Command::new("sh");
        sh.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", self.root.path());
        let output = sh.args(["-ec", &script]).current_dir(&self.dir).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8(output.stdout).unwrap().trim().to_owned()
    }

    /// With time enough for a busy machine.
    fn consequences(&self, subject: Subject) -> Consequences {
        self.consequences_within(Duration::from_mins(1), subject)
    }

    fn consequences_within(&self, patience: Duration, subject: Subject) -> Consequences {
        let (reason, verb, part) = Default::default();
        let finding =
            Finding { rule: RuleId::new("test"), verdict: Verdict::Ask, reason, verb, part, reversible: true, subject };
        ccr_workspace::consequences_within(patience, &self.dir, &[finding.clone(), finding])
    }
}
