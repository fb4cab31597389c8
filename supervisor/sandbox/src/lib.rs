//! Runs a process tree in its own namespaces.
