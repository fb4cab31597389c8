//! Test doubles for ccr.
