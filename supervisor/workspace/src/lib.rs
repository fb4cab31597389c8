//! What ccr asks of git: consequences, diffs and worktrees.
//!
//! Every function blocks, for a bounded time. A repository's config is code, so call them inside the sandbox.

mod changes;
mod consequences;
mod deletion;
mod diagnosis;
mod diff;
mod git;
mod origin;
mod push;
mod words;
mod worktree;

pub use consequences::{Consequences, consequences, consequences_within};
pub use diagnosis::diagnose;
pub use diff::{Diff, diff};
pub use git::Error;
pub use origin::{Inspected, inspect};
pub use worktree::{Released, place, release};
