//! Where WhatsApp is, and the socket and HTTP requests that reach it.

use super::{Link, ratchet::Saving};
use crate::{ChannelError, http, scope::Scope};
use reqwest::{Url, header::ORIGIN};
use std::{sync::Arc, time::Duration};
use tokio::net::TcpStream;
use tokio_websockets::{ClientBuilder, Connector};
use whatsapp_rust::{
    anyhow::{Context, Result},
    async_channel::Receiver,
    async_trait,
    transport::{Transport, TransportEvent, TransportFactory, default_tls_connector, from_websocket},
    wacore::net::{HttpClient, HttpRequest, HttpResponse, WHATSAPP_WEB_ORIGIN, WHATSAPP_WEB_WS_URL},
};

/// The most that the library may fetch by itself: WhatsApp's version script, or a snapshot of settings.
const LIBRARY_FETCH_BYTES: u64 = 32 << 20;
const STALL: Duration = Duration::from_secs(30);

#[cfg(not(feature = "loopback"))]
#[derive(Clone, Debug, Default)]
pub(crate) struct Server {}

#[cfg(not(feature = "loopback"))]
impl Server {
    fn locate(&self, url: &str) -> Result<Url> {
        Ok(url.parse()?)
    }
}

/// A test build trusts any certificate, so it sends everything to one test server on loopback, or nowhere.
#[cfg(feature = "loopback")]
#[derive(Clone, Debug)]
pub(crate) struct Server(String);

#[cfg(feature = "loopback")]
impl Default for Server {
    fn default() -> Self {
        Self(std::env::var("CCR_TEST_WHATSAPP_URL").unwrap_or_default())
    }
}

#[cfg(feature = "loopback")]
impl Server {
    pub fn at(url: &str) -> Self {
        Self(url.to_owned())
    }

    fn locate(&self, url: &str) -> Result<Url> {
        let address = self.0.strip_prefix("ws://").and_then(|rest| rest.split('/').next()?.parse().ok());
        let address = address
            .filter(|address: &std::net::SocketAddr| address.ip().is_loopback())
            .context("this is a test build, which needs a loopback address in CCR_TEST_WHATSAPP_URL")?;
        let url: Url = url.parse()?;
        let scheme = if url.scheme() == "wss" { "ws" } else { "http" };
        Ok(format!("{scheme}://{address}{}?{}", url.path(), url.query().unwrap_or_default()).parse()?)
    }
}

impl Server {
    async fn dial(&self) -> Result<(Arc<dyn Transport>, Receiver<TransportEvent>)> {
        let url = self.locate(WHATSAPP_WEB_WS_URL)?;
        let (host, port) = url.host_str().zip(url.port_or_known_default()).context("no host")?;
        let stream = TcpStream::connect(format!("{host}:{port}")).await?;
        // A reply follows a receipt at once, and must not wait for its TCP acknowledgement.
        stream.set_nodelay(true)?;
        let connector = if url.scheme() == "wss" { default_tls_connector() } else { Connector::Plain };
        let stream = connector.wrap(host, stream).await?;
        let builder = ClientBuilder::new().uri(url.as_str())?.add_header(ORIGIN, WHATSAPP_WEB_ORIGIN.parse()?)?;
        Ok(from_websocket(builder.connect_on(stream).await?.0))
    }

    /// Requests are rare, so each has its own client, and nothing stays open between them.
    pub(super) async fn fetch(&self, request: HttpRequest, max_bytes: u64) -> Result<HttpResponse, ChannelError> {
        let client = http::build(|builder| {
            let builder = builder.read_timeout(STALL);
            if cfg!(feature = "loopback") { builder.no_proxy() } else { builder }
        });
        let method = request.method.parse().map_err(ChannelError::failed)?;
        let mut builder = client.request(method, self.locate(&request.url).map_err(ChannelError::failed)?);
        for (name, value) in request.headers {
            builder = builder.header(name, value);
        }
        if let Some(body) = request.body {
            builder = builder.body(body);
        }
        let response = builder.send().await.map_err(http::failure)?;
        Ok(HttpResponse { status_code: response.status().as_u16(), body: http::read_body(response, max_bytes).await? })
    }
}

/// The library only logs why it could not connect, so the cause is reported from here.
pub(super) struct Dialler(pub Arc<Link>);

#[async_trait]
impl TransportFactory for Dialler {
    async fn create_transport(&self) -> Result<(Arc<dyn Transport>, Receiver<TransportEvent>)> {
        let link = self.0.clone();
        let dialled = link.server.dial().await;
        let (socket, events) =
            dialled.inspect_err(|error| link.scope.fail(format!("could not reach WhatsApp: {error}")))?;
        Ok((Arc::new(Saving { socket, link }), events))
    }
}

pub(super) struct Web {
    pub server: Server,
    pub scope: Arc<Scope>,
}

#[async_trait]
impl HttpClient for Web {
    async fn execute(&self, request: HttpRequest) -> Result<HttpResponse> {
        let for_version = request.url.ends_with("/sw.js");
        let response = self.server.fetch(request, LIBRARY_FETCH_BYTES).await;
        match &response {
            Err(error) if for_version => self.scope.fail(format!("could not reach WhatsApp: {error}")),
            Ok(HttpResponse { status_code: status @ 300.., .. }) if for_version => {
                self.scope.fail(format!("WhatsApp answered {status} when asked for its version"));
            }
            _ => {}
        }
        Ok(response?)
    }
}
