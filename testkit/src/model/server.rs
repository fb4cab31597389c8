//! The model's HTTP side.

use super::{DONE, Request, Shared, Step, anthropic, chat, gemini, responses, script::Message};
use axum::{
    Json, Router,
    body::Bytes,
    extract::{DefaultBodyLimit, State},
    http::{StatusCode, Uri},
    response::{IntoResponse, Response},
};
use serde_json::{Value, json};
use std::{
    net::TcpListener,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{SystemTime, UNIX_EPOCH},
};

pub(super) struct Api {
    /// How the path ends.
    pub path: &'static str,
    pub read: fn(Value) -> Request,
    /// The events that carry a message, given a number that no other message has.
    pub stream: fn(Message, u64) -> Vec<Value>,
}

const APIS: [Api; 4] = [anthropic::API, responses::API, chat::API, gemini::API];

static SERIAL: AtomicU64 = AtomicU64::new(1);

pub(super) async fn serve(listener: TcpListener, shared: Arc<Shared>) {
    let routes = Router::new().fallback(answer).layer(DefaultBodyLimit::disable()).with_state(shared);
    axum::serve(tokio::net::TcpListener::from_std(listener).unwrap(), routes).await.unwrap();
}

async fn answer(State(shared): State<Arc<Shared>>, uri: Uri, body: Bytes) -> Response {
    let (Some(api), Ok(body)) = (APIS.iter().find(|api| uri.path().ends_with(api.path)), serde_json::from_slice(&body))
    else {
        return StatusCode::NOT_FOUND.into_response();
    };
    let request = (api.read)(body);
    let mut step = Step::say(DONE);
    if !request.tools.is_empty() {
        step = shared.script.lock().unwrap().next(&request);
        shared.requests.lock().unwrap().push(request.clone());
        shared.arrived.notify_all();
    }
    let mut remark = None;
    let message = loop {
        step = match step {
            Step::Say(text) => break Message { text: Some(text), call: None },
            Step::Shell(command) => break Message::shell(&command, &request),
            Step::Write { path, content } => break Message::write(&path, &content, &request),
            Step::Tool { name, input } => break Message::call(&name, input),
            Step::Remark(text, next) => {
                remark = Some(text);
                *next
            }
            Step::Held(next) => {
                shared.released.subscribe().wait_for(|released| *released).await.unwrap();
                *next
            }
            Step::Limit { resets_at } => return limit(resets_at),
            Step::Fail { status, message } => return failure(status, &message),
        };
    };
    let message = Message { text: message.text.or(remark), ..message };
    let event = |event: Value| match event["type"].as_str() {
        Some(name) => format!("event: {name}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let events = (api.stream)(message, SERIAL.fetch_add(1, Ordering::Relaxed));
    ([("content-type", "text/event-stream")], events.into_iter().map(event).collect::<String>()).into_response()
}

/// One body that each API's clients can read.
fn failure(status: u16, message: &str) -> Response {
    let kind = match status {
        400 => "invalid_request_error",
        401 => "authentication_error",
        429 => "rate_limit_error",
        _ => "api_error",
    };
    let body = json!({"type": "error", "error": {"type": kind, "code": status, "message": message}});
    (StatusCode::from_u16(status).unwrap(), Json(body)).into_response()
}

fn limit(resets_at: u64) -> Response {
    let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let headers = [
        // Claude Code would sleep through a short wait and say nothing of a limit.
        ("retry-after", resets_at.saturating_sub(now).max(3600).to_string()),
        ("anthropic-ratelimit-unified-status", "rejected".to_owned()),
        ("anthropic-ratelimit-unified-reset", resets_at.to_string()),
        ("anthropic-ratelimit-unified-representative-claim", "five_hour".to_owned()),
    ];
    let error = json!({"type": "usage_limit_reached", "message": "Usage limit reached", "resets_at": resets_at});
    (StatusCode::TOO_MANY_REQUESTS, headers, Json(json!({"type": "error", "error": error}))).into_response()
}
