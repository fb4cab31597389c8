//! Finding private keys, and keeping ccr's own secrets out of text.

use ccr_config::{OperatorSettings, Secret};

pub const MASK: &str = "[hidden by ccr]";

/// Shorter values are placeholders such as `ollama`, and masking them would garble ordinary code.
const SHORTEST_SECRET: usize = 12;

/// Whether `text` holds a PEM private key, on its own lines or inside a JSON string. Naming the header is not enough.
pub fn holds_private_key(text: &str) -> bool {
    text.split("PRIVATE KEY-----").skip(1).any(|rest| {
        let body = rest.trim_start_matches("\\r").trim_start_matches("\\n").trim_start();
        body.bytes().take_while(|b| b.is_ascii_alphanumeric() || b"+/".contains(b)).nth(39).is_some()
    })
}

/// Masks the secrets in `settings`, wherever a file, a log or a server repeats them.
#[derive(Clone)]
pub struct Mask(Vec<Secret>);

impl Mask {
    pub fn new(settings: &OperatorSettings, other: Option<&Secret>) -> Self {
        let all = [settings.api_key.as_ref(), settings.github_token.as_ref(), other];
        let trimmed = all.into_iter().flatten().map(|secret| secret.expose().trim());
        Self(trimmed.filter(|secret| secret.len() >= SHORTEST_SECRET).map(Secret::new).collect())
    }

    pub fn apply(&self, text: String) -> String {
        self.0.iter().map(Secret::expose).fold(text, |text, secret| text.replace(secret, MASK))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_private_key_needs_a_body() {
        let body = "A".repeat(64);
        assert!(holds_private_key(&format!("-----BEGIN RSA PRIVATE KEY-----\r\n{body}")));
        assert!(holds_private_key(&format!(r#"{{"private_key": "-----BEGIN PRIVATE KEY-----\n{body}"}}"#)));
        assert!(!holds_private_key(r#"if pem.starts_with("-----BEGIN PRIVATE KEY-----") {"#));
    }
}
