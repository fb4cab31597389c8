//! One pairing allows one connection. This crate claims the pairing, and finds and evicts whoever else uses it.

mod lock;
mod process;
mod rival;
mod search;

pub use lock::{LockError, PairingLock};
pub use rival::{Rival, Why};
pub use search::find;
