//! JSON as agents write it.

use serde::de::DeserializeOwned;
use serde_json::Value;

/// JavaScript writes half of a surrogate pair when it cuts a string inside an emoji. That half becomes U+FFFD.
pub(crate) fn parse<T: DeserializeOwned>(line: &[u8]) -> serde_json::Result<T> {
    serde_json::from_slice(line).or_else(|_| serde_json::from_slice(&without_lone_surrogates(line)))
}

fn without_lone_surrogates(line: &[u8]) -> Vec<u8> {
    let unit = |at: usize| {
        let digits = line.get(at..at + 6)?.strip_prefix(b"\\u")?;
        u16::from_str_radix(str::from_utf8(digits).ok()?, 16).ok()
    };
    let mut mended = line.to_vec();
    let mut at = 0;
    while at < line.len() {
        at += match unit(at) {
            Some(0xD800..=0xDBFF) if matches!(unit(at + 6), Some(0xDC00..=0xDFFF)) => 12,
            Some(0xD800..=0xDFFF) => {
                mended[at..at + 6].copy_from_slice(b"\\ufffd");
                6
            }
            _ if line[at] == b'\\' => 2,
            _ => 1,
        };
    }
    mended
}

/// The text that is equal for two calls of `tool` exactly when they differ in nothing but the `incidental` keys.
pub(crate) fn fingerprint(tool: &str, input: &Value, incidental: &[&str]) -> String {
    let mut input = input.clone();
    if let Some(fields) = input.as_object_mut() {
        fields.retain(|key, _| !incidental.contains(&key.as_str()));
    }
    input.sort_all_objects();
    format!("{tool} {input}")
}
