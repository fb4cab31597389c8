//! The operator as a real process, between a scripted model, a loopback GitHub and a test in the supervisor's place.

mod files;
mod github;
mod json_protocol;
mod models;
mod publishing;
mod restarts;
mod search;
mod session;
mod tokens;

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    for part in parts {
        assert!(text.contains(part), "{part:?} is missing from:\n{text}");
    }
}
