//! Any text is judged without a panic, and passes when it is only quoted.

#![no_main]

use ccr_config::Paths;
use ccr_guard_hook::{Action, Context, Policy, Verdict, judge};
use std::{path::Path, time::UNIX_EPOCH};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let home = Path::new("/nonexistent/kim");
    let policy = Policy::builtin(&Paths::under(&home.join(".ccr"), home.into()));
    let context = Context {
        cwd: home.join("shop"),
        project: home.join("shop"),
        started: UNIX_EPOCH,
        pauses: Vec::new(),
        sandboxed: false,
    };
    let verdict = |command| judge(&Action::Shell { command }, &context, &policy).verdict;
    verdict(text.to_owned());
    assert_eq!(verdict(format!("echo '{}' > notes.md", text.replace('\'', r"'\''"))), Verdict::Pass);
});
