//! The real programs of ccr in a fresh home, with an empty environment.

mod git;
#[cfg(feature = "whatsapp")]
mod pairing;
mod process;

pub use git::git;
pub use process::{Running, eventually, is_alive, signal};

use serde_json::Value;
use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
    process::{Command, Output, Stdio},
};
use tempfile::TempDir;

pub struct Installation {
    /// Where `ccrd`, `ccrctl` and `ccr-guard` are.
    pub programs: PathBuf,
    pub home: PathBuf,
    /// `~/shop`, where the programs start.
    pub project: PathBuf,
    /// The whole environment of the programs.
    pub env: BTreeMap<String, String>,
    root: TempDir,
}

impl Installation {
    /// `ccrd` is the path of that program. The others are beside it.
    pub fn new(ccrd: impl AsRef<Path>) -> Self {
        let root = tempfile::Builder::new().prefix("ccr-").tempdir().unwrap();
        let (home, runtime) = (root.path().join("home"), root.path().join("run"));
        let project = home.join("shop");
        for folder in [&project, &runtime, &home.join(".config/ccr")] {
            fs::create_dir_all(folder).unwrap();
        }
        fs::set_permissions(&runtime, fs::Permissions::from_mode(0o700)).unwrap();
        let env = [
            ("HOME", home.to_str().unwrap()),
            ("XDG_RUNTIME_DIR", runtime.to_str().unwrap()),
            ("PATH", "/usr/local/bin:/usr/bin:/bin"),
            ("LANG", "C.UTF-8"),
            ("TZ", "UTC"),
        ];
        let env = env.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let installation = Self { programs: ccrd.as_ref().parent().unwrap().to_owned(), home, project, env, root };
        installation.configure("");
        installation
    }

    /// Holds the home, and is removed with it.
    pub fn root(&self) -> &Path {
        self.root.path()
    }

    pub fn config(&self) -> PathBuf {
        self.home.join(".config/ccr")
    }

    pub fn state(&self) -> PathBuf {
        self.home.join(".local/state/ccr")
    }

    pub fn control_socket(&self) -> PathBuf {
        self.root().join("run/ccr/control.sock")
    }

    /// Writes ccr.toml. Unless it has a `[web]` table, the dashboard gets a free port.
    pub fn configure(&self, toml: &str) {
        let web = if toml.contains("[web]") { "" } else { "\n[web]\nlisten = \"127.0.0.1:0\"\n" };
        fs::write(self.config().join("ccr.toml"), format!("{toml}{web}")).unwrap();
    }

    /// One of ccr's programs by name, or any other by its full path.
    pub fn command(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(self.programs.join(program));
        command.env_clear().envs(&self.env).current_dir(&self.project).stdin(Stdio::null());
        command
    }

    /// Starts ccrd, and waits until it answers.
    #[track_caller]
    pub fn start(&self) -> Running {
        self.start_as(&mut self.command("ccrd"))
    }

    /// Starts `ccrd -- sh -c SCRIPT`.
    #[track_caller]
    pub fn supervise(&self, script: &str) -> Running {
        self.start_as(self.command("ccrd").args(["--", "sh", "-c", script]))
    }

    #[track_caller]
    pub fn start_as(&self, ccrd: &mut Command) -> Running {
        let mut running = Running::start(ccrd);
        eventually("ccrd answers", || {
            assert!(running.is_running(), "ccrd has exited:\n{}", running.printed());
            self.try_ctl(["status"]).status.success().then_some(())
        });
        running
    }

    pub fn try_ctl(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> Output {
        self.command("ccrctl").args(args).output().unwrap()
    }

    /// What a successful ccrctl prints.
    #[track_caller]
    pub fn ctl(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let output = self.try_ctl(args);
        let [said, complained] = [&output.stdout, &output.stderr].map(|bytes| String::from_utf8_lossy(bytes));
        assert!(output.status.success(), "ccrctl ended with {}:\n{said}{complained}", output.status);
        said.into_owned()
    }

    /// The complaint of a ccrctl that is refused.
    #[track_caller]
    pub fn refused(&self, args: impl IntoIterator<Item: AsRef<OsStr>>) -> String {
        let output = self.try_ctl(args);
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        String::from_utf8_lossy(&output.stderr).into_owned()
    }

    #[track_caller]
    pub fn json<'a>(&self, args: impl IntoIterator<Item = &'a str>) -> Value {
        serde_json::from_str(&self.ctl(["--json"].into_iter().chain(args))).unwrap()
    }

    #[track_caller]
    pub fn status(&self) -> Value {
        self.json(["status"])
    }

    /// Waits until the status is as `wanted`, and gives it.
    #[track_caller]
    pub fn status_when(&self, what: &str, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually(what, || Some(self.status()).filter(&wanted))
    }

    /// A session's part of the status, or null.
    #[track_caller]
    pub fn session(&self, id: &str) -> Value {
        let status = self.status();
        status["sessions"].as_array().unwrap().iter().find(|session| session["id"] == id).cloned().unwrap_or_default()
    }

    /// Waits until a session is in `state`, and gives its part of the status.
    #[track_caller]
    pub fn session_is(&self, id: &str, state: &str) -> Value {
        eventually(&format!("{id} is {state}"), || Some(self.session(id)).filter(|session| session["state"] == state))
    }

    #[track_caller]
    pub fn link_is(&self, state: &str) -> Value {
        self.status_when(&format!("the link is {state}"), |status| status["link"]["state"] == state)["link"].take()
    }

    /// Waits for an open request, and gives the first.
    #[track_caller]
    pub fn approval(&self) -> Value {
        eventually("a request is open", || self.json(["approvals"]).get(0).cloned())
    }

    /// Waits until a session's log, or with `None` the supervisor's, holds `words`, and gives its end.
    #[track_caller]
    pub fn logged(&self, session: Option<&str>, words: &str) -> String {
        let log = || self.ctl(["logs", "-n", "2000"].into_iter().chain(session));
        eventually(&format!("the log holds {words:?}"), || Some(log()).filter(|log| log.contains(words)))
    }
}

impl Drop for Installation {
    fn drop(&mut self) {
        if std::thread::panicking() {
            for args in [&["status"][..], &["logs"], &["logs", "main", "-n", "30"]] {
                eprintln!("--- ccrctl {}\n{}", args.join(" "), String::from_utf8_lossy(&self.try_ctl(args).stdout));
            }
        }
    }
}
