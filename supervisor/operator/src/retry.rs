//! How long to wait before asking a busy server again.

use reqwest::header::HeaderMap;
use std::time::Duration;

/// A longer wait fails the step and says so, rather than leave the owner with silence.
pub const LONGEST_WAIT: Duration = Duration::from_secs(120);

/// The wait that a response asks for, in any of the forms that OpenAI, Azure and GitHub use.
pub fn asked_wait(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok().map(str::trim);
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let until = |second: f64| second - jiff::Timestamp::now().as_second() as f64;
    let date = || Some(jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?.timestamp().as_second() as f64);
    let reset = || number("x-ratelimit-reset").filter(|_| header("x-ratelimit-remaining") == Some("0"));
    let seconds = (number("retry-after-ms").map(|ms| ms / 1000.0))
        .or_else(|| number("retry-after"))
        .or_else(|| date().or_else(reset).map(until))?;
    Duration::try_from_secs_f64(seconds.max(0.0)).ok()
}

/// Half a second after the first failure, then doubling.
pub fn backoff(failures: u32) -> Duration {
    Duration::from_millis(250 << failures.min(8))
}

pub fn in_minutes(wait: Duration) -> String {
    crate::excerpt::count(wait.as_secs().div_ceil(60).max(1) as usize, "minute")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn wait(headers: &[(&'static str, &str)]) -> Option<Duration> {
        asked_wait(&headers.iter().map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap())).collect())
    }

    #[test]
    fn every_way_to_ask_for_a_wait_is_read() {
        assert_eq!(wait(&[("retry-after", "7")]), Some(Duration::from_secs(7)));
        assert_eq!(wait(&[("retry-after", "7"), ("retry-after-ms", "250")]), Some(Duration::from_millis(250)));
        assert_eq!(wait(&[("retry-after", "Wed, 21 Oct 2015 07:28:00 GMT")]), Some(Duration::ZERO));
        assert!(wait(&[("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", "99999999999")]) > Some(LONGEST_WAIT));
        assert_eq!(wait(&[("x-ratelimit-remaining", "12"), ("x-ratelimit-reset", "99999999999")]), None);
        assert_eq!(wait(&[("retry-after", "soon")]), None);
    }
}
