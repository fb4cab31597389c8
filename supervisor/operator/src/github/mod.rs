//! GitHub's REST API through octocrab: paging, rate limits and advice.
//!
//! Answers are read into types that hold only what is used, so an Enterprise Server that omits other fields works.

mod actions;
mod pulls;

use crate::excerpt;
use crate::retry::{LONGEST_WAIT, asked_wait, backoff, in_minutes};
use anyhow::{Context, Result, anyhow, bail, ensure};
use ccr_config::Secret;
use http_body_util::{BodyExt, Limited};
use octocrab::{FromResponse, Octocrab, Page};
use reqwest::{StatusCode, Url};
use serde::de::DeserializeOwned;
use serde_json::Value;
use std::time::Duration;

const TIMEOUT: Duration = Duration::from_secs(60);
const RETRIES: u32 = 3;
/// A job's log is the largest thing that is read.
const LARGEST_ANSWER: usize = 64 << 20;

type Response = http::Response<Vec<u8>>;

pub struct GitHub {
    api: Octocrab,
    has_token: bool,
    /// `owner/name`
    pub repository: String,
}

/// The fine-grained permission that a call needs, for the advice when it is missing.
#[derive(Clone, Copy)]
struct Needs(&'static str);

impl GitHub {
    pub fn new(url: &str, token: Option<&Secret>, repository: String) -> Result<Self> {
        let url = url.trim().trim_end_matches('/');
        // octocrab also trusts its upload host with the token, and by default that is github.com's.
        let builder = Octocrab::builder().base_uri(url).and_then(|builder| builder.upload_uri(url));
        let mut builder = builder.ok().context("github_url under [operator] is not a URL")?;
        builder =
            builder.set_connect_timeout(Some(TIMEOUT)).set_read_timeout(Some(TIMEOUT)).set_write_timeout(Some(TIMEOUT));
        if let Some(token) = token.map(|token| token.expose().trim()) {
            ensure!(
                token.bytes().all(|byte| byte.is_ascii_graphic()),
                "github_token has characters that no token has."
            );
            builder = builder.personal_token(token.to_owned());
        }
        Ok(Self { api: builder.build().map_err(unreachable)?, has_token: token.is_some(), repository })
    }

    pub fn require_token(&self) -> Result<()> {
        ensure!(self.has_token, "This needs a GitHub token. The owner sets github_token under [operator] in ccr.toml.");
        Ok(())
    }

    fn route(&self, path: &str, query: &[(&str, &str)]) -> Result<String> {
        let encoded = Url::parse_with_params("route:", query)?;
        let query = encoded.query().filter(|query| !query.is_empty()).map(|query| format!("?{query}"));
        Ok(format!("/repos/{}/{path}{}", self.repository, query.unwrap_or_default()))
    }

    async fn exchange(&self, route: &str, body: Option<&Value>) -> Result<Response> {
        let response = match body {
            Some(body) => self.api._post(route, Some(body)).await,
            None => self.api._get(route).await,
        };
        let (parts, body) = response.map_err(unreachable)?.into_parts();
        let body = Limited::new(body, LARGEST_ANSWER).collect().await;
        let body =
            body.map_err(|_| anyhow!("GitHub's answer broke off, or is larger than {} MiB.", LARGEST_ANSWER >> 20))?;
        Ok(Response::from_parts(parts, body.to_bytes().into()))
    }

    /// A `POST` is sent again only after a rate limit, when GitHub is known not to have acted on it.
    async fn send(&self, route: &str, body: Option<&Value>, needs: Needs) -> Result<Response> {
        let mut failures = 0;
        loop {
            let response = self.exchange(route, body).await?;
            let status = response.status();
            if status.is_success() {
                return Ok(response);
            }
            failures += 1;
            let (said, asked) = (complaint(response.body()), asked_wait(response.headers()));
            let limited = status == StatusCode::TOO_MANY_REQUESTS
                || (status == StatusCode::FORBIDDEN && (asked.is_some() || said.contains("rate limit")));
            let wait = if limited {
                // With no time given, GitHub asks for a minute and then for more.
                let wait = asked.unwrap_or(Duration::from_secs(60) * failures);
                let more = if self.has_token { "" } else { " A github_token raises the limit." };
                let patient = wait <= LONGEST_WAIT && failures <= RETRIES;
                ensure!(patient, "GitHub's rate limit is used up. Try again in {}.{more}", in_minutes(wait));
                wait
            } else if status.is_server_error() && body.is_none() && failures <= RETRIES {
                backoff(failures)
            } else {
                bail!(
                    "GitHub answered {}: {}. {}",
                    status.as_u16(),
                    said.trim_end_matches('.'),
                    self.advice(status, needs)
                );
            };
            tokio::time::sleep(wait).await;
        }
    }

    fn advice(&self, status: StatusCode, Needs(permission): Needs) -> String {
        let repository = &self.repository;
        match status.as_u16() {
            401 | 403 | 404 if !self.has_token => {
                format!("If it exists in {repository}, the owner must set github_token.")
            }
            401 => "The token is wrong or has expired. The owner must put a new one in github_token.".to_owned(),
            403 => format!("The token needs \"{permission}\" on {repository}, and any single sign-on approval."),
            404 => format!("Check the number. A token with no access to {repository} gets this answer too."),
            410 => "GitHub no longer keeps it.".to_owned(),
            422 => "Correct what it names. The branch must be pushed and differ from the default branch.".to_owned(),
            _ => "Try again later.".to_owned(),
        }
    }

    async fn call<T: DeserializeOwned>(&self, path: &str, body: Option<&Value>, needs: Needs) -> Result<T> {
        let response = self.send(&self.route(path, &[])?, body, needs).await?;
        serde_json::from_slice(response.body()).map_err(not_github)
    }

    /// Follows the `Link` header until there are `most` items.
    async fn list<T: DeserializeOwned>(
        &self,
        path: &str,
        query: &[(&str, &str)],
        most: usize,
        needs: Needs,
    ) -> Result<Vec<T>> {
        let per_page = most.min(100).to_string();
        let mut next = Some(self.route(path, &[query, &[("per_page", &per_page)]].concat())?);
        let mut items = Vec::new();
        while let Some(route) = next.filter(|_| items.len() < most) {
            let response = self.send(&route, None, needs).await?;
            let response = response.map(|body| http_body_util::Full::from(body).map_err(|never| match never {}));
            let page = Page::<T>::from_response(response).await.map_err(not_github)?;
            next = page.next.filter(|_| !page.items.is_empty()).map(|uri| uri.to_string());
            items.extend(page.items);
        }
        items.truncate(most);
        Ok(items)
    }
}

/// The message of an error, with the reasons that a 422 lists.
fn complaint(body: &[u8]) -> String {
    let body: Value = serde_json::from_slice(body).unwrap_or_default();
    let mut parts = vec![body["message"].as_str().unwrap_or("no reason given").to_owned()];
    for error in body["errors"].as_array().into_iter().flatten() {
        parts.push(
            match (error["message"].as_str().or(error.as_str()), error["field"].as_str(), error["code"].as_str()) {
                (Some(message), ..) => message.to_owned(),
                (None, field, code) => format!("{} is {}", field.unwrap_or("a field"), code.unwrap_or("invalid")),
            },
        );
    }
    excerpt::line(&parts.join(": "), 600)
}

/// octocrab's own wording carries a backtrace, so only the cause is kept.
fn cause(error: impl Into<anyhow::Error>) -> String {
    excerpt::line(error.into().root_cause().to_string().lines().next().unwrap_or_default(), 300)
}

fn unreachable(error: octocrab::Error) -> anyhow::Error {
    anyhow!("Cannot reach GitHub: {}. Check the network and github_url, then try again.", cause(error))
}

fn not_github(error: impl Into<anyhow::Error>) -> anyhow::Error {
    anyhow!("The answer is not GitHub's ({}). For Enterprise Server, github_url ends in /api/v3.", cause(error))
}
