//! Which files hold keys or passwords, going by their paths.

use std::path::Path;

const FOLDERS: &str = ".ssh .gnupg .aws .azure .kube .secrets";
const NAMES: &str = ".envrc .netrc .npmrc .pypirc .pgpass .my.cnf .htpasswd .git-credentials .dev.vars .dockercfg \
    .vault-token kubeconfig id_rsa id_dsa id_ecdsa id_ed25519";
const ENDINGS: &str = "env pem key p12 pfx jks keystore kdbx ppk tfvars tfstate";
/// Data files with these names hold secrets, while `secrets.rs` is code about them.
const STEMS: &str = "secret secrets credentials service-account service_account";
const DATA: &str = "json yaml yml toml ini txt xml properties conf csv";
const SAMPLES: &str = "example sample template dist";
const COPIES: [&str; 5] = ["~", ".bak", ".backup", ".old", ".orig"];

pub fn is_secret(file: &Path) -> bool {
    let listed = |list: &str, word: &str| list.split(' ').any(|entry| entry == word);
    let path = file.to_string_lossy().to_lowercase();
    let name = path.rsplit('/').next().unwrap_or_default();
    let name = COPIES.iter().find_map(|copy| name.strip_suffix(copy)).unwrap_or(name);
    let stem = name.trim_start_matches('.').split('.').next().unwrap_or_default();
    let ending = name.rsplit_once('.').map(|(_, ending)| ending);
    let ends_in = |list: &str| ending.is_some_and(|ending| listed(list, ending));
    path.split('/').any(|part| listed(FOLDERS, part))
        || path.ends_with(".docker/config.json")
        || listed(NAMES, name)
        || ends_in(ENDINGS)
        || ((name.starts_with(".env.") || name.starts_with(".env-")) && !ends_in(SAMPLES))
        || (listed(STEMS, stem) && (ending.is_none() || ends_in(DATA)))
}
