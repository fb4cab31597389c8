//! The real agents that `.ci/install-agents` installs, set up to talk to the scripted model and nothing else.

use crate::model::Model;
use serde_json::json;
use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
    process::Command,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Agent {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

/// How ccr is told to run an agent.
#[derive(Clone, Debug)]
pub struct Setup {
    /// `kind` in ccr.toml.
    pub kind: &'static str,
    pub command: Vec<String>,
    /// All that it needs, with `HOME` and `PATH`.
    pub env: BTreeMap<String, String>,
}

impl Agent {
    /// The program that its user runs by hand.
    pub fn program(self) -> PathBuf {
        // Install scripts are not run, so the native programs stay in their platforms' packages.
        let arch = if cfg!(target_arch = "aarch64") { "arm64" } else { "x64" };
        installed(&match self {
            Self::Claude => format!("node_modules/@anthropic-ai/claude-code-linux-{arch}/claude"),
            Self::Codex => "node_modules/.bin/codex".to_owned(),
            Self::Gemini => "node_modules/.bin/gemini".to_owned(),
            Self::OpenCode => format!("node_modules/opencode-linux-{arch}/bin/opencode"),
        })
    }

    /// Writes the agent's own settings into `home`, which is fresh.
    pub fn setup(self, home: &Path, model: &Model) -> Setup {
        let (url, program) = (model.url(), self.program().display().to_string());
        let write = |name: &str, text: String| {
            let file = home.join(name);
            fs::create_dir_all(file.parent().unwrap()).unwrap();
            fs::write(file, text).unwrap();
        };
        let (command, own): (_, &[(&str, &str)]) = match self {
            Self::Claude => (
                vec![program],
                &[
                    ("ANTHROPIC_API_KEY", "sk-ant-dummy"),
                    ("ANTHROPIC_BASE_URL", url),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                ],
            ),
            Self::Codex => {
                write(".codex/config.toml", CODEX.replace("URL", url));
                (vec![installed("node_modules/.bin/codex-acp").display().to_string()], &[("SCRIPTED_KEY", "dummy")])
            }
            Self::Gemini => {
                let settings = json!({
                    "security": {"auth": {"selectedType": "gemini-api-key"}},
                    "model": {"name": "gemini-2.5-flash"},
                    "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 1},
                    "privacy": {"usageStatisticsEnabled": false},
                });
                write(".gemini/settings.json", settings.to_string());
                (vec![program, "--acp".to_owned()], &[("GEMINI_API_KEY", "dummy"), ("GOOGLE_GEMINI_BASE_URL", url)])
            }
            Self::OpenCode => {
                let provider = json!({
                    "npm": "@ai-sdk/openai-compatible",
                    "options": {"baseURL": format!("{url}/v1"), "apiKey": "dummy"},
                    "models": {"model": {"modalities": {"input": ["text", "image"], "output": ["text"]}}},
                });
                let settings = json!({
                    "model": "scripted/model", "enabled_providers": ["scripted"], "provider": {"scripted": provider},
                    "autoupdate": false,
                });
                write(".config/opencode/opencode.json", settings.to_string());
                (
                    vec![program, "acp".to_owned()],
                    &[
                        ("OPENCODE_DISABLE_MODELS_FETCH", "1"),
                        ("OPENCODE_DISABLE_DEFAULT_PLUGINS", "1"),
                        ("OPENCODE_DISABLE_LSP_DOWNLOAD", "1"),
                        // It would install its plugin library at every start.
                        ("npm_config_offline", "true"),
                    ],
                )
            }
        };
        let path = format!("{}:/usr/local/bin:/usr/bin:/bin", installed("node/bin").display());
        let shared = [("HOME", home.to_str().unwrap()), ("PATH", &path)];
        let env = shared.iter().chain(own).map(|&(name, value)| (name.to_owned(), value.to_owned())).collect();
        Setup { kind: if self == Self::Claude { "claude" } else { "acp" }, command, env }
    }
}

impl Setup {
    /// The keys of `[agent]` or `[agents.NAME]` in ccr.toml, without the heading.
    pub fn toml(&self) -> String {
        let env: Vec<_> = self.env.iter().map(|(name, value)| format!("{name} = {}", json!(value))).collect();
        format!("kind = \"{}\"\ncommand = {}\nenv = {{ {} }}\n", self.kind, json!(self.command), env.join(", "))
    }

    /// `program` with this environment and no other.
    pub fn run(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.env_clear().envs(&self.env);
        command
    }
}

const CODEX: &str = r#"model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
features.plugins = false

[model_providers.scripted]
name = "scripted"
base_url = "URL/v1"
env_key = "SCRIPTED_KEY"
wire_api = "responses"
"#;

fn installed(name: &str) -> PathBuf {
    let advice = "run `.ci/install-agents DIR` and set CCR_TEST_AGENTS=DIR";
    let root = std::env::var_os("CCR_TEST_AGENTS").unwrap_or_else(|| panic!("this test needs real agents: {advice}"));
    let path = std::path::absolute(root).unwrap().join(name);
    assert!(path.exists(), "{} is missing: {advice}", path.display());
    path
}
