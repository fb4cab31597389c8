//! People's answers to open requests. The first one wins, and works once.

use super::{
    Supervisor,
    approvals::Word,
    state::{Approval, Grant},
};
use crate::{
    ApprovalId, ApprovalView, Ask, Noun, Refusal, Reply, SessionId, Settlement, TaskId, access::Caller, choices, text,
};

impl Supervisor {
    /// A request with no session is from an agent that the owner runs by hand.
    fn sees_request(&self, caller: &Caller, session: Option<&SessionId>) -> bool {
        session.map_or(caller.sees_all(), |id| self.session(caller, id).is_ok())
    }

    pub(super) fn open_approvals(&self, caller: &Caller) -> Vec<ApprovalView> {
        let open = self.state.approvals.values().map(|approval| &approval.view);
        let mut views: Vec<_> = open.filter(|view| self.sees_request(caller, view.session.as_ref())).cloned().collect();
        views.sort_by_key(|view| view.asked_at);
        views
    }

    /// The open request, or else what became of it.
    pub(super) fn approval(&self, caller: &Caller, id: &ApprovalId) -> Result<&Approval, Refusal> {
        match (self.state.approvals.get(id), self.state.settled.get(id)) {
            (Some(open), _) if self.sees_request(caller, open.view.session.as_ref()) => Ok(open),
            (_, Some(settled)) if self.sees_request(caller, settled.session.as_ref()) => {
                Err(Refusal::AlreadySettled { id: id.clone(), settlement: settled.settlement.clone() })
            }
            // No suggestion: a near miss must never steer the owner to approve something else.
            _ => Err(Refusal::unknown(Noun::Request, id.as_str(), [])),
        }
    }

    fn answerable(&mut self, caller: &Caller, named: Option<&SessionId>, id: &ApprovalId) -> Result<Approval, Refusal> {
        // The clock may have passed its deadline while the machine slept.
        self.tick_approvals();
        let approval = self.approval(caller, id)?;
        match named.filter(|&named| approval.view.session.as_ref() != Some(named)) {
            Some(named) => {
                Err(Refusal::invalid(format!("{id} is from {}, not {named}. Nothing changed.", approval.view.who)))
            }
            None => Ok(approval.clone()),
        }
    }

    pub(super) fn allow(
        &mut self,
        caller: &Caller,
        session: Option<&SessionId>,
        id: &ApprovalId,
        always: bool,
    ) -> Result<Reply, Refusal> {
        let approval = self.answerable(caller, session, id)?;
        let Approval { view, deed, .. } = &approval;
        match (&view.ask, &view.session, deed) {
            (Ask::Plan, ..) => return self.answer(caller, id, "1"),
            (Ask::Questions { .. }, ..) => {
                return Err(Refusal::invalid(format!("{id} is a question. Answer it with a number or in words.")));
            }
            (Ask::Action { reversible: true, .. }, Some(session), Some(deed)) if always => {
                self.edit_session(session, |session| session.allowed.push(deed.digest.clone()));
            }
            (Ask::Action { .. }, ..) if always => {
                return Err(Refusal::invalid(
                    "`always` is only for a session's action that can be undone. Allow it once.",
                ));
            }
            (Ask::Action { .. }, ..) => {}
        }
        let text = format!(
            "You were restarted while waiting for permission, and that call did not run. The owner has now allowed \
             it{}. If it is still wanted, make exactly the same call again, in the same folder:\n{}",
            if always { "" } else { ", once" },
            view.action
        );
        let by = caller.user.clone();
        match self.follow_up(&approval, &text).filter(|_| !always).and_then(|task| self.state.tasks.edit(&task)) {
            Some(task) => {
                let action = text::brief(&view.action, 300);
                task.grant = deed.clone().map(|deed| Grant { id: id.clone(), deed, action });
                Ok(self.settle(id, Settlement::Granted { by }, None))
            }
            None => Ok(self.settle(id, Settlement::Allowed { by, always }, Some(Word::Yes))),
        }
    }

    pub(super) fn deny(
        &mut self,
        caller: &Caller,
        session: Option<&SessionId>,
        id: &ApprovalId,
        reason: Option<String>,
    ) -> Result<Reply, Refusal> {
        let approval = self.answerable(caller, session, id)?;
        let view = &approval.view;
        // A reason is a prompt, so it counts only from someone who may give this session one.
        let why = match reason.filter(|reason| !reason.trim().is_empty() && self.steers(caller, view)) {
            Some(reason) => {
                let why = format!("The owner said no: {reason}");
                let text = format!("Before you were restarted, you asked about this:\n{}\n{why}", view.action);
                self.follow_up(&approval, &text);
                why
            }
            None => "The owner said no. Do not try another way to do it.".to_owned(),
        };
        Ok(self.settle(id, Settlement::Denied { by: caller.user.clone() }, Some(Word::No(why))))
    }

    fn steers(&self, caller: &Caller, view: &ApprovalView) -> bool {
        let session = view.session.as_ref().and_then(|id| self.state.sessions.get(id));
        session.is_none_or(|session| Self::may_steer(caller, session))
    }

    pub(super) fn answer(&mut self, caller: &Caller, id: &ApprovalId, text: &str) -> Result<Reply, Refusal> {
        let approval = self.answerable(caller, None, id)?;
        let view = &approval.view;
        if !self.steers(caller, view) {
            return Err(Refusal::forbidden(format!("{} is an admin's session.", view.who)));
        }
        let (word, said) = match &view.ask {
            Ask::Action { .. } => return Err(Refusal::invalid(format!("{id} needs allow or deny."))),
            _ if text.trim().is_empty() => return Err(Refusal::invalid("The answer is empty.")),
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
        self.follow_up(
            &approval,
            &format!("Before you were restarted, you asked:\n{}\nThe answer:\n{said}", view.action),
        );
        Ok(self.settle(id, Settlement::Answered { by: caller.user.clone() }, Some(word)))
    }

    /// Carries an answer as a prompt, if the agent is no longer waiting for it.
    fn follow_up(&mut self, approval: &Approval, text: &str) -> Option<TaskId> {
        let session = approval.view.session.as_ref().filter(|_| !self.holders.contains_key(&approval.view.id))?;
        Some(self.enqueue(session, None, approval.place.clone(), format!("{} {text}", text::TAG)))
    }
}
