//! The command line of ccr.
