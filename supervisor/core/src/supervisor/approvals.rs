//! Holds risky calls and an agent's questions until a person answers. The first answer wins, and works once.

use super::{Effect, Review, Supervisor, state::Approval};
use crate::{
    ApprovalId, ApprovalView, Ask, AuditKind, MAX_TEXT, Noun, Refusal, Reply, SessionId, Settlement, TaskId, Ticket,
    Time, UserName,
    access::{Caller, Place},
    agent::{AgentCommand, CallId},
    choices,
    dice::digest,
    notice::Notice,
    text,
    wording::Voice,
};
use ccr_guard_hook::{Action, Judgement, Verdict, hook};
use std::time::Duration;

const MOST_OPEN: usize = 100;
/// Settled requests are kept so that a late answer can be told what happened.
const MOST_SETTLED: usize = 300;
const REMIND_AFTER: Duration = Duration::from_mins(30);

#[derive(Debug, PartialEq)]
pub(super) enum Holder {
    Agent { session: SessionId, call: CallId },
    Hook(Ticket),
}

/// What the waiting party is told.
enum Word {
    Yes,
    No(String),
    Choices(Vec<String>),
}

impl Supervisor {
    /// A hook does not outlive the daemon's socket. A session's request does.
    pub(super) fn start_approvals(&mut self) {
        for id in self.open_where(|approval| approval.view.session.is_none()) {
            self.settle(&id, Settlement::Withdrawn, None);
        }
    }

    fn open_where(&self, wanted: impl Fn(&Approval) -> bool) -> Vec<ApprovalId> {
        self.state.approvals.keys_where(|approval| approval.settlement.is_none() && wanted(approval))
    }

    pub(super) fn is_asking(&self, id: &SessionId) -> bool {
        self.holders.values().any(|holder| matches!(holder, Holder::Agent { session, .. } if session == id))
    }

    pub(super) fn reviewed(&mut self, id: &SessionId, review: Review) {
        if !self.is_running(id) {
            return;
        }
        self.begin_turn(id);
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

        let deed = digest(&format!("{}\0{input}", cwd.display()));
        let same = |approval: &Approval| {
            approval.view.session.as_ref() == Some(id) && approval.deed == deed && approval.commit == commit
        };
        if judgement.reversible() && self.state.sessions.get(id).is_some_and(|session| session.allowed.contains(&deed))
        {
            self.stepped(id, &shown, "allowed for the session");
            return self.pass_on(holder, Word::Yes, false);
        }
        if let Some(granted) =
            self.state.approvals.keys_where(|approval| approval.grant.is_some() && same(approval)).first()
        {
            self.state.approvals.edit(granted).map(|approval| approval.grant.take());
            self.stepped(id, &shown, &format!("granted by {granted}"));
            return self.pass_on(holder, Word::Yes, true);
        }
        self.stepped(id, &shown, &format!("ask{rule}"));
        // The same call after a restart takes over the request that is already on the phone.
        if let Some(orphan) = self.open_where(same).into_iter().find(|open| !self.holders.contains_key(open)) {
            self.holders.insert(orphan, holder);
            return;
        }
        let ask = self.describe(&action, &judgement, consequences);
        if let Some(approval) = self.open(holder, id.to_string(), self.mask.command(&shown), ask, None) {
            (approval.deed, approval.commit) = (deed, commit);
        }
    }

    pub(super) fn hook_asked(&mut self, ticket: Ticket, question: hook::Question, consequences: Vec<String>) {
        let who = format!("{} in {}", question.agent, question.cwd.display());
        let shown = self.mask.command(&question.action.to_string());
        self.audit(AuditKind::Tool, None, None, &shown, &format!("ask, for {who}"));
        let ask = self.describe(&question.action, &question.judgement, consequences);
        self.open(Holder::Hook(ticket), who, shown, ask, Some(Duration::from_secs(question.wait_secs)));
    }

    pub(super) fn consult(&mut self, id: &SessionId, call: CallId, text: &str, ask: Ask) {
        self.begin_turn(id);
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
        let refusal = match () {
            () if action.len() > MAX_TEXT => Some("It is too long for the owner to review. Split it up."),
            () if self.open_where(|_| true).len() >= MOST_OPEN => {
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
        let id =
            std::iter::repeat_with(|| self.dice.approval_id()).find(|id| !self.state.approvals.contains_key(id))?;
        let wait = self.settings.approvals.timeout.min(limit.unwrap_or(Duration::MAX));
        let view =
            ApprovalView { id: id.clone(), session, who, action, ask, asked_at: self.now, expires_at: self.now + wait };
        self.prompt(place.as_ref(), &Notice::Asked(view.clone()));
        let remind_at = Some(self.now + REMIND_AFTER.min(wait / 2));
        let approval =
            Approval { view, place, deed: String::new(), commit: None, remind_at, settlement: None, grant: None };
        self.state.approvals.put(id.clone(), approval);
        self.holders.insert(id.clone(), holder);
        self.state.approvals.edit(&id)
    }

    /// A risk goes to those who may approve it; a question, to whoever gave the prompt.
    fn prompt(&mut self, place: Option<&Place>, notice: &Notice) {
        match (notice, place) {
            (Notice::Asked(view) | Notice::Reminded(view), Some(Place::Chat(chat)))
                if !self.owner_chats().contains(chat) =>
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
                self.begin_turn(&session);
                let command = match word {
                    Word::Yes => AgentCommand::Allow { call },
                    Word::No(reason) => AgentCommand::Deny { call, reason },
                    Word::Choices(answers) => AgentCommand::Answer { call, answers },
                };
                self.command(&session, command, binding);
            }
        }
    }

    fn can_see(&self, caller: &Caller, approval: &Approval) -> bool {
        approval.view.session.as_ref().map_or(caller.sees_all(), |id| self.session(caller, id).is_ok())
    }

    pub(super) fn open_approvals(&self, caller: &Caller) -> Vec<ApprovalView> {
        let open = self
            .state
            .approvals
            .values()
            .filter(|approval| approval.settlement.is_none() && self.can_see(caller, approval));
        let mut views: Vec<_> = open.map(|approval| approval.view.clone()).collect();
        views.sort_by_key(|view| view.asked_at);
        views
    }

    fn answerable(
        &mut self,
        caller: &Caller,
        session: Option<&SessionId>,
        id: &ApprovalId,
    ) -> Result<ApprovalView, Refusal> {
        // The clock may have passed its deadline while the machine slept.
        self.tick_approvals();
        let found = self.state.approvals.get(id).filter(|approval| self.can_see(caller, approval));
        // No suggestion: a near miss must never steer the owner to approve something else.
        let approval = found.ok_or_else(|| Refusal::unknown(Noun::Request, id.as_str(), []))?;
        match (&approval.settlement, session) {
            (_, Some(named)) if approval.view.session.as_ref() != Some(named) => {
                Err(Refusal::invalid(format!("{id} is from {}, not {named}. Nothing changed.", approval.view.who)))
            }
            (Some(settlement), _) => Err(Refusal::AlreadySettled { id: id.clone(), settlement: settlement.clone() }),
            (None, _) => Ok(approval.view.clone()),
        }
    }

    pub(super) fn allow(
        &mut self,
        caller: &Caller,
        session: Option<&SessionId>,
        id: &ApprovalId,
        always: bool,
    ) -> Result<Reply, Refusal> {
        let view = self.answerable(caller, session, id)?;
        let by = caller.user.clone();
        match (&view.ask, &view.session) {
            (Ask::Plan, _) => return self.answer(caller, id, "1"),
            (Ask::Questions { .. }, _) => {
                return Err(Refusal::invalid(format!("{id} is a question. Send: answer {id} CHOICE")));
            }
            (Ask::Action { reversible: true, .. }, Some(session)) if always => {
                let deed = self.state.approvals.get(id).map(|approval| approval.deed.clone());
                self.edit_session(session, |session| session.allowed.extend(deed));
            }
            (Ask::Action { .. }, _) if always => {
                return Err(Refusal::invalid(
                    "Only a session's action that can be undone may be allowed for good. Allow it once.",
                ));
            }
            (Ask::Action { .. }, _) => {}
        }
        if self.holders.contains_key(id) {
            return Ok(self.settle(id, Settlement::Allowed { by, always }, Some(Word::Yes)));
        }
        let task = self.follow_up(
            id,
            format!(
                "You were restarted while waiting for permission, and that call did not run. The owner has now allowed \
                 it, once. If it is still wanted, make exactly the same call again, in the same folder:\n{}",
                view.action
            ),
        );
        if let Some(approval) = self.state.approvals.edit(id).filter(|_| !always) {
            approval.grant = task;
        }
        Ok(self.settle(id, Settlement::Granted { by }, None))
    }

    pub(super) fn deny(
        &mut self,
        caller: &Caller,
        session: Option<&SessionId>,
        id: &ApprovalId,
        reason: Option<String>,
    ) -> Result<Reply, Refusal> {
        let view = self.answerable(caller, session, id)?;
        // A reason is a prompt, so it counts only from someone who may give this session one.
        let reason = reason.filter(|reason| !reason.trim().is_empty() && self.steers(caller, &view));
        let why = match &reason {
            Some(reason) => format!("The owner said no: {reason}"),
            None => "The owner said no. Do not try another way to do it.".to_owned(),
        };
        if reason.is_some() && !self.holders.contains_key(id) {
            self.follow_up(id, format!("Before you were restarted, you asked about this:\n{}\n{why}", view.action));
        }
        Ok(self.settle(id, Settlement::Denied { by: caller.user.clone() }, Some(Word::No(why))))
    }

    fn steers(&self, caller: &Caller, view: &ApprovalView) -> bool {
        view.session
            .as_ref()
            .and_then(|id| self.state.sessions.get(id))
            .is_none_or(|session| Self::may_steer(caller, session))
    }

    pub(super) fn answer(&mut self, caller: &Caller, id: &ApprovalId, text: &str) -> Result<Reply, Refusal> {
        let view = self.answerable(caller, None, id)?;
        if !self.steers(caller, &view) {
            return Err(Refusal::forbidden(format!("{} is an admin's session.", view.who)));
        }
        let (word, said) = match &view.ask {
            Ask::Action { .. } => return Err(Refusal::invalid(format!("{id} needs allow or deny."))),
            Ask::Questions { questions } => {
                let answers = choices::pick(questions, text)?;
                let said = answers.join("\n");
                (Word::Choices(answers), said)
            }
            Ask::Plan => match choices::objection(text)? {
                None => (Word::Yes, "Go ahead.".to_owned()),
                Some(objection) => (Word::No(objection.clone()), objection),
            },
        };
        if !self.holders.contains_key(id) {
            self.follow_up(id, format!("Before you were restarted, you asked:\n{}\nThe answer:\n{said}", view.action));
        }
        Ok(self.settle(id, Settlement::Answered { by: caller.user.clone() }, Some(word)))
    }

    /// Carries an answer to an agent that is no longer waiting for it.
    fn follow_up(&mut self, id: &ApprovalId, text: String) -> Option<TaskId> {
        let approval = self.state.approvals.get(id)?;
        let (session, place) = (approval.view.session.clone()?, approval.place.clone());
        Some(self.enqueue(&session, None, place, format!("{} {text}", text::TAG)))
    }

    fn settle(&mut self, id: &ApprovalId, settlement: Settlement, word: Option<Word>) -> Reply {
        let mut session = None;
        if let Some(approval) = self.state.approvals.edit(id) {
            approval.settlement = Some(settlement.clone());
            let brief = text::brief(&approval.view.action, 300);
            let action = std::mem::replace(&mut approval.view.action, brief);
            session = approval.view.session.clone();
            let by: Option<&UserName> = match &settlement {
                Settlement::Allowed { by, .. }
                | Settlement::Granted { by }
                | Settlement::Denied { by }
                | Settlement::Answered { by } => Some(by),
                Settlement::Expired | Settlement::Withdrawn => None,
            };
            let outcome = format!("{id} {}", Voice::settlement(&settlement));
            self.audit(AuditKind::Decision, by, session.as_ref(), &action, &outcome);
            self.effect(Effect::Log(outcome));
        }
        self.state.outbox.withdraw(id);
        if let (Some(holder), Some(word)) = (self.holders.remove(id), word) {
            let binding = !matches!(word, Word::No(_));
            self.pass_on(holder, word, binding);
        }
        let forgettable = |approval: &Approval| {
            (approval.settlement.is_some() && approval.grant.is_none()).then_some(approval.view.asked_at)
        };
        self.state.approvals.trim(MOST_SETTLED, forgettable);
        Reply::Settled { id: id.clone(), session, settlement }
    }

    pub(super) fn lapse_grants(&mut self, task: TaskId) {
        for id in self.state.approvals.keys_where(|approval| approval.grant == Some(task)) {
            if let Some(approval) = self.state.approvals.edit(&id)
                && let (Some(_), Some(session)) = (approval.grant.take(), approval.view.session.clone())
            {
                let action = approval.view.action.clone();
                self.tell_owner(&Notice::GrantUnused { id, session, action });
            }
        }
    }

    /// The agent is gone or going. Its requests stay open.
    pub(super) fn release_calls(&mut self, id: &SessionId) {
        self.holders.retain(|_, holder| !matches!(holder, Holder::Agent { session, .. } if session == id));
    }

    pub(super) fn withdraw_all(&mut self, id: &SessionId) {
        for open in self.open_where(|approval| approval.view.session.as_ref() == Some(id)) {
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
        let open = self.state.approvals.values().filter(|approval| approval.settlement.is_none());
        open.map(|approval| approval.remind_at.unwrap_or(approval.view.expires_at)).min()
    }

    pub(super) fn tick_approvals(&mut self) {
        let now = self.now;
        for id in self.open_where(|approval| approval.remind_at.unwrap_or(approval.view.expires_at) <= now) {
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
