//! Which files hold secrets, and keeping ccr's own secrets out of text.

use ccr_config::{OperatorSettings, Secret};
use std::path::Path;

pub const MASK: &str = "[hidden by ccr]";

/// Shorter values are placeholders such as `ollama`, and masking them would garble ordinary code.
const SHORTEST_SECRET: usize = 12;

const FOLDERS: &[&str] = &[".ssh", ".gnupg", ".aws", ".azure", ".kube", ".secrets"];
const NAMES: &[&str] = &[
    ".envrc",
    ".dev.vars",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".htpasswd",
    ".git-credentials",
    ".dockercfg",
    ".vault-token",
    "kubeconfig",
    "id_rsa",
    "id_dsa",
    "id_ecdsa",
    "id_ed25519",
];
const EXTENSIONS: &[&str] = &["env", "pem", "key", "p12", "pfx", "jks", "keystore", "ppk", "kdbx", "tfvars", "tfstate"];
/// Data files with these names hold secrets, while `secrets.rs` is code about them.
const STEMS: &[&str] = &["secret", "secrets", "credentials", ".credentials", "service-account", "service_account"];
const DATA: &[&str] = &["", "json", "yaml", "yml", "toml", "ini", "txt", "xml", "properties", "conf", "csv"];
const SAMPLES: &[&str] = &["example", "sample", "template", "dist"];

/// Whether a path inside a project is where secrets are kept by convention.
pub fn is_secret_path(path: &Path) -> bool {
    let path = path.to_string_lossy().to_lowercase();
    if path.split('/').any(|part| FOLDERS.contains(&part)) || path.ends_with(".docker/config.json") {
        return true;
    }
    let name = path.rsplit('/').next().unwrap_or_default().trim_end_matches('~');
    let name = [".bak", ".backup", ".old", ".orig"].iter().find_map(|copy| name.strip_suffix(copy)).unwrap_or(name);
    if name.split('.').any(|part| SAMPLES.contains(&part)) {
        return false;
    }
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    NAMES.contains(&name)
        || name.starts_with(".env.")
        || name.starts_with(".env-")
        || EXTENSIONS.contains(&extension)
        || (DATA.contains(&extension) && STEMS.contains(&name.split('.').next().unwrap_or_default()))
        || STEMS.contains(&name.trim_end_matches(".json"))
}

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
    fn files_that_hold_secrets_are_told_from_code_about_them() {
        let secret = ".env app/.env.local prod.env .ENV .env.bak tls/server.key config/secrets.yml secrets.prod.yaml \
                      .aws/config id_rsa terraform.tfstate.backup .claude/.credentials.json .docker/config.json";
        for path in secret.split_whitespace() {
            assert!(is_secret_path(Path::new(path)), "{path}");
        }
        for path in ".env.example src/secrets.rs src/env.rs env keys.py id_rsa.pub docs/credentials.md".split(' ') {
            assert!(!is_secret_path(Path::new(path)), "{path}");
        }
    }

    #[test]
    fn a_private_key_needs_a_body() {
        let body = "A".repeat(64);
        assert!(holds_private_key(&format!("-----BEGIN RSA PRIVATE KEY-----\r\n{body}")));
        assert!(holds_private_key(&format!(r#"{{"private_key": "-----BEGIN PRIVATE KEY-----\n{body}"}}"#)));
        assert!(!holds_private_key(r#"if pem.starts_with("-----BEGIN PRIVATE KEY-----") {"#));
    }
}
