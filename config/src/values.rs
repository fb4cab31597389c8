//! How single values are written: durations, sizes, addresses and commands.

use jiff::{Span, civil::date};
use serde::{Deserialize, Deserializer, de::Error};
use std::{net::SocketAddr, time::Duration};

/// Reads `30s`, `2m`, `1h 30m`, `90 days` and the like.
pub fn parse_duration(text: &str) -> Result<Duration, String> {
    let span = text.trim().to_lowercase().parse::<Span>().ok();
    // Months and years need a day to be counted from.
    span.and_then(|span| span.to_duration(date(2001, 1, 1)).ok())
        .and_then(|duration| Duration::try_from(duration).ok())
        .filter(|duration| duration.as_millis() > 0)
        .ok_or_else(|| {
            format!("`{text}` is not a length of time: write one above zero, like \"30s\", \"5m\" or \"12h\"")
        })
}

#[derive(Deserialize)]
#[serde(try_from = "Quantity")]
struct Period(Duration);

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number and its unit in quotes, like \"30s\" or \"4GB\"")]
enum Quantity {
    Text(String),
}

impl TryFrom<Quantity> for Period {
    type Error = String;

    fn try_from(Quantity::Text(text): Quantity) -> Result<Self, String> {
        parse_duration(&text).map(Self)
    }
}

pub fn period<'de, D: Deserializer<'de>>(from: D) -> Result<Duration, D::Error> {
    Ok(Period::deserialize(from)?.0)
}

pub fn ladder<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<Duration>, D::Error> {
    let steps = Vec::<Period>::deserialize(from)?;
    if steps.is_empty() {
        return Err(D::Error::custom("give at least one step, like [\"5s\"]"));
    }
    Ok(steps.into_iter().map(|step| step.0).collect())
}

pub fn size<'de, D: Deserializer<'de>>(from: D) -> Result<Option<u64>, D::Error> {
    let Quantity::Text(text) = Quantity::deserialize(from)?;
    let lower = text.trim().to_lowercase();
    let number = lower.trim_end_matches(char::is_alphabetic);
    let shift = match &lower[number.len()..] {
        "m" | "mb" | "mib" => Some(20),
        "g" | "gb" | "gib" => Some(30),
        _ => None,
    };
    match (number.trim().parse::<f64>(), shift) {
        (Ok(number), Some(shift)) if number > 0.0 => Ok(Some((number * (1u64 << shift) as f64) as u64)),
        _ => Err(D::Error::custom(format!("`{text}` is not a size: write one like \"512MB\" or \"4GB\""))),
    }
}

pub fn words<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    let words = Vec::<String>::deserialize(from)?;
    if words.is_empty() || words.iter().any(|word| word.trim().is_empty()) {
        return Err(D::Error::custom("give at least one word, and no empty one"));
    }
    Ok(words)
}

pub fn command<'de, D: Deserializer<'de>>(from: D) -> Result<Vec<String>, D::Error> {
    const ADVICE: &str = "write the command as a list of words, like [\"claude\", \"--model\", \"opus\"]";
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Written {
        Program(String),
        Words(Vec<String>),
    }
    let words = match Written::deserialize(from) {
        Ok(Written::Program(program)) if !program.contains(char::is_whitespace) => vec![program],
        Ok(Written::Words(words)) => words,
        _ => Vec::new(),
    };
    if words.first().is_none_or(String::is_empty) { Err(D::Error::custom(ADVICE)) } else { Ok(words) }
}

fn checked_url<E: Error>(text: &str) -> Result<String, E> {
    let url = text.trim().trim_end_matches('/');
    let rest = url.strip_prefix("http://").or_else(|| url.strip_prefix("https://"));
    match rest {
        Some(rest) if !rest.contains(char::is_whitespace) => Ok(url.to_owned()),
        // The text is not quoted back: an address can hold a secret.
        _ => Err(E::custom("expected an address that starts with http:// or https://")),
    }
}

pub fn url<'de, D: Deserializer<'de>>(from: D) -> Result<String, D::Error> {
    checked_url(&String::deserialize(from)?)
}

pub fn some_url<'de, D: Deserializer<'de>>(from: D) -> Result<Option<String>, D::Error> {
    Option::<String>::deserialize(from)?.as_deref().map(checked_url).transpose()
}

pub fn secret_url<'de, D: Deserializer<'de>>(from: D) -> Result<Option<crate::Secret>, D::Error> {
    Ok(some_url(from)?.map(crate::Secret::new))
}

fn checked_address<E: Error>(text: &str) -> Result<SocketAddr, E> {
    let numeric = text.trim().replace("localhost", "127.0.0.1");
    numeric.parse().map_err(|_| E::custom(format!("`{text}` is not an address and port, like \"127.0.0.1:8088\"")))
}

pub fn address<'de, D: Deserializer<'de>>(from: D) -> Result<SocketAddr, D::Error> {
    checked_address(&String::deserialize(from)?)
}

pub fn address_or_off<'de, D: Deserializer<'de>>(from: D) -> Result<Option<SocketAddr>, D::Error> {
    let text = String::deserialize(from)?;
    if text.trim().eq_ignore_ascii_case("off") { Ok(None) } else { checked_address(&text).map(Some) }
}
