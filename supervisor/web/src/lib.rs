//! The dashboard of ccr.
