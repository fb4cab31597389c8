//! A WhatsApp server on loopback with a phone behind it. The real client pairs with it, and they exchange
//! messages under real Noise and Signal encryption. Both ends share one codec, so it proves what ccr does, and not
//! what WhatsApp accepts.

mod compose;
mod mailbox;
mod pairing;
pub(crate) mod phone;
pub(crate) mod post;
mod queries;
mod server;
mod signal;
mod stanza;
mod wire;

pub use phone::{Fault, OWNER, Phone, Place, Received, Record, Seen, Shown, lid_of};
pub use post::{Attachment, AttachmentKind, Matter, Post, Route};

use phone::lock;
use server::Server;
use std::{
    net::SocketAddr,
    sync::{Arc, Mutex},
    thread::JoinHandle,
};
use tokio::{net::TcpListener, sync::oneshot};

/// A double's own thread and runtime, with a loopback port. Dropping it closes every socket.
pub(crate) struct Host {
    pub address: SocketAddr,
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Host {
    pub fn start<F: Future<Output = ()>>(serve: impl FnOnce(TcpListener) -> F + Send + 'static) -> Self {
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (address, (stop, stopped)) = (listener.local_addr().unwrap(), oneshot::channel());
        let thread = std::thread::spawn(move || {
            tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(async {
                tokio::select! {
                    () = serve(TcpListener::from_std(listener).unwrap()) => {}
                    _ = stopped => {}
                }
            });
        });
        Self { address, running: Some((stop, thread)) }
    }
}

impl Drop for Host {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

pub struct WhatsApp {
    server: Arc<Mutex<Server>>,
    record: Arc<Record>,
    host: Host,
}

impl WhatsApp {
    /// The variable that tells a test build of ccr the `url`.
    pub const URL_VARIABLE: &str = "CCR_TEST_WHATSAPP_URL";

    pub fn start() -> Self {
        let record = Arc::new(Record::default());
        let server = Arc::new(Mutex::new(Server::new(record.clone())));
        let served = server.clone();
        Self { server, record, host: Host::start(|listener| wire::serve(listener, served)) }
    }

    pub fn url(&self) -> String {
        format!("ws://{}", self.host.address)
    }
}

impl Phone for WhatsApp {
    fn record(&self) -> &Record {
        &self.record
    }

    fn scan(&self, qr: &str) {
        lock(&self.server).scan(qr);
    }

    fn enter_code(&self, code: &str) {
        Server::enter_code(&self.server, code);
    }

    fn post(&self, post: Post) -> String {
        let id = post.id.clone();
        lock(&self.server).post(post);
        id
    }

    fn repeat(&self, id: &str) {
        lock(&self.server).repeat(id);
    }

    fn inject(&self, fault: Fault) {
        lock(&self.server).inject(fault);
    }

    fn heal(&self) {
        lock(&self.server).faults.clear();
    }
}
