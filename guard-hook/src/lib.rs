//! Judges what a coding agent is about to do.

mod action;
mod context;
mod files;
pub mod hook;
mod install;
mod judge;
mod judgement;
mod options;
mod policy;
mod programs;
mod rules;
mod scene;
mod shell;
mod text;

pub use action::Action;
pub use context::Context;
pub use install::{InstallError, Installed, install, uninstall};
pub use judge::{LONGEST_COMMAND, judge};
pub use judgement::{Finding, Judgement, RuleId, Subject, Verdict};
pub use policy::{Policy, PolicyError, RuleInfo};
