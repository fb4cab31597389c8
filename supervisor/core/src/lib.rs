//! The requests, wording and state machines of ccr, free of input and output.
