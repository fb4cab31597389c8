//! Makes a program's output harmless to a terminal.

use std::borrow::Cow;
use std::fmt::Write;

const ESCAPE: u8 = 0x1b;

/// Longer than any real colour or cursor sequence.
const MAX_SEQUENCE: usize = 64;

/// Drops colour and cursor sequences, turns carriage returns into line ends, and spells out other control characters
/// and bytes that are not UTF-8. Tabs and line ends stay.
pub fn harmless(raw: &[u8]) -> Cow<'_, str> {
    let mut clean = String::new();
    match str::from_utf8(raw) {
        Ok(text) if !has_suspects(raw) => return Cow::Borrowed(text),
        Ok(text) => push_harmless(text, &mut clean),
        Err(_) => {
            for chunk in raw.utf8_chunks() {
                push_harmless(chunk.valid(), &mut clean);
                for byte in chunk.invalid() {
                    let _ = write!(clean, "\\x{byte:02x}");
                }
            }
        }
    }
    Cow::Owned(clean)
}

/// Controls, and the first bytes of the C1 controls and of the marks that reverse text.
fn is_suspect(byte: u8) -> bool {
    (byte < b' ') & (byte != b'\n') & (byte != b'\t') | (byte == 0x7f) | (byte == 0xc2) | (byte == 0xe2)
}

fn has_suspects(raw: &[u8]) -> bool {
    // With no early exit the compiler can use vector instructions.
    raw.iter().fold(0, |any, &byte| any | u8::from(is_suspect(byte))) != 0
}

fn find_suspect(raw: &[u8]) -> Option<usize> {
    const VECTOR: usize = 16;
    let clear = VECTOR * raw.as_chunks::<VECTOR>().0.iter().take_while(|block| !has_suspects(*block)).count();
    raw[clear..].iter().position(|&byte| is_suspect(byte)).map(|at| clear + at)
}

fn push_harmless(mut text: &str, clean: &mut String) {
    clean.reserve(text.len());
    while let Some(at) = find_suspect(text.as_bytes()) {
        clean.push_str(&text[..at]);
        text = &text[at..];
        if let Sequence::Whole(length) = sequence(text.as_bytes()) {
            text = &text[length..];
            continue;
        }
        let mut rest = text.chars();
        match rest.next() {
            Some('\r') if rest.as_str().starts_with(['\n', '\r']) => {}
            Some('\r') => clean.push('\n'),
            Some(odd) if odd.is_control() || matches!(odd, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}') => {
                clean.extend(odd.escape_unicode());
            }
            plain => clean.extend(plain),
        }
        text = rest.as_str();
    }
    clean.push_str(text);
}

enum Sequence {
    Whole(usize),
    Unfinished,
    Other,
}

/// Reads an ECMA-48 control sequence at the start of `raw`.
fn sequence(raw: &[u8]) -> Sequence {
    match raw {
        [ESCAPE] => Sequence::Unfinished,
        [ESCAPE, b'[', rest @ ..] => {
            let parameters = rest.iter().take(MAX_SEQUENCE).take_while(|byte| matches!(byte, b' '..=b'?')).count();
            match rest.get(parameters) {
                Some(b'@'..=b'~') => Sequence::Whole(parameters + 3),
                Some(_) => Sequence::Other,
                None => Sequence::Unfinished,
            }
        }
        _ => Sequence::Other,
    }
}

/// How much of `raw` can be judged now. The rest is the start of a character, a sequence or a line end.
pub fn settled(raw: &[u8]) -> usize {
    let near_end = raw.len().saturating_sub(MAX_SEQUENCE + 2);
    let is_unfinished = |rest: &[u8]| match rest {
        [b'\r'] | [b'\r', b'\r'] => true,
        [ESCAPE, ..] => matches!(sequence(rest), Sequence::Unfinished),
        [0xc2..=0xf4, ..] => {
            str::from_utf8(rest).is_err_and(|error| error.valid_up_to() == 0 && error.error_len().is_none())
        }
        _ => false,
    };
    (near_end..raw.len()).find(|&at| is_unfinished(&raw[at..])).unwrap_or(raw.len())
}
