//! Cuts text to a size, and shows where it was cut.

/// The first `bytes` of `text`.
pub fn head(text: &str, bytes: usize) -> String {
    if text.len() <= bytes { text.to_owned() } else { format!("{}…", &text[..text.floor_char_boundary(bytes)]) }
}

/// The last `bytes` of `text`.
pub fn tail(text: &str, bytes: usize) -> String {
    if text.len() <= bytes {
        text.to_owned()
    } else {
        format!("…{}", &text[text.ceil_char_boundary(text.len() - bytes)..])
    }
}

/// The start of `text` on one line, so that it cannot pose as further lines of a question or a list.
pub fn line(text: &str, bytes: usize) -> String {
    let words: Vec<_> = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|w| !w.is_empty()).collect();
    head(&words.join(" "), bytes)
}

/// "1 file", "2 files".
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
