//! Linking a new device, by QR or by code.

use super::{Link, Store, events, store};
use crate::{Closure, LinkEvent, scope::Scope};
use ccr_config::Phone;
use std::{pin::pin, sync::Arc, time::Duration};
use tokio::sync::Notify;
use whatsapp_rust::{
    Client,
    anyhow::{Context, Result, bail},
    prelude::{Event, EventHandler},
    store::commands::DeviceCommand,
    wacore::{
        pair_code::{PairCodeOptions, PairCodeUtils},
        store::DevicePropsOverride,
    },
};

/// How long the server may take to close the pairing socket, as it does once the phone has the answer.
const HANDOVER: Duration = Duration::from_secs(10);

/// Returns with the pairing saved, or with the connection ended.
pub(super) async fn pair(link: &Arc<Link>, store: &Store, phone: Option<Phone>) -> Result<()> {
    let database = store::scratch().await?;
    let client = link.builder(&database).await?.build().await?.into_client();
    let name = DevicePropsOverride::default().with_os("ccr");
    client.persistence_manager().process_command(DeviceCommand::SetDeviceProps(name)).await;
    let progress = Arc::new(Progress {
        scope: link.scope.clone(),
        by_code: phone.is_some(),
        invited: Notify::new(),
        accepted: Notify::new(),
    });
    let _events = client.subscribe_handler(progress.clone());
    let mut socket = pin!(link.run(&client));
    let still_open = tokio::select! {
        biased;
        () = progress.accepted.notified() => true,
        _ = link.scope.ended() => return Ok(()),
        () = &mut socket => match client.pn() {
            Some(_) => false,
            None => bail!("the connection was lost while pairing"),
        },
        outcome = progress.offer_code(&client, phone) => return outcome,
    };
    client.persistence_manager().flush().await?;
    store.adopt(&database).await.context("could not save the pairing")?;
    link.scope.emit(LinkEvent::Paired);
    if still_open {
        let _ = tokio::time::timeout(HANDOVER, socket).await;
    }
    client.disconnect().await;
    Ok(())
}

struct Progress {
    scope: Arc<Scope>,
    by_code: bool,
    /// The server has offered to pair.
    invited: Notify,
    accepted: Notify,
}

impl Progress {
    /// Returns once the code has run out, and never when pairing by QR.
    async fn offer_code(&self, client: &Arc<Client>, phone: Option<Phone>) -> Result<()> {
        let Some(phone) = phone else { return std::future::pending().await };
        self.invited.notified().await;
        let options = PairCodeOptions { phone_number: phone.digits().to_owned(), ..Default::default() };
        let code = client.pair_with_code(options).await.context("WhatsApp gave no pairing code")?;
        self.scope.emit(LinkEvent::CodeShown(code));
        tokio::time::sleep(PairCodeUtils::code_validity()).await;
        self.scope.end(Closure::PairingExpired);
        Ok(())
    }
}

impl EventHandler for Progress {
    fn handle_event(&self, event: Arc<Event>) {
        self.scope.hear();
        match &*event {
            Event::PairingQrCode(_) if self.by_code => self.invited.notify_one(),
            Event::PairingQrCode(qr) => self.scope.emit(LinkEvent::QrShown(qr.code.clone())),
            Event::PairSuccess(_) => self.accepted.notify_one(),
            Event::PairError(failure) => self.scope.fail(format!("pairing failed: {}", failure.error)),
            Event::PairingQrCodesExhausted(codes) if codes.disconnected => self.scope.end(Closure::PairingExpired),
            Event::PairingCodeRefresh(_) => self.scope.end(Closure::PairingExpired),
            other => events::end_on(other, &self.scope),
        }
    }
}
