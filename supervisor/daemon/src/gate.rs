//! The guard, in process. `guard.toml` is read again whenever it changes, and a mistake in it blocks every call.

use crate::daemon::Daemon;
use ccr_config::Paths;
use ccr_core::supervisor::{Input, Trouble};
use ccr_guard_hook::{Action, Context, Finding, Judgement, Policy, RuleId, Subject, Verdict};
use std::{
    os::unix::fs::MetadataExt,
    sync::{Arc, Mutex, PoisonError},
};

type Loaded = Result<Arc<Policy>, String>;
/// The inode, size and time of change of the file, when there is one.
type Version = Option<(u64, u64, i64, i64)>;

pub struct Gate {
    paths: Paths,
    loaded: Mutex<Option<(Version, Loaded)>>,
}

impl Gate {
    pub fn new(paths: Paths) -> Self {
        Self { paths, loaded: Mutex::default() }
    }

    /// The policy in force and, if the file has changed, the news for the hub.
    pub fn refresh(&self) -> (Loaded, Option<Input>) {
        let file = self.paths.guard_rules().metadata().ok();
        let version = file.map(|file| (file.ino(), file.len(), file.ctime(), file.ctime_nsec()));
        let mut loaded = self.loaded.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, policy)) = loaded.as_ref().filter(|(known, _)| *known == version) {
            return (policy.clone(), None);
        }
        let policy = Policy::load(&self.paths)
            .map(Arc::new)
            .map_err(|error| format!("Every tool call is blocked until guard.toml is mended. {error}"));
        *loaded = Some((version, policy.clone()));
        let why = policy.as_ref().err().cloned();
        (policy, Some(Input::Troubled { trouble: Trouble::Guard, why }))
    }
}

pub async fn judge(daemon: &Daemon, action: &Action, context: &Context) -> Judgement {
    let (policy, news) = daemon.gate.refresh();
    if let Some(news) = news {
        daemon.tell(news).await;
    }
    match policy {
        Ok(policy) => ccr_guard_hook::judge(action, context, &policy),
        Err(_) => Judgement::new(vec![Finding {
            rule: RuleId::new("guard.broken"),
            verdict: Verdict::Block,
            reason: "The owner's guard.toml has a mistake, and they have been told.".to_owned(),
            verb: "use a tool".to_owned(),
            part: String::new(),
            reversible: true,
            subject: Subject::Other,
        }]),
    }
}
