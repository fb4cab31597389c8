//! Requests to WAHA.

use crate::{ChannelError, Closure, WahaOptions, http};
use ccr_config::Secret;
use reqwest::{Client, Method, RequestBuilder, StatusCode, Url, redirect::Policy};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::{net::IpAddr, time::Duration};

const ANSWER_BYTES: u64 = 32 << 20;
const STALL: Duration = Duration::from_secs(60);
const EXCERPT_CHARS: usize = 200;

#[derive(Debug, thiserror::Error)]
pub(super) enum Failure {
    #[error("WAHA refused the key: check whatsapp.waha.api_key")]
    Key,
    #[error("WAHA answered {status}{detail}")]
    Status { status: StatusCode, detail: String },
    #[error("could not reach WAHA: {0}")]
    Unreachable(ChannelError),
    #[error("WAHA's answer was not understood: check whatsapp.waha.url")]
    Garbled,
}

impl Failure {
    pub fn status(&self) -> Option<u16> {
        if let Self::Status { status, .. } = self { Some(status.as_u16()) } else { None }
    }
}

impl From<Failure> for ChannelError {
    fn from(failure: Failure) -> Self {
        match failure {
            Failure::Unreachable(too_large @ Self::TooLarge { .. }) => too_large,
            other => Self::failed(other),
        }
    }
}

impl From<Failure> for Closure {
    fn from(failure: Failure) -> Self {
        Self::Failed(failure.to_string())
    }
}

pub(super) struct Api {
    client: Client,
    base: Option<Url>,
    key: Secret,
}

impl Api {
    pub fn new(options: &WahaOptions) -> Self {
        let base = Url::parse(&options.url).ok();
        let local = base.as_ref().and_then(Url::host_str).is_some_and(|host| {
            host == "localhost" || host.trim_matches(['[', ']']).parse().is_ok_and(|ip: IpAddr| ip.is_loopback())
        });
        // A redirect or a proxy would be handed the key.
        let client = http::build(|builder| {
            let builder = builder.redirect(Policy::none()).read_timeout(STALL);
            if local { builder.no_proxy() } else { builder }
        });
        Self { client, base, key: options.api_key.clone() }
    }

    /// Each part of the path is escaped, so no id can name another endpoint.
    fn request(&self, method: Method, path: &[&str]) -> Result<RequestBuilder, Failure> {
        let mut url = self.base.clone().ok_or(Failure::Garbled)?;
        url.path_segments_mut().map_err(|()| Failure::Garbled)?.pop_if_empty().push("api").extend(path);
        Ok(self.keyed(method, url).header("Accept", "application/json"))
    }

    fn keyed(&self, method: Method, url: Url) -> RequestBuilder {
        self.client.request(method, url).header("X-Api-Key", self.key.expose())
    }

    pub async fn get<T: DeserializeOwned>(&self, path: &[&str], query: &[(&str, &str)]) -> Result<T, Failure> {
        let body = answer(self.request(Method::GET, path)?.query(query), ANSWER_BYTES).await?;
        serde_json::from_slice(&body).map_err(|_| Failure::Garbled)
    }

    /// Some engines answer with no body, which comes back as null.
    pub async fn call(&self, method: Method, path: &[&str], body: &Value) -> Result<Value, Failure> {
        let body = answer(self.request(method, path)?.json(body), ANSWER_BYTES).await?;
        Ok(serde_json::from_slice(&body).unwrap_or_default())
    }

    /// WAHA writes a file's address as it sees itself, which is wrong from outside a container. An address that is
    /// not WAHA's own is a signed one in object storage, and does not get the key.
    pub async fn file(&self, address: &str, max_bytes: u64) -> Result<Vec<u8>, Failure> {
        let base = self.base.as_ref().ok_or(Failure::Garbled)?.as_str().trim_end_matches('/');
        let request = match ["/api/files/", "/api/s3/"].into_iter().find_map(|start| address.find(start)) {
            Some(start) => {
                let url = format!("{base}{}", &address[start..]).parse().map_err(|_| Failure::Garbled)?;
                self.keyed(Method::GET, url)
            }
            None => self.client.get(address),
        };
        answer(request, max_bytes).await
    }
}

async fn answer(request: RequestBuilder, max_bytes: u64) -> Result<Vec<u8>, Failure> {
    let response = request.send().await.map_err(|error| Failure::Unreachable(http::failure(error)))?;
    match response.status() {
        status if status.is_success() => http::read_body(response, max_bytes).await.map_err(Failure::Unreachable),
        StatusCode::UNAUTHORIZED | StatusCode::FORBIDDEN => Err(Failure::Key),
        status => {
            // The rest of the body repeats the request, and with it the text of the message.
            let body = http::read_body(response, ANSWER_BYTES).await.unwrap_or_default();
            let body: Value = serde_json::from_slice(&body).unwrap_or_default();
            let said = [&body["exception"]["message"], &body["message"], &body["error"]];
            let said = said.into_iter().find_map(Value::as_str);
            let detail = said.map(|said| format!(": {said:.EXCERPT_CHARS$}")).unwrap_or_default();
            Err(Failure::Status { status, detail })
        }
    }
}
