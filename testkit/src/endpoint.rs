//! An HTTP server on loopback whose answers come from a plain function, and which remembers what it was sent.

use axum::Router;
use axum::body::{Body, to_bytes};
use axum::http::HeaderMap;
use axum::response::Response;
use serde_json::Value;
use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use tokio::runtime::{Builder, Runtime};

/// A request as it arrived.
#[derive(Debug, Clone)]
pub struct Received {
    pub method: String,
    pub path: String,
    /// As sent, without the `?`.
    pub query: String,
    pub parameters: HashMap<String, String>,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Received {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn parameter(&self, name: &str) -> Option<&str> {
        self.parameters.get(name).map(String::as_str)
    }

    /// `null` when the body is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    /// Where the client thinks that the server is, such as `http://127.0.0.1:4000`.
    pub(crate) fn origin(&self) -> String {
        format!("http://{}", self.header("host").unwrap_or_default())
    }
}

/// Stops when it is dropped.
pub(crate) struct Endpoint {
    /// Such as `http://127.0.0.1:4000`.
    pub origin: String,
    received: Arc<Mutex<Vec<Received>>>,
    runtime: Option<Runtime>,
}

impl Endpoint {
    /// `answer` may block. When it gives `None`, the client is left waiting.
    pub fn start(answer: impl Fn(&Received) -> Option<Response> + Send + Sync + 'static) -> Self {
        let (answer, received) = (Arc::new(answer), Arc::<Mutex<Vec<Received>>>::default());
        let log = received.clone();
        let handle = move |request: axum::extract::Request| async move {
            let (head, body) = request.into_parts();
            let request = Received {
                method: head.method.to_string(),
                path: head.uri.path().to_owned(),
                query: head.uri.query().unwrap_or_default().to_owned(),
                parameters: axum::extract::Query::try_from_uri(&head.uri).map(|query| query.0).unwrap_or_default(),
                headers: head.headers,
                body: to_bytes(body, usize::MAX).await.unwrap_or_default().into(),
            };
            log.lock().unwrap().push(request.clone());
            match tokio::task::spawn_blocking(move || answer(&request)).await.expect("the double panicked") {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
        runtime.spawn(async {
            axum::serve(tokio::net::TcpListener::from_std(listener)?, Router::new().fallback(handle)).await
        });
        Self { origin, received, runtime: Some(runtime) }
    }

    pub fn received(&self) -> Vec<Received> {
        self.received.lock().unwrap().clone()
    }
}

impl Drop for Endpoint {
    fn drop(&mut self) {
        // This form may be called from async code too.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

pub(crate) fn response(status: u16, content_type: &str, body: impl Into<Body>) -> Response {
    Response::builder().status(status).header("content-type", content_type).body(body.into()).unwrap()
}

pub(crate) fn json_response(status: u16, body: &Value) -> Response {
    response(status, "application/json; charset=utf-8", body.to_string())
}

pub(crate) fn with_header(mut response: Response, name: &'static str, value: impl ToString) -> Response {
    response.headers_mut().insert(name, value.to_string().parse().unwrap());
    response
}
