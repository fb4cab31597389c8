//! The protocols that ccr speaks with coding agents. A driver only translates: its caller owns the process,
//! the clock and every decision.

mod acp;
mod claude;
mod driver;
mod history;
mod line;
mod output;

pub use claude::turned_off;
pub use driver::{Driver, Start};
pub use history::History;
pub use output::Output;
