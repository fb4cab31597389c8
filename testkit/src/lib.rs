//! Test doubles for ccr.

pub mod agents;
pub mod model;
