//! The variables that go from the installing shell to the service, which would otherwise find neither the agent
//! nor its login.

use ccr_config::Paths;
use std::collections::BTreeMap;

/// These decide where ccr's files are, so the service must agree with the shell even when they are unset.
pub const PLACES: [&str; 4] = ["CCR_HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

const NAMES: &str = "PATH SHELL LANG LC_ALL TZ XDG_CACHE_HOME ZDOTDIR TMUX_TMPDIR SSH_AUTH_SOCK GIT_CONFIG_GLOBAL \
    CARGO_HOME RUSTUP_HOME GOPATH JAVA_HOME GH_TOKEN GH_HOST GITHUB_TOKEN CODEX_HOME CODEX_API_KEY CLOUD_ML_REGION \
    HTTP_PROXY HTTPS_PROXY ALL_PROXY NO_PROXY http_proxy https_proxy all_proxy no_proxy \
    NODE_EXTRA_CA_CERTS SSL_CERT_FILE SSL_CERT_DIR";

const PREFIXES: [&str; 7] = ["ANTHROPIC_", "CLAUDE_", "OPENAI_", "AZURE_OPENAI_", "GEMINI_", "GOOGLE_", "VERTEX_"];

/// Claude Code sets these for its own children, so they are there when it runs the install.
const OF_ONE_RUN: [&str; 3] = ["CLAUDE_CODE_ENTRYPOINT", "CLAUDE_CODE_SESSION_ID", "CLAUDE_CODE_SSE_PORT"];

pub fn carried(paths: &Paths) -> BTreeMap<String, String> {
    let all = std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
    let mut carried = wanted(all.collect());
    // The shell's may be relative.
    if let Some(root) = paths.config.parent().filter(|root| *paths == Paths::under(root, paths.home.clone())) {
        carried.insert("CCR_HOME".into(), root.to_string_lossy().into_owned());
    }
    carried
}

fn wanted(mut variables: BTreeMap<String, String>) -> BTreeMap<String, String> {
    // Keys to a whole cloud account go along only when they are the agent's login.
    let is_on = |value: &String| !["", "0", "false", "no", "off"].contains(&value.trim().to_lowercase().as_str());
    let uses_aws = variables.get("CLAUDE_CODE_USE_BEDROCK").is_some_and(is_on);
    let is_wanted = |name: &str| {
        NAMES.split_whitespace().chain(PLACES).any(|wanted| wanted == name)
            || PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !OF_ONE_RUN.contains(&name)
            || uses_aws && name.starts_with("AWS_")
    };
    variables.retain(|name, _| is_wanted(name));
    variables
}

/// The format of `EnvironmentFile=`.
pub fn file(variables: &BTreeMap<String, String>) -> String {
    let lines =
        variables.iter().map(|(name, value)| format!("{name}=\"{}\"\n", crate::unit::backslash(value, "\\\"`$")));
    lines.fold("# `ccrctl service install` writes this file from the shell that runs it.\n".to_owned(), |all, line| {
        all + &line
    })
}

#[cfg(test)]
mod tests {
    #[test]
    fn aws_keys_go_along_only_while_bedrock_is_on() {
        for (switch, carried) in [("1", true), ("true", true), ("0", false), ("False", false), ("", false)] {
            let shell = [("CLAUDE_CODE_USE_BEDROCK", switch), ("AWS_SECRET_ACCESS_KEY", "dummy")];
            let wanted = super::wanted(shell.map(|(name, value)| (name.into(), value.into())).into());
            assert_eq!(wanted.contains_key("AWS_SECRET_ACCESS_KEY"), carried, "{switch}");
        }
    }
}
