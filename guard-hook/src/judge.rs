//! From an action to a judgement.

use crate::{Action, Context, Finding, Judgement, Policy, RuleId, Subject, Verdict};

pub fn judge(action: &Action, context: &Context, policy: &Policy) -> Judgement {
    let part = action.to_string();
    let found = |id: &str, verdict, verb: &str, reason: &str, reversible, subject| {
        let (verb, reason, part) = (verb.into(), reason.into(), part.clone());
        vec![Finding { rule: RuleId::new(id), verdict, reason, verb, part, reversible, subject }]
    };
    let ask = |id, verb, reason| found(id, Verdict::Ask, verb, reason, true, Subject::Other);
    let block = |id, verb, reason| found(id, Verdict::Block, verb, reason, false, Subject::Other);
    Judgement::new(match action {
        Action::Shell { command } => match command.split_whitespace().collect::<Vec<_>>()[..] {
            ["git", "push", ref args @ ..] => {
                let push = Subject::Push { dir: context.cwd.clone(), args: args.iter().map(|&a| a.into()).collect() };
                if args.contains(&"--force") || args.contains(&"-f") {
                    found("git.force-push", Verdict::Ask, "force-push", "It can overwrite commits.", false, push)
                } else {
                    found("git.push", Verdict::Ask, "push", "It publishes commits.", true, push)
                }
            }
            ["rm", "-rf", "/" | "~"] => block("files.wipe", "wipe a folder", "It wipes the system or the home."),
            ["ccrctl", "allow", ..] => block("ccr.control", "control ccr", "Only the owner controls ccr."),
            _ => Vec::new(),
        },
        Action::Read { path } | Action::Write { path }
            if policy.paths.private().iter().any(|p| path.starts_with(p)) =>
        {
            block("ccr.files", "reach ccr's files", "These are ccr's own files.")
        }
        Action::Publish { .. } => ask("publish.operator", "publish", "It publishes the operator's work."),
        Action::Mcp { .. } => ask("tool.mcp", "use an MCP tool", "No rule covers this MCP tool."),
        Action::Unknown { .. } => ask("tool.unknown", "use an unknown tool", "The guard does not know this tool."),
        Action::Unreadable { .. } => ask("tool.unreadable", "use a tool", "The agent did not say what this does."),
        _ => Vec::new(),
    })
}
