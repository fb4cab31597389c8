//! Phone numbers, as people write them.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

/// An international number, held as its digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(try_from = "Written", into = "String")]
pub struct Phone(String);

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not an international phone number: write it with its country code, like +1 555 000 2222")]
pub struct PhoneError(String);

impl Phone {
    pub fn digits(&self) -> &str {
        &self.0
    }
}

impl FromStr for Phone {
    type Err = PhoneError;

    fn from_str(written: &str) -> Result<Self, PhoneError> {
        // Contact apps add direction marks and no-break spaces, and "(0)" is dialled only at home.
        let filler = |c: char| {
            c.is_whitespace()
                || "-./()".contains(c)
                || matches!(c, '\u{200b}'..='\u{2015}' | '\u{202a}'..='\u{202e}' | '\u{2060}'..='\u{2069}')
        };
        let bare: String = written.replace("(0)", "").chars().filter(|&c| !filler(c)).collect();
        let prefixed = bare.strip_prefix(['+', '＋']).or_else(|| bare.strip_prefix("00"));
        let digits = prefixed.unwrap_or(&bare);
        // Ten digits with no `+` are most often a national number, which would name a stranger abroad.
        let shortest = if prefixed.is_some() { 7 } else { 11 };
        let valid = (shortest..=15).contains(&digits.len())
            && digits.bytes().all(|byte| byte.is_ascii_digit())
            && !digits.starts_with('0');
        if valid { Ok(Self(digits.to_owned())) } else { Err(PhoneError(written.to_owned())) }
    }
}

impl fmt::Display for Phone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "+{}", self.0)
    }
}

impl From<Phone> for String {
    fn from(phone: Phone) -> Self {
        phone.to_string()
    }
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a phone number like \"+1 555 000 2222\"")]
enum Written {
    Text(String),
    Number(u64),
}

impl TryFrom<Written> for Phone {
    type Error = PhoneError;

    fn try_from(written: Written) -> Result<Self, PhoneError> {
        match written {
            Written::Text(text) => text.parse(),
            Written::Number(number) => number.to_string().parse(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_spelling_gives_the_same_number() {
        for written in [
            "+44 20 7946 0958",
            "+44 (0)20 7946-0958",
            "0044.20.7946.0958",
            "442079460958",
            "\u{202a}+44\u{a0}20\u{2011}7946\u{2011}0958\u{202c}",
        ] {
            assert_eq!(written.parse::<Phone>().unwrap().to_string(), "+442079460958", "{written}");
        }
    }

    #[test]
    fn a_number_with_no_country_code_is_refused() {
        for written in ["020 7946 0958", "(555) 000-2222", "+1 555 CALL ME", ""] {
            assert!(written.parse::<Phone>().is_err(), "{written}");
        }
    }
}
