//! The ways in, other than WhatsApp. Each stamps a request with its origin and decides nothing.

pub mod control;
pub mod dashboard;
pub mod hook;
pub mod terminal;

use crate::daemon::Daemon;
use anyhow::{Context, Result};
use std::{path::Path, sync::Arc, time::Duration};
use tokio::{
    net::{UnixListener, UnixStream},
    sync::Semaphore,
};

const MOST_CONNECTIONS: usize = 256;

/// The socket's folder admits only the owner, and sessions cannot see it.
fn accept<F>(path: &Path, daemon: &Arc<Daemon>, serve: fn(Arc<Daemon>, UnixStream) -> F) -> Result<()>
where
    F: Future<Output: Send> + Send + 'static,
{
    // This process holds the instance lock, so a socket here is a dead one's.
    let _ = std::fs::remove_file(path);
    let listener = UnixListener::bind(path).with_context(|| format!("cannot listen on {}", path.display()))?;
    let (daemon, seats) = (daemon.clone(), Arc::new(Semaphore::new(MOST_CONNECTIONS)));
    tokio::spawn(async move {
        loop {
            match (listener.accept().await, seats.clone().try_acquire_owned()) {
                (Ok((stream, _)), Ok(seat)) => {
                    let served = serve(daemon.clone(), stream);
                    tokio::spawn(async move {
                        served.await;
                        drop(seat);
                    });
                }
                (Ok(_), Err(_)) => tracing::warn!("Refused a caller: {MOST_CONNECTIONS} are connected already."),
                (Err(error), _) => {
                    tracing::warn!("Cannot accept a caller: {error}");
                    tokio::time::sleep(Duration::from_secs(1)).await;
                }
            }
        }
    });
    Ok(())
}
