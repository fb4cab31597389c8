//! Signing in to the dashboard: one-time links, passwords and bearer tokens.

use super::{
    Job, Origin, Supervisor,
    jobs::Purpose,
    requests::Handled,
    state::{Pass, PassKind, User},
};
use crate::{
    AuditKind, Credential, Refusal, Reply, Role, Ticket, Time, UserName,
    access::{Caller, Place},
    dice::digest,
};
use ccr_config::Secret;
use std::time::Duration;

const OWNER_LINK_LIFE: Duration = Duration::from_mins(15);
const INVITATION_LIFE: Duration = Duration::from_hours(48);
const TOKEN_LIFE: Duration = Duration::from_hours(30 * 24);
const MOST_PASSES: usize = 2000;
const MOST_WATCHERS: usize = 256;
const PASSWORD_LENGTHS: std::ops::RangeInclusive<usize> = 10..=1000;
const ATTEMPT_WINDOW: Duration = Duration::from_mins(5);
const ATTEMPTS_BY_NAME: usize = 5;
const ATTEMPTS_IN_ALL: usize = 50;

/// Recent passwords that were not, or not yet, found right.
#[derive(Debug, Default)]
pub(super) struct Attempts(Vec<(UserName, Time)>);

impl Attempts {
    fn make(&mut self, now: Time, user: &UserName) -> Result<(), Refusal> {
        self.0.retain(|(_, at)| now.since(*at) < ATTEMPT_WINDOW);
        let own: Vec<_> = self.0.iter().filter(|(name, _)| name == user).collect();
        let oldest = own.first().copied().filter(|_| own.len() >= ATTEMPTS_BY_NAME);
        if let Some((_, at)) = oldest.or(self.0.first().filter(|_| self.0.len() >= ATTEMPTS_IN_ALL)) {
            return Err(Refusal::TooManyAttempts { until: *at + ATTEMPT_WINDOW });
        }
        self.0.push((user.clone(), now));
        Ok(())
    }
}

fn key_of(origin: &Origin) -> Option<String> {
    match origin {
        Origin::Web { token } => token.as_ref().map(|token| digest(token.expose())),
        Origin::Terminal => None,
    }
}

impl Supervisor {
    pub(super) fn caller_at(&self, origin: &Origin) -> Option<Caller> {
        if let Origin::Terminal = origin {
            return Some(Caller { user: UserName::owner(), role: Role::Admin, place: Place::Terminal });
        }
        let user = self.holder_of(&key_of(origin)?, PassKind::Token)?;
        self.caller_named(user.clone(), Place::Web(user))
    }

    fn holder_of(&self, key: &str, kind: PassKind) -> Option<UserName> {
        let pass = self.state.passes.get(key).filter(|pass| pass.kind == kind && self.now < pass.expires_at)?;
        Some(pass.user.clone())
    }

    fn issue(&mut self, user: UserName, kind: PassKind, life: Duration) -> Secret {
        let (token, now) = (self.dice.token(), self.now);
        self.state.passes.discard(|pass| pass.expires_at <= now);
        self.state.passes.trim(MOST_PASSES, |pass| Some(pass.expires_at));
        self.state.passes.put(digest(token.expose()), Pass { user, kind, expires_at: now + life });
        token
    }

    pub(super) fn web_link(&mut self, user: UserName) -> Result<Reply, Refusal> {
        self.user(&user)?;
        let Some(address) = self.web.clone() else {
            let why = self.troubles.get(&super::Trouble::Web).cloned();
            return Err(Refusal::invalid(
                why.unwrap_or_else(|| "The dashboard is off. Set web.listen in ccr.toml.".to_owned()),
            ));
        };
        let base = self.settings.web.public_url.clone().unwrap_or(address);
        let life = if user == UserName::owner() { OWNER_LINK_LIFE } else { INVITATION_LIFE };
        let link = self.issue(user, PassKind::Link, life);
        Ok(Reply::WebLink { url: Secret::new(format!("{base}/#link={}", link.expose())), expires_at: self.now + life })
    }

    pub(super) fn sign_in(&mut self, ticket: Ticket, credential: Credential) -> Handled {
        match credential {
            Credential::Link(link) => {
                let key = digest(link.expose());
                let user = self.holder_of(&key, PassKind::Link).ok_or(Refusal::WrongCredential)?;
                self.state.passes.take(&key);
                self.verified(user, true)
            }
            Credential::Password { user, password } => {
                self.sign_ins.make(self.now, &user)?;
                let hash = self.user(&user).ok().and_then(|user| user.password_hash);
                self.work(Purpose::SignIn { ticket, user }, Job::VerifyPassword { password, hash })
            }
        }
    }

    pub(super) fn verified(&mut self, name: UserName, right: bool) -> Handled {
        let user = self.user_view(&name).ok().filter(|_| right).ok_or(Refusal::WrongCredential)?;
        self.sign_ins.0.retain(|(attempted, _)| *attempted != name);
        self.audit(AuditKind::Command, Some(&name), None, "sign in", "dashboard");
        Ok(Some(Reply::SignedIn { token: self.issue(name, PassKind::Token, TOKEN_LIFE), user }))
    }

    pub(super) fn sign_out(&mut self, origin: &Origin) -> Reply {
        key_of(origin).and_then(|key| self.state.passes.take(&key));
        Reply::SignedOut
    }

    pub(super) fn set_password(&mut self, ticket: Ticket, origin: Origin, user: UserName, password: Secret) -> Handled {
        if !PASSWORD_LENGTHS.contains(&password.expose().chars().count()) {
            return Err(Refusal::invalid("A password needs between 10 and 1,000 characters."));
        }
        self.work(Purpose::Password { ticket, origin, user }, Job::HashPassword(password))
    }

    /// A new password signs its user out everywhere else.
    pub(super) fn password_hashed(&mut self, origin: &Origin, name: &UserName, hash: String) -> Handled {
        let user = User { password_hash: Some(hash), ..self.user(name)? };
        self.state.users.put(name.clone(), user);
        let own = key_of(origin);
        for key in self.state.passes.keys_where(|pass| pass.user == *name) {
            if own.as_ref() != Some(&key) {
                self.state.passes.take(&key);
            }
        }
        self.audit(AuditKind::Command, Some(name), None, "set password", "dashboard");
        Ok(Some(Reply::PasswordSet))
    }

    pub(super) fn watch(&mut self, ticket: Ticket, origin: Origin) -> Handled {
        if self.watchers.len() >= MOST_WATCHERS {
            return Err(Refusal::Failed { why: "Too many pages and terminals are watching.".to_owned() });
        }
        self.watchers.insert(ticket, origin);
        Ok(Some(Reply::Watching))
    }
}
