//! The drivers against the real agents, and against lines that those agents wrote.

mod acp;
mod claude;
mod interrupt;
mod odd;
mod recorded;
mod rig;
mod run;
