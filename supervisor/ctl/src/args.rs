//! The command line. Its comments are the help, the man pages and the completions.

use ccr_config::{Phone, parse_duration};
use ccr_core::{AgentName, ApprovalId, AuditKind, Chat, GroupId, ProjectName, Role, SessionId, UserName};
use ccr_guard_hook::hook::Agent;
use clap::{
    Args, Parser, Subcommand,
    builder::{BoolishValueParser, PossibleValuesParser, TypedValueParser},
};
use serde::de::DeserializeOwned;
use std::{path::PathBuf, time::Duration};

/// Talks to ccrd, which keeps a coding agent running and puts it on WhatsApp
#[derive(Parser)]
#[command(
    name = "ccrctl",
    version,
    after_help = "Exit codes: 0 done, 1 refused or failed, 2 usage, 3 ccrd is not running"
)]
pub struct Cli {
    /// Print data as JSON
    #[arg(long, global = true, display_order = 100)]
    pub json: bool,
    #[command(subcommand)]
    pub command: Command,
}

#[derive(Subcommand)]
pub enum Command {
    /// Show the link, the sessions and what waits for an answer
    Status { session: Option<SessionId> },
    /// Start a stopped session, with its conversation
    #[command(visible_alias = "resume")]
    Start(Target),
    /// Stop a session until it is started again
    Stop(Target),
    /// Restart a session, the link or ccrd, and read the settings again
    Restart {
        #[command(flatten)]
        target: Target,
        /// Reconnect to WhatsApp
        #[arg(long, conflicts_with_all = ["session", "daemon"])]
        link: bool,
        /// Restart ccrd itself
        #[arg(long, conflicts_with = "session")]
        daemon: bool,
    },
    /// Show the supervisor's log or a session's output, even with ccrd down
    Logs(Logs),
    /// Start another session
    New {
        /// Work in this project
        #[arg(short, long)]
        project: Option<ProjectName>,
        /// Use this entry of [agents] in ccr.toml
        #[arg(short, long)]
        agent: Option<AgentName>,
        #[command(flatten)]
        prompt: Prompt,
    },
    /// List the sessions
    Sessions,
    /// Select the session that hears `say`
    Use { session: SessionId },
    /// Give a session a fresh conversation
    Clear(Target),
    /// Stop a session and forget it
    Remove { session: SessionId },
    /// Send a prompt to the selected session
    Say {
        /// Send it to this session
        #[arg(short, long)]
        session: Option<SessionId>,
        /// Send it to this project's session
        #[arg(short, long, conflicts_with = "session")]
        project: Option<ProjectName>,
        #[command(flatten)]
        prompt: Prompt,
    },
    /// Hold the phone's conversation in this terminal
    Chat,
    /// Show what a session has changed
    Diff { session: Option<SessionId> },
    /// List prompts and what came of them, newest first
    Tasks {
        session: Option<SessionId>,
        /// Show the page before this task
        #[arg(long, value_name = "TASK")]
        before: Option<i64>,
    },
    /// Show one task's steps and answer
    Task { id: i64 },
    /// List the requests that wait for an answer
    Approvals,
    /// Allow a request
    #[command(alias = "approve")]
    Allow {
        id: ApprovalId,
        /// Also allow this very action for the rest of the session
        #[arg(long)]
        always: bool,
    },
    /// Deny a request. The reason reaches the agent
    #[command(alias = "reject")]
    Deny { id: ApprovalId, reason: Vec<String> },
    /// Answer an agent's question or plan, by number or in words
    Answer {
        id: ApprovalId,
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Link WhatsApp by QR code or pairing code
    Login {
        /// Get a pairing code for this number, in place of a QR code
        #[arg(long, value_name = "NUMBER")]
        phone: Option<Phone>,
        #[command(flatten)]
        routes: Routes,
    },
    /// Unlink WhatsApp, keeping the sessions
    Logout,
    /// Choose what rings when an agent needs you, and send a test
    Alerts(Routes),
    /// Run ccrd as a systemd user service
    #[command(subcommand)]
    Service(Service),
    /// Check the installation, and give the fix for each failure
    Doctor,
    /// Try the guard, or add it to an agent that you run by hand
    #[command(subcommand)]
    Guard(Guard),
    /// Manage the folders that sessions can start in
    #[command(subcommand)]
    Project(Project),
    /// Manage who else may use ccr
    #[command(subcommand)]
    User(User),
    /// Show who did what, and when
    Audit(Audit),
    /// Print a one-time link that signs in to the dashboard
    Web {
        /// Invite this user
        #[arg(long, value_name = "NAME")]
        user: Option<UserName>,
    },
    /// Print completions for a shell
    Completions { shell: clap_complete::Shell },
    /// Write the man pages to a folder
    #[command(hide = true)]
    Man { dir: PathBuf },
}

#[derive(Args)]
pub struct Target {
    #[arg(default_value = "main")]
    pub session: SessionId,
}

#[derive(Args)]
pub struct Prompt {
    /// Wait for the agent's answer, and print it
    #[arg(short, long)]
    pub wait: bool,
    /// The prompt, or - to read it from standard input
    #[arg(required = true)]
    pub text: Vec<String>,
}

#[derive(Args)]
pub struct Logs {
    /// Without one, the supervisor's own log
    pub session: Option<SessionId>,
    /// Keep printing new lines
    #[arg(short, long)]
    pub follow: bool,
    /// Show the last N lines [default: 50, or all with --since]
    #[arg(short = 'n', long, value_name = "N")]
    pub lines: Option<usize>,
    /// Go back this far, like 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub since: Option<Duration>,
}

/// Any of these takes the place of the questions.
#[derive(Args, Default, PartialEq)]
pub struct Routes {
    /// Whether the linked number is ccr's alone
    #[arg(long, value_name = "yes|no", num_args = 0..=1, default_missing_value = "yes")]
    #[arg(value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    pub spare_number: Option<bool>,
    /// Add an owner, whose phone rings and who can give commands
    #[arg(long, value_name = "NUMBER")]
    pub ring: Option<Phone>,
    /// Also alert this ntfy topic, or a new random one on ntfy.sh
    #[arg(long, value_name = "URL")]
    pub ntfy: Option<Option<String>>,
}

#[derive(Subcommand)]
pub enum Service {
    /// Write, enable and start ccr.service, working in this folder
    Install,
    /// Stop and remove ccr.service, keeping settings and sessions
    Uninstall,
    /// Print the AppArmor profile that lets ccrd make its sandbox
    Apparmor,
}

#[derive(Subcommand)]
pub enum Guard {
    /// Show the verdict on a shell command, without running it
    Check {
        #[arg(required = true, trailing_var_arg = true)]
        command: Vec<String>,
    },
    /// List the rules
    Rules,
    /// Add the guard to an agent's own settings
    Install {
        #[arg(value_parser = one_of::<Agent>(Agent::ALL.map(Agent::name)))]
        agent: Agent,
    },
    /// Take the guard out of an agent's own settings
    Uninstall {
        #[arg(value_parser = one_of::<Agent>(Agent::ALL.map(Agent::name)))]
        agent: Agent,
    },
}

#[derive(Subcommand)]
pub enum Project {
    /// Add a folder, or clone a repository
    Add {
        name: ProjectName,
        #[arg(value_name = "PATH_OR_URL")]
        source: String,
        /// A shell command that the operator may run to test its work; repeatable
        #[arg(long = "check", value_name = "CMD")]
        checks: Vec<String>,
    },
    /// Replace a project's members, chats, checks or default branch
    ///
    /// An option given with no value empties its list.
    Edit(ProjectEdit),
    /// List the projects
    List,
    /// Forget a project, keeping its files
    Remove { name: ProjectName },
    /// Bring a project's search index up to date
    Index { name: ProjectName },
    /// Search a project's code
    Search {
        name: ProjectName,
        #[arg(required = true)]
        query: Vec<String>,
    },
}

#[derive(Args)]
pub struct ProjectEdit {
    pub name: ProjectName,
    /// The users who may work on it
    #[arg(long, alias = "member", value_name = "USER", num_args = 0.., value_delimiter = ',')]
    pub members: Option<Vec<UserName>>,
    /// The chats that may use it: self, a phone number or ID@g.us
    #[arg(long, alias = "chat", value_name = "CHAT", num_args = 0.., value_delimiter = ',', value_parser = chat)]
    pub chats: Option<Vec<Chat>>,
    /// The shell commands that test it, each in quotes
    #[arg(long, alias = "check", value_name = "CMD", num_args = 0..)]
    pub checks: Option<Vec<String>>,
    /// The branch that work starts from; with no value, the remote's own
    #[arg(long, value_name = "BRANCH", num_args = 0..=1, default_missing_value = "")]
    pub default_branch: Option<String>,
}

#[derive(Subcommand)]
pub enum User {
    /// Add a user, or change one
    Add {
        name: UserName,
        /// The number that they write from
        #[arg(long, value_name = "NUMBER")]
        phone: Option<Phone>,
        /// A new user is a developer unless this says otherwise
        #[arg(long, ignore_case = true, value_parser = one_of::<Role>(["viewer", "developer", "admin"]))]
        role: Option<Role>,
    },
    /// List the users
    List,
    /// Remove a user
    Remove { name: UserName },
}

#[derive(Args)]
pub struct Audit {
    /// Only entries of this kind
    #[arg(long, ignore_case = true)]
    #[arg(value_parser = one_of::<AuditKind>(["command", "tool", "decision", "restart", "eviction"]))]
    pub kind: Option<AuditKind>,
    /// Only entries about this session
    #[arg(short, long)]
    pub session: Option<SessionId>,
    /// Only what this user did
    #[arg(long)]
    pub user: Option<UserName>,
    /// Only entries that hold this text
    #[arg(long)]
    pub text: Option<String>,
    /// Go back this far, like 2h or 7d
    #[arg(long, value_name = "TIME", value_parser = parse_duration)]
    pub since: Option<Duration>,
    /// Show the page before this entry
    #[arg(long, value_name = "ENTRY")]
    pub before: Option<i64>,
    /// Entries on a page [default: 50]
    #[arg(short = 'n', long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1000))]
    pub limit: Option<u16>,
}

/// An enum by the names that it has in JSON.
fn one_of<T: DeserializeOwned + Clone + Send + Sync + 'static>(
    names: impl Into<PossibleValuesParser>,
) -> impl TypedValueParser<Value = T> {
    names.into().try_map(|name| serde_json::from_value(name.to_lowercase().into()))
}

fn chat(written: &str) -> Result<Chat, String> {
    match written.trim().strip_suffix("@g.us") {
        Some(group) => Ok(Chat::Group(GroupId(group.to_owned()))),
        None if written.trim().eq_ignore_ascii_case("self") => Ok(Chat::Own),
        None => written.parse().map(Chat::Direct).map_err(|error| format!("{error}; or write self, or ID@g.us")),
    }
}
