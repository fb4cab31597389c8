//! The native transport: ccr as a linked device, on whatsapp-rust.

mod arrivals;
mod events;
mod inbound;
mod media;
mod network;
mod outbound;
mod pairing;
mod presence;
mod ratchet;
mod runtime;
mod store;

pub(crate) use {network::Server, store::Store};

use crate::{
    ChannelError, Closure, MessageId, NativeOptions, Opening,
    scope::{Scope, lock},
};
use std::{
    collections::HashSet,
    sync::{Arc, Mutex, Weak, atomic::Ordering},
    time::Duration,
};
use tokio::sync::oneshot;
use whatsapp_rust::{
    CacheConfig, Client, ClientBuilder, MsgSecretPolicy,
    anyhow::Result,
    store::{SqliteStore, commands::DeviceCommand, persistence_manager::PersistenceManager, traits::ProtocolStore},
    wacore::{
        iq::{devices::RemoveCompanionDeviceSpec, keepalive::KeepaliveSpec},
        time::now_secs,
    },
};

/// The library saves on every change, so its timer would only wake an idle daemon.
const SAVE_ANYWAY: Duration = Duration::from_hours(24);

/// One connection to WhatsApp.
pub(crate) struct Link {
    scope: Arc<Scope>,
    server: Server,
    resend_for: Duration,
    /// Set once logged in. The connection's tasks own the client, so that it ends with them.
    client: Mutex<Weak<Client>>,
    unacknowledged: Mutex<HashSet<MessageId>>,
}

impl Link {
    pub fn open(scope: Arc<Scope>, options: NativeOptions, opening: Opening) -> Arc<Self> {
        let NativeOptions { store, server, resend_for } = options;
        let link =
            Arc::new(Self { scope, server, resend_for, client: Mutex::default(), unacknowledged: Mutex::default() });
        let living = link.clone();
        link.scope.run(async move {
            living.live(&store, opening).await.unwrap_or_else(|error| Closure::Failed(format!("{error:#}")))
        });
        link
    }

    async fn live(self: &Arc<Self>, store: &Store, opening: Opening) -> Result<Closure> {
        match opening {
            Opening::Resume { .. } if !store.is_paired() => return Ok(Closure::Unpaired),
            Opening::Resume { .. } => {}
            Opening::PairByQr => pairing::pair(self, store, None).await?,
            Opening::PairByCode(phone) => pairing::pair(self, store, Some(phone)).await?,
        }
        if !self.scope.has_ended() {
            self.resume(store).await?;
        }
        Ok(self.scope.ended().await)
    }

    async fn resume(self: &Arc<Self>, store: &Store) -> Result<()> {
        let database = store.open().await?;
        // The library does this only on a connection that has lasted some minutes. On a full disk it can wait.
        let _ =
            database.delete_expired_sent_messages(now_secs().saturating_sub_unsigned(self.resend_for.as_secs())).await;
        let reception = Arc::new(inbound::Reception::new(self.scope.clone()));
        let builder = self.builder(&database).await?.with_inbound_durability_hook_arc(reception.clone());
        let client = builder.build().await?.into_client();
        let _raw_nodes = client.acquire_raw_node_forwarding();
        let _events = client.subscribe_handler(Arc::new(events::Events::new(self.clone(), &client, reception.clone())));
        self.scope.spawn(reception.arrivals.clone().watch(client.clone()));
        self.scope.spawn(store.clone().keep_scrubbed(database.clone(), reception.arrivals.stirrings()));
        tokio::select! {
            () = self.run(&client) => self.scope.fail("the connection was lost"),
            _ = self.scope.ended() => {}
        }
        if self.scope.ended().await == Closure::Outdated {
            // The next attempt then asks WhatsApp for its current version.
            client.persistence_manager().modify_device(|device| device.app_version_last_fetched_ms = 0).await;
        }
        client.disconnect().await;
        reception.arrivals.close(&client).await;
        store.scrub(&database).await
    }

    async fn builder(self: &Arc<Self>, database: &SqliteStore) -> Result<ClientBuilder> {
        let device = PersistenceManager::new(Arc::new(database.clone())).await?;
        // See `presence`. A crash can leave its stand-in name behind.
        device.process_command(DeviceCommand::SetPushName(String::new())).await;
        Ok(Client::builder()
            .with_runtime(runtime::Scoped(self.scope.clone()))
            .with_persistence_manager(Arc::new(device))
            .with_transport_factory(network::Dialler(self.clone()))
            .with_http_client(network::Web { server: self.server.clone(), scope: self.scope.clone() })
            .with_cache_config(CacheConfig {
                msg_secret_policy: MsgSecretPolicy::Disabled,
                sent_message_ttl_secs: self.resend_for.as_secs(),
                ..CacheConfig::default()
            })
            .with_skip_history_sync(true)
            .with_background_saver_interval(SAVE_ANYWAY))
    }

    /// Connects once and returns when the socket has closed. If the caller stops waiting, the client runs on, as
    /// it must to say goodbye.
    async fn run(&self, client: &Arc<Client>) {
        client.enable_auto_reconnect.store(false, Ordering::Relaxed);
        let (client, (running, stopped)) = (client.clone(), oneshot::channel::<()>());
        self.scope.spawn(async move {
            client.run().await;
            drop(running);
        });
        let _ = stopped.await;
    }

    fn client(&self) -> Result<Arc<Client>, ChannelError> {
        lock(&self.client).upgrade().ok_or(ChannelError::NotConnected)
    }

    pub async fn probe(self: Arc<Self>) -> Result<(), ChannelError> {
        self.client()?.execute(KeepaliveSpec::new()).await.map_err(ChannelError::failed)
    }

    pub async fn unlink(self: Arc<Self>) -> Result<(), ChannelError> {
        let client = self.client()?;
        let device = client.pn().ok_or(ChannelError::NotConnected)?;
        client.execute(RemoveCompanionDeviceSpec::new(&device)).await.map_err(ChannelError::failed)
    }
}
