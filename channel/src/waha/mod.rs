//! The WAHA transport: its HTTP API for sending, its webhooks and chat history for receiving.

mod api;
mod history;
mod inbound;
mod outbound;
mod payload;
mod session;
mod webhook;

use crate::{ChannelError, Closure, LinkEvent, MessageId, Opening, WahaOptions, scope::Scope};
use api::Api;
use ccr_config::Phone;
use std::{
    collections::{HashMap, VecDeque},
    sync::{Arc, Mutex, OnceLock},
};
use tokio::{net::TcpListener, sync::Notify};

/// One spell of listening to WAHA.
pub(crate) struct Link {
    scope: Arc<Scope>,
    options: WahaOptions,
    api: Api,
    /// Set once the session works.
    account: OnceLock<Account>,
    /// Held while handing over, so that webhooks and history neither overtake nor repeat each other.
    turn: tokio::sync::Mutex<()>,
    /// The messages dealt with, newest first.
    handled: Mutex<VecDeque<MessageId>>,
    /// WAHA's long ids for what ccr sent, newest first.
    sent: Mutex<VecDeque<String>>,
    numbers: Mutex<HashMap<String, Phone>>,
    history_wanted: Notify,
}

struct Account {
    number: Phone,
    lid: Option<String>,
    /// The engine can list the messages of all chats at once.
    lists_all: bool,
}

/// Adds to a list that keeps its newest entries.
fn remember<T>(list: &Mutex<VecDeque<T>>, entry: T) {
    const KEPT: usize = 2048;
    let mut list = crate::scope::lock(list);
    list.truncate(KEPT - 1);
    list.push_front(entry);
}

impl Link {
    pub fn open(scope: Arc<Scope>, options: WahaOptions, opening: Opening) -> Arc<Self> {
        let link = Arc::new(Self {
            scope,
            api: Api::new(&options),
            options,
            account: OnceLock::new(),
            turn: tokio::sync::Mutex::default(),
            handled: Mutex::default(),
            sent: Mutex::default(),
            numbers: Mutex::default(),
            history_wanted: Notify::new(),
        });
        let living = link.clone();
        link.scope.run(async move {
            tokio::select! {
                biased;
                closure = living.scope.ended() => closure,
                Err(closure) = living.live(opening) => closure,
            }
        });
        link
    }

    async fn live(self: &Arc<Self>, opening: Opening) -> Result<(), Closure> {
        if self.options.hmac_key.expose().is_empty() {
            return Err(Closure::Failed("whatsapp.waha.hmac_key is empty, so anyone could forge a webhook".into()));
        }
        let address = self.options.listen;
        let listener = TcpListener::bind(address).await;
        let listener =
            listener.map_err(|error| Closure::Failed(format!("could not listen for WAHA on {address}: {error}")))?;
        let account = self.establish(&opening).await?;
        let number = self.account.get_or_init(|| account).number.clone();
        self.scope.emit(LinkEvent::Connected { number });
        let since = if let Opening::Resume { since } = opening { since } else { None };
        let mut history = history::Reader::new(self, since);
        // Webhooks wait on the listener meanwhile, behind the older messages.
        history.catch_up().await;
        tokio::select! {
            error = webhook::serve(listener, self.clone()) => Err(Closure::Failed(error.to_string())),
            () = history.follow() => Ok(()),
        }
    }

    fn account(&self) -> Result<&Account, ChannelError> {
        self.account.get().ok_or(ChannelError::NotConnected)
    }
}
