//! Serves the dashboard where the settings say. A taken port is a problem in `status`, and nothing more.

use crate::daemon::{Answer, Daemon};
use ccr_config::{Secret, WebSettings};
use ccr_core::{
    Refusal, Request, Update,
    supervisor::{Input, Origin, Trouble},
};
use std::{io, net::Ipv4Addr, sync::Arc};
use tokio::{net::TcpListener, sync::mpsc, task::JoinHandle};

#[derive(Clone)]
struct Backend(Arc<Daemon>);

impl ccr_web::Backend for Backend {
    async fn call(&self, token: Option<Secret>, request: Request) -> Answer {
        self.0.call(Origin::Web { token }, request).await
    }

    async fn watch(&self, token: Option<Secret>) -> Result<mpsc::Receiver<Update>, Refusal> {
        self.0.watch(Origin::Web { token }).await
    }
}

#[derive(Default)]
pub struct Dashboard {
    serving: Option<(WebSettings, JoinHandle<()>)>,
}

impl Dashboard {
    /// Returns the news for the supervisor.
    pub async fn configure(&mut self, daemon: &Arc<Daemon>) -> Vec<Input> {
        let settings = daemon.settings().web.clone();
        if self.serving.as_ref().is_some_and(|(same, _)| *same == settings) {
            return Vec::new();
        }
        if let Some((_, server)) = self.serving.take() {
            server.abort();
            // The port is free once the task is gone.
            let _ = server.await;
        }
        let served = self.serve(daemon, settings).await;
        let why = served.as_ref().err().map(complaint);
        vec![Input::Served(served.ok().flatten()), Input::Troubled { trouble: Trouble::Web, why }]
    }

    async fn serve(&mut self, daemon: &Arc<Daemon>, settings: WebSettings) -> io::Result<Option<String>> {
        let Some(wanted) = settings.listen else { return Ok(None) };
        let named = |error: io::Error| io::Error::other(format!("{wanted}: {error}"));
        let listener = TcpListener::bind(wanted).await.map_err(named)?;
        let mut local = listener.local_addr()?;
        if local.ip().is_unspecified() {
            local.set_ip(Ipv4Addr::LOCALHOST.into());
        }
        let (public_url, daemon) = (settings.public_url.clone(), daemon.clone());
        let address = public_url.clone().unwrap_or_else(|| format!("http://{local}"));
        let server = tokio::spawn(async move {
            if let Err(error) = ccr_web::serve(listener, public_url, Backend(daemon.clone())).await {
                daemon.tell(Input::Served(None)).await;
                daemon.tell(Input::Troubled { trouble: Trouble::Web, why: Some(complaint(&error)) }).await;
            }
        });
        self.serving = Some((settings, server));
        Ok(Some(address))
    }
}

fn complaint(error: &io::Error) -> String {
    format!("The dashboard is off: {error}. Change web.listen in ccr.toml, then run `ccrctl restart --link`.")
}
