//! How Claude Code, Codex and Gemini CLI describe a tool call, and how each wants to be answered.

use super::Agent;
use crate::{
    Action, Context,
    text::{listed, quoted},
};
use serde::{Deserialize, de::IgnoredAny};
use serde_json::{Value, json};
use std::{path::PathBuf, time::Duration};

const CODEX_HARMLESS: &str = "update_plan request_user_input* web_search tool_search list_dir spawn_agent send_input \
    send_message wait wait_agent close_agent resume_agent list_agents followup_task list_mcp_resource* get_goal \
    create_goal update_goal";
const GEMINI_HARMLESS: &str = "glob list_directory ask_user write_todos tracker_* update_topic list_mcp_resources \
    activate_skill get_internal_docs enter_plan_mode exit_plan_mode complete_task google_web_search invoke_agent \
    codebase_investigator cli_help generalist list_background_processes read_background_output";

#[derive(Deserialize)]
pub struct Event {
    tool_name: String,
    tool_input: Value,
    cwd: Option<PathBuf>,
    hook_event_name: Option<String>,
    transcript_path: Option<PathBuf>,
    /// Only Codex sends this.
    turn_id: Option<IgnoredAny>,
    mcp_context: Option<McpContext>,
}

#[derive(Deserialize)]
struct McpContext {
    server_name: String,
    tool_name: String,
}

pub enum Reply {
    /// The agent's own settings decide.
    NoObjection,
    /// The owner said yes to this very call.
    Approved,
    /// The owner must be asked, and the daemon is not there to do it.
    Prompt(String),
    Deny(String),
}

impl Agent {
    /// How long the agent waits for a hook whose settings name no timeout.
    pub(super) fn default_timeout(self) -> Duration {
        Duration::from_secs(if self == Self::Gemini { 60 } else { 600 })
    }

    pub(crate) fn hook_event(self) -> &'static str {
        if self == Self::Gemini { "BeforeTool" } else { "PreToolUse" }
    }
}

impl Event {
    pub fn agent(&self) -> Agent {
        match (self.hook_event_name.as_deref(), &self.turn_id) {
            (Some("BeforeTool"), _) => Agent::Gemini,
            (_, Some(_)) => Agent::Codex,
            _ => Agent::Claude,
        }
    }

    pub fn read(&self, agent: Agent) -> Result<(Action, Context), String> {
        let action = match agent {
            Agent::Claude => Action::from_claude(&self.tool_name, &self.tool_input),
            Agent::Codex => self.codex(),
            Agent::Gemini => self.gemini(),
        };
        if let Action::Unreadable { .. } = action {
            return Err(format!("the input of {} lacks its command or path", self.tool_name));
        }
        let mut context = Context::at(self.cwd.as_deref().unwrap_or(".".as_ref()));
        // The event's folder follows the agent's `cd`, which must not make another folder the project.
        let started_in =
            std::env::var_os(if agent == Agent::Gemini { "GEMINI_PROJECT_DIR" } else { "CLAUDE_PROJECT_DIR" });
        if let Some(folder) = started_in.filter(|_| agent != Agent::Codex) {
            context.project = Context::at(folder).project;
        }
        // The transcript is made when the session begins.
        let born = self.transcript_path.as_ref().and_then(|file| file.metadata().ok()?.created().ok());
        context.started = born.unwrap_or(context.started);
        if let Some(folder) =
            self.text("workdir").or(self.text("dir_path")).filter(|_| matches!(action, Action::Shell { .. }))
        {
            context.cwd.push(folder);
        }
        Ok((action, context))
    }

    fn text(&self, key: &str) -> Option<String> {
        self.tool_input[key].as_str().map(str::to_owned)
    }

    fn or_unreadable(&self, action: Option<Action>) -> Action {
        action.unwrap_or_else(|| Action::Unreadable { title: self.tool_name.clone() })
    }

    fn codex(&self) -> Action {
        let words = || {
            self.tool_input["command"]
                .as_array()?
                .iter()
                .map(|word| word.as_str().map(quoted))
                .collect::<Option<Vec<_>>>()
        };
        self.or_unreadable(match self.tool_name.as_str() {
            "Bash" | "shell" | "shell_command" | "local_shell" | "exec_command" => {
                let command = self.text("command").or(self.text("cmd")).or_else(|| Some(words()?.join(" ")));
                command.map(|command| Action::Shell { command })
            }
            "write_stdin" => Some(Action::Shell { command: self.text("chars").unwrap_or_default() }),
            "apply_patch" => {
                let patch = self.text("command").or(self.text("input")).or(self.tool_input.as_str().map(str::to_owned));
                patch.map(|patch| Action::from_patch(&patch))
            }
            "view_image" => self.text("path").map(|path| Action::Read { path: path.into() }),
            tool if listed(CODEX_HARMLESS, tool) => Some(Action::Harmless { tool: tool.to_owned() }),
            tool => Some(Action::from_claude(tool, &self.tool_input)),
        })
    }

    fn gemini(&self) -> Action {
        let (path, input) = (|key| self.text(key).map(PathBuf::from), || self.tool_input.to_string());
        if let Some(McpContext { server_name, tool_name }) = &self.mcp_context {
            return Action::Mcp { server: server_name.clone(), tool: tool_name.clone(), input: input() };
        }
        self.or_unreadable(match self.tool_name.as_str() {
            "run_shell_command" => self.text("command").map(|command| Action::Shell { command }),
            "read_file" => path("file_path").or(path("absolute_path")).map(|path| Action::Read { path }),
            "read_many_files" => self.tool_input["include"].as_array().map(|paths| Action::Several {
                actions: paths
                    .iter()
                    .filter_map(Value::as_str)
                    .map(|path| Action::Read { path: path.into() })
                    .collect(),
            }),
            "grep_search" | "search_file_content" => {
                Some(Action::search(path("dir_path"), self.text("include_pattern")))
            }
            "write_file" | "replace" => path("file_path").map(|path| Action::Write { path }),
            "web_fetch" => self.text("url").or(self.text("prompt")).map(|url| Action::Fetch { url }),
            tool if listed(GEMINI_HARMLESS, tool) => Some(Action::Harmless { tool: tool.to_owned() }),
            tool => Some(Action::Unknown { tool: tool.to_owned(), input: input() }),
        })
    }
}

impl Reply {
    /// Only Claude Code can be told to prompt. Codex runs the tool on "ask", and in Gemini CLI an "ask" is
    /// undocumented and overrides the owner's own deny rules.
    pub fn spoken_to(self, agent: Agent) -> String {
        let (decision, reason) = match (self, agent) {
            (Self::NoObjection, _) | (Self::Approved, Agent::Codex | Agent::Gemini) => return String::new(),
            (Self::Approved, Agent::Claude) => ("allow", "The owner allowed this through ccr.".to_owned()),
            (Self::Prompt(why), Agent::Claude) => ("ask", why),
            (Self::Prompt(why), _) => {
                ("deny", format!("This needs the owner's approval, and ccrd is not running to ask for it. {why}"))
            }
            (Self::Deny(why), _) => ("deny", why),
        };
        let reply = match agent {
            Agent::Gemini => json!({ "decision": decision, "reason": reason }),
            Agent::Claude | Agent::Codex => json!({ "hookSpecificOutput": {
                "hookEventName": agent.hook_event(),
                "permissionDecision": decision,
                "permissionDecisionReason": reason,
            }}),
        };
        format!("{reply}\n")
    }
}
