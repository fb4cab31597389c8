//! What a permission request would do. The protocol fixes little of that, so whatever is in doubt is `Unreadable`.

use super::{
    launch::Dialect,
    wire::{Kind, Report},
};
use crate::line::fingerprint;
use ccr_core::agent::{CallId, ToolCall};
use ccr_guard_hook::Action;
use serde::Deserialize;
use serde_json::{Value, json};
use std::path::{Path, PathBuf};

pub fn tool_call(call: CallId, report: &Report, dialect: Dialect, dir: &Path) -> ToolCall {
    let input = report.raw_input.as_ref().unwrap_or(&Value::Null);
    let action = action(report, input, dialect, dir).unwrap_or_else(|| {
        let input = report.raw_input.iter().filter(|input| **input != json!({})).map(Value::to_string);
        let parts = [report.title()].into_iter().chain(input).chain(report.texts().map(str::to_owned));
        Action::Unreadable { title: parts.collect::<Vec<_>>().join("\n") }
    });
    let cwd = match dialect {
        Dialect::Gemini => gemini_folder(report),
        _ => text(input, &["workdir", "cwd"]),
    };
    let input = match &action {
        Action::Shell { command } => fingerprint("execute", &json!(command), &[]),
        Action::Publish { summary, .. } => fingerprint("publish", &json!(summary), &[]),
        _ => fingerprint(&action.to_string(), &json!([input, report.content]), &[]),
    };
    ToolCall { call, action, cwd: cwd.map(|cwd| dir.join(cwd)), input }
}

fn action(report: &Report, input: &Value, dialect: Dialect, dir: &Path) -> Option<Action> {
    // Another agent's model could give any tool an argument of this name.
    if let Some(step) = input.get("ccr_publish").filter(|_| dialect == Dialect::Operator) {
        let details = Vec::deserialize(&step["details"]).ok()?;
        return Some(Action::Publish { summary: step["summary"].as_str()?.to_owned(), details });
    }
    if let Some(mcp) = report.meta.as_ref().and_then(|meta| meta["gemini-cli"].get("mcp")) {
        let (server, tool) = (text(mcp, &["server_name"])?.to_owned(), text(mcp, &["tool_name"])?.to_owned());
        return Some(Action::Mcp { server, tool, input: report.texts().collect() });
    }
    let paths = paths(report, input, dir);
    match report.kind? {
        Kind::Execute => command(report, input, dialect).map(|command| Action::Shell { command }),
        Kind::Read if dialect == Dialect::Gemini && paths.is_empty() => {
            let attachment = report.title.as_ref()?.strip_prefix("Allow access to absolute path: ")?;
            Some(Action::Read { path: attachment.into() })
        }
        Kind::Search if dialect == Dialect::Gemini => gemini_search(report.title.as_ref()?),
        Kind::Search if dialect == Dialect::OpenCode => Some(search(text(input, &["path"]), text(input, &["include"]))),
        Kind::Read | Kind::Search => each(paths, |path| Action::Read { path }),
        Kind::Edit => {
            each(
                paths,
                |path| if deletes(report, input, &path) { Action::Delete { path } } else { Action::Write { path } },
            )
        }
        Kind::Delete => each(paths, |path| Action::Delete { path }),
        Kind::Fetch => text(input, &["url"]).map(|url| Action::Fetch { url: url.to_owned() }),
        // The protocol does not say which of a move's paths is which.
        Kind::Move | Kind::Other => None,
    }
}

fn text<'a>(input: &'a Value, keys: &[&str]) -> Option<&'a str> {
    keys.iter().find_map(|key| input[key].as_str())
}

fn command(report: &Report, input: &Value, dialect: Dialect) -> Option<String> {
    match (dialect, &input["command"]) {
        // Only Gemini CLI is known to put the whole command in the title.
        (Dialect::Gemini, Value::Null) => report.title.clone(),
        (Dialect::Codex, Value::String(command)) => Some(unquoted(command).unwrap_or_else(|| command.clone())),
        // The line that ccr's plugin adds.
        (Dialect::OpenCode, Value::String(command)) => Some(command.trim_start_matches("true\n").to_owned()),
        (_, Value::String(command)) => Some(command.clone()),
        (_, words) => shlex::try_join(Vec::<&str>::deserialize(words).ok()?).ok(),
    }
}

/// codex-acp takes `bash -lc` off a command, but leaves the script quoted as one word if it mixes both kinds of quote.
fn unquoted(command: &str) -> Option<String> {
    let [script] = <[String; 1]>::try_from(shlex::split(command)?).ok()?;
    (shlex::try_quote(&script).ok()? == command).then_some(script)
}

/// Gemini CLI writes `[in FOLDER]`, and then the model's description.
fn gemini_folder(report: &Report) -> Option<&str> {
    let rest = report.texts().next()?.strip_prefix("[in ")?;
    rest.split_once("] ").map(|(folder, _)| folder).or(rest.strip_suffix(']'))
}

/// Gemini CLI writes `'PATTERN' in GLOB within FOLDER`, where the last two parts are optional.
fn gemini_search(title: &str) -> Option<Action> {
    let (_, scope) = title.strip_prefix('\'')?.rsplit_once('\'')?;
    // Otherwise that quote is in the name of the folder or of a file.
    if !scope.is_empty() && ![" in ", " within ", " across "].iter().any(|word| scope.starts_with(word)) {
        return None;
    }
    let (glob, folder) = scope.split_once(" within ").map_or((scope, None), |(glob, folder)| (glob, Some(folder)));
    // It shortens a long name, and outside the project what it leaves out may be a folder of secrets.
    let is_unknown = |folder: &str| folder.contains("...") && folder.starts_with(['/', '.']);
    (!folder.is_some_and(is_unknown)).then(|| search(folder, glob.strip_prefix(" in ")))
}

fn search(folder: Option<&str>, glob: Option<&str>) -> Action {
    Action::from_claude("Grep", &json!({"path": folder, "glob": glob}))
}

fn paths(report: &Report, input: &Value, dir: &Path) -> Vec<PathBuf> {
    let listed = report.locations.iter().chain(&report.content).flatten().filter_map(|item| item["path"].as_str());
    let named = text(input, &["filePath", "file_path", "path"]);
    let mut paths: Vec<_> = listed.chain(named).map(|path| dir.join(path)).collect();
    paths.sort();
    paths.dedup();
    paths
}

/// A patch is an edit, even where it removes a file.
fn deletes(report: &Report, input: &Value, path: &Path) -> bool {
    let here = |name: &Value| name.as_str().is_some_and(|name| Path::new(name) == path);
    let mut files = input["files"].as_array().into_iter().flatten();
    report.content.iter().flatten().any(|diff| here(&diff["path"]) && diff["_meta"]["kind"] == "delete")
        || files.any(|file| here(&file["filePath"]) && file["type"] == "delete")
}

fn each(paths: Vec<PathBuf>, action: impl Fn(PathBuf) -> Action) -> Option<Action> {
    let mut actions: Vec<_> = paths.into_iter().map(action).collect();
    if actions.len() > 1 { Some(Action::Several { actions }) } else { actions.pop() }
}
