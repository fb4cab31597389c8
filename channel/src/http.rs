//! The HTTP client that all of ccr uses.

use crate::ChannelError;
use std::{error::Error, time::Duration};

/// A client on ring and Mozilla's roots, so it needs no certificate file. It obeys the proxy variables.
/// It limits the time to connect; a request sets its own deadline.
pub fn http_client() -> reqwest::Client {
    build(|builder| builder)
}

pub(crate) fn build(adjust: impl FnOnce(reqwest::ClientBuilder) -> reqwest::ClientBuilder) -> reqwest::Client {
    #[allow(deprecated, reason = "whatsapp-rust links ring, and another provider would be a second TLS stack")]
    let ring = rustls::crypto::ring::default_provider();
    // For libraries that build their own clients. It fails only when a provider is installed already.
    let _ = ring.clone().install_default();
    let roots = rustls::RootCertStore { roots: webpki_roots::TLS_SERVER_ROOTS.to_vec() };
    let tls = rustls::ClientConfig::builder_with_provider(ring.into())
        .with_safe_default_protocol_versions()
        .expect("ring supports the default versions of TLS")
        .with_root_certificates(roots)
        .with_no_client_auth();
    let builder = reqwest::Client::builder().tls_backend_preconfigured(tls).connect_timeout(Duration::from_secs(15));
    adjust(builder).build().expect("a client with its own TLS settings reads nothing that can fail")
}

/// Reads a body, and stops as soon as it passes `max_bytes`.
pub async fn read_body(mut response: reqwest::Response, max_bytes: u64) -> Result<Vec<u8>, ChannelError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(failure)? {
        if (body.len() + chunk.len()) as u64 > max_bytes {
            return Err(ChannelError::TooLarge { max_bytes });
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body)
}

/// Names the root cause, and leaves out the URL, which can hold a token.
pub fn failure(error: reqwest::Error) -> ChannelError {
    let error = error.without_url();
    let cause = std::iter::successors(Some(&error as &dyn Error), |&error| error.source()).last();
    ChannelError::Failed(cause.map(ToString::to_string).unwrap_or_default())
}
