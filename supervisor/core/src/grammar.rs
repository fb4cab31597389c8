//! Reads chat messages as requests, however a phone has tidied them.

use crate::{ApprovalId, Log, NameError, Noun, ProjectName, Refusal, Request, SessionId, text};
use std::str::FromStr;

const PREFIX: &str = "/ccr";
const AFTER_PREFIX: [char; 5] = [':', ',', '.', '!', '?'];
const VERBS: &str = "help sessions use status logs diff new say stop resume start restart clear remove allow approve \
    deny reject answer approvals projects join";
const CHAT_LOG_LINES: usize = 20;
/// What phones make of `-` and `--`.
const DASHES: [char; 6] = ['-', '‐', '‑', '–', '—', '−'];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Required,
    /// Text that is no command means `say`.
    Optional,
}

/// `None` when the message is not meant for ccr.
pub fn read(message: &str, prefix: Prefix) -> Option<Result<Request, Refusal>> {
    let words = Words::new(message);
    if words.0.is_empty() || words.0.starts_with(text::TAG) {
        return None;
    }
    match (after_prefix(message), prefix) {
        (Some(rest), _) => Some(command(Words::new(rest))),
        (None, Prefix::Required) => None,
        // A sentence can start with a verb, so only a whole command counts as one.
        (None, Prefix::Optional) => Some(match command(words) {
            Ok(Request::Allow { id, .. } | Request::Deny { id, .. } | Request::Answer { id, .. })
                if !id.is_well_formed() =>
            {
                say(words)
            }
            Ok(request) => Ok(request),
            Err(_) => say(words),
        }),
    }
}

/// What follows `/ccr`, if the message starts with it.
pub fn after_prefix(message: &str) -> Option<&str> {
    let (start, rest) = Words::new(message).0.split_at_checked(PREFIX.len())?;
    let ends = rest.chars().next().is_none_or(|c| is_space(c) || AFTER_PREFIX.contains(&c));
    (start.eq_ignore_ascii_case(PREFIX) && ends).then(|| rest.trim_start_matches(AFTER_PREFIX))
}

/// An answer to a prompt that needs no id, because it quotes or reacts to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Vote {
    Yes,
    No { reason: Option<String> },
}

pub fn read_vote(message: &str) -> Option<Vote> {
    let mut words = Words::new(message);
    let word = words.next()?;
    // Skin tones and the emoji selector follow the base character.
    match word.trim_end_matches(|c| matches!(c, '\u{1f3fb}'..='\u{1f3ff}' | '\u{fe0f}')) {
        // "Yes, but only the tests" and "ok?" are not a yes to what was asked.
        "yes" | "y" | "yep" | "yeah" | "ok" | "okay" | "allow" | "approve" | "👍" if !message.contains('?') => {
            matches!(words.next().as_deref(), None | Some("please")).then_some(Vote::Yes).filter(|_| words.0.is_empty())
        }
        "no" | "n" | "nope" | "deny" | "reject" | "👎" => Some(Vote::No { reason: words.rest() }),
        _ => None,
    }
}

fn is_space(c: char) -> bool {
    c.is_whitespace() || text::is_invisible(c)
}

/// The unread part of a message, with no leading space.
#[derive(Clone, Copy)]
struct Words<'a>(&'a str);

impl<'a> Words<'a> {
    fn new(text: &'a str) -> Self {
        Self(text.trim_start_matches(is_space))
    }

    fn raw(&mut self) -> Option<&'a str> {
        let (word, rest) = self.0.split_at(self.0.find(is_space).unwrap_or(self.0.len()));
        *self = Self::new(rest);
        (!word.is_empty()).then_some(word)
    }

    /// The next word in lower case, without the punctuation around it.
    fn next(&mut self) -> Option<String> {
        std::iter::from_fn(|| self.raw()).map(tidy).find(|word| !word.is_empty())
    }

    fn name<T: FromStr<Err = NameError>>(&mut self) -> Result<Option<T>, Refusal> {
        self.next().map(|word| parse(&word)).transpose()
    }

    fn rest(self) -> Option<String> {
        (!self.0.is_empty()).then(|| self.0.to_owned())
    }

    /// Reads the project and one other option, in either order.
    fn options<T: FromStr<Err = NameError>>(
        &mut self,
        other: &str,
    ) -> Result<(Option<ProjectName>, Option<T>), Refusal> {
        let (project, second) = (self.option("project")?, self.option(other)?);
        let project = if project.is_some() { project } else { self.option("project")? };
        // A mistyped option would otherwise send the prompt to the wrong place.
        let next = { *self }.raw().filter(|word| word.starts_with(DASHES)).map(tidy).unwrap_or_default();
        let key = next.trim_start_matches('-').split('=').next().unwrap_or_default();
        match ccr_config::nearest(key, ["project", other]).filter(|meant| key.len().abs_diff(meant.len()) <= 1) {
            Some(meant) => {
                Err(invalid(format!("Did you mean --{meant}? Give it once, before the prompt. Nothing was done.")))
            }
            None => Ok((project, second)),
        }
    }

    /// Reads `--name VALUE` or `--name=VALUE`, and for a project also `project: VALUE`.
    fn option<T: FromStr<Err = NameError>>(&mut self, name: &str) -> Result<Option<T>, Refusal> {
        let bare = self.0.trim_start_matches(DASHES);
        let dashed = bare.len() < self.0.len();
        let Some((_, after)) = bare.split_at_checked(name.len()).filter(|(key, _)| key.eq_ignore_ascii_case(name))
        else {
            return Ok(None);
        };
        let value = match after.strip_prefix(if dashed { '=' } else { ':' }) {
            Some(value) if dashed || name == "project" => value,
            None if dashed && after.chars().next().is_none_or(is_space) => after,
            _ => return Ok(None),
        };
        *self = Self::new(value);
        self.name()?.map(Some).ok_or_else(|| invalid(format!("Say which {name}.")))
    }
}

fn tidy(word: &str) -> String {
    word.trim_matches(|c| ".,!?:;…()\"'“”‘’`*".contains(c)).to_lowercase().replace(DASHES, "-")
}

fn parse<T: FromStr<Err = NameError>>(word: &str) -> Result<T, Refusal> {
    word.parse().map_err(|error: NameError| invalid(error.to_string()))
}

fn invalid(why: String) -> Refusal {
    Refusal::Invalid { why }
}

fn say(mut words: Words<'_>) -> Result<Request, Refusal> {
    let (project, session) = words.options("session")?;
    let text = words.rest().ok_or_else(|| invalid("There is nothing to tell the agent. Try: /ccr say TEXT".into()))?;
    Ok(Request::Say { session, project, text })
}

fn command(mut words: Words<'_>) -> Result<Request, Refusal> {
    if words.0.get(..8).is_some_and(|start| start.eq_ignore_ascii_case("project:")) {
        return say(words);
    }
    let Some(verb) = words.next() else { return Ok(Request::Help) };
    let usage = |arguments: &str| invalid(format!("Try: /ccr {verb} {arguments}"));
    let request = match verb.trim_start_matches('-') {
        "say" => return say(words),
        "new" => {
            let (project, agent) = words.options("agent")?;
            return Ok(Request::New {
                project,
                agent,
                prompt: words.rest().ok_or_else(|| usage("[--project P] PROMPT"))?,
            });
        }
        "deny" | "reject" => {
            let (session, id) = approval(&mut words)?.ok_or_else(|| usage("ID [REASON]"))?;
            return Ok(Request::Deny { session, id, reason: words.rest() });
        }
        "answer" => {
            let (id, text) = words.name()?.zip(words.rest()).ok_or_else(|| usage("ID CHOICE"))?;
            return Ok(Request::Answer { id, text });
        }
        "allow" | "approve" => {
            let (session, id) = approval(&mut words)?.ok_or_else(|| usage("ID"))?;
            let always = match words.next() {
                Some(word) if word.trim_start_matches('-') == "always" => true,
                Some(_) => return Err(usage("ID [always]")),
                None => false,
            };
            Request::Allow { session, id, always }
        }
        "help" => Request::Help,
        "sessions" => Request::Sessions,
        "approvals" => Request::Approvals,
        "projects" => Request::Projects,
        "status" => Request::Status { session: words.name()? },
        "diff" => Request::Diff { session: words.name()? },
        "stop" => Request::Stop { session: words.name()? },
        "resume" | "start" => Request::Start { session: words.name()? },
        "restart" => Request::Restart { session: words.name()? },
        "clear" => Request::Clear { session: words.name()? },
        "logs" => Request::Logs { log: words.name()?.map_or(Log::Selected, Log::Session), lines: CHAT_LOG_LINES },
        "use" => Request::Use { session: words.name()?.ok_or_else(|| usage("SESSION"))? },
        "remove" => Request::Remove { session: words.name()?.ok_or_else(|| usage("SESSION"))? },
        "join" => Request::Join { project: words.name()?.ok_or_else(|| usage("PROJECT"))? },
        _ => return Err(Refusal::unknown(Noun::Command, &verb, VERBS.split(' '))),
    };
    match words.next() {
        Some(extra) => {
            Err(invalid(format!("`{}` is one word too many for {verb}. Nothing was done.", text::brief(&extra, 30))))
        }
        None => Ok(request),
    }
}

/// Reads `[SESSION] ID`.
fn approval(words: &mut Words<'_>) -> Result<Option<(Option<SessionId>, ApprovalId)>, Refusal> {
    let Some(first) = words.name::<ApprovalId>()? else { return Ok(None) };
    let mut ahead = *words;
    if let Ok(Some(second)) = ahead.name::<ApprovalId>()
        && ((second.is_well_formed() && !first.is_well_formed()) || (second.is_exact() && !first.is_exact()))
    {
        *words = ahead;
        return Ok(Some((Some(parse(first.as_str())?), second)));
    }
    Ok(Some((None, first)))
}
