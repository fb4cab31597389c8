//! Holds risky calls and an agent's questions until a person answers, or nobody does.

use super::{
    Effect, Review, Supervisor,
    state::{Approval, Deed, Grant, Settled},
};
use crate::{
    ApprovalId, ApprovalView, Ask, AuditKind, Chat, MAX_TEXT, Reply, SessionId, Settlement, Ticket, Time,
    access::Place,
    agent::{AgentCommand, CallId},
    dice::digest,
    notice::Notice,
    wording::Voice,
};
use ccr_guard_hook::{Action, Judgement, Verdict, hook};
use std::time::Duration;

const MOST_OPEN: usize = 100;
const MOST_CHOICES: usize = 50;
const SETTLED_KEPT: usize = 1000;
const REMIND_AFTER: Duration = Duration::from_mins(30);

#[derive(Debug, PartialEq)]
pub(super) enum Holder {
    Agent { session: SessionId, call: CallId },
    Hook(Ticket),
}

/// What the waiting party is told.
pub(super) enum Word {
    Yes,
    No(String),
    Choices(Vec<String>),
}

impl Supervisor {
    /// A hook does not outlive the daemon's socket. A session's request does.
    pub(super) fn start_approvals(&mut self) {
        for id in self.state.approvals.keys_where(|approval| approval.view.session.is_none()) {
            self.settle(&id, Settlement::Withdrawn, None);
        }
    }

    pub(super) fn is_asking(&self, id: &SessionId) -> bool {
        self.holders.values().any(|holder| matches!(holder, Holder::Agent { session, .. } if session == id))
    }

    pub(super) fn reviewed(&mut self, id: &SessionId, review: Review) {
        if !self.is_running(id) {
            return;
        }
        let Review { call, action, input, cwd, judgement, consequences, commit } = review;
        let holder = Holder::Agent { session: id.clone(), call };
        let shown = action.to_string();
        let rule = judgement.findings.first().map(|finding| format!(" ({})", finding.rule)).unwrap_or_default();
        if judgement.verdict != Verdict::Ask {
            self.stepped(id, &shown, &format!("{}{rule}", judgement.verdict));
            let word = match judgement.findings.first().filter(|_| judgement.verdict == Verdict::Block) {
                Some(finding) => {
                    Word::No(format!("ccr's guard blocks this. {} Do not try another way to do it.", finding.reason))
                }
                None => Word::Yes,
            };
            return self.pass_on(holder, word, false);
        }

        let deed = Deed { digest: digest(&format!("{}\0{input}", cwd.display())), commit };
        let standing = self.state.sessions.get(id).is_some_and(|session| session.allowed.contains(&deed.digest));
        if standing && judgement.reversible() {
            self.stepped(id, &shown, "allowed for the session");
            return self.pass_on(holder, Word::Yes, false);
        }
        if let Some(grant) = self.use_grant(id, &deed) {
            self.stepped(id, &shown, &format!("granted by {}", grant.id));
            return self.pass_on(holder, Word::Yes, true);
        }
        self.stepped(id, &shown, &format!("ask{rule}"));
        // The same call after a restart takes over the request that is already on the phone.
        let same = |open: &Approval| open.view.session.as_ref() == Some(id) && open.deed.as_ref() == Some(&deed);
        if let Some(orphan) =
            self.state.approvals.keys_where(same).into_iter().find(|open| !self.holders.contains_key(open))
        {
            self.holders.insert(orphan, holder);
            self.stirred = true;
            return;
        }
        let ask = self.describe(&action, &judgement, consequences);
        if let Some(approval) = self.open(holder, id.to_string(), self.mask.command(&shown), ask, None) {
            approval.deed = Some(deed);
        }
    }

    fn use_grant(&mut self, id: &SessionId, deed: &Deed) -> Option<Grant> {
        let task = self.queue(id).find(|task| task.grant.as_ref().is_some_and(|grant| grant.deed == *deed))?.view.id;
        self.state.tasks.edit(&task)?.grant.take()
    }

    pub(super) fn hook_asked(&mut self, ticket: Ticket, question: hook::Question, consequences: Vec<String>) {
        let who = format!("{} in {}", question.agent, question.cwd.display());
        let shown = self.mask.command(&question.action.to_string());
        self.audit(AuditKind::Tool, None, None, &shown, &format!("ask, for {who}"));
        let ask = self.describe(&question.action, &question.judgement, consequences);
        self.open(Holder::Hook(ticket), who, shown, ask, Some(Duration::from_secs(question.wait_secs)));
    }

    pub(super) fn consult(&mut self, id: &SessionId, call: CallId, text: &str, ask: Ask) {
        self.open(Holder::Agent { session: id.clone(), call }, id.to_string(), self.mask.prose(text), ask, None);
    }

    fn describe(&self, action: &Action, judgement: &Judgement, mut consequences: Vec<String>) -> Ask {
        let mut asked = judgement.findings.iter().filter(|finding| finding.verdict != Verdict::Pass);
        let (verb, reason) = asked.next().map(|first| (first.verb.clone(), first.reason.clone())).unwrap_or_default();
        if let Action::Publish { details, .. } = action {
            consequences.clone_from(details);
        }
        // The headline names one risk, and must not hide a second.
        let others: std::collections::BTreeSet<_> =
            asked.filter(|other| other.verb != verb).map(|other| other.verb.as_str()).collect();
        if !others.is_empty() {
            if consequences.is_empty() {
                consequences.push(reason.clone());
            }
            consequences.push(format!("It would also {}", Vec::from_iter(others).join(", and ")));
        }
        let consequences = consequences.iter().map(|line| self.mask.prose(line)).collect();
        Ask::Action { verb, reason: self.mask.prose(&reason), consequences, reversible: judgement.reversible() }
    }

    fn open(
        &mut self,
        holder: Holder,
        who: String,
        action: String,
        ask: Ask,
        limit: Option<Duration>,
    ) -> Option<&mut Approval> {
        let choices = match &ask {
            Ask::Questions { questions } => questions.iter().map(|question| question.choices.len().max(1)).sum(),
            Ask::Action { .. } | Ask::Plan => 0,
        };
        let refusal = match () {
            () if action.len() > MAX_TEXT || choices > MOST_CHOICES => {
                Some("It is too long for the owner to review. Split it up.")
            }
            () if self.state.approvals.len() >= MOST_OPEN => {
                Some("Too many requests are already waiting for the owner.")
            }
            () if !self.can_save() => Some("The disk is full, so the owner cannot be asked."),
            () => None,
        };
        if let Some(why) = refusal {
            self.pass_on(holder, Word::No(format!("ccr refused this. {why}")), false);
            return None;
        }
        let session = match &holder {
            Holder::Agent { session, .. } => Some(session.clone()),
            Holder::Hook(_) => None,
        };
        let place = session.as_ref().and_then(|id| match self.current_task(id) {
            Some(task) => task.place.clone(),
            None => self.state.sessions.get(id)?.last_place.clone(),
        });
        let unused = |id: &ApprovalId| !self.state.approvals.contains_key(id) && !self.state.settled.contains_key(id);
        let id = std::iter::repeat_with(|| self.dice.approval_id()).find(unused)?;
        let wait = self.settings.approvals.timeout.min(limit.unwrap_or(Duration::MAX));
        let view =
            ApprovalView { id: id.clone(), session, who, action, ask, asked_at: self.now, expires_at: self.now + wait };
        self.prompt(place.as_ref(), &Notice::Asked(view.clone()));
        let remind_at = Some(self.now + REMIND_AFTER.min(wait / 2));
        self.state.approvals.put(id.clone(), Approval { view, place, deed: None, remind_at });
        self.holders.insert(id.clone(), holder);
        self.state.approvals.edit(&id)
    }

    /// A risk goes to those who may approve it; a question, to whoever gave the prompt.
    fn prompt(&mut self, place: Option<&Place>, notice: &Notice) {
        match (notice, place) {
            (Notice::Asked(view) | Notice::Reminded(view), Some(Place::Chat(chat)))
                if *chat != Chat::Own && !self.owner_chats().contains(chat) =>
            {
                match (&view.ask, notice) {
                    (Ask::Action { .. }, Notice::Asked(_)) => {
                        self.tell_owner(notice);
                        self.post_notice(chat, &Notice::AwaitsAdmin(view.clone()));
                    }
                    (Ask::Action { .. }, _) => self.tell_owner(notice),
                    (Ask::Questions { .. } | Ask::Plan, _) => self.post_notice(chat, notice),
                }
            }
            _ => self.tell_with_owner(place, notice),
        }
    }

    fn pass_on(&mut self, holder: Holder, word: Word, binding: bool) {
        match (holder, word) {
            (Holder::Hook(ticket), Word::No(reason)) => {
                self.effect(Effect::Decide { ticket, decision: hook::Decision::Denied { reason } })
            }
            (Holder::Hook(ticket), _) => self.effect(Effect::Decide { ticket, decision: hook::Decision::Allowed }),
            (Holder::Agent { session, call }, word) => {
                let command = match word {
                    Word::Yes => AgentCommand::Allow { call },
                    Word::No(reason) => AgentCommand::Deny { call, reason },
                    Word::Choices(answers) => AgentCommand::Answer { call, answers },
                };
                self.command(&session, command, binding);
            }
        }
    }

    /// Closes a request, and passes `word` to whoever still waits for it.
    pub(super) fn settle(&mut self, id: &ApprovalId, settlement: Settlement, word: Option<Word>) -> Reply {
        let view = self.state.approvals.take(id).map(|approval| approval.view);
        let (session, action, asked_at) =
            view.map(|view| (view.session, view.action, view.asked_at)).unwrap_or_default();
        let by = match &settlement {
            Settlement::Allowed { by, .. }
            | Settlement::Granted { by }
            | Settlement::Denied { by }
            | Settlement::Answered { by } => Some(by),
            Settlement::Expired | Settlement::Withdrawn => None,
        };
        let outcome = format!("{id} {}", Voice::settlement(&settlement));
        self.audit(AuditKind::Decision, by, session.as_ref(), &action, &outcome);
        self.effect(Effect::Log(outcome));
        self.state.outbox.withdraw(id);
        if let (Some(holder), Some(word)) = (self.holders.remove(id), word) {
            if let Some(session) = &session {
                self.resume_turn(session, self.now.since(asked_at));
            }
            let binding = !matches!(word, Word::No(_));
            self.pass_on(holder, word, binding);
        }
        let settled = Settled { session: session.clone(), settlement: settlement.clone(), at: self.now };
        self.state.settled.put(id.clone(), settled);
        self.state.settled.prune(SETTLED_KEPT, |settled| settled.at);
        Reply::Settled { id: id.clone(), session, settlement }
    }

    /// The agent is gone or going. Its requests stay open.
    pub(super) fn release_calls(&mut self, id: &SessionId) {
        self.holders.retain(|_, holder| !matches!(holder, Holder::Agent { session, .. } if session == id));
    }

    pub(super) fn withdraw_all(&mut self, id: &SessionId) {
        for open in self.state.approvals.keys_where(|approval| approval.view.session.as_ref() == Some(id)) {
            self.settle(&open, Settlement::Withdrawn, None);
        }
    }

    pub(super) fn call_withdrawn(&mut self, id: &SessionId, call: &CallId) {
        self.withdraw(&Holder::Agent { session: id.clone(), call: call.clone() });
    }

    pub(super) fn hook_left(&mut self, ticket: Ticket) {
        self.withdraw(&Holder::Hook(ticket));
    }

    fn withdraw(&mut self, gone: &Holder) {
        if let Some(id) = self.holders.iter().find(|(_, holder)| *holder == gone).map(|(id, _)| id.clone()) {
            self.settle(&id, Settlement::Withdrawn, None);
        }
    }

    pub(super) fn approvals_deadline(&self) -> Option<Time> {
        self.state.approvals.values().map(|approval| approval.remind_at.unwrap_or(approval.view.expires_at)).min()
    }

    pub(super) fn tick_approvals(&mut self) {
        let now = self.now;
        for id in
            self.state.approvals.keys_where(|approval| approval.remind_at.unwrap_or(approval.view.expires_at) <= now)
        {
            let Some(approval) = self.state.approvals.edit(&id) else { continue };
            approval.remind_at = None;
            let (view, place) = (approval.view.clone(), approval.place.clone());
            if view.expires_at <= now {
                self.settle(
                    &id,
                    Settlement::Expired,
                    Some(Word::No("Nobody answered in time, so this is denied.".to_owned())),
                );
                self.tell_with_owner(place.as_ref(), &Notice::Expired(view));
            } else {
                // A prompt that is still unsent would otherwise arrive twice.
                self.state.outbox.withdraw(&id);
                self.prompt(place.as_ref(), &Notice::Reminded(view));
            }
        }
    }
}
