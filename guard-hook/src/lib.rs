//! Judges what a coding agent is about to do.

mod action;
mod context;
pub mod hook;
mod install;
mod judge;
mod judgement;
mod policy;

pub use action::Action;
pub use context::Context;
pub use install::{InstallError, Installed, install, uninstall};
pub use judge::judge;
pub use judgement::{Finding, Judgement, RuleId, Subject, Verdict};
pub use policy::{Policy, PolicyError, RuleInfo};
