//! The dashboard of ccr: a static app, and an HTTP front that hands `Request`s to a `Backend` and decides nothing.

mod api;
mod assets;
mod connections;
mod events;
mod refusal;
mod site;

use axum::{
    Router, middleware,
    routing::{get, post},
};
use ccr_config::Secret;
use ccr_core::{Refusal, Reply, Request, Update};
use std::{io, sync::Arc};
use tokio::{net::TcpListener, sync::mpsc};

/// Whoever signs callers in, checks their access and carries out their requests.
///
/// `token` is the caller's bearer token, unchecked. A future is dropped when its caller hangs up.
pub trait Backend: Clone + Send + Sync + 'static {
    fn call(&self, token: Option<Secret>, request: Request) -> impl Future<Output = Result<Reply, Refusal>> + Send;

    /// The receiver is dropped when the page closes. Drop the sender to end the stream: the page then asks again.
    fn watch(&self, token: Option<Secret>) -> impl Future<Output = Result<mpsc::Receiver<Update>, Refusal>> + Send;
}

/// Serves the dashboard until the future is dropped, which closes the port and every connection.
///
/// `public_url` is where a tunnel or reverse proxy shows it. Fails only at the start.
pub async fn serve<B: Backend>(listener: TcpListener, public_url: Option<String>, backend: B) -> io::Result<()> {
    let site = site::Site::new(listener.local_addr()?.ip(), public_url.as_deref())?;
    let routes = Router::new()
        .route("/api/v1/request", post(api::request::<B>))
        .route("/api/v1/events", get(events::stream::<B>))
        .route("/health", get(api::health::<B>))
        .fallback(get(assets::file))
        .layer(middleware::from_fn_with_state(Arc::new(site), site::admit))
        .with_state(backend);
    match connections::accept(listener, routes).await {}
}
