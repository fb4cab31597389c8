//! Accepts connections, and bounds their number and how long one may stall.

use axum::Router;
use hyper::server::conn::http1;
use hyper_util::{
    rt::{TokioIo, TokioTimer},
    service::TowerToHyperService,
};
use socket2::SockRef;
use std::{convert::Infallible, io, time::Duration};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
};

/// Further clients wait in the kernel's backlog. A browser opens at most six.
const MAX_CONNECTIONS: usize = 128;
/// How long a client may take to send a request's head, to send its body, or to accept more of a response.
pub const PATIENCE: Duration = Duration::from_secs(30);
/// Roomy, since a browser also sends the cookies of every other server on localhost.
const MAX_HEAD: usize = 128 * 1024;
/// Accepting fails while the process is out of descriptors, and would fail again at once.
const ACCEPT_PAUSE: Duration = Duration::from_millis(250);

pub async fn accept(listener: TcpListener, routes: Router) -> Infallible {
    // Dropping the set ends its tasks, so no connection outlives this future.
    let mut open = JoinSet::new();
    loop {
        tokio::select! {
            Some(_) = open.join_next() => {}
            accepted = listener.accept(), if open.len() < MAX_CONNECTIONS => match accepted {
                Ok((stream, _)) => drop(open.spawn(converse(stream, routes.clone()))),
                Err(_) => tokio::time::sleep(ACCEPT_PAUSE).await,
            },
        }
    }
}

async fn converse(stream: TcpStream, routes: Router) -> io::Result<()> {
    stream.set_nodelay(true)?;
    // The kernel gives up on a peer that has vanished or stopped reading.
    SockRef::from(&stream).set_tcp_user_timeout(Some(PATIENCE))?;
    http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(PATIENCE)
        .max_buf_size(MAX_HEAD)
        .serve_connection(TokioIo::new(stream), TowerToHyperService::new(routes))
        .await
        .map_err(io::Error::other)
}
