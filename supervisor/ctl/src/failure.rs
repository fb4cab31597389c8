//! The ways a command can end early, and the exit code of each.

use crate::console::Console;
use ccr_core::{Refusal, Reply, text::harmless};

pub type Outcome<T = ()> = Result<T, Failure>;

pub enum Failure {
    Refused(Refusal),
    Failed(String),
    /// The output has said why.
    Shown,
    /// clap has said why.
    Usage,
    NotRunning,
    /// The connection ended with a request or an update still to come.
    Disconnected,
    /// Whoever read the output has seen enough.
    PipeClosed,
}

impl Failure {
    pub fn of(error: impl ToString) -> Self {
        Self::Failed(error.to_string())
    }

    pub fn file(path: &std::path::Path, error: impl std::fmt::Display) -> Self {
        Self::Failed(format!("{}: {error}", path.display()))
    }

    pub fn unexpected(_: Reply) -> Self {
        Self::of("ccrd answered another question than the one asked. Run `ccrctl restart --daemon`.")
    }

    pub fn words(&self, console: &Console) -> Option<String> {
        Some(match self {
            Self::Refused(refusal) => console.voice().refusal(refusal),
            Self::Failed(why) => harmless(why).into_owned(),
            Self::NotRunning => "ccrd is not running. Start it with `ccrd` or `ccrctl service install`.".to_owned(),
            Self::Disconnected => "ccrd went away before it answered. See `ccrctl status` before you try again.".into(),
            Self::Shown | Self::Usage | Self::PipeClosed => return None,
        })
    }

    /// Returns the exit code.
    pub fn report(self, console: &mut Console) -> u8 {
        if let Some(words) = self.words(console) {
            console.remark(&words);
        }
        match self {
            Self::PipeClosed => 0,
            Self::Refused(_) | Self::Failed(_) | Self::Shown | Self::Disconnected => 1,
            Self::Usage => 2,
            Self::NotRunning => 3,
        }
    }
}
