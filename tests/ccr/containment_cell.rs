//! A session that runs whatever scripts a test gives it. The guard sees none of them.

use crate::script;
use ccr_testkit::installation::{Installation, Running, eventually};
use std::fs;

const RUNNER: &str = r#"while read -r batch; do
    for job in "$batch"/*.sh; do sh -e "$job" >"$job.said" 2>&1 </dev/null; echo $? >"$job.status"; done
    : >"$batch/done"; echo done
done"#;

pub struct Cell<'a> {
    pub ccrd: Running,
    ccr: &'a Installation,
    settings: String,
}

impl<'a> Cell<'a> {
    /// `settings` goes on from the `[agent]` table.
    #[track_caller]
    pub fn start(ccr: &'a Installation, settings: &str) -> Self {
        ccr.configure(&(script(RUNNER) + settings));
        let ccrd = ccr.start();
        ccr.session_is("main", "idle");
        Self { ccrd, ccr, settings: settings.to_owned() }
    }

    /// The scripts that did not end as `succeeding` says, each with its output. They see `$ccrd`, its pid, and
    /// `$programs`.
    pub fn surprises(&self, succeeding: bool, scripts: &[impl AsRef<str>]) -> Vec<String> {
        let batch = tempfile::tempdir_in(&self.ccr.project).unwrap();
        let file = |index: usize, ending: &str| batch.path().join(format!("{index:03}.sh{ending}"));
        let known = format!("ccrd={} programs='{}'", self.ccrd.pid(), self.ccr.programs.display());
        for (index, script) in scripts.iter().enumerate() {
            fs::write(file(index, ""), format!("{known}\n{}\n", script.as_ref())).unwrap();
        }
        self.ccr.ctl(["say", batch.path().to_str().unwrap()]);
        eventually("the scripts have run", || batch.path().join("done").exists().then_some(()));
        let read = |index, ending| String::from_utf8_lossy(&fs::read(file(index, ending)).unwrap()).into_owned();
        let surprising = (0..scripts.len()).filter(|index| (read(*index, ".status") == "0\n") != succeeding);
        surprising.map(|index| format!("$ {}\n{}", scripts[index].as_ref(), read(index, ".said"))).collect()
    }

    #[track_caller]
    pub fn allows(&self, scripts: &[impl AsRef<str>]) {
        let failed = self.surprises(true, scripts);
        assert!(failed.is_empty(), "these failed:\n{}", failed.join("\n"));
    }

    /// Each script fails in the sandbox and then succeeds without it, so the sandbox is what stopped it.
    #[track_caller]
    pub fn stops(self, scripts: &[impl AsRef<str>]) {
        let escaped = self.surprises(false, scripts);
        assert!(escaped.is_empty(), "the sandbox let these through:\n{}", escaped.join("\n"));
        self.ccr.configure(&format!("{}sandbox = false\n{}", script(RUNNER), self.settings));
        self.ccr.ctl(["restart"]);
        self.allows(scripts);
    }
}

/// Scripts that change a file or folder, move it aside, or remove it.
pub fn tampering(path: &str) -> [String; 2] {
    [format!("if [ -d {path} ]; then : >{path}/planted; else echo >>{path}; fi"), moving(path)]
}

pub fn moving(path: &str) -> String {
    // Only the first move counts, so that one that cannot be undone is not taken for a refusal.
    format!("mv {path} {path}.aside; mv {path}.aside {path} || true")
}
