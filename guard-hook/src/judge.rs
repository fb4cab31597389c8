//! From an action to a judgement.

use crate::{
    Action, Context, Judgement, Policy,
    files::Change,
    rules::{Rule, publishing, reading},
    scene::Scene,
    shell::Shell,
    text::{excerpt, globbed},
};
use std::{
    panic::{AssertUnwindSafe, catch_unwind},
    path::Path,
};

/// The longest command that is read. Linux itself refuses an argument of more than 128 KiB.
pub const LONGEST_COMMAND: usize = 2 << 20;

pub fn judge(action: &Action, context: &Context, policy: &Policy) -> Judgement {
    let mut shell = Shell::new(Scene::new(context, policy));
    // The daemon judges in process, and a bug here must neither end it nor let the action by.
    if catch_unwind(AssertUnwindSafe(|| weigh(action, &mut shell))).is_err() {
        shell.scene.raise(&reading::FAILED);
    }
    shell.scene.conclude()
}

pub(crate) fn weigh(action: &Action, shell: &mut Shell) {
    let paths = &shell.scene.policy.paths;
    let text = |path: &Path| paths.expand(path).to_string_lossy().into_owned();
    shell.scene.part = match action {
        Action::Shell { command } => excerpt(command),
        Action::Several { .. } => String::new(),
        _ => excerpt(&action.to_string()),
    };
    match action {
        Action::Shell { command } if command.len() > LONGEST_COMMAND => shell.scene.raise(&reading::OVERSIZED),
        Action::Shell { command } => {
            shell.scene.allow_for(command.len());
            shell.spawn(command, &[], "");
        }
        Action::Read { path } => {
            // A search is narrowed by a pattern, while a file may have brackets in its name.
            let path = text(path);
            shell.read_tree(&if path.contains('*') { globbed(&path) } else { path });
        }
        Action::Write { path } => shell.change(&text(path), Change::Edit),
        Action::Delete { path } => shell.change(&text(path), Change::Delete),
        Action::Move { from, to } => shell.move_file(&text(from), &text(to)),
        Action::Fetch { url } => {
            if let Some(path) = url.strip_prefix("file://") {
                shell.read(path);
            }
            tool(shell, "WebFetch", None);
        }
        Action::Harmless { tool: name } => tool(shell, name, None),
        Action::Mcp { server, tool: name, .. } => tool(shell, &format!("mcp__{server}__{name}"), Some(&reading::MCP)),
        Action::Unknown { tool: name, .. } => tool(shell, name, Some(&reading::UNKNOWN_TOOL)),
        Action::Publish { .. } => shell.scene.raise(&publishing::OPERATOR),
        Action::Unreadable { .. } => shell.scene.raise(&reading::UNREADABLE_TOOL),
        Action::Several { actions } => actions.iter().for_each(|action| weigh(action, shell)),
    }
}

fn tool(shell: &mut Shell, name: &str, unless_allowed: Option<&Rule>) {
    let allowed = shell.scene.apply_own("use a tool", |rule| rule.covers_tool(name));
    if let Some(rule) = unless_allowed {
        shell.scene.allowed = allowed;
        shell.scene.raise(rule);
        shell.scene.allowed = false;
    }
}
