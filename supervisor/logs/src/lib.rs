//! Writes and reads the logs of ccr.
