//! Prompts for the owner, and what became of them.

use super::{Front, Voice, aside, count};
use crate::{ApprovalView, Ask, Settlement, UserName, agent::Question, text};

/// The most characters of a command or plan that one chat message shows.
pub const LONGEST_SHOWN: usize = 1500;

impl Voice {
    pub(super) fn approval(&self, view: &ApprovalView) -> String {
        let (id, who) = (&view.id, aside(&view.who, 120));
        let (allow, deny) = (self.command(format!("allow {id}")), self.command(format!("deny {id}")));
        let answer = self.command(format!("answer {id}"));
        let chat = self.front == Front::Chat;
        match &view.ask {
            Ask::Action { verb, reason, consequences, reversible } => {
                let facts = if consequences.is_empty() { std::slice::from_ref(reason) } else { consequences };
                let facts: String = facts.iter().map(|line| aside(line, 300) + "\n").collect();
                let how = match (chat, reversible) {
                    (true, true) if text::head(&view.action, LONGEST_SHOWN).1 > 0 => {
                        format!("Read the file, then send {allow}, or react 👎")
                    }
                    (true, true) => format!("React 👍 or 👎, or send {allow}"),
                    (true, false) => format!("This can't be undone. Send {allow}, or react 👎"),
                    (false, true) => format!("Answer with `{allow}` or `{deny}`"),
                    (false, false) => format!("This can't be undone. Answer with `{allow}` or `{deny}`"),
                };
                format!("{who} wants to {} ({id})\n{}\n{facts}{how}", aside(verb, 80), self.action(&view.action))
            }
            Ask::Questions { questions } => {
                let example = if questions.len() > 1 { "a number for each" } else { "a number" };
                let (how, such_as) = self.how_to_answer();
                let firsts = questions.iter().scan(1, |next, question| {
                    Some(format!(" {}", std::mem::replace(next, *next + question.choices.len())))
                });
                let firsts: String = firsts.collect();
                format!(
                    "{who} asks ({id})\n{}{how} {example} or your own words{such_as} {answer}{firsts}",
                    numbered(questions)
                )
            }
            Ask::Plan => {
                let (plan, note) = self.shown(&view.action);
                let plan = if chat { ccr_channel::markdown::to_whatsapp(plan) } else { plan.to_owned() };
                let plan = text::untagged(&text::harmless(&plan));
                let (how, such_as) = self.how_to_answer();
                format!(
                    "{who} has a plan ({id})\n{plan}{note}\n\n1. Go ahead\n2. Keep planning\n\
                     {how} a number or what to change{such_as} {answer} 1"
                )
            }
        }
    }

    /// The words before and after the kinds of answer, which lead to an example.
    fn how_to_answer(&self) -> (&'static str, &'static str) {
        match self.front {
            Front::Chat => ("Reply to this message with", ", or send"),
            Front::Terminal | Front::Web => ("Answer with", ", such as"),
        }
    }

    fn shown<'a>(&self, whole: &'a str) -> (&'a str, String) {
        match text::head(whole, LONGEST_SHOWN) {
            (start, more @ 1..) if self.front == Front::Chat => {
                (start, format!("\n(and {}: the attached file has all of it)", count(more, "more character")))
            }
            _ => (whole, String::new()),
        }
    }

    fn action(&self, action: &str) -> String {
        let (start, note) = self.shown(action);
        let exact = text::untagged(&text::exact(start));
        let shown = if exact.contains('\n') {
            // The bar shows where the command ends, whatever its lines claim.
            self.verbatim(&exact.split('\n').map(|line| format!("│ {line}")).collect::<Vec<_>>().join("\n"))
        } else if exact.contains(['*', '_', '~', '`']) || exact.starts_with(['>', '-']) {
            self.verbatim(&exact)
        } else {
            exact
        };
        shown + &note
    }

    /// Completes "k7m2q was ...".
    pub(crate) fn settlement(settlement: &Settlement) -> String {
        let by =
            |user: &UserName| format!("by {}", if *user == UserName::owner() { "the owner" } else { user.as_str() });
        match settlement {
            Settlement::Allowed { by: user, .. } | Settlement::Granted { by: user } => format!("allowed {}", by(user)),
            Settlement::Denied { by: user } => format!("denied {}", by(user)),
            Settlement::Answered { by: user } => format!("answered {}", by(user)),
            Settlement::Expired => "denied, because nobody answered in time".to_owned(),
            Settlement::Withdrawn => "withdrawn, because the agent stopped waiting".to_owned(),
        }
    }
}

fn numbered(questions: &[Question]) -> String {
    let mut numbers = 1..;
    let mut out = String::new();
    for question in questions {
        out += &aside(&question.text, 600);
        out += if question.several { " (pick any)\n" } else { "\n" };
        for (choice, number) in question.choices.iter().zip(&mut numbers) {
            let colon = if choice.description.is_empty() { "" } else { ": " };
            out += &format!("{number}. {}{colon}{}\n", aside(&choice.label, 120), aside(&choice.description, 240));
        }
    }
    out
}
