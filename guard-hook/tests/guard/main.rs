//! The guard through its public interface. Every command here is text for the judge, and none is run.

mod commands;
mod files;
mod hook;
mod install;
mod own_rules;
mod properties;
mod scripts;

use ccr_config::Paths;
use ccr_guard_hook::{Action, Context, Judgement, Policy, Verdict, judge};
use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
    time::{Duration, SystemTime},
};
use tempfile::TempDir;

const HOUR: Duration = Duration::from_secs(3600);

/// A home with an empty repository `~/shop`, in a session that began an hour ago.
struct Home {
    _folder: TempDir,
    paths: Paths,
    context: Context,
    policy: Policy,
}

impl Home {
    fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let home = folder.path().canonicalize().unwrap().join("kim");
        let project = home.join("shop");
        fs::create_dir_all(&project).unwrap();
        let paths = Paths::under(&home.join(".keeper"), home);
        let context = Context {
            cwd: project.clone(),
            project,
            started: SystemTime::now() - HOUR,
            pauses: Vec::new(),
            sandboxed: false,
        };
        let this = Self { _folder: folder, policy: Policy::builtin(&paths), paths, context };
        this.git(&["init", "-q"]);
        this
    }

    fn path(&self, path: &str) -> PathBuf {
        self.context.project.join(self.paths.expand(Path::new(path)))
    }

    /// A file that the session made.
    fn write(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path(path).parent().unwrap()).unwrap();
        fs::write(self.path(path), text).unwrap();
    }

    /// A file from before the session.
    fn write_old(&self, path: &str, text: &str) {
        self.write(path, text);
        fs::File::open(self.path(path)).unwrap().set_modified(self.context.started - HOUR).unwrap();
    }

    fn git(&self, args: &[&str]) {
        let mut git = Command::new("git");
        git.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", &self.paths.home);
        git.args(["-c", "user.name=Test", "-c", "user.email=test@example.com"]).args(args);
        assert!(git.current_dir(&self.context.project).output().unwrap().status.success(), "git {args:?}");
    }

    fn judge(&self, action: &Action) -> Judgement {
        judge(action, &self.context, &self.policy)
    }

    fn shell(&self, command: &str) -> Judgement {
        self.judge(&Action::Shell { command: command.into() })
    }

    #[track_caller]
    fn expect<T: AsRef<str>>(&self, verdict: Verdict, commands: impl IntoIterator<Item = T>) {
        let judged = commands.into_iter().map(|command| (self.shell(command.as_ref()), command.as_ref().to_owned()));
        let wrong = judged.filter(|(judgement, _)| judgement.verdict != verdict);
        let wrong: Vec<_> =
            wrong.map(|(judgement, command)| format!("{command}: {:?}", judgement.findings.first())).collect();
        assert!(wrong.is_empty(), "expected {verdict}:\n{}", wrong.join("\n"));
    }
}

/// The commands of a file of cases: one a line, with `⏎` for a line break.
fn cases(text: &str) -> Vec<String> {
    text.lines().map(|line| line.replace('⏎', "\n")).collect()
}

const BLOCKED: &str = include_str!("cases/block.txt");
const ASKED: &str = include_str!("cases/ask.txt");
const PASSED: &str = include_str!("cases/pass.txt");
