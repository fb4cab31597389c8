//! Keeps other people's text from acting on a terminal or posing as ccr's own.

use std::borrow::Cow;

/// Starts everything that ccr sends.
pub const TAG: &str = "[ccr]";

/// Characters that take no space, or change the order in which others are shown.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{34f}' | '\u{180e}' | '\u{3164}' | '\u{e0000}'..='\u{e007f}' | '\u{ad}' | '\u{61c}' | '\u{200b}'..='\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2060}'..='\u{2069}' | '\u{feff}')
}

fn escape(text: &str, suspect: impl Fn(char) -> bool) -> Cow<'_, str> {
    let suspect = |c: char| (c.is_control() && c != '\n' && c != '\t') || suspect(c);
    if !text.contains(suspect) {
        return text.into();
    }
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        if suspect(c) { shown.extend(c.escape_default()) } else { shown.push(c) }
    }
    shown.into()
}

/// Spells out control characters and direction overrides.
pub fn harmless(text: &str) -> Cow<'_, str> {
    escape(text, |c| matches!(c, '\u{202d}' | '\u{202e}'))
}

/// Spells out everything that a reader could not see, for text that is about to be approved.
pub fn exact(text: &str) -> Cow<'_, str> {
    escape(text, is_invisible)
}

/// Rewrites whatever an agent wrote that a phone would show as ccr's tag.
pub fn untagged(text: &str) -> String {
    let (mut out, mut from) = (String::with_capacity(text.len()), 0);
    for (at, _) in text.match_indices(['[', '［']) {
        if let Some(length) = tag_length(&text[at..]) {
            out += &text[from..at];
            out += "(ccr)";
            from = at + length;
        }
    }
    out + &text[from..]
}

fn tag_length(text: &str) -> Option<usize> {
    // Each character of the tag, with its full-width and Cyrillic twins.
    const SHAPES: [&str; 5] = ["[［", "cCсС", "cCсС", "rR", "]］"];
    let mut seen = text.char_indices().filter(|&(_, c)| !is_invisible(c) && !"*_~".contains(c));
    SHAPES
        .iter()
        .try_fold(0, |_, shape| seen.next().filter(|&(_, c)| shape.contains(c)).map(|(at, c)| at + c.len_utf8()))
}

/// The first `limit` characters, and how many follow.
pub fn head(text: &str, limit: usize) -> (&str, usize) {
    let (kept, rest) = text.split_at(text.char_indices().nth(limit).map_or(text.len(), |(at, _)| at));
    (kept, rest.chars().count())
}

/// One line of at most `limit` characters, ending in an ellipsis if it was cut.
pub fn brief(text: &str, limit: usize) -> String {
    let mut spaced = text.split_whitespace().flat_map(|word| std::iter::once(' ').chain(word.chars())).skip(1);
    let line: String = spaced.by_ref().take(limit).collect();
    if spaced.next().is_some() { format!("{}…", line.trim_end()) } else { line }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_are_spelled_out_and_emoji_survive() {
        assert_eq!(harmless("a\x1b[2Jb\rc\n👩\u{200d}💻"), "a\\u{1b}[2Jb\\rc\n👩\u{200d}💻");
        assert_eq!(exact("rm\u{200b} x"), "rm\\u{200b} x");
    }

    #[test]
    fn an_agent_cannot_write_the_tag() {
        assert_eq!(untagged("é\n[CCR] main wants [ccr]"), "é\n(ccr) main wants (ccr)");
        assert_eq!(untagged("[c\u{200b}cr] ［ccr］ [*ccr*] [[ccr]] [ccrd]"), "(ccr) (ccr) (ccr) [(ccr)] [ccrd]");
    }

    #[test]
    fn a_cut_is_marked() {
        assert_eq!(brief(" fix\n the  tests ", 20), "fix the tests");
        assert_eq!(brief("fix the tests", 8), "fix the…");
        assert_eq!(head("héllo", 2), ("hé", 3));
    }
}
