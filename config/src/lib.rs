//! Where ccr keeps its files, its settings, and what it takes a project to be.

mod error;
mod file;
mod paths;
mod phone;
mod project;
mod secret;
mod settings;
mod values;

pub use error::{ConfigError, nearest};
pub use paths::{AgentFolders, Paths, find_program};
pub use phone::{Phone, PhoneError};
pub use project::{is_secret_path, repository_of};
pub use secret::Secret;
pub use settings::*;
pub use values::parse_duration;

/// A commented `ccr.toml` that changes no default.
pub const EXAMPLE: &str = include_str!("../ccr.example.toml");
