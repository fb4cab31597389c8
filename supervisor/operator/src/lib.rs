//! The built-in agent of ccr, and code search.
