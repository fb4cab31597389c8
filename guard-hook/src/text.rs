//! Text that is only partly known.
//!
//! A word, a variable and a program's output are all plain strings, in which control characters stand for what
//! cannot be known without running something. The marks survive quoting, pipes and a second parse by `sh -c`.

pub const UNKNOWN: char = '\x0e';
/// Came from the network.
pub const DOWNLOAD: char = '\x0f';
/// Came from a file of keys or credentials.
pub const SECRET: char = '\x10';
/// Came from a variable that is named like a credential.
pub const TOKEN: char = '\x11';
/// Process ids that were looked up by name or port.
pub const PIDS: char = '\x12';
/// Process ids of ccr's own.
pub const CCR_PIDS: char = '\x13';
/// A live `*`, `?` and `[`. Globs are matched against files only where a rule needs to know.
pub const ANY: char = '\x14';
pub const ONE: char = '\x15';
pub const CLASS: char = '\x16';
/// A path component that stands for any number of folders, as `find` descends.
pub const DEEP: char = '\x17';
/// Divides the elements of an array.
pub const SPLIT: char = '\x18';

/// A number that is not known: it holds no slash and is no process's id.
pub const NUMBER: &str = "99999999";

pub fn is_unknown(c: char) -> bool {
    (UNKNOWN..=CCR_PIDS).contains(&c)
}

pub fn is_glob(c: char) -> bool {
    (ANY..=DEEP).contains(&c)
}

pub fn known(text: &str) -> bool {
    !text.contains(is_unknown)
}

/// Unknown text that was made from `sources`, and keeps the marks of their origin.
pub fn derived<'a>(sources: impl IntoIterator<Item = &'a str>) -> String {
    let mut marks = String::from(UNKNOWN);
    for mark in sources.into_iter().flat_map(str::bytes).map(char::from) {
        if is_unknown(mark) && !marks.contains(mark) {
            marks.push(mark);
        }
    }
    marks
}

pub fn live(c: char) -> char {
    match c {
        '*' => ANY,
        '?' => ONE,
        '[' => CLASS,
        c => c,
    }
}

/// A pattern that a program, not the shell, matches against files.
pub fn globbed(pattern: &str) -> String {
    pattern.chars().map(live).collect()
}

/// The text as a person would write it.
pub fn shown(text: &str) -> String {
    let plain = |c| match c {
        ANY | DEEP => '*',
        ONE => '?',
        CLASS => '[',
        SPLIT => ' ',
        c if is_unknown(c) => '…',
        c => c,
    };
    text.chars().map(plain).collect()
}

/// As much of `text` as a phone can show.
pub fn excerpt(text: &str) -> String {
    match text.char_indices().nth(300) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

pub fn quoted(word: &str) -> String {
    format!("'{}'", word.replace('\'', r"'\''"))
}

pub fn file_name(path: &str) -> &str {
    path.trim_end_matches('/').rsplit('/').next().unwrap_or_default()
}

pub fn parent(path: &str) -> &str {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", _)) => "/",
        Some((parent, _)) => parent,
        None if path.starts_with('/') => "/",
        None => ".",
    }
}

/// Whether `word` fits one of the patterns in `list`, which spaces or bars divide. `*` stands for any text.
pub fn listed(list: &str, word: &str) -> bool {
    let entries = list.as_bytes().split(|byte| matches!(byte, b' ' | b'\n' | b'|'));
    entries.filter(|entry| !entry.is_empty()).any(|entry| fits_bytes(entry, word.as_bytes(), b'*'))
}

/// Whether `word` fits `pattern`, in which `*` stands for any text.
pub fn fits(pattern: &str, word: &str) -> bool {
    fits_bytes(pattern.as_bytes(), word.as_bytes(), b'*')
}

/// Whether `name` fits a pattern whose globs are live.
pub fn glob_fits(pattern: &str, name: &str) -> bool {
    fits_bytes(pattern.as_bytes(), name.as_bytes(), ANY as u8)
}

fn fits_bytes(pattern: &[u8], word: &[u8], star: u8) -> bool {
    let (mut at, mut taken, mut retry) = (0, 0, None);
    while let Some(&byte) = word.get(taken) {
        if pattern.get(at) == Some(&star) {
            at += 1;
            if at == pattern.len() {
                return true;
            }
            retry = Some((at, taken));
        } else if let Some(width) = step(&pattern[at..], byte) {
            (at, taken) = (at + width, taken + 1);
        } else if let Some((after_star, from)) = retry {
            (at, taken, retry) = (after_star, from + 1, Some((after_star, from + 1)));
        } else {
            return false;
        }
    }
    pattern[at..].iter().all(|&byte| byte == star)
}

/// How much of `pattern` matches one byte.
fn step(pattern: &[u8], byte: u8) -> Option<usize> {
    let first = *pattern.first()?;
    if first != CLASS as u8 {
        return (first == byte || first == ONE as u8).then_some(1);
    }
    let negated = matches!(pattern.get(1), Some(b'!' | b'^'));
    let start = 1 + usize::from(negated);
    let Some(end) = (start + 1..pattern.len().min(80)).find(|&at| pattern[at] == b']') else {
        return (byte == b'[').then_some(1);
    };
    let set = &pattern[start..end];
    let in_range = set.windows(3).any(|range| range[1] == b'-' && (range[0]..=range[2]).contains(&byte));
    ((in_range || set.contains(&byte)) != negated).then_some(end + 1)
}

/// Decodes the backslash escapes of `$'...'`, `printf` and `echo -e`.
pub fn unescaped(text: &str) -> String {
    let (mut out, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once('\\') {
        out += before;
        let (skip, radix, most) = match after.bytes().next() {
            Some(b'x') => (1, 16, 2),
            Some(b'u') => (1, 16, 4),
            Some(b'U') => (1, 16, 8),
            _ => (0, 8, 3),
        };
        let digits = after[skip..].chars().take(most).take_while(|c| c.is_digit(radix)).count();
        if let Some(c) = u32::from_str_radix(&after[skip..skip + digits], radix).ok().and_then(char::from_u32) {
            out.push(if c == '\0' { '\n' } else { c });
            rest = &after[skip + digits..];
            continue;
        }
        let mut chars = after.chars();
        match chars.next() {
            Some('n') => out.push('\n'),
            Some('t') => out.push('\t'),
            Some('r') => out.push('\r'),
            Some(c @ ('\\' | '\'' | '"')) => out.push(c),
            other => out.extend(['\\'].into_iter().chain(other)),
        }
        rest = chars.as_str();
    }
    out + rest
}
