//! The transports against their loopback doubles.

mod contract;
mod native;
mod rig;
mod waha;
