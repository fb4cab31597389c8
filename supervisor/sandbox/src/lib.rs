//! Runs a process tree so that none of it outlives its session and, behind [`Walls`], none of it reaches ccr.
//!
//! A launch is three processes: `ccrd` starts the *keeper*, the keeper forks *init*, and init starts the program.
//! Keeper and init each watch their parent and adopt orphans, so the tree ends whichever of them is killed. Behind
//! walls, init is also process 1 of new user, mount, PID and IPC namespaces.

mod entry;
mod environment;
mod error;
mod launch;
mod layout;
mod mounts;
mod powers;
mod reserve;
mod seal;
mod ssh;
mod tree;
mod vigil;
mod walls;

pub use entry::enter;
pub use error::LaunchError;
pub use launch::{ENTRY, Launch, SELF, Setup, check};
pub use powers::blocks_abstract_sockets;
pub use reserve::tidy;
pub use tree::{default_memory_cap, kill, memory, program_pid};
pub use walls::Walls;
