//! A transport wired to its double, behind blocking calls.

use ccr_channel::*;
use ccr_config::Secret;
use ccr_testkit::{
    waha::{API_KEY, Engine, HMAC_KEY, SESSION, Waha},
    whatsapp::{OWNER, Phone, WhatsApp},
};
use std::{sync::LazyLock, time::Duration};
use tempfile::TempDir;
use tokio::{runtime::Runtime, sync::mpsc};

pub const RESEND_FOR: Duration = Duration::from_hours(1);
pub const FRIEND: &str = "15550002222";

static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

#[track_caller]
pub fn wait<T>(work: impl Future<Output = T>) -> T {
    RUNTIME.block_on(async { tokio::time::timeout(Duration::from_secs(60), work).await }).expect("waited in vain")
}

pub fn number(digits: &str) -> ccr_config::Phone {
    digits.parse().unwrap()
}

pub fn outbound(id: &str, chat: Chat, content: Content) -> Outbound {
    Outbound { id: MessageId(id.into()), chat, content }
}

pub fn text(id: &str, text: &str) -> Outbound {
    outbound(id, Chat::Own, Content::Text(text.into()))
}

pub struct Rig<P> {
    pub phone: P,
    pub transport: Transport,
    pub folder: TempDir,
    /// WEBJS alone chooses the ids of messages itself.
    pub takes_ids: bool,
}

pub fn native() -> Rig<WhatsApp> {
    let (phone, folder) = (WhatsApp::start(), TempDir::new().unwrap());
    Rig {
        transport: Transport::loopback(folder.path().join("whatsapp"), &phone.url(), RESEND_FOR),
        phone,
        folder,
        takes_ids: true,
    }
}

fn waha(engine: Engine) -> Rig<Waha> {
    let phone = Waha::start(engine);
    let transport = Transport::waha(WahaOptions {
        url: phone.url(),
        session: SESSION.into(),
        api_key: Secret::new(API_KEY),
        listen: phone.listen(),
        hmac_key: Secret::new(HMAC_KEY),
    });
    Rig { phone, transport, folder: TempDir::new().unwrap(), takes_ids: engine != Engine::Webjs }
}

pub fn gows() -> Rig<Waha> {
    waha(Engine::Gows)
}

pub fn noweb() -> Rig<Waha> {
    waha(Engine::Noweb)
}

pub fn webjs() -> Rig<Waha> {
    waha(Engine::Webjs)
}

impl<P: Phone> Rig<P> {
    pub fn open(&self, opening: Opening) -> Line {
        Line::open(&self.transport, opening)
    }

    pub fn pair(&self) -> Line {
        let mut line = self.open(Opening::PairByQr);
        self.phone.scan(&line.qr());
        assert_eq!(line.event(), LinkEvent::Paired);
        line.comes_up();
        self.phone.wait_until("ccr to be reachable", &|seen| seen.online);
        line
    }

    pub fn resume(&self) -> Line {
        self.open(Opening::Resume { since: Some(0) })
    }
}

pub struct Line {
    pub connection: Connection,
    pub events: mpsc::Receiver<LinkEvent>,
    pub inbox: mpsc::Receiver<Delivery>,
}

impl Line {
    pub fn open(transport: &Transport, opening: Opening) -> Self {
        let ((report, events), (deliver, inbox)) = (mpsc::channel(64), mpsc::channel(8));
        let _runtime = RUNTIME.enter();
        Self { connection: transport.open(opening, report, deliver), events, inbox }
    }

    #[track_caller]
    pub fn event(&mut self) -> LinkEvent {
        wait(self.events.recv()).expect("the connection has closed")
    }

    #[track_caller]
    pub fn qr(&mut self) -> String {
        match self.event() {
            LinkEvent::QrShown(qr) => qr,
            other => panic!("expected a QR, got {other:?}"),
        }
    }

    #[track_caller]
    pub fn comes_up(&mut self) {
        assert_eq!(self.event(), LinkEvent::Connected { number: number(OWNER) });
        assert_eq!(self.event(), LinkEvent::BacklogEnded);
    }

    /// Also checks that nothing follows it.
    #[track_caller]
    pub fn closure(&mut self) -> Closure {
        loop {
            if let LinkEvent::Closed(closure) = self.event() {
                assert_eq!(wait(self.events.recv()), None);
                return closure;
            }
        }
    }

    #[track_caller]
    pub fn delivery(&mut self) -> Delivery {
        wait(self.inbox.recv()).unwrap_or_else(|| panic!("closed as {:?}", self.closure()))
    }

    #[track_caller]
    pub fn store(&mut self) -> Inbound {
        let Delivery { message, stored } = self.delivery();
        stored.send(()).unwrap();
        message
    }

    /// Returns the id on the wire.
    #[track_caller]
    pub fn send(&mut self, message: &Outbound) -> MessageId {
        wait(self.connection.send(message)).unwrap();
        match self.event() {
            LinkEvent::Accepted { id, wire_id } if id == message.id => wire_id,
            other => panic!("expected an acceptance, got {other:?}"),
        }
    }

    pub fn close(self) {
        wait(self.connection.close());
    }
}
