//! Any line on either socket is read without a panic, and what is accepted reads back the same.

#![no_main]

use ccr_core::Request;
use ccr_guard_hook::hook::Question;
use serde_json::{from_slice, to_vec};

libfuzzer_sys::fuzz_target!(|line: &[u8]| {
    if let Ok(request) = from_slice::<Request>(line) {
        assert_eq!(from_slice::<Request>(&to_vec(&request).unwrap()).unwrap(), request);
    }
    if let Ok(question) = from_slice::<Question>(line) {
        assert_eq!(
            from_slice::<Question>(&to_vec(&question).unwrap()).unwrap().action.to_string(),
            question.action.to_string()
        );
    }
});
