//! Notices, and the headlines that stand for them on routes that others can read.

use super::{Front, Voice, aside, count, lines, span};
use crate::{
    Ask, TaskState, TaskView,
    notice::{Notice, Staleness},
    text,
};
use ccr_channel::Closure;
use std::time::Duration;

impl Voice {
    pub fn notice(&self, notice: &Notice) -> String {
        match notice {
            Notice::Asked(view) => self.approval(view),
            Notice::Reminded(view) => {
                format!(
                    "Still waiting; denied {} if nobody answers.\n{}",
                    self.when(view.expires_at),
                    self.approval(view)
                )
            }
            Notice::AwaitsAdmin(view) => {
                let deny = self.command(format!("deny {}", view.id));
                format!("{} is waiting for an admin: {}\nTo refuse: {deny}", view.who, aside(&view.action, 200))
            }
            Notice::Expired(view) => {
                let who = aside(&view.who, 120);
                format!("Nobody answered {} in time, so {who} was refused: {}", view.id, aside(&view.action, 200))
            }
            Notice::GrantUnused { id, session, action } => {
                format!("{session} did not use your yes to {id}, so this has not run: {}", aside(action, 200))
            }
            Notice::TaskEnded(task) => self.task_ended(task),
            Notice::MoreCancelled { session, prompts } => {
                format!("{session} also never began {}.", count(*prompts, "later prompt"))
            }
            Notice::Crashed { session, cause, output, retry_at } => {
                let output = lines(output.iter().map(|line| aside(line, 200)), "");
                let output =
                    if output.is_empty() { output } else { format!("Last output:\n{}\n", self.verbatim(&output)) };
                let again = self.when(*retry_at);
                format!(
                    "{session} is down. {}\n{output}Trying again {again}. I will say when it is steady.",
                    aside(cause, 500)
                )
            }
            Notice::Recovered { session } => format!("{session} has recovered and is running steadily."),
            Notice::Limited { session, until, known: false } => {
                format!("{session} has reached a usage limit. I will try again {}, and keep trying.", self.when(*until))
            }
            Notice::Limited { session, until, .. } => {
                format!("{session} has reached its usage limit. It will carry on by itself {}.", self.when(*until))
            }
            Notice::SignedOut { session, fix } => {
                format!(
                    "{session} is signed out. {} Then: {}",
                    aside(fix, 400),
                    self.command(format!("restart {session}"))
                )
            }
            Notice::StillSignedOut { session } => {
                format!("Saved, but {session} is still signed out. For the fix: {}", self.command("status"))
            }
            Notice::ConversationLost { session, why } => {
                format!("{session} could not resume its conversation and has a fresh one. ({})", aside(why, 200))
            }
            Notice::Progress { session, elapsed, last: true, .. } => {
                format!("{session} was still working after {}. For news: {}", span(*elapsed), self.command("status"))
            }
            Notice::Progress { session, elapsed, steps, latest, .. } => {
                let latest = latest.as_ref().map(|latest| format!("\nNow: {}", aside(latest, 100))).unwrap_or_default();
                format!("{session} is working: {}{latest}", effort(*elapsed, *steps))
            }
            Notice::ProgressEnded { session, elapsed, steps } => {
                format!("{session} worked for {}", effort(*elapsed, *steps))
            }
            Notice::Activity { session, text } => format!("{session} · {}", aside(text, 300)),
            Notice::Heard { text } => format!("I heard: \"{}\"", aside(text, 2000)),
            Notice::Gap { away } => {
                format!("I was out of reach. Taking what you sent in the last {} now, in order.", span(*away))
            }
            Notice::Stale(staleness) => {
                let why = match staleness {
                    Staleness::NoTime => "it came with no valid time",
                    Staleness::TooOld => "it is more than 24 hours old",
                    Staleness::InTheFuture => "its time is over five minutes ahead of this machine's clock",
                    Staleness::BelowFloor => "it is too old for me to know whether it already ran",
                };
                format!("I did not run a command, because {why}. Send it again if you still want it.")
            }
            Notice::Unreadable => {
                "A message arrived that I could not read, so I reconnected. If it was for me, send it again.".to_owned()
            }
            Notice::Dropped { activity, replies } => {
                let kinds = [(*activity, "activity note"), (*replies, "older message")].into_iter();
                let kinds: Vec<_> =
                    kinds.filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)).collect();
                format!(
                    "Too much was waiting to be sent, so I dropped {}. `ccrctl tasks` and the dashboard have every answer.",
                    kinds.join(" and ")
                )
            }
            Notice::Undelivered { to, reason } => format!("WhatsApp refused a message to {to}: {}", aside(reason, 200)),
            Notice::Evicted { rivals } => {
                format!("I stopped a process that was using this WhatsApp pairing: {}", aside(&rivals.join(", "), 400))
            }
            Notice::LinkDown { why } => format!("WhatsApp is down. {}", aside(why, 400)),
            Notice::LinkBack { away } => format!("WhatsApp is back after {}.", span(*away)),
            Notice::Troubled { why: text } | Notice::Remarked { text } => aside(text, 600),
            Notice::DiskHealed => "The disk has room again, and everything is being saved.".to_owned(),
            Notice::Test => "This is a test. Requests for your approval will arrive here.".to_owned(),
        }
    }

    /// Holds no command, output or path. `None` for what is not worth a ring.
    pub fn headline(&self, notice: &Notice) -> Option<String> {
        Some(match notice {
            Notice::Asked(view) | Notice::Reminded(view) => {
                let who = view.session.as_ref().map_or("An agent", |session| session.as_str());
                let what =
                    if matches!(view.ask, Ask::Action { .. }) { "needs your approval" } else { "has a question" };
                format!("{who} {what}")
            }
            Notice::Crashed { session, .. } => format!("{session} is down"),
            Notice::SignedOut { session, .. } => format!("{session} is signed out"),
            Notice::Troubled { .. } => "ccr needs attention: see ccrctl status".to_owned(),
            Notice::Undelivered { .. } => "WhatsApp refused a message".to_owned(),
            Notice::Limited { .. } | Notice::LinkDown { .. } | Notice::LinkBack { .. } | Notice::Test => {
                self.notice(notice)
            }
            _ => return None,
        })
    }

    fn task_ended(&self, task: &TaskView) -> String {
        let (session, answer) = (&task.session, task.answer.as_deref().unwrap_or_default());
        let prompt = match task.by {
            None => "its work".to_owned(),
            Some(_) if task.prompt.trim().is_empty() => "what you sent".to_owned(),
            Some(_) => format!("\"{}\"", aside(&task.prompt, 60)),
        };
        match task.state {
            TaskState::Done if answer.trim().is_empty() => format!("{session} finished, and said nothing."),
            TaskState::Done => {
                let answer = if self.front == Front::Chat {
                    ccr_channel::markdown::to_whatsapp(answer)
                } else {
                    answer.to_owned()
                };
                let gap = if answer.trim().contains('\n') { '\n' } else { ' ' };
                format!("{session}:{gap}{}", text::untagged(&text::harmless(answer.trim())))
            }
            TaskState::Failed => format!("{session} failed at {prompt}. {}", aside(answer, 600)),
            TaskState::Uncertain => format!(
                "{session} was cut off during {prompt}. How far it got is uncertain, so I will not run it again.\n{}",
                aside(answer, 300)
            ),
            TaskState::Cancelled => format!("{session} never began {prompt}. {}", aside(answer, 600)),
            TaskState::Queued | TaskState::Running => format!("{session} is not done with {prompt}."),
        }
    }
}

fn effort(elapsed: Duration, steps: u32) -> String {
    if steps == 0 { span(elapsed) } else { format!("{}, {}", span(elapsed), count(steps, "step")) }
}

/// Why a connection ended, and what the owner can do about it.
pub(crate) fn closure(closure: &Closure) -> String {
    match closure {
        Closure::Failed(why) => format!("The connection failed: {}.", why.trim_end_matches('.')),
        Closure::Replaced => "A client on another machine is using this pairing. Stop it there, or unlink this device \
            on the phone and run `ccrctl login`."
            .to_owned(),
        Closure::Unpaired | Closure::LoggedOut => {
            "WhatsApp has logged this device out. Pair it again with `ccrctl login`.".to_owned()
        }
        Closure::Banned { seconds } => {
            let length =
                seconds.map(|seconds| format!(" for {}", span(Duration::from_secs(seconds)))).unwrap_or_default();
            format!("WhatsApp has banned this number{length}. When the phone works again, run `ccrctl restart --link`.")
        }
        Closure::Outdated => {
            "WhatsApp says that this client is outdated. Update ccr, then run `ccrctl restart --link`.".to_owned()
        }
        Closure::PasskeyDemanded => "WhatsApp demands a passkey to link a device to this account, and ccr cannot give \
            one. Link a spare number, or pair through WAHA."
            .to_owned(),
        Closure::PairingExpired => "The code ran out.".to_owned(),
    }
}
