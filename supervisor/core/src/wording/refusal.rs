//! Why a request was not carried out, and what to do instead.

use super::{Front, Voice, aside, list, word};
use crate::{Noun, Refusal, text};

impl Voice {
    pub fn refusal(&self, refusal: &Refusal) -> String {
        match refusal {
            Refusal::SignInNeeded => "Sign in first. `ccrctl web` prints a link.".to_owned(),
            Refusal::WrongCredential => {
                "That name and password do not match, or the link is used or too old.".to_owned()
            }
            Refusal::TooManyAttempts { until } => format!("Too many attempts. Try again {}.", self.when(*until)),
            Refusal::Forbidden { why } | Refusal::Invalid { why } | Refusal::Failed { why } => {
                text::untagged(&text::harmless(why))
            }
            Refusal::Unknown { noun, name, suggestion } => {
                let advice = match (suggestion, noun) {
                    (Some(suggestion), _) => format!(" Did you mean {suggestion}?"),
                    (None, Noun::Command) => " To talk to the agent, start with /ccr say. See /ccr help.".to_owned(),
                    (None, Noun::Session) => format!(" See {}.", self.command("sessions")),
                    (None, Noun::Request) => format!(" See {}.", self.command("approvals")),
                    (None, Noun::Project) if self.front == Front::Chat => " See /ccr projects.".to_owned(),
                    (None, Noun::Project) => " Add one with `ccrctl project add`.".to_owned(),
                    (None, Noun::Agent) => " Name agents under [agents] in ccr.toml.".to_owned(),
                    (None, Noun::User | Noun::Task) => String::new(),
                };
                format!("There is no {} \"{}\".{advice}", word(noun), aside(name, 40))
            }
            Refusal::WhichProject { choices } => match choices.first() {
                Some(first) => {
                    format!("Which project: {}? Send it again as: /ccr project: {first} TEXT", list(choices))
                }
                None => "You are in no project here yet. Ask an admin to add you.".to_owned(),
            },
            Refusal::AlreadySettled { id, settlement } => {
                format!("{id} was already {}. Nothing changed.", Self::settlement(settlement))
            }
            Refusal::TypedIdNeeded { id } => {
                format!("That can't be undone, so it needs the id. Send {}", self.command(format!("allow {id}")))
            }
        }
    }
}
