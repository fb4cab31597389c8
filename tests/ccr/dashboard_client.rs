//! A script's view of the dashboard: its JSON API and its events.

use ccr_testkit::installation::Installation;
use serde_json::{Value, json};
use std::{
    io::{BufRead, BufReader},
    time::Duration,
};
use ureq::{
    Body,
    http::{Request, Response},
};

const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Client {
    pub url: String,
    pub token: Option<String>,
}

/// A one-time sign-in link.
pub fn link_for(ccr: &Installation, user: &str) -> String {
    ccr.json(["web", "--user", user])["url"].as_str().unwrap().to_owned()
}

impl Client {
    pub fn visitor(ccr: &Installation) -> Self {
        Self { url: ccr.status()["web"].as_str().unwrap().to_owned(), token: None }
    }

    #[track_caller]
    pub fn signed_in(ccr: &Installation, user: &str) -> Self {
        Self::visitor(ccr).open_link(&link_for(ccr, user)).unwrap()
    }

    pub fn open_link(&self, link: &str) -> Result<Self, Value> {
        self.sign_in(json!({ "link": link.split_once("/#link=").unwrap().1 }))
    }

    pub fn enter_password(&self, user: &str, password: &str) -> Result<Self, Value> {
        self.sign_in(json!({ "password": { "user": user, "password": password } }))
    }

    fn sign_in(&self, credential: Value) -> Result<Self, Value> {
        let data = self.try_call(json!({ "verb": "sign_in", "credential": credential }))?;
        Ok(Self { url: self.url.clone(), token: data["token"].as_str().map(str::to_owned) })
    }

    /// `headers` replace the usual ones.
    #[track_caller]
    pub fn send(&self, method: &str, path: &str, headers: &[(&'static str, &str)], body: &str) -> Response<Body> {
        let mut request = Request::builder().method(method).uri(format!("{}{path}", self.url));
        let bearer = self.token.as_ref().map(|token| format!("Bearer {token}"));
        let usual = bearer.iter().map(|bearer| ("authorization", bearer.as_str()));
        for (name, value) in usual.chain([("content-type", "application/json")]).chain(headers.iter().copied()) {
            request.headers_mut().unwrap().insert(name, value.parse().unwrap());
        }
        let config = ureq::Agent::config_builder().http_status_as_error(false).proxy(None);
        let agent = config.timeout_global(Some(PATIENCE)).allow_non_standard_methods(true).build().new_agent();
        agent.run(request.body(body).unwrap()).unwrap()
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Response<Body> {
        self.send("GET", path, &[], "")
    }

    /// The status, and the JSON that came with it.
    #[track_caller]
    pub fn post(&self, headers: &[(&'static str, &str)], body: &str) -> (u16, Value) {
        let response = self.send("POST", "/api/v1/request", headers, body);
        (response.status().as_u16(), serde_json::from_reader(response.into_body().into_reader()).unwrap())
    }

    /// The reply's data, or the refusal.
    #[track_caller]
    pub fn try_call(&self, request: Value) -> Result<Value, Value> {
        match self.post(&[], &request.to_string()) {
            (200, mut reply) => Ok(reply["data"].take()),
            (_, refusal) => Err(refusal),
        }
    }

    #[track_caller]
    pub fn call(&self, request: Value) -> Value {
        self.try_call(request).unwrap()
    }

    /// The status with which it answers.
    #[track_caller]
    pub fn status_of(&self, request: Value) -> u16 {
        self.post(&[], &request.to_string()).0
    }

    /// Ends when ccrd closes the stream.
    #[track_caller]
    pub fn events(&self) -> impl Iterator<Item = Value> + use<> {
        let response = self.get("/api/v1/events");
        assert_eq!(response.headers()["content-type"], "text/event-stream");
        let lines = BufReader::new(response.into_body().into_reader()).lines();
        lines.filter_map(|line| Some(serde_json::from_str(line.unwrap().strip_prefix("data:")?).unwrap()))
    }
}
