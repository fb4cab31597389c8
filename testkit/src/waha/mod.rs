//! A WAHA server on loopback with a phone behind it, written from WAHA's manual and source.

mod api;
mod payload;
mod service;

pub use payload::Engine;

use crate::whatsapp::{Fault, Host, Phone, Post, Record, phone::lock};
use hmac::{Hmac, KeyInit, Mac};
use service::Service;
use std::{
    net::{Ipv4Addr, SocketAddr, TcpListener},
    sync::{Arc, Mutex},
    time::Duration,
};

pub const API_KEY: &str = "test-api-key";
pub const HMAC_KEY: &str = "test-hmac-key";
pub const SESSION: &str = "default";
const RETRY: Duration = Duration::from_millis(50);

type Shared = Arc<Mutex<Service>>;

pub struct Waha {
    service: Shared,
    record: Arc<Record>,
    listen: SocketAddr,
    host: Host,
}

impl Waha {
    pub fn start(engine: Engine) -> Self {
        // A loopback address of its own, so that no other test takes the port while ccr is not on it.
        let own = Ipv4Addr::new(127, rand::random_range(1..255), rand::random(), rand::random_range(1..255));
        let listen = TcpListener::bind((own, 0)).unwrap().local_addr().unwrap();
        let record = Arc::new(Record::default());
        let service = Arc::new(Mutex::new(Service::new(engine, record.clone())));
        let served = service.clone();
        let host = Host::start(move |listener| async move {
            tokio::spawn(send_webhooks(served.clone(), listen));
            axum::serve(listener, api::routes(served)).await.unwrap();
        });
        Self { service, record, listen, host }
    }

    pub fn url(&self) -> String {
        format!("http://{}", self.host.address)
    }

    /// Where it sends webhooks.
    pub fn listen(&self) -> SocketAddr {
        self.listen
    }

    /// The table of ccr.toml that leads here.
    pub fn settings(&self) -> String {
        let (url, listen) = (self.url(), self.listen);
        format!(
            "[whatsapp.waha]\nurl = {url:?}\napi_key = {API_KEY:?}\nlisten = \"{listen}\"\nhmac_key = {HMAC_KEY:?}\n"
        )
    }

    /// Sends ccr a webhook of the test's own, signed with `key`, and returns the status of the answer.
    pub fn call_webhook(&self, body: &str, key: Option<&str>) -> u16 {
        call_webhook(self.listen, body, key).expect("ccr is listening")
    }
}

fn call_webhook(listen: SocketAddr, body: &str, key: Option<&str>) -> Result<u16, ureq::Error> {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).http_status_as_error(false).build().into();
    let mut request = agent.post(format!("http://{listen}/api/v1/webhooks/waha")).content_type("application/json");
    if let Some(key) = key {
        let mac = Hmac::<sha2::Sha512>::new_from_slice(key.as_bytes()).unwrap().chain_update(body).finalize();
        request = request.header("X-Webhook-Hmac", hex::encode(mac.into_bytes()));
    }
    Ok(request.send(body)?.status().as_u16())
}

/// One at a time, each until it is taken.
async fn send_webhooks(service: Shared, listen: SocketAddr) {
    let queued = lock(&service).queued.clone();
    loop {
        let Some(body) = lock(&service).next_webhook() else {
            queued.notified().await;
            continue;
        };
        // Not on the runtime's own pool, which would wait for an answer before it shuts down.
        let (answer, answered) = tokio::sync::oneshot::channel();
        std::thread::spawn(move || answer.send(call_webhook(listen, &body, Some(HMAC_KEY)).ok()));
        match answered.await {
            Ok(Some(200)) => lock(&service).webhook_taken(),
            _ => tokio::time::sleep(RETRY).await,
        }
    }
}

impl Phone for Waha {
    fn record(&self) -> &Record {
        &self.record
    }

    fn scan(&self, qr: &str) {
        assert_eq!(qr, api::QR);
        lock(&self.service).accept();
    }

    fn enter_code(&self, code: &str) {
        assert_eq!(code, api::CODE);
        lock(&self.service).accept();
    }

    fn post(&self, post: Post) -> String {
        lock(&self.service).post(&post);
        post.id
    }

    fn repeat(&self, id: &str) {
        lock(&self.service).repeat(id);
    }

    fn inject(&self, fault: Fault) {
        lock(&self.service).inject(fault);
    }

    fn heal(&self) {
        let mut service = lock(&self.service);
        service.faults.clear();
        service.queued.notify_one();
    }
}
