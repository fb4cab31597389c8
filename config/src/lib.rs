//! Where ccr keeps its files, and its settings.

mod paths;
mod phone;
mod secret;

pub use paths::Paths;
pub use phone::Phone;
pub use secret::Secret;
