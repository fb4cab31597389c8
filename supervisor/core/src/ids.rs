//! Typed names and numbers.

use serde::{Deserialize, Serialize};
use std::{fmt, str::FromStr};

pub const MAX_NAME: usize = 32;

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{0}` is not a name: use up to {MAX_NAME} letters, digits, `-` and `_`, starting with a letter or digit")]
pub struct NameError(String);

/// Names are lower case, since phones capitalise, and safe as a file name or an argument.
fn normalise(written: &str) -> Result<String, NameError> {
    let name = written.trim().to_lowercase();
    let valid = name.starts_with(char::is_alphanumeric)
        && name.chars().count() <= MAX_NAME
        && name.chars().all(|c| c.is_alphanumeric() || c == '-' || c == '_');
    if valid { Ok(name) } else { Err(NameError(written.chars().take(2 * MAX_NAME).collect())) }
}

macro_rules! names {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name(pub(crate) String);

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }

        impl FromStr for $name {
            type Err = NameError;

            fn from_str(written: &str) -> Result<Self, NameError> {
                normalise(written).map(Self)
            }
        }

        impl TryFrom<String> for $name {
            type Error = NameError;

            fn try_from(written: String) -> Result<Self, NameError> {
                written.parse()
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.pad(&self.0)
            }
        }
    )*};
}

names! {
    SessionId,
    ProjectName,
    UserName,
    /// A key of `[agents]` in the settings.
    AgentName,
    /// Five characters with no look-alikes.
    ApprovalId,
}

impl SessionId {
    pub fn main() -> Self {
        Self("main".to_owned())
    }

    pub fn is_main(&self) -> bool {
        self.0 == "main"
    }
}

impl UserName {
    /// Whoever holds the machine, the linked account or a number in `owners`.
    pub fn owner() -> Self {
        Self("owner".to_owned())
    }
}

macro_rules! numbers {
    ($($(#[$doc:meta])* $name:ident,)*) => {$(
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        #[serde(transparent)]
        pub struct $name(pub i64);

        impl $name {
            /// Steps on, and returns the new number.
            pub fn advance(&mut self) -> Self {
                self.0 += 1;
                *self
            }
        }
    )*};
}

numbers! {
    /// One prompt and what came of it.
    TaskId,
    AuditId,
    /// One run of a process or one connection. Events from an older one are discarded.
    Generation,
    /// A caller on a socket or the dashboard, waiting for its reply.
    Ticket,
    JobId,
    /// A message's place in the outbox.
    Serial,
}
