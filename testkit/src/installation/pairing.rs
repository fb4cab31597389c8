//! Links an installation to a loopback phone.

use super::{Installation, Running, eventually};
use crate::whatsapp::{Phone, WhatsApp};
use serde_json::Value;

impl Installation {
    /// Starts a loopback WhatsApp, which every later ccrd will use.
    pub fn whatsapp(&mut self) -> WhatsApp {
        let phone = WhatsApp::start();
        self.env.insert(WhatsApp::URL_VARIABLE.to_owned(), phone.url());
        phone
    }

    /// Starts `ccrctl --json login` with `flags`, and scans its QR.
    #[track_caller]
    pub fn log_in(&self, phone: &dyn Phone, flags: &[&str]) -> Running {
        let mut login = Running::start(self.command("ccrctl").args(["--json", "login"]).args(flags));
        let qr = eventually("login shows a QR", || {
            assert!(login.is_running(), "{}", login.printed());
            serde_json::from_str::<Value>(login.printed().lines().next()?).ok()
        });
        phone.scan(qr["payload"].as_str().unwrap());
        login
    }

    /// Logs in, and waits for the link.
    #[track_caller]
    pub fn pair(&self, phone: &dyn Phone) {
        let mut login = self.log_in(phone, &[]);
        assert!(login.exits().success(), "{}", login.printed());
        self.link_is("up");
        phone.wait_until("the keys of the new device", &|seen| seen.online);
    }
}
