//! WAHA's session: starting it, pairing it and watching its status.

use super::{Account, Link, api::Failure, payload::Address};
use crate::{ChannelError, Closure, LinkEvent, Opening};
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Value, json};
use std::{sync::Arc, time::Duration};

/// The status is polled only while it is changing, and the caller bounds that.
const POLL: Duration = Duration::from_millis(500);

#[derive(Deserialize)]
pub(super) struct Session {
    pub status: Status,
    me: Option<Me>,
    #[serde(default)]
    engine: Value,
}

#[derive(Deserialize)]
struct Me {
    id: String,
    lid: Option<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub(super) enum Status {
    Stopped,
    ScanQrCode,
    #[serde(alias = "PASSKEY_CONFIRMATION_REQUIRED")]
    PasskeyRequired,
    Working,
    Failed,
    /// Also any status that a later WAHA adds.
    #[serde(other)]
    Starting,
}

impl Session {
    fn account(self) -> Option<Account> {
        let me = self.me?;
        let Address::Number(number) = Address::parse(&me.id) else { return None };
        let lid = me.lid.and_then(|lid| if let Address::Lid(lid) = Address::parse(&lid) { Some(lid) } else { None });
        Some(Account { number, lid, lists_all: matches!(self.engine["engine"].as_str(), Some("GOWS" | "NOWEB")) })
    }
}

impl Link {
    pub(super) async fn session(&self) -> Result<Session, Failure> {
        self.api.get(&["sessions", &self.options.session], &[]).await
    }

    async fn steer(&self, action: &str) -> Result<(), Failure> {
        self.api.call(Method::POST, &["sessions", &self.options.session, action], &json!({})).await.map(drop)
    }

    /// Returns once the session works, starting it at most once.
    pub(super) async fn establish(&self, opening: &Opening) -> Result<Account, Closure> {
        let (name, pairing) = (&*self.options.session, !matches!(opening, Opening::Resume { .. }));
        match self.session().await.map(|session| session.status) {
            Ok(Status::Stopped) => self.steer("start").await?,
            Ok(Status::Failed) => self.steer("restart").await?,
            Ok(Status::PasskeyRequired) if pairing => self.steer("restart").await?,
            Ok(_) => {}
            Err(failure) if failure.status() != Some(404) => return Err(failure.into()),
            Err(_) if !pairing => return Err(Closure::Unpaired),
            Err(_) => {
                let config = json!({ "noweb": { "markOnline": false, "store": { "enabled": true } } });
                let session = json!({ "name": name, "start": true, "config": config });
                self.api.call(Method::POST, &["sessions"], &session).await?;
            }
        }
        let mut shown = None;
        loop {
            let session = self.session().await?;
            self.scope.hear();
            match session.status {
                Status::Working => {
                    if let Some(account) = session.account() {
                        if pairing {
                            self.scope.emit(LinkEvent::Paired);
                        }
                        return Ok(account);
                    }
                }
                Status::Starting => {}
                Status::ScanQrCode => self.invite(opening, &mut shown).await?,
                Status::PasskeyRequired => return Err(Closure::PasskeyDemanded),
                Status::Stopped | Status::Failed if shown.is_some() => return Err(Closure::PairingExpired),
                Status::Stopped | Status::Failed => return Err(Closure::Failed("WAHA's session did not start".into())),
            }
            tokio::time::sleep(POLL).await;
        }
    }

    async fn invite(&self, opening: &Opening, shown: &mut Option<LinkEvent>) -> Result<(), Closure> {
        let name = &*self.options.session;
        let text = |answer: &Value| answer.as_str().map(str::to_owned).ok_or(Failure::Garbled);
        let invitation = match opening {
            Opening::Resume { .. } => return Err(Closure::Unpaired),
            Opening::PairByCode(_) if shown.is_some() => return Ok(()),
            Opening::PairByCode(phone) => {
                let request = json!({ "phoneNumber": phone.digits() });
                let answer = self.api.call(Method::POST, &[name, "auth", "request-code"], &request).await?;
                LinkEvent::CodeShown(text(&answer["code"])?)
            }
            Opening::PairByQr => match self.api.get::<Value>(&[name, "auth", "qr"], &[("format", "raw")]).await {
                // It was scanned since the status was read.
                Err(failure) if failure.status() == Some(422) => return Ok(()),
                answer => LinkEvent::QrShown(text(&answer?["value"])?),
            },
        };
        if shown.replace(invitation.clone()).as_ref() != Some(&invitation) {
            self.scope.emit(invitation);
        }
        Ok(())
    }

    /// Says whether the session works, and ends the connection if it will not again.
    pub(super) async fn check(&self) -> Result<bool, ChannelError> {
        let account = self.account()?;
        let session = self.session().await?;
        let closure = match session.status {
            Status::Starting => return Ok(false),
            Status::Working if session.account().is_none_or(|now| now.number == account.number) => return Ok(true),
            Status::Working => Closure::Failed("WAHA's session now belongs to another number".into()),
            Status::ScanQrCode | Status::PasskeyRequired => Closure::LoggedOut,
            Status::Stopped => Closure::Failed("WAHA's session was stopped".into()),
            Status::Failed => Closure::Failed("WAHA's session failed".into()),
        };
        self.scope.end(closure);
        Err(ChannelError::NotConnected)
    }

    pub async fn probe(self: Arc<Self>) -> Result<(), ChannelError> {
        // NOWEB restarts its socket about twice an hour.
        while !self.check().await? {
            tokio::time::sleep(POLL).await;
        }
        self.scope.hear();
        self.history_wanted.notify_one();
        Ok(())
    }

    pub async fn unlink(self: Arc<Self>) -> Result<(), ChannelError> {
        self.account()?;
        Ok(self.steer("logout").await?)
    }
}
