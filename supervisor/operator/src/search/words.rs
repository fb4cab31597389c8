//! Turns code and questions into the same words, so `refreshToken`, `refresh_token` and "refresh token" meet.

/// Bounds the cost of a query, however much text is pasted into it.
const MOST_TERMS: usize = 32;

const FILLER: &str = "a an and are as at be by can code did do does for from how i if in into is it its my of on or our \
                      that the their them then there this to was we what when where which who why with";

const DEFINERS: &[&str] =
    &["fn", "def", "func", "function", "fun", "class", "struct", "enum", "trait", "interface", "type", "mod", "module"];

fn identifiers(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

/// Chinese and Japanese have no spaces, so each character is a word.
fn stands_alone(c: char) -> bool {
    ('\u{3040}'..='\u{9fff}').contains(&c)
}

/// Appends each part of `identifier`, and then the parts joined, which makes an exact name rank first.
fn split(identifier: &str, out: &mut String) {
    let mut parts = 0;
    for piece in identifier.split('_').filter(|piece| !piece.is_empty()) {
        let mut chars = piece.chars().peekable();
        let mut before = None::<char>;
        while let Some(c) = chars.next() {
            let starts_part = before.is_none_or(|before| {
                let hump =
                    c.is_uppercase() && (!before.is_uppercase() || chars.peek().is_some_and(|c| c.is_lowercase()));
                hump || stands_alone(c) || stands_alone(before)
            });
            if starts_part {
                out.push(' ');
                parts += 1;
            }
            out.push(c);
            before = Some(c);
        }
    }
    if parts > 1 {
        out.push(' ');
        out.extend(identifier.split('_'));
    }
}

pub fn of(text: &str) -> String {
    let mut out = String::with_capacity(text.len());
    identifiers(text).for_each(|identifier| split(identifier, &mut out));
    out
}

/// The words of the names that `text` defines.
pub fn defined(text: &str) -> String {
    let mut out = String::new();
    for line in text.lines().filter(|line| line.trim_start().starts_with(char::is_alphabetic)) {
        let mut words = identifiers(line).take(5).skip_while(|word| !DEFINERS.contains(word));
        if let Some(name) = words.nth(1) {
            split(name, &mut out);
        }
    }
    out
}

/// The distinct words of a query, in lower case. Filler counts only when there is nothing else.
pub fn terms(query: &str) -> Vec<String> {
    let words = of(query).to_lowercase();
    let is_filler = |word: &str| FILLER.split(' ').any(|filler| filler == word);
    let only_filler = words.split_whitespace().all(is_filler);
    let mut terms = Vec::new();
    for word in words.split_whitespace().filter(|word| only_filler || !is_filler(word)) {
        if !terms.iter().any(|term| term == word) {
            terms.push(word.to_owned());
        }
        if terms.len() == MOST_TERMS {
            break;
        }
    }
    terms
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_naming_style_gives_the_same_terms() {
        for name in ["parseHTTPHeader", "parse_http_header", "ParseHttpHeader", "PARSE_HTTP_HEADER"] {
            assert_eq!(terms(name), ["parse", "http", "header", "parsehttpheader"], "{name}");
        }
    }

    #[test]
    fn filler_is_dropped_unless_it_is_the_whole_query() {
        assert_eq!(terms("Where is the cache?"), ["cache"]);
        assert_eq!(terms("where"), ["where"]);
    }
}
