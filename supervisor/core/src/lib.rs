//! The requests, wording and state machines of ccr, free of input and output.

pub mod agent;
mod ids;
mod reply;
mod request;
mod time;
mod views;

pub use ccr_channel::{Chat, GroupId};
pub use ids::*;
pub use reply::*;
pub use request::*;
pub use time::Time;
pub use views::*;
