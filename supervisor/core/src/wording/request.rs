//! Requests as the audit log records them.

use super::{chat_name, list, word};
use crate::{ProjectSource, Request};

/// `None` for a request that only reads, unless it came by chat: pages read all the time.
pub fn request(request: &Request, by_chat: bool) -> Option<String> {
    use Request as R;
    let text = match request {
        R::Use { session } => format!("use {session}"),
        R::New { prompt, .. } => format!("new {prompt}"),
        R::Say { text, .. } => format!("say {text}"),
        R::Start { session } => format!("resume {}", list(session)),
        R::Stop { session } => format!("stop {}", list(session)),
        R::Restart { session } => format!("restart {}", list(session)),
        R::Clear { session } => format!("clear {}", list(session)),
        R::Remove { session } => format!("remove {session}"),
        R::Allow { id, always, .. } => format!("allow {id} {}", if *always { "always" } else { "" }),
        R::Deny { id, reason, .. } => format!("deny {id} {}", list(reason)),
        R::Answer { id, text } => format!("answer {id} {text}"),
        R::Login { .. } => "login".to_owned(),
        R::Logout => "logout".to_owned(),
        R::TestAlerts => "test alerts".to_owned(),
        R::RestartLink => "restart --link".to_owned(),
        R::RestartDaemon => "restart --daemon".to_owned(),
        R::Shutdown => "shut down".to_owned(),
        R::AddProject { name, source: ProjectSource::Folder(dir), .. } => {
            format!("project add {name} {}", dir.display())
        }
        R::AddProject { name, source: ProjectSource::Url(url), .. } => format!("project add {name} {url}"),
        R::EditProject { name, members, chats, checks, default_branch } => {
            let changes = [
                members.as_ref().map(|members| format!("members: {}", list(members))),
                chats.as_ref().map(|chats| format!("chats: {}", list(chats.iter().map(chat_name)))),
                checks.as_ref().map(|checks| format!("checks: {}", list(checks))),
                default_branch.as_ref().map(|branch| format!("default branch: {branch}")),
            ];
            format!("project edit {name} {}", changes.into_iter().flatten().collect::<Vec<_>>().join("; "))
        }
        R::Join { project } => format!("join {project}"),
        R::RemoveProject { name } => format!("project remove {name}"),
        R::IndexProject { name } => format!("project index {name}"),
        R::AddUser { name, phone, role } => format!("user add {name} {} {}", word(role), list(phone)),
        R::RemoveUser { name } => format!("user remove {name}"),
        R::WebLink { user } => format!("web {}", list(user)),
        _ if by_chat => serde_json::to_value(request).ok()?["verb"].as_str()?.to_owned(),
        _ => return None,
    };
    Some(text.trim_end().to_owned())
}
