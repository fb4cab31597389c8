//! Any message is read without a panic, a prompt arrives as it was written, and ccr's own words are never a command.

#![no_main]

use ccr_core::{
    Request,
    grammar::{Prefix, read, read_vote},
};

libfuzzer_sys::fuzz_target!(|text: &str| {
    read_vote(text);
    for prefix in [Prefix::Required, Prefix::Optional] {
        for message in [text.to_owned(), format!("/ccr {text}"), format!("/ccr new {text}")] {
            if let Some(Ok(Request::Say { text: prompt, .. } | Request::New { prompt, .. })) = read(&message, prefix) {
                assert!(message.contains(&prompt));
            }
        }
        assert_eq!(read(&format!("[ccr] {text}"), prefix), None);
    }
});
