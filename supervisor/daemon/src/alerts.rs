//! The routes that work when WhatsApp does not: the desktop and ntfy.

use crate::daemon::Daemon;
use ccr_config::{AlertSettings, Secret};
use ccr_core::{
    Check,
    supervisor::{Input, Trouble},
};
use std::{sync::Arc, time::Duration};
use tokio::{sync::Semaphore, time::timeout};

const MOST_IN_FLIGHT: usize = 64;
const PATIENCE: Duration = Duration::from_secs(10);
/// What takes WhatsApp down often takes ntfy too, so the tries go on for half an hour.
const RETRY_SECONDS: [u64; 7] = [1, 5, 30, 120, 300, 600, 900];

pub struct Alerts {
    daemon: Arc<Daemon>,
    seats: Arc<Semaphore>,
}

impl Alerts {
    pub fn new(daemon: Arc<Daemon>) -> Self {
        Self { daemon, seats: Arc::new(Semaphore::new(MOST_IN_FLIGHT)) }
    }

    pub fn raise(&self, headline: String, text: String) {
        let Ok(seat) = self.seats.clone().try_acquire_owned() else {
            return tracing::warn!("Dropped an alert: {MOST_IN_FLIGHT} are waiting to be sent.");
        };
        let daemon = self.daemon.clone();
        tokio::spawn(async move {
            let on_desktop = daemon.settings().alerts.desktop;
            // A machine with no desktop is not an error.
            let desktop = async { on_desktop && show(&headline, &text).await.is_ok() };
            tokio::join!(desktop, ring(&daemon, &headline));
            drop(seat);
        });
    }
}

async fn ring(daemon: &Daemon, headline: &str) {
    for seconds in [0].into_iter().chain(RETRY_SECONDS) {
        tokio::time::sleep(Duration::from_secs(seconds)).await;
        let Some(topic) = daemon.settings().alerts.ntfy.clone() else { return };
        let why = publish(&topic, headline).await.err().map(|why| format!("ntfy did not take an alert: {why}."));
        let sent = why.is_none();
        daemon.tell(Input::Troubled { trouble: Trouble::Alerts, why }).await;
        if sent {
            return;
        }
    }
}

async fn show(headline: &str, text: &str) -> Result<(), String> {
    // Notification servers read the body as markup.
    let body = text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;");
    let mut notification = notify_rust::Notification::new();
    let shown = timeout(PATIENCE, notification.appname("ccr").summary(headline).body(&body).show_async()).await;
    shown.map_err(|_| "the desktop did not answer".to_owned())?.map(drop).map_err(|error| error.to_string())
}

/// The topic's address is its password, so errors leave it out.
async fn publish(topic: &Secret, headline: &str) -> Result<(), ccr_channel::ChannelError> {
    let request = ccr_channel::http_client().post(topic.expose()).header("Title", "ccr").header("Priority", "high");
    let response = request.body(headline.to_owned()).timeout(PATIENCE).send().await;
    response.and_then(reqwest::Response::error_for_status).map(drop).map_err(ccr_channel::failure)
}

pub async fn test(settings: &AlertSettings) -> Vec<Check> {
    const HEADLINE: &str = "This is a test from ccr.";
    let mut checks = Vec::new();
    if settings.desktop {
        checks.push(match show(HEADLINE, "Alerts will appear like this.").await {
            Ok(()) => Check::ok("desktop", "sent"),
            Err(_) => Check::note("desktop", "there is no desktop to show it on", "Use ntfy or a second number."),
        });
    }
    if let Some(topic) = &settings.ntfy {
        checks.push(match publish(topic, HEADLINE).await {
            Ok(()) => Check::ok("ntfy", "sent"),
            Err(why) => Check::failed("ntfy", why, "Check alerts.ntfy in ccr.toml, and the network."),
        });
    }
    checks
}
