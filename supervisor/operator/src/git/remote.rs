//! A project's URL: whether it is on the configured GitHub, and so whether the token may go there.

use super::command;
use crate::excerpt;
use crate::model::is_loopback;
use anyhow::{Context, Result, bail, ensure};
use base64::prelude::{BASE64_STANDARD, Engine};
use ccr_config::Secret;
use reqwest::Url;
use std::process::Command;

pub struct Remote {
    pub url: String,
    /// `owner/name`, when the repository is on the configured GitHub.
    pub repository: Option<String>,
    token: Option<Secret>,
}

impl Remote {
    pub fn new(url: &str, token: Option<&Secret>, github_api: &str) -> Result<Self> {
        let mut url = url.trim().to_owned();
        ensure!(!url.is_empty() && !url.starts_with('-') && !url.contains(char::is_control), "that is not a git URL");
        let site = site(github_api)?;
        let site_host = site.host_str().unwrap_or_default();
        let (mut takes_token, mut on_github, mut path) = (false, is_loopback(&site), url.clone());
        // `git@host:path` is ssh in git's short form.
        let short = url.split_once(':').filter(|(host, rest)| !host.contains('/') && !rest.starts_with("//"));
        let full = short.map_or(url.clone(), |(host, path)| format!("ssh://{host}/{path}"));
        if full.contains("://") {
            let mut parsed = Url::parse(&full).context("that is not a git URL")?;
            ensure!(
                parsed.password().is_none(),
                "The URL holds a password or token, which would be saved in .git/config. \
                 Add the project by its plain URL, and put the token in github_token."
            );
            path = parsed.path().to_owned();
            let host = parsed.host_str().unwrap_or_default().to_lowercase();
            match parsed.scheme() {
                "file" => {}
                // `github.com-work` is the usual name for a second account in ssh's config.
                "ssh" => {
                    on_github =
                        host.trim_start_matches("ssh.") == site_host || host.starts_with(&format!("{site_host}-"))
                }
                "http" | "https" => {
                    (on_github, takes_token) = (host == site_host, parsed.origin() == site.origin());
                    // A name here is at best unused, and at worst a token.
                    let _ = parsed.set_username("");
                    url = parsed.into();
                }
                scheme => bail!("{scheme}:// is not supported. Use an https or ssh URL, or a folder."),
            }
        }
        let mut parts = path.trim_end_matches('/').trim_end_matches(".git").rsplit('/').filter(|part| !part.is_empty());
        let repository = parts.next().zip(parts.next()).map(|(name, owner)| format!("{owner}/{name}"));
        let plain = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
        let repository = repository.filter(|name| on_github && plain(name));
        Ok(Self { url, repository, token: token.filter(|_| takes_token).cloned() })
    }

    /// A git command that may talk to this remote. The token is in that one process's environment.
    pub(super) fn command(&self) -> Command {
        let mut config = vec![("http.lowSpeedLimit", "1".to_owned()), ("http.lowSpeedTime", "120".to_owned())];
        if let Some(token) = &self.token {
            let basic = BASE64_STANDARD.encode(format!("x-access-token:{}", token.expose().trim()));
            config.push(("http.extraHeader", format!("Authorization: Basic {basic}")));
            // After a redirect git would send the header to the new host.
            config.push(("http.followRedirects", "false".to_owned()));
        }
        let mut git = command(&config);
        git.env("GIT_ALLOW_PROTOCOL", "https:http:ssh:file");
        git.env("GIT_SSH_COMMAND", "ssh -o BatchMode=yes -o ConnectTimeout=30 -o ServerAliveInterval=30");
        super::inherit(&mut git, "SSH_AUTH_SOCK GIT_SSL_CAINFO GIT_SSL_CAPATH SSL_CERT_FILE SSL_CERT_DIR");
        super::inherit(&mut git, "http_proxy https_proxy HTTPS_PROXY all_proxy ALL_PROXY no_proxy NO_PROXY");
        git
    }

    /// Git's complaint about this remote, with what to do about it.
    pub(super) fn explain(&self, action: &str, complaint: &anyhow::Error) -> anyhow::Error {
        let said = complaint.to_string();
        let lower = said.to_lowercase();
        let says = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
        let wants_login = says(&["could not read username", "authentication failed", "error: 401"]);
        let advice = if wants_login && self.token.is_some() {
            "GitHub refused the token. It may have expired: make a new one and put it in github_token."
        } else if wants_login {
            "It is private or does not exist. Set github_token, which is sent only to the host of github_url."
        } else if says(&["permission denied (publickey", "host key verification"]) {
            "ssh has no key for it here. Add the project by its https URL and set github_token."
        } else if says(&["error: 403"]) {
            "The token needs access to this repository, with \"Contents: read and write\" to push."
        } else if says(&["error: 301", "error: 302", "error: 307", "error: 308"]) {
            "The repository has moved. Add the project by its new URL."
        } else if says(&["not found", "does not exist", "not appear to be a git repository"]) {
            "Check the URL and, if the repository is private, that the token has access to it."
        } else if says(&["could not resolve", "failed to connect", "timed out", "connection refused"]) {
            "Check the network and the URL, then try again."
        } else {
            ""
        };
        let said = if wants_login { "it asks for a login".to_owned() } else { excerpt::line(&said, 600) };
        anyhow::anyhow!(
            "{}",
            format!("Cannot {action} {}: {}. {advice}", self.url, said.trim_end_matches('.')).trim_end()
        )
    }
}

/// Where the GitHub behind an API address keeps its repositories: `api.HOST` serves `HOST`, and `HOST/api/v3` itself.
fn site(github_api: &str) -> Result<Url> {
    let mut site = Url::parse(github_api.trim()).context("github_url under [operator] is not a URL")?;
    let host = site.host_str().and_then(|host| host.strip_prefix("api.")).map(str::to_owned);
    if host.is_some() && site.path() == "/" {
        site.set_host(host.as_deref())?;
    }
    Ok(site)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_token_goes_only_to_the_github_it_is_for() {
        const PUBLIC: &str = "https://api.github.com";
        const ENTERPRISE: &str = "https://git.example.com/api/v3";
        for (url, api, token, on_github) in [
            ("https://github.com/acme/shop.git", PUBLIC, true, true),
            (" https://me@GitHub.com/acme/shop/ ", PUBLIC, true, true),
            ("http://github.com/acme/shop", PUBLIC, false, true),
            ("https://github.com:8443/acme/shop", PUBLIC, false, true),
            ("git@github.com:acme/shop.git", PUBLIC, false, true),
            ("ssh://git@ssh.github.com:443/acme/shop.git", PUBLIC, false, true),
            ("https://github.com.example.com/acme/shop", PUBLIC, false, false),
            ("https://github.com@example.com/acme/shop", PUBLIC, false, false),
            ("/srv/acme/shop.git", PUBLIC, false, false),
            ("https://git.example.com/acme/shop", ENTERPRISE, true, true),
            ("https://github.com/acme/shop", ENTERPRISE, false, false),
        ] {
            let remote = Remote::new(url, Some(&Secret::new("token")), api).unwrap();
            assert_eq!(remote.token.is_some(), token, "{url}");
            assert_eq!(remote.repository.as_deref(), on_github.then_some("acme/shop"), "{url}");
            assert!(!remote.url.contains("me@"), "{url}");
        }
    }
}
