//! Any reply from a model is read without a panic, and a call that is found reads back the same.

#![no_main]

use ccr_operator::json_protocol::{read, read_bare, write};

libfuzzer_sys::fuzz_target!(|reply: &str| {
    read_bare(reply);
    if let Ok(call) = read(reply) {
        assert_eq!(read(&write(&call.tool, &call.arguments)).map(|again| again.tool), Ok(call.tool));
    }
});
