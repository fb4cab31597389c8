//! The systemd user unit of ccr.
