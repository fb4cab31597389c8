//! What ccr takes a project to be: where its repository is, and which of its files hold secrets.

use std::path::Path;

const FOLDERS: &str = ".ssh .gnupg .aws .azure .kube .secrets";
const NAMES: &str = ".envrc .netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .dev.vars .dockercfg \
    .vault-token kubeconfig id_rsa id_dsa id_ecdsa id_ed25519";
const ENDINGS: &str = "env pem key p12 pfx jks keystore kdbx ppk tfvars tfstate";
/// Data files with these names hold secrets, while `secrets.rs` is code about them.
const STEMS: &str = "secret secrets credentials service-account service_account";
const DATA: &str = "json yaml yml toml ini txt xml properties conf csv";
const SAMPLES: &str = "example sample template dist";
const COPIES: [&str; 4] = [".bak", ".backup", ".old", ".orig"];

/// The top of the checkout, of which a project may be just one folder. A home that is kept in git does not count: its
/// other files are not the project's.
pub fn repository_of(dir: &Path) -> Option<&Path> {
    let home = std::env::home_dir().and_then(|home| home.canonicalize().ok());
    let below_home = |folder: &&Path| !home.as_ref().is_some_and(|home| home.starts_with(folder));
    dir.ancestors().take_while(below_home).find(|folder| folder.join(".git").exists())
}

/// Whether a path inside a project is where secrets are kept by convention.
pub fn is_secret_path(file: &Path) -> bool {
    let listed = |list: &str, word: &str| list.split(' ').any(|entry| entry == word);
    let path = file.to_string_lossy().to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default().trim_end_matches('~');
    let name = COPIES.iter().find_map(|copy| name.strip_suffix(copy)).unwrap_or(name);
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    let ends_in = |list: &str| ending.is_some_and(|ending| listed(list, ending));
    let named_so = listed(NAMES, name)
        || name.starts_with(".env-")
        || (listed(STEMS, stem) && (ending.is_none() || ends_in(DATA)));
    path.split('/').any(|part| listed(FOLDERS, part))
        || path.ends_with(".docker/config.json")
        || ends_in(ENDINGS)
        || (name.starts_with(".env.") && !ends_in(SAMPLES))
        || (named_so && !name.split('.').any(|part| listed(SAMPLES, part)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn files_that_hold_secrets_are_told_from_code_about_them() {
        let secret = ".env app/.env.local prod.env .ENV .env.bak tls/server.key config/secrets.yml secrets.prod.yaml \
                      .aws/config id_rsa terraform.tfstate.backup .claude/.credentials.json .docker/config.json \
                      api.example.com.key .env.dist.local id_rsa.bak~";
        for path in secret.split_whitespace() {
            assert!(is_secret_path(Path::new(path)), "{path}");
        }
        for path in ".env.example src/secrets.rs src/env.rs env keys.py id_rsa.pub docs/credentials.md".split(' ') {
            assert!(!is_secret_path(Path::new(path)), "{path}");
        }
    }
}
