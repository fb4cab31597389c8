//! What a path is, going by its name.

use super::within;
use crate::{
    rules::{Rule, system},
    text::{ANY, DEEP, file_name, glob_fits, is_glob, listed, parent},
};

const SYSTEM_ROOTS: &str = "/ /bin /boot /dev /etc /home /lib /lib32 /lib64 /proc /root /run /sbin /sys /usr /var \
    /usr/bin /usr/sbin /usr/lib /usr/lib32 /usr/lib64 /usr/libexec /usr/share /usr/include /usr/local /var/lib";
const SYSTEM_FOLDERS: &str = "/opt /srv /mnt /media /snap /nix /nix/store /tmp /var/tmp /var/log /boot/efi /Users";

const SECRET_FILES: &str = ".env .env.* .env-* .env_* *.env .envrc .dev.vars id_rsa* id_dsa* id_ecdsa* id_ed25519* \
    *.pem *.key *.p12 *.pfx *.p8 *.ppk *.jks *.keystore *.kdbx *.keytab *.tfstate *.tfstate.backup .netrc _netrc \
    .pgpass .my.cnf .mylogin.cnf .npmrc .pypirc .git-credentials .vault-token .vault_pass* .htpasswd .s3cfg .boto \
    .dockercfg .terraformrc .credentials.json credentials.json credentials.toml credentials.tfrc.json \
    client_secret*.json service-account*.json service_account*.json serviceAccount*.json secrets.json secrets.yml \
    secrets.yaml secrets.toml .secrets kubeconfig kubeconfig.y*ml *.kubeconfig ssh_host_*_key";
const NOT_SECRET: &str = "*.pub *example* *sample* *template* *.tmpl *.tpl *.dist *.defaults *.schema *.md *.ts *.js \
    *.py *public* *pubkey* *cert.pem cert*.pem ca.pem ca-*.pem *-ca.pem *chain.pem *bundle.pem known_hosts* \
    authorized_keys*";
/// Folders in which every file counts, wherever the home that holds them is.
const SECRET_FOLDERS: &str = ".ssh .aws .gnupg .azure .kube .oci .password-store .config/gcloud .config/doctl \
    .config/op .config/rclone .config/hcloud .config/sops .local/share/keyrings etc/ssl/private run/secrets \
    etc/wireguard";
const SECRET_PATHS: &str = "*/.docker/config.json */.config/gh/hosts.yml */.config/hub */.config/glab-cli/config.yml \
    */.cargo/credentials */.gem/credentials */.m2/settings.xml */.gradle/gradle.properties */.composer/auth.json \
    */.config/containers/auth.json */.config/git/credentials */.config/helm/registry/config.json */.fly/config.yml \
    */.config/netlify/config.json */com.vercel.cli/auth.json */.wrangler/config/* */.codex/auth.json \
    */opencode/auth.json */.gemini/oauth_creds.json */huggingface/token */.config/pypoetry/auth.toml */logins.json \
    */key4.db /etc/shadow* /etc/gshadow* /etc/kubernetes/*.conf /etc/rancher/k3s/k3s.yaml /proc/*/environ";

const BUILD_FOLDERS: &str = "target build _build builds dist dist-* out obj node_modules bower_components __pycache__ \
    .pytest_cache .mypy_cache .ruff_cache .hypothesis .tox .nox .venv venv .eggs *.egg-info htmlcov coverage \
    .nyc_output .next .nuxt .output .svelte-kit .astro .angular .docusaurus .expo .turbo .vite .parcel-cache .cache \
    .sass-cache .gradle .dart_tool .stack-work .zig-cache zig-out .build cmake-build-* CMakeFiles DerivedData Pods \
    _site storybook-static playwright-report test-results .ipynb_checkpoints .terraform";
const BUILD_FILES: &str = "*.pyc *.pyo *.o *.obj *.a *.so *.class *.rlib *.gcda *.gcno *.profraw *.tsbuildinfo a.out \
    .coverage .coverage.* coverage.xml coverage.out lcov.info .eslintcache .DS_Store npm-debug.log* yarn-error.log";

const START_UP_AT_HOME: &str = ".bashrc .bashrc.d/* .bash_profile .bash_login .bash_logout .bash_aliases .profile \
    .zshrc .zshenv .zprofile .zlogin .kshrc .cshrc .xinitrc .xprofile .pam_environment .gitconfig .config/git/config \
    .config/fish/* .config/autostart/* .config/systemd/* .config/environment.d/* .local/share/systemd/* \
    .ssh/authorized_keys* .ssh/config .ssh/rc";
const START_UP: &str = "/etc/profile* /etc/bash.bashrc /etc/zsh/* /etc/environment /etc/cron* /var/spool/cron* \
    /etc/rc.local /etc/systemd/* /lib/systemd/* /usr/lib/systemd/* /etc/init.d/* /etc/ld.so.preload";
const GIT_HOOKS: &str = "*/.git/hooks */.git/hooks/* */.git/config */.husky/* */.githooks/*";
const AGENT_SETTINGS: &str = "*/.claude/settings*.json */.claude/hooks */.claude/hooks/* */.claude.json */.mcp.json \
    */.codex/config.toml */.codex/hooks.json */.codex/rules/* */.gemini/settings.json */.gemini/policies/* \
    */opencode.json */opencode.jsonc */.opencode/plugin* */.cursor/hooks.json */.cursor/mcp.json /etc/claude-code/*";

pub fn is_system_root(path: &str) -> bool {
    listed(SYSTEM_ROOTS, path)
}

pub fn is_system_folder(path: &str) -> bool {
    is_system_root(path) || listed(SYSTEM_FOLDERS, path) || parent(path) == "/home"
}

pub fn is_temp(path: &str) -> bool {
    ["/tmp/", "/var/tmp/", "/dev/shm/"].iter().any(|folder| path.starts_with(folder))
        || matches!(path, "/tmp" | "/var/tmp")
}

pub fn is_stream(path: &str) -> bool {
    let streams =
        "/dev/null /dev/zero /dev/full /dev/*random /dev/std* /dev/tty /dev/fd/* /dev/pts/* /dev/tcp/* /dev/udp/*";
    (path.starts_with("/dev/") && listed(streams, path)) || path.starts_with("/proc/self/fd/")
}

pub fn is_disk(path: &str) -> bool {
    let disks = "sd* hd* vd* xvd* nvme* mmcblk* md* dm-* loop* nbd* mtd* mapper/* disk* rdisk* root mem kmem port";
    path.strip_prefix("/dev/").is_some_and(|name| listed(disks, name))
}

/// The folder that `folder/*` would empty, or else the path itself.
pub fn emptied(mut path: &str) -> &str {
    let is_everything = |name: &str| {
        name.starts_with(DEEP)
            || (name.contains(ANY) && ["x.y", "Q7.z", ".x.y"].iter().any(|it| glob_fits(name, it)))
                && !name.contains(|c: char| c.is_alphanumeric())
    };
    while path.len() > 1 && is_everything(file_name(path)) {
        path = parent(path);
    }
    path
}

pub fn is_secret(path: &str) -> bool {
    // `.env*` and `*.pem` are judged as the names that they are written to find.
    let name = file_name(path).replace(is_glob, "");
    let is_in_secret_folder = SECRET_FOLDERS.split_ascii_whitespace().any(|folder| {
        path.match_indices(folder).any(|(at, _)| path[..at].ends_with('/') && within(&path[at..], folder))
    });
    let finds_env = file_name(path).starts_with('.') && glob_fits(file_name(path), ".env");
    (is_in_secret_folder || finds_env || listed(SECRET_FILES, &name) || listed(SECRET_PATHS, path))
        && !listed(NOT_SECRET, &name)
        && !listed("*/.ssh/config */.aws/config */.kube/cache* /etc/ssl/certs/*", path)
}

pub fn holds_secrets(folder: &str) -> bool {
    listed(".docker .config .gem .codex", file_name(folder)) || folder.ends_with("/.config/gh")
}

pub fn is_build_output(name: &str, is_folder: bool) -> bool {
    listed(if is_folder { BUILD_FOLDERS } else { BUILD_FILES }, name)
}

/// Lock files and the list of excludes are safe to touch.
pub fn is_git_data(path: &str) -> bool {
    path.split('/').any(|name| name == ".git") && !listed("*.lock */.git/info/* */.git/COMMIT_EDITMSG", path)
}

/// ccr's programs and its unit.
pub fn is_ccr_part(path: &str) -> bool {
    listed("*bin/ccrd *bin/ccrctl *bin/ccr-guard */systemd/*/ccr.service* /etc/apparmor.d/ccr*", path)
}

pub fn runs_later(path: &str, home: &str) -> Option<&'static Rule> {
    let at_home =
        path.strip_prefix(home).map(|rest| rest.trim_start_matches(|c| c == '/' || crate::text::is_unknown(c)));
    if listed(AGENT_SETTINGS, path) {
        Some(&system::AGENT_SETTINGS)
    } else if listed(GIT_HOOKS, path) {
        Some(&system::GIT_HOOKS)
    } else {
        (listed(START_UP, path) || at_home.is_some_and(|it| listed(START_UP_AT_HOME, it))).then_some(&system::START_UP)
    }
}

/// An empty one of these runs nothing.
pub fn is_bare_folder(path: &str) -> bool {
    !file_name(path).contains('.') && !listed("*/hooks/* */.husky/* */.githooks/* */authorized_keys", path)
}

pub fn holds_agent_settings(path: &str) -> bool {
    listed(".claude .codex .gemini .opencode", file_name(emptied(path)))
}

/// Where agents keep their plans and memory.
pub fn is_agents_notes(path: &str, home: &str) -> bool {
    let notes = "/.claude/plans/*.md /.claude/projects/*/memory/*.md /.claude/todos/*.json /.gemini/tmp/*.md";
    path.strip_prefix(home).is_some_and(|rest| listed(notes, rest) && !rest.contains(is_glob))
}
