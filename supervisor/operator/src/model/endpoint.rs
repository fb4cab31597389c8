//! HTTP to an OpenAI-compatible server or Azure OpenAI: addresses, keys, retries and advice.

use crate::retry::{LONGEST_WAIT, asked_wait, backoff, in_minutes};
use crate::{excerpt, secrets::Mask};
use anyhow::{Context, Result, anyhow, bail, ensure};
use ccr_config::OperatorSettings;
use reqwest::header::{AUTHORIZATION, HeaderMap, HeaderName, HeaderValue};
use reqwest::{Client, StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Duration;

const LARGEST_ANSWER: usize = 16 << 20;

pub struct Endpoint {
    client: Client,
    url: Url,
    pub model: String,
    mask: Mask,
}

/// How long a caller can afford to wait.
#[derive(Clone, Copy)]
pub struct Patience {
    timeout: Duration,
    retries: u32,
}

impl Patience {
    /// A local model on a CPU can take minutes over one answer.
    pub const FULL: Self = Self { timeout: Duration::from_secs(600), retries: 6 };
    /// For a search, which has words to fall back on.
    pub const BRIEF: Self = Self { timeout: Duration::from_secs(20), retries: 0 };
}

/// The server's own "no", which a caller may be able to work around.
#[derive(Debug)]
pub struct Refusal {
    pub status: StatusCode,
    message: String,
    wait: Option<Duration>,
    server: String,
}

impl Refusal {
    fn says(&self, phrases: &[&str]) -> bool {
        let message = self.message.to_lowercase();
        phrases.iter().any(|phrase| message.contains(phrase))
    }

    /// Ollama, vLLM and llama.cpp each word this differently, and llama.cpp sends it as a 500.
    pub fn lacks_tools(&self) -> bool {
        self.says(&["tool"])
            && self.says(&["not support", "unsupported", "requires --", "not permitted", "unrecognized"])
    }

    pub fn is_too_long(&self) -> bool {
        self.status == StatusCode::PAYLOAD_TOO_LARGE
            || self.says(&["context length", "context_length", "context size", "context window", "prompt is too long"])
    }

    fn may_pass(&self) -> bool {
        let busy = matches!(self.status.as_u16(), 408 | 429 | 500 | 502..=599);
        busy && !self.lacks_tools() && !self.is_too_long() && !self.says(&["insufficient_quota"])
    }
}

impl std::error::Error for Refusal {}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let advice = match (self.status.as_u16(), self.wait) {
            _ if self.lacks_tools() => "Set tool_protocol = \"auto\" under [operator].".into(),
            _ if self.is_too_long() => "Give the model a larger context, or clear the session.".into(),
            _ if self.says(&["insufficient_quota"]) => "The account is out of credit.".into(),
            (401 | 403, _) => "Check api_key under [operator].".into(),
            (300..=399 | 404 | 405, _) => "Check base_url and the model's name under [operator].".into(),
            (_, Some(wait)) => format!("Try again in {}.", in_minutes(wait)),
            (408 | 429 | 500.., _) => "Try again later.".into(),
            _ => "If this repeats, clear the session.".into(),
        };
        let message = self.message.trim_end_matches('.');
        write!(f, "The model server at {} answered {}: {message}. {advice}", self.server, self.status.as_u16())
    }
}

impl Endpoint {
    /// `operation` is `chat/completions` or `embeddings`. On Azure, `model` names the deployment.
    pub fn new(settings: &OperatorSettings, model: &str, operation: &str) -> Result<Self> {
        let url = address(settings, model, operation)?;
        let mut headers = HeaderMap::new();
        if let Some(key) = settings.api_key.as_ref().map(|key| key.expose().trim()) {
            let (name, value) = match settings.api_version {
                Some(_) => (HeaderName::from_static("api-key"), key.to_owned()),
                None => (AUTHORIZATION, format!("Bearer {key}")),
            };
            let mut value = HeaderValue::try_from(value).context("api_key under [operator] is not a valid key")?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        // Fails only when it is installed already.
        #[allow(deprecated, reason = "ring is the one TLS stack of this project")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        // A redirect would carry Azure's key header to another host.
        let mut client = Client::builder().default_headers(headers).redirect(reqwest::redirect::Policy::none());
        if is_loopback(&url) {
            client = client.no_proxy();
        }
        if url.scheme() == "http" {
            // Loading the system's certificates takes longer than a search.
            client = client.tls_certs_only([]);
        }
        let client = client.connect_timeout(Duration::from_secs(15)).build()?;
        Ok(Self { client, url, model: model.to_owned(), mask: Mask::new(settings, None) })
    }

    /// An error is a [`Refusal`] when the server answered.
    pub async fn post<T: DeserializeOwned>(&self, body: &Value, patience: Patience) -> Result<T> {
        let server = self.url.origin().ascii_serialization();
        let mut failures = 0;
        loop {
            failures += 1;
            let wait = match self.exchange(body, patience.timeout).await {
                Ok((status, _, bytes)) if status.is_success() => {
                    return serde_json::from_slice(&bytes).map_err(|_| {
                        let said = self.message(&bytes);
                        anyhow!("{server} did not answer like an OpenAI API: {said}. Check base_url under [operator].")
                    });
                }
                Ok((status, wait, bytes)) => {
                    let refusal = Refusal { status, message: self.message(&bytes), wait, server: server.clone() };
                    if !refusal.may_pass() || failures > patience.retries || wait > Some(LONGEST_WAIT) {
                        return Err(refusal.into());
                    }
                    wait
                }
                Err(error) => {
                    let http = error.downcast_ref::<reqwest::Error>();
                    if http.is_some_and(|error| error.is_timeout() && !error.is_connect()) {
                        bail!("The model at {server} gave no answer in {} s. Try again.", patience.timeout.as_secs());
                    }
                    ensure!(
                        http.is_some() && failures <= patience.retries / 2,
                        "Cannot reach the model server at {server}: {}. Start it, or check base_url under [operator].",
                        error.root_cause()
                    );
                    None
                }
            };
            tokio::time::sleep(wait.unwrap_or_else(|| backoff(failures))).await;
        }
    }

    async fn exchange(&self, body: &Value, timeout: Duration) -> Result<(StatusCode, Option<Duration>, Vec<u8>)> {
        let mut response = self.client.post(self.url.clone()).json(body).timeout(timeout).send().await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = response.chunk().await? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() <= LARGEST_ANSWER, "its answer is larger than {} MiB", LARGEST_ANSWER >> 20);
        }
        Ok((response.status(), asked_wait(response.headers()), bytes))
    }

    fn message(&self, bytes: &[u8]) -> String {
        let body: Value = serde_json::from_slice(bytes).unwrap_or_default();
        let said = [&body["error"]["message"], &body["error"], &body["message"]].into_iter().find_map(Value::as_str);
        let said = said.map_or_else(|| String::from_utf8_lossy(bytes).into_owned(), str::to_owned);
        let said = excerpt::line(&self.mask.apply(said), 400);
        match body["error"]["code"].as_str() {
            Some(code) => format!("{said} ({})", excerpt::line(code, 60)),
            None => said,
        }
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default().trim_matches(['[', ']']);
    host == "localhost" || host.parse::<std::net::IpAddr>().is_ok_and(|address| address.is_loopback())
}

/// People paste the server's root, its `/v1` or the whole address of a call, and mean the same.
fn address(settings: &OperatorSettings, model: &str, operation: &str) -> Result<Url> {
    let base = settings.base_url.as_deref().context(
        "No model server is set. Put base_url under [operator] in ccr.toml, such as \"http://127.0.0.1:11434/v1\".",
    )?;
    let parsed = Url::parse(base.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
    let mut url = parsed.context("base_url under [operator] must start with http:// or https://")?;
    let path = url.path().trim_end_matches('/').trim_end_matches("/chat/completions").to_owned();
    match &settings.api_version {
        Some(version) => {
            let root = path.split("/openai").next().unwrap_or_default();
            url.set_path(&format!("{root}/openai/deployments/{model}/{operation}"));
            url.query_pairs_mut().clear().append_pair("api-version", version);
        }
        None if path.is_empty() => url.set_path(&format!("/v1/{operation}")),
        None => url.set_path(&format!("{path}/{operation}")),
    }
    Ok(url)
}
