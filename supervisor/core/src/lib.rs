//! The requests, wording and state machines of ccr, free of input and output.

pub mod access;
pub mod agent;
mod choices;
pub mod dice;
pub mod grammar;
mod ids;
pub mod machines;
mod mask;
pub mod notice;
mod reply;
mod request;
pub mod supervisor;
pub mod table;
pub mod text;
mod time;
mod views;
pub mod wording;

pub use ccr_channel::{Chat, GroupId};
pub use ids::*;
pub use mask::Mask;
pub use reply::*;
pub use request::*;
pub use time::Time;
pub use views::*;
