//! Judges what a coding agent is about to do.
