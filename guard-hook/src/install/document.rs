//! Edits a JSON file in place, so that its layout and the comments that Gemini CLI allows are kept.

use serde::de::Error;
use serde_json::{Map, Result, Value, json, value::RawValue};
use std::{collections::BTreeMap, ops::Range};

pub struct Document {
    pub text: String,
}

pub enum Step<'a> {
    Key(&'a str),
    Nth(usize),
}

/// One member of an object or an array.
struct Item {
    key: Option<String>,
    /// Where its key begins, or else its value.
    start: usize,
    value: Range<usize>,
}

impl Document {
    pub fn new(text: &str) -> Result<Self> {
        let document = Self { text: text.to_owned() };
        serde_json::from_str::<Map<_, _>>(&document.plain()).map(|_| document)
    }

    pub fn value(&self) -> Result<Value> {
        serde_json::from_str(&self.plain())
    }

    /// The text with spaces for its comments, so that every position stays the same.
    fn plain(&self) -> String {
        let (mut plain, mut rest, mut in_string) = (String::new(), self.text.as_str(), false);
        while let Some(c) = rest.chars().next() {
            let skipped = match c {
                _ if in_string => 0,
                '\u{feff}' => c.len_utf8(),
                '/' if rest.starts_with("//") => rest.find('\n').unwrap_or(rest.len()),
                '/' if rest.starts_with("/*") => rest[2..].find("*/").map_or(0, |end| end + 4),
                _ => 0,
            };
            let escapes = in_string && (rest.starts_with("\\\\") || rest.starts_with("\\\""));
            let (piece, after) = rest.split_at(skipped.max(c.len_utf8() + usize::from(escapes)));
            if skipped > 0 {
                plain.extend(piece.bytes().map(|byte| if byte == b'\n' { '\n' } else { ' ' }));
            } else {
                plain += piece;
            }
            (rest, in_string) = (after, in_string != (c == '"'));
        }
        plain
    }

    /// Removes an item, along with each container above it that would be left with nothing to do.
    pub fn remove(&mut self, path: &[Step]) -> Result<()> {
        let plain = self.plain();
        let (mut container, mut levels) = (0..plain.len(), Vec::new());
        for step in path {
            let items = items(&plain, container)?;
            let at = match step {
                Step::Key(key) => items.iter().position(|item| item.key.as_deref() == Some(key)),
                Step::Nth(n) => Some(*n),
            };
            let at = at.filter(|&at| at < items.len()).ok_or_else(|| Error::custom("an entry is missing"))?;
            container = items[at].value.clone();
            levels.push((items, at));
        }
        // A group's matcher means nothing without its hooks.
        let has_others = |(items, _): &(Vec<Item>, usize)| {
            items.iter().filter(|it| it.key.as_deref() != Some("matcher")).count() > 1
        };
        let Some((items, at)) = levels.iter().rfind(|level| has_others(level)).or(levels.first()) else {
            return Ok(());
        };
        let Item { start, value, .. } = &items[*at];
        let comma = if *at > 0 {
            plain[..*start].rfind(',')
        } else {
            items.get(1).and_then(|next| plain[..next.start].rfind(','))
        };
        // The line break that ends a comment has to stay.
        let from = self.text[..*start].trim_end().len();
        let from = if plain[..from].ends_with(' ') { *start } else { from };
        let mut cuts: Vec<_> = comma.map(|comma| comma..comma + 1).into_iter().chain(Some(from..value.end)).collect();
        cuts.sort_by_key(|cut| cut.start);
        cuts.into_iter().rev().for_each(|cut| self.text.replace_range(cut, ""));
        Ok(())
    }

    /// Adds `value` to the array at `keys`, and makes what is missing on the way there.
    pub fn push(&mut self, keys: &[&str], value: Value) -> Result<()> {
        let plain = self.plain();
        let (mut container, mut depth) = (plain.len() - plain.trim_start().len()..plain.trim_end().len(), 0);
        let mut members = items(&plain, container.clone())?;
        while let Some(item) = keys.get(depth).and_then(|key| members.iter().find(|it| it.key.as_deref() == Some(key)))
        {
            (container, depth) = (item.value.clone(), depth + 1);
            if !plain[container.clone()].starts_with(if depth == keys.len() { '[' } else { '{' }) {
                return Err(Error::custom(format!("\"{}\" does not have the form of hooks", keys[depth - 1])));
            }
            members = items(&plain, container.clone())?;
        }
        let new = match keys[depth..].split_first() {
            Some((key, inner)) => {
                format!("{}: {:#}", json!(key), inner.iter().rfold(json!([value]), |it, key| json!({ *key: it })))
            }
            None => format!("{value:#}"),
        };
        let newline = format!("{}{}", if self.text.contains("\r\n") { "\r\n" } else { "\n" }, "  ".repeat(depth));
        let new = format!("\n{new}").replace('\n', &format!("{newline}  "));
        match members.last() {
            Some(last) => self.text.insert_str(last.value.end, &format!(",{new}")),
            None if container.len() == 2 => self.text.insert_str(container.start + 1, &(new + &newline)),
            None => self.text.insert_str(container.start + 1, &new),
        }
        Ok(())
    }
}

fn items(plain: &str, container: Range<usize>) -> Result<Vec<Item>> {
    let range = |raw: &RawValue| {
        let start = raw.get().as_ptr().addr() - plain.as_ptr().addr();
        start..start + raw.get().len()
    };
    let text = &plain[container];
    if text.trim_start().starts_with('[') {
        let values: Vec<&RawValue> = serde_json::from_str(text)?;
        return Ok(values
            .into_iter()
            .map(|raw| Item { key: None, start: range(raw).start, value: range(raw) })
            .collect());
    }
    let member = |(key, raw): (String, &RawValue)| {
        let start = plain[..range(raw).start].rfind(&json!(key).to_string()).unwrap_or(range(raw).start);
        Item { key: Some(key), start, value: range(raw) }
    };
    let mut items: Vec<_> = serde_json::from_str::<BTreeMap<_, _>>(text)?.into_iter().map(member).collect();
    items.sort_by_key(|item| item.start);
    Ok(items)
}
