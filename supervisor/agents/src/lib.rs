//! The protocols that ccr speaks with coding agents.
