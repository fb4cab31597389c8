//! The supervisor process of ccr.
